//! One run of a tool, in a scratch directory of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::engine::driver::Reason;
use crate::engine::key::Key;
use crate::engine::process::query_command;
use crate::engine::render::Renderer;
use crate::engine::results::Results;
use crate::engine::session::Session;
use crate::engine::stage::{Stage, Stages};
use crate::engine::step::Step;
use crate::inputs::{InputSet, Observer};
use crate::util::{fs, os, process, text};
use crate::{Error, ErrorKind, Result};

pub(super) struct Attempt<'a> {
    pub session: &'a Session<'a>,
    pub step: &'a Step,
    pub key: &'a Key,
    /// Its roots are the key's, and so include the tool's and the include directories.
    pub observer: Observer<'a>,
    pub scratch: PathBuf,
    /// By the file system's clock, so that it can be compared with the times of files.
    pub started: u128,
}

/// A run that did not fail.
#[derive(Default)]
pub(super) struct Execution {
    pub messages: String,
    pub peak_memory: u64,
    /// The tool succeeded only with the step's `retry_args`, which the preprocessor did not get.
    pub was_retried: bool,
    /// See [`FailureRule::NoOutputs`](crate::engine::FailureRule::NoOutputs).
    pub had_nothing_to_make: bool,
    /// The outputs are those of an earlier compile of the same tokens.
    pub was_restored: bool,
    /// The roots that those outputs are tied to.
    pub restored_tied_roots: BTreeSet<String>,
    /// The names of the stages that ran after the preprocessor.
    pub stages_run: Vec<String>,
    /// The names of the stages whose outputs came from the cache.
    pub stages_restored: Vec<String>,
}

impl Execution {
    /// Whether the step's own command ran. It reads the original source, and not our preprocessed text.
    pub fn ran_own_command(&self) -> bool {
        !self.was_restored && self.stages_run.is_empty() && self.stages_restored.is_empty()
    }
}

/// A new directory, and the time of its creation.
pub(super) fn new_scratch(session: &Session<'_>) -> Result<(PathBuf, u128)> {
    let scratch = session.scratch_root().join(fs::unique_name());
    fs::create_dir(&scratch)?;
    let metadata = scratch.metadata().map_err(Error::io("read", &scratch))?;
    Ok((scratch, os::changed_at(&metadata)))
}

impl<'a> Attempt<'a> {
    pub fn new(results: &'a Results<'a>) -> Result<Self> {
        let (scratch, started) = new_scratch(results.session)?;
        Ok(Self {
            session: results.session,
            step: results.step,
            key: results.key,
            observer: results.observer(),
            scratch,
            started,
        })
    }

    pub fn renderer(&self) -> Renderer<'_> {
        Renderer {
            step: self.step,
            roots: &self.session.roots,
            scratch: Some(&self.scratch),
        }
    }

    /// Where the tool writes an output.
    pub fn in_scratch(&self, output: &Path) -> PathBuf {
        self.scratch.join(fs::file_name(output))
    }

    /// Whether a root's path is the step's made-up `stable_path`, and no real directory.
    pub fn is_stable_path(&self, path: &Path) -> bool {
        self.step.inputs.stable_path.as_deref() == Some(path)
    }

    /// Runs one of the stages of the step's tool.
    pub fn run_stage(&self, stages: &Stages, stage: &Stage) -> Result<process::Finished, Reason> {
        let mut command = query_command(self.session, self.renderer(), &stage.program);
        command.args(&stage.args).envs(stages.env.iter().cloned());
        let finished = process::run(&mut command).map_err(|error| error.to_string())?;
        if !finished.status.success() {
            let exit = os::describe_exit(finished.status);
            return Err(format!("{} {exit}", stage.name));
        }
        Ok(finished)
    }

    /// Which of the step's inputs, or of those that were `found`, may have changed while it ran.
    pub fn change_during_run(&self, found: &InputSet) -> Option<Reason> {
        let observer = self.observer;
        for (file, digest) in found.digests() {
            // See `Scan::to_input_set`.
            if digest.is_empty() {
                let file = observer.env.show(file);
                return Some(format!("{file} cannot be read any more"));
            }
        }
        for inputs in [found, &self.key.inputs] {
            if let Some(file) = inputs.changed_since(observer, self.started) {
                return Some(format!("{} changed while it ran", observer.env.show(file)));
            }
        }
        // The key was made before the step waited for its turn, so its files may have changed
        // before `started`.
        let change = self.key.inputs.first_change(observer)?;
        Some(change.describe(observer.roots))
    }

    /// Fails if a required output is missing, or if one of the step's own checks does.
    pub fn check_outputs(&self, messages: &str) -> Result<()> {
        for output in &self.step.outputs {
            if output.required && !self.in_scratch(&output.path).is_file() {
                return Err(self.did_not_write(&fs::file_name(&output.path), messages));
            }
        }
        for check in &self.step.checks {
            check.0(&self.scratch).map_err(|error| self.about_step(error))?;
        }
        Ok(())
    }

    pub fn did_not_write(&self, what: &str, messages: &str) -> Error {
        let tool = fs::file_name(&self.step.action.tool.program);
        let headline = format!("{tool} reported success but did not write {what}");
        self.about_step(Error::new(ErrorKind::ToolFailed, headline))
            .with_run(messages, &self.shell_line())
    }

    /// The command as a user could paste it into a shell.
    pub fn shell_line(&self) -> String {
        let renderer = Renderer::in_place(self.step, &self.session.roots);
        if cfg!(windows) {
            return text::typed_command(Some(renderer.working_dir().as_ref()), &renderer.command());
        }
        renderer.shell_line(self.session.env)
    }

    pub fn about_step(&self, error: Error) -> Error {
        error.about(format_args!("could not {}", self.step.label))
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if let Some(kept) = self.step.kept_scratch() {
            let _ = std::fs::remove_dir_all(kept);
            if let Some(parent) = kept.parent() {
                let _ = std::fs::create_dir_all(parent);
            }
            let _ = std::fs::rename(&self.scratch, kept);
        }
        let _ = std::fs::remove_dir_all(&self.scratch);
    }
}
