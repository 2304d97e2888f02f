//! Asking a step's [`Driver`] for the real commands, with an empty file in place of the source.
//!
//! Each build asks again, since nothing but the driver knows what its answer depends on. It asks
//! once for all steps that differ only in their files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::arg::{Arg, ArgPart};
use super::driver::{Driver, Expansion, PlannedRun, Reason};
use super::process;
use super::render::Renderer;
use super::session::Session;
use super::step::Step;
use crate::env::Script;
use crate::inputs::{PathRoots, SearchPath};
use crate::util::{digest, fs, lock};

/// `None` for a step whose tool is no driver.
pub(super) fn expand(session: &Session<'_>, step: &Step) -> Option<Result<Arc<Expansion>, Reason>> {
    let driver = step.action.driver.as_deref()?;
    let probe = Probe::new(session, step, driver);
    // The map is unlocked before the driver runs, so only threads with the same question wait.
    let answer = Arc::clone(lock(&session.expansions).entry(probe.key()).or_default());
    Some(answer.get_or_init(|| probe.ask().map(Arc::new)).clone())
}

/// Asks the questions of these steps on up to `jobs` threads, so that their look-ups need not wait in turn.
pub(super) fn ask_drivers_ahead(session: &Session<'_>, steps: &[&Step], jobs: usize) {
    let mut asked = HashSet::new();
    let mut pending = Vec::new();
    for &step in steps {
        let Some(driver) = step.action.driver.as_deref() else {
            continue;
        };
        let is_new_question = asked.insert(Probe::new(session, step, driver).key());
        if is_new_question {
            pending.push(step);
        }
    }
    let threads = jobs.min(pending.len());
    let pending = Mutex::new(pending);
    // In the condition of the loop below, the lock would be held while the driver runs.
    let next = || lock(&pending).pop();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            // If no thread starts, each look-up asks for itself.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || {
                while let Some(step) = next() {
                    expand(session, step);
                }
            });
        }
    });
}

/// The arguments that say which source a compile is of, and so are not in its expansion.
pub(super) fn arguments_left_out(step: &Step, roots: &PathRoots) -> Vec<String> {
    let mut left_out = Vec::new();
    if let Some(source) = &step.inputs.source {
        left_out.push(roots.portable(source));
    }
    let Some(driver) = &step.action.driver else {
        return left_out;
    };
    for arg in &step.action.args {
        if let [ArgPart::Text(text)] = &arg.0[..]
            && driver.is_per_source(text)
        {
            left_out.push(text.clone());
        }
    }
    left_out
}

/// One question to a driver.
struct Probe<'a> {
    session: &'a Session<'a>,
    step: &'a Step,
    driver: &'a dyn Driver,
    /// The step's arguments, with files of the probe's directory in place of its own.
    args: Vec<Arg>,
    /// The names of the empty files that stand for inputs.
    inputs: Vec<String>,
}

impl<'a> Probe<'a> {
    fn new(session: &'a Session<'a>, step: &'a Step, driver: &'a dyn Driver) -> Self {
        let mut probe = Self {
            session,
            step,
            driver,
            args: Vec::new(),
            inputs: Vec::new(),
        };
        for arg in &step.action.args {
            let arg = Arg(arg.0.iter().map(|part| probe.stand_in(part)).collect());
            // A link's many objects become one.
            let is_repeat =
                matches!(arg.0[..], [ArgPart::Scratch(_)]) && probe.args.last() == Some(&arg);
            if !is_repeat {
                probe.args.push(arg);
            }
        }
        probe
    }

    /// Replaces what differs between steps with the same flags, so that they share one question.
    fn stand_in(&mut self, part: &ArgPart) -> ArgPart {
        match part {
            ArgPart::Path(path) if self.is_own_input(path) => {
                // One command can name both the source and a file of ours, so they need two names.
                let is_source = self.step.inputs.source.as_ref() == Some(path);
                let stem = if is_source { "probe" } else { "probe-input" };
                let name = with_extension_of(stem, path);
                if !self.inputs.contains(&name) {
                    self.inputs.push(name.clone());
                }
                ArgPart::Scratch(name)
            }
            ArgPart::Absolute(path) if self.step.inputs.stable_path.as_ref() == Some(path) => {
                ArgPart::Text("/probe".into())
            }
            ArgPart::Scratch(name) if !name.is_empty() => {
                ArgPart::Scratch(with_extension_of("probe-output", name.as_ref()))
            }
            ArgPart::Text(text) if self.driver.is_per_source(text) => {
                let option = text.split('=').next().unwrap_or_default();
                ArgPart::Text(format!("{option}=probe"))
            }
            ArgPart::Depfile(index) => ArgPart::Scratch(format!("probe.{index}.d")),
            other => other.clone(),
        }
    }

    /// The source, or a file that we made.
    fn is_own_input(&self, path: &Path) -> bool {
        if self.step.inputs.source.as_deref() == Some(path) {
            return true;
        }
        path.starts_with(self.session.roots.build_dir()) && path.is_file()
    }

    /// All that the question is made of.
    fn key(&self) -> String {
        let tool = &self.step.action.tool;
        let variables = process::keyed_variables(self.session, self.step);
        let question = (&tool.program, tool.identity(), &self.args, variables);
        digest(format!("{question:?}").as_bytes())
    }

    fn ask(&self) -> Result<Expansion, Reason> {
        // A driver may write temporary files even in a dry run, and several are asked at once.
        let dir = self.session.scratch_root().join(fs::unique_name());
        let answer = self.ask_in(&dir);
        let _ = std::fs::remove_dir_all(&dir);
        let mut expansion = answer?;
        // The directory's unique name must not reach a key. Only that last part of its path is
        // spelled in one way on every system.
        let dir_name = fs::file_name(&dir);
        let words = expansion.words.iter_mut();
        for word in words.chain(&mut expansion.words_after_preprocessing) {
            *word = word.replace(&dir_name, "probe");
        }
        expansion.files.retain(|file| !file.starts_with(&dir));
        Ok(expansion)
    }

    fn ask_in(&self, dir: &Path) -> Result<Expansion, Reason> {
        fs::create_dir(dir).map_err(|error| error.to_string())?;
        for name in &self.inputs {
            std::fs::write(dir.join(name), "").map_err(|error| error.to_string())?;
        }
        let renderer = Renderer {
            step: self.step,
            roots: &self.session.roots,
            scratch: Some(dir),
        };
        let args: Vec<_> = self.args.iter().map(|arg| renderer.arg(arg)).collect();
        let run = PlannedRun {
            env: self.session.env,
            program: &self.step.action.tool.program,
            args: &args,
            scratch: dir,
            ask: &|program, args| process::ask(self.session, renderer, program, args),
        };
        let mut expansion = self.driver.expand(&run)?;
        // A wrapper script can also set variables such as CPATH, which show only in the include path.
        if Script::read(run.program).is_some() {
            let include_path = self.search_path(&run).unwrap_or_default();
            expansion.words.extend(include_path);
        }
        Ok(expansion)
    }

    /// Runs the first preprocessor stage on the empty source, for the include path that it prints.
    fn search_path(&self, run: &PlannedRun<'_>) -> Option<Vec<String>> {
        let splitter = self.step.action.splitter.as_ref()?;
        let stages = splitter.split(run, false).ok()?;
        let stage = stages.preprocess.first()?;
        let output = (run.ask)(&stage.program, &stage.args).ok()?;
        SearchPath::parse(&output).dirs
    }
}

/// A driver tells a file's language by its extension.
fn with_extension_of(stem: &str, file: &Path) -> String {
    let name = PathBuf::from(stem).with_extension(file.extension().unwrap_or_default());
    name.to_string_lossy().into_owned()
}
