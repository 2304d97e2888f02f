//! One description of a step, which gives both its cache key and the reason why it runs.

use std::path::Path;
use std::sync::Arc;

use super::arg::{Arg, ArgPart};
use super::cache::entry::Facts;
use super::driver::{Expansion, Reason, Sees};
use super::session::Session;
use super::step::Step;
use super::{probe, process};
use crate::inputs::{DigestKind, InputSet, PathRoots};
use crate::util::digest;
use crate::{Error, Result};

/// All that is known to affect a step before it runs.
#[derive(Clone, Debug)]
pub(super) struct Key {
    pub facts: Facts,
    pub digest: String,
    /// The files that the step or its real commands name, as they were when the key was made.
    pub inputs: InputSet,
    /// What the paths in the key, and in its results, are relative to.
    pub roots: PathRoots,
    pub expansion: Option<Arc<Expansion>>,
    pub sees: Sees,
    /// Of all in the real commands that still counts once the source has been preprocessed.
    pub digest_for_code: String,
    /// Why no key can stand for this step, whose result is then neither looked up nor stored.
    pub unseen: Option<Reason>,
}

impl Key {
    pub fn of(step: &Step, session: &Session<'_>) -> Result<Self> {
        let mut key = Self {
            facts: Facts::new(),
            digest: String::new(),
            inputs: InputSet::default(),
            roots: roots_of(session, step),
            expansion: None,
            sees: Sees::Tokens,
            digest_for_code: String::new(),
            unseen: step.action.tool.unseen.clone(),
        };
        key.add_command(step, session);
        for file in &step.inputs.files {
            key.add_file(session, file)?;
        }
        match probe::expand(session, step) {
            Some(Ok(expansion)) => key.add_expansion(step, session, expansion)?,
            Some(Err(reason)) => key.unseen = Some(reason),
            None => {}
        }
        let mut text = String::new();
        for (name, value) in &key.facts {
            text.extend([name, "\0", value, "\0"]);
        }
        key.digest = digest(text.as_bytes());
        Ok(key)
    }

    fn add_command(&mut self, step: &Step, session: &Session<'_>) {
        let action = &step.action;
        let mut args = Vec::new();
        for arg in &action.args {
            let is_absolute = arg
                .0
                .iter()
                .any(|part| matches!(part, ArgPart::Absolute(_)));
            args.push(if is_absolute && can_hide_paths(step) {
                format!("{arg:?}")
            } else {
                portable(arg, &self.roots)
            });
        }
        let outputs: Vec<_> = step
            .outputs
            .iter()
            .map(|output| (output.path.file_name(), output.required))
            .collect();
        let command = format!("{args:?} {outputs:?} {:?}", action.working_dir);
        self.add("the tool", action.tool.identity().to_owned());
        self.add("the command", digest(command.as_bytes()));
        for (name, value) in process::variables_of(session, step) {
            let value = digest(portable(&value, &self.roots).as_bytes());
            self.add(format!("the variable {name}"), value);
        }
    }

    /// Returns the file's digest.
    fn add_file(&mut self, session: &Session<'_>, file: &Path) -> Result<String> {
        let contents = session.observer().files.digest(file);
        let contents = contents.map_err(Error::io("read", file))?;
        self.add(self.roots.portable(file), contents.clone());
        self.inputs
            .push_contents(file.to_owned(), DigestKind::Bytes, contents.clone());
        Ok(contents)
    }

    fn add_expansion(
        &mut self,
        step: &Step,
        session: &Session<'_>,
        expansion: Arc<Expansion>,
    ) -> Result<()> {
        let mut programs = String::new();
        for program in &expansion.programs {
            programs += &session.program_digest(program);
        }
        self.add("a program that the compiler runs", programs.clone());
        let words = self.digest_of(&expansion.words);
        self.add("what the compiler makes of its command", words);

        // The source's name and the other arguments that the driver was not shown.
        let mut for_code = expansion.words_for_code.clone();
        for_code.extend(probe::arguments_left_out(step, &self.roots));
        for_code.push(programs);
        for file in &expansion.files {
            if !step.inputs.files.contains(file) {
                for_code.push(self.add_file(session, file)?);
            }
        }
        self.digest_for_code = self.digest_of(&for_code);
        self.sees = expansion.sees.clone();
        self.unseen = self.unseen.take().or(self.sees.hidden_input());
        self.expansion = Some(expansion);
        Ok(())
    }

    fn add(&mut self, name: impl Into<String>, value: String) {
        self.facts.push((name.into(), value));
    }

    fn digest_of(&self, words: &[String]) -> String {
        digest(&self.roots.without_paths(words.join("\0").as_bytes()))
    }

    /// The real commands as one text.
    pub fn words(&self) -> String {
        let words = self.expansion.as_ref().map(|expansion| &expansion.words);
        words.map(|words| words.join(" ")).unwrap_or_default()
    }

    /// Whether the step's own arguments mean something else on another processor.
    pub fn is_for_this_machine(&self, step: &Step) -> bool {
        let mut args = step
            .action
            .args
            .iter()
            .map(|arg| portable(arg, &self.roots));
        args.any(|arg| arg.contains("-march=native") || arg.contains("-mcpu=native"))
    }

    /// The first difference from an earlier description, in words.
    pub fn difference_from(&self, earlier: &Facts, roots: &PathRoots) -> Option<String> {
        if self.facts == *earlier {
            return None;
        }
        let new = self.facts.iter().find(|fact| !earlier.contains(fact));
        let gone = earlier.iter().find(|fact| !self.facts.contains(fact));
        Some(match new.or(gone) {
            Some((name, _)) => format!("{} changed", roots.display_name(&roots.resolve(name))),
            None => "the order of its inputs changed".into(),
        })
    }
}

/// Ours, the tool's, and the step's directories elsewhere.
fn roots_of(session: &Session<'_>, step: &Step) -> PathRoots {
    let roots = &session.roots;
    let roots = roots.with_foreign(PathRoots::TOOL, &step.action.tool.roots);
    let roots = roots.with_foreign("ID", step.inputs.stable_path.as_slice());
    if can_hide_paths(step) {
        return roots;
    }
    roots.with_foreign("DIR", &step.inputs.search_dirs)
}

/// `__FILE__` can put a header's path in the code, and bitcode does not show its strings. Without
/// the preprocessed text we would not know, so such a compile is keyed on the paths that it is given.
fn can_hide_paths(step: &Step) -> bool {
    step.inputs.source.is_some() && step.action.splitter.is_none()
}

/// No argument can hold a NUL, so no text has the key of a path.
pub(super) fn portable(arg: &Arg, roots: &PathRoots) -> String {
    let mut text = String::new();
    for part in &arg.0 {
        text += &match part {
            ArgPart::Text(text) => text.clone(),
            ArgPart::Path(path) => format!("\0{}\0", roots.portable(path)),
            ArgPart::Absolute(path) => format!("\0absolute {}\0", roots.portable(path)),
            ArgPart::Scratch(name) => format!("\0scratch {name}\0"),
            ArgPart::Depfile(index) => format!("\0depfile {index}\0"),
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::tool::Tool;
    use crate::inputs::testing::Sandbox;

    fn key(sandbox: &Sandbox, change: impl FnOnce(&mut Step)) -> Key {
        let mut step = Step::new("compile", &Tool::unused("cc"));
        step.source_arg(&sandbox.path("k.c"))
            .output_arg(&sandbox.path("build/k.o"));
        change(&mut step);
        let session = Session::new(&sandbox.env, &sandbox.path("build"), &Default::default());
        Key::of(&step, &session.unwrap()).unwrap()
    }

    #[test]
    fn a_key_is_the_same_in_every_checkout_and_ignores_what_cannot_matter() {
        let (one, other) = (Sandbox::with(&["k.c"]), Sandbox::with(&["k.c"]));
        let changed = key(&other, |step| {
            step.label = "another label".into();
            step.action.unkeyed_env.push(("HOME".into(), "/h".into()));
        });
        assert_eq!(key(&one, |_| {}).digest, changed.digest);
    }

    #[test]
    fn each_change_gives_another_key_and_is_named() {
        let sandbox = Sandbox::with(&["k.c"]);
        let before = key(&sandbox, |_| {});
        let reason = |after: Key| {
            assert_ne!(after.digest, before.digest);
            after
                .difference_from(&before.facts, &sandbox.roots)
                .unwrap()
        };
        assert_eq!(
            reason(key(&sandbox, |step| _ = step.arg("-O2"))),
            "the command changed"
        );
        assert_eq!(
            reason(key(&sandbox, |step| _ = step.env("A", "1"))),
            "the variable A changed"
        );
        let as_text = key(&sandbox, |step| step.action.args[0] = "./k.c".into());
        assert_eq!(reason(as_text), "the command changed");
        sandbox.write("k.c", "edited");
        assert_eq!(reason(key(&sandbox, |_| {})), "k.c changed");
    }
}
