//! One description of a step, which gives both its cache key and the reason why it runs.

use std::path::Path;
use std::sync::Arc;

use super::arg::{Arg, ArgPart};
use super::cache::entry::KeyParts;
use super::driver::{Expansion, Reason, Sees};
use super::session::Session;
use super::step::Step;
use super::{probe, process};
use crate::inputs::{InputSet, PathRoots};
use crate::util::digest;
use crate::{Error, Result};

/// All that is known to affect a step before it runs.
#[derive(Clone, Debug)]
pub(super) struct Key {
    /// Each part has a name, so that a miss can say which one changed.
    pub parts: KeyParts,
    /// Of all `parts`. The cache files the step's results under it.
    pub digest: String,
    /// The files that the step or its real commands name, as they were when the key was made.
    pub inputs: InputSet,
    /// What the paths in the key, and in its results, are relative to.
    pub roots: PathRoots,
    /// The real commands, if the tool is a driver and has told them.
    pub expansion: Option<Arc<Expansion>>,
    pub sees: Sees,
    /// Of all in the real commands that still counts once the source has been preprocessed.
    pub digest_after_preprocessing: String,
    /// Set if the step depends on something that no key can cover. Its result is then neither
    /// looked up nor stored.
    pub why_uncacheable: Option<Reason>,
}

impl Key {
    pub fn of(step: &Step, session: &Session<'_>) -> Result<Self> {
        let mut key = Self {
            parts: KeyParts::new(),
            digest: String::new(),
            inputs: InputSet::default(),
            roots: roots_of(session, step),
            expansion: None,
            sees: Sees::Tokens,
            digest_after_preprocessing: String::new(),
            why_uncacheable: step.action.tool.why_uncacheable.clone(),
        };
        key.add_command(step, session);
        for file in &step.inputs.files {
            key.add_file(session, file)?;
        }
        match probe::expand(session, step) {
            Some(Ok(expansion)) => key.add_expansion(step, session, expansion)?,
            Some(Err(reason)) => key.why_uncacheable = Some(reason),
            None => {}
        }
        let mut text = String::new();
        for (name, value) in &key.parts {
            text.extend([name, "\0", value, "\0"]);
        }
        key.digest = digest(text.as_bytes());
        Ok(key)
    }

    fn add_command(&mut self, step: &Step, session: &Session<'_>) {
        let action = &step.action;
        let mut args = Vec::new();
        for arg in &action.args {
            if keys_on_real_paths(step) && has_absolute_path(arg) {
                args.push(format!("{arg:?}"));
            } else {
                args.push(portable(arg, &self.roots));
            }
        }
        let outputs: Vec<_> = step
            .outputs
            .iter()
            .map(|output| (output.path.file_name(), output.required))
            .collect();
        let command = format!("{args:?} {outputs:?} {:?}", action.runs_in_scratch);
        self.add("the tool", action.tool.identity().to_owned());
        self.add("the command", digest(command.as_bytes()));
        for (name, value) in process::keyed_variables(session, step) {
            let value = digest(portable(&value, &self.roots).as_bytes());
            self.add(format!("the variable {name}"), value);
        }
    }

    /// Returns the file's digest.
    fn add_file(&mut self, session: &Session<'_>, file: &Path) -> Result<String> {
        let contents = session.observer().files.digest(file);
        let contents = contents.map_err(Error::io("read", file))?;
        self.add(self.roots.portable(file), contents.clone());
        self.inputs.push_contents(file.to_owned(), contents.clone());
        Ok(contents)
    }

    /// Adds the real commands, the programs that they run and the files that they name.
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

        let mut after_preprocessing = expansion.words_after_preprocessing.clone();
        // The driver was shown stand-ins for the source's name and the like.
        after_preprocessing.extend(probe::arguments_left_out(step, &self.roots));
        after_preprocessing.push(programs);
        for file in &expansion.files {
            // The step's own inputs are in the key already.
            if !step.inputs.files.contains(file) {
                let contents = self.add_file(session, file)?;
                after_preprocessing.push(contents);
            }
        }
        self.digest_after_preprocessing = self.digest_of(&after_preprocessing);
        self.sees = expansion.sees.clone();
        if self.why_uncacheable.is_none() {
            self.why_uncacheable = self.sees.hidden_input();
        }
        self.expansion = Some(expansion);
        Ok(())
    }

    fn add(&mut self, name: impl Into<String>, value: String) {
        self.parts.push((name.into(), value));
    }

    fn digest_of(&self, words: &[String]) -> String {
        digest(&self.roots.without_paths(words.join("\0").as_bytes()))
    }

    /// The real commands as one text, which is empty if the tool is no driver.
    pub fn real_commands(&self) -> String {
        match &self.expansion {
            Some(expansion) => expansion.words.join(" "),
            None => String::new(),
        }
    }

    /// Whether the step's own arguments mean something else on another processor.
    pub fn targets_native_cpu(&self, step: &Step) -> bool {
        step.action.args.iter().any(|arg| {
            let arg = portable(arg, &self.roots);
            arg.contains("-march=native") || arg.contains("-mcpu=native")
        })
    }

    /// The first difference from the parts of an earlier key, in words.
    pub fn difference_from(&self, earlier: &KeyParts, roots: &PathRoots) -> Option<String> {
        if self.parts == *earlier {
            return None;
        }
        let new = self.parts.iter().find(|part| !earlier.contains(part));
        let gone = earlier.iter().find(|part| !self.parts.contains(part));
        let Some((name, _)) = new.or(gone) else {
            return Some("the order of its inputs changed".into());
        };
        // A file's name is its portable path. Any other name comes through as it is.
        let name = roots.display_name(&roots.resolve(name));
        Some(format!("{name} changed"))
    }
}

/// The directories that may move without a change to the key: the package and its build
/// directories, the tool's installation, the step's stable path, its SDKs and its include directories.
fn roots_of(session: &Session<'_>, step: &Step) -> PathRoots {
    let roots = &session.roots;
    let roots = roots.with_foreign(PathRoots::TOOL, &step.action.tool.roots);
    let roots = roots.with_foreign("ID", step.inputs.stable_path.as_slice());
    if keys_on_real_paths(step) {
        return roots;
    }
    let roots = roots.with_foreign("SDK", &step.inputs.sdk_dirs);
    roots.with_foreign("DIR", &step.inputs.search_dirs)
}

/// `__FILE__` can put a header's path in the code, and bitcode does not show its strings. Without
/// the preprocessed text we would not know, so such a compile is keyed on the paths that it is given.
fn keys_on_real_paths(step: &Step) -> bool {
    step.inputs.source.is_some() && step.action.splitter.is_none()
}

fn has_absolute_path(arg: &Arg) -> bool {
    let mut parts = arg.0.iter();
    parts.any(|part| matches!(part, ArgPart::Absolute(_)))
}

/// An argument for a key, the same in every checkout.
///
/// Paths stand between NULs, which no argument can hold, so no text has the key of a path.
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
                .difference_from(&before.parts, &sandbox.roots)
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
