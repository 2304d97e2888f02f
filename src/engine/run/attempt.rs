//! One run of a tool, in a scratch directory of its own.

use std::collections::BTreeSet;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::engine::driver::Reason;
use crate::engine::key::Key;
use crate::engine::launcher::LAUNCHER_OFF;
use crate::engine::process::{command, keep_users_temp_dir, question};
use crate::engine::render::Renderer;
use crate::engine::results::Results;
use crate::engine::session::Session;
use crate::engine::stage::{Stage, Stages};
use crate::engine::step::{FailureRule, ResponseFile, Step};
use crate::inputs::{InputSet, Observer};
use crate::util::{fs, os, process, text};
use crate::{Error, ErrorKind, Result};

pub(super) struct Attempt<'a> {
    pub session: &'a Session<'a>,
    pub step: &'a Step,
    pub key: &'a Key,
    /// Has the step's own roots.
    pub observer: Observer<'a>,
    pub scratch: PathBuf,
    /// By the file system's clock.
    pub started: u128,
}

/// A run that did not fail.
#[derive(Default)]
pub(super) struct Execution {
    pub messages: String,
    pub peak_memory: u64,
    /// The arguments were others than those with which the source was preprocessed.
    pub was_retried: bool,
    /// See [`FailureRule::NoOutputs`].
    pub had_nothing_to_make: bool,
    /// If the outputs are those of an earlier compile of the same tokens, the roots that they are tied to.
    pub reused: Option<BTreeSet<String>>,
    /// The name of each stage after the preprocessor, and whether its outputs came from the cache.
    pub stages: Vec<(String, bool)>,
}

impl Execution {
    /// Whether the step's own command ran.
    pub fn ran_whole(&self) -> bool {
        self.reused.is_none() && self.stages.is_empty()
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

    /// Runs one of the stages of the step's tool.
    pub fn run_stage(&self, stages: &Stages, stage: &Stage) -> Result<process::Finished, Reason> {
        let mut command = question(self.session, self.renderer(), &stage.program);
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
        if let Some((file, _)) = found.digests().find(|(_, digest)| digest.is_empty()) {
            return Some(format!(
                "{} cannot be read any more",
                observer.env.show(file)
            ));
        }
        for inputs in [found, &self.key.inputs] {
            if let Some(file) = inputs.changed_since(observer, self.started) {
                return Some(format!("{} changed while it ran", observer.env.show(file)));
            }
        }
        // The key was made before the step waited for its turn.
        let change = self.key.inputs.first_change(observer)?;
        Some(change.describe(observer.roots))
    }

    /// Runs the step's own command.
    pub fn execute(&self, launcher: Option<&Path>, may_use_launcher: bool) -> Result<Execution> {
        let action = &self.step.action;
        // Whatever failed stages have left must not pass for this run's work.
        for file in fs::entries(&self.scratch) {
            let _ = std::fs::remove_file(file);
        }
        if let Some(builtin) = &action.builtin {
            builtin.0(&self.scratch).map_err(|error| self.about_step(error))?;
            return Ok(Execution::default());
        }
        let may_use_launcher = may_use_launcher && action.use_launcher;
        let launcher = launcher.filter(|_| may_use_launcher);
        let run = |launcher| {
            let mut command = self.command(launcher, may_use_launcher)?;
            process::run(&mut command).map_err(|error| self.about_step(error))
        };
        let mut finished = run(launcher)?;
        // A launcher that cannot reach its server, or misreads a new compiler, must not fail the build.
        if let Some(launcher) = launcher
            && !finished.status.success()
        {
            let failed = std::mem::replace(&mut finished, run(None)?);
            if finished.status.success() {
                self.session.env.warn(format!("{} failed where the compiler alone did not, so it was left out; set KERNELSMITH_LAUNCHER=off to skip it:\n{}", launcher.display(), text::first_lines(&failed.output, 5)));
            }
        }
        if !finished.status.success() && !action.retry_args.is_empty() {
            let retried = process::run(
                self.command(None, may_use_launcher)?
                    .args(&action.retry_args),
            )?;
            if retried.status.success() {
                return Ok(Execution {
                    messages: retried.output,
                    peak_memory: retried.peak_memory,
                    was_retried: true,
                    ..Execution::default()
                });
            }
        }
        let peak_memory = finished.peak_memory;
        if finished.status.success() {
            return Ok(Execution {
                messages: finished.output,
                peak_memory,
                ..Execution::default()
            });
        }
        finished.output = (action.tidy_messages)(&finished.output);
        let mut error = process::failure(
            &self.step.label,
            &action.tool.program,
            &finished,
            &self.shell_line(),
        );
        let was_killed = finished.status.code().is_none();
        if let Some(cause) = self.lack_of_room() {
            let dir = self.session.roots.build_dir().display();
            return Err(error.help(format!("make room in {dir}: {cause}")));
        }
        for rule in &action.failure_rules {
            match rule {
                FailureRule::NoOutputs { sign }
                    if !was_killed && finished.output.contains(sign) =>
                {
                    let messages = if action.is_quiet {
                        &finished.output
                    } else {
                        ""
                    };
                    return Ok(Execution {
                        messages: messages.to_owned(),
                        peak_memory,
                        had_nothing_to_make: true,
                        ..Execution::default()
                    });
                }
                FailureRule::Help { sign, help } if finished.output.contains(sign) => {
                    error = error.help(help)
                }
                _ => {}
            }
        }
        Err(error)
    }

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

    pub fn shell_line(&self) -> String {
        let renderer = Renderer::in_place(self.step, &self.session.roots);
        if cfg!(windows) {
            return text::typed_command(Some(renderer.working_dir().as_ref()), &renderer.command());
        }
        renderer.shell_line(self.session.env)
    }

    /// Moves the arguments of a long command into a file, if the tool reads one.
    fn words(&self) -> Result<Vec<String>> {
        /// Windows allows 32,767 characters, and nvcc and batch files pass their arguments on through a shell that allows 8,191.
        const MAX_LENGTH: usize = 7000;
        let mut words = self.renderer().command();
        let is_long = words.iter().map(|word| word.len() + 3).sum::<usize>() > MAX_LENGTH;
        let Some(ResponseFile {
            option,
            kept,
            is_for_msvc,
        }) = self.step.action.response_file.filter(|_| is_long)
        else {
            return Ok(words);
        };
        let quote = |word: String| match is_for_msvc {
            true => text::quote_for_windows(&word) + " ",
            false => format!("\"{}\" ", word.replace('\\', "\\\\").replace('"', "\\\"")),
        };
        let file = self.scratch.join("arguments.rsp");
        fs::write(
            &file,
            words
                .drain((1 + kept).min(words.len())..)
                .map(quote)
                .collect::<String>(),
        )?;
        words.push(format!("{option}{}", file.display()));
        Ok(words)
    }

    fn command(&self, launcher: Option<&Path>, may_use_launcher: bool) -> Result<Command> {
        let words = self.words()?;
        let program = launcher.unwrap_or(&self.step.action.tool.program);
        let mut command = command(self.session, self.renderer(), program);
        if launcher.is_some() {
            command.args(&words);
            keep_users_temp_dir(self.session, &mut command);
        } else {
            command.args(&words[1..]);
        }
        // The compiler itself can be a link to a launcher.
        if !may_use_launcher {
            command.envs(LAUNCHER_OFF);
        }
        Ok(command)
    }

    /// A tool that writes through a memory map crashes on a full disk, and does not say why.
    fn lack_of_room(&self) -> Option<std::io::Error> {
        let trial = self.scratch.join(fs::unique_name());
        let written = std::fs::write(&trial, vec![1; 1 << 20]);
        let _ = std::fs::remove_file(trial);
        written
            .err()
            .filter(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded))
    }

    fn about_step(&self, error: Error) -> Error {
        error.about(format_args!("could not {}", self.step.label))
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if let Some(kept) = self.step.kept_scratch() {
            let _ = std::fs::remove_dir_all(kept);
            let _ = kept.parent().map(std::fs::create_dir_all);
            let _ = std::fs::rename(&self.scratch, kept);
        }
        let _ = std::fs::remove_dir_all(&self.scratch);
    }
}
