//! One run of a tool, in a scratch directory of its own.

use crate::engine::key;
use crate::env::is_launcher;
use crate::inputs::Observer;
use crate::util::text;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::launcher::{LAUNCHER_OFF, LAUNCHER_SAFETY};
use crate::engine::render::Renderer;
use crate::engine::session::Session;
use crate::engine::step::ResponseFile;
use crate::engine::step::{FailureRule, Step};
use crate::util::{fs, os, process};
use crate::{Error, ErrorKind, Result};

pub(super) struct Attempt<'a> {
    pub session: &'a Session<'a>,
    pub step: &'a Step,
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
    /// Whether the outputs are those of an earlier compile of the same preprocessed text.
    pub is_reused: bool,
    /// The name of each stage after the preprocessor, and whether its outputs came from the cache.
    pub stages: Vec<(String, bool)>,
    /// The roots whose paths the outputs may hold unseen. `None` if the tool ran whole, and left no way to tell.
    pub hidden_roots: Option<Vec<String>>,
}

/// A new directory, and the time of its creation.
pub(super) fn new_scratch(session: &Session<'_>) -> Result<(PathBuf, u128)> {
    let scratch = session.scratch_root().join(fs::unique_name());
    fs::create_dir(&scratch)?;
    let metadata = scratch.metadata().map_err(Error::io("read", &scratch))?;
    Ok((scratch, os::changed_at(&metadata)))
}

impl<'a> Attempt<'a> {
    pub fn new(session: &'a Session<'a>, step: &'a Step, observer: Observer<'a>) -> Result<Self> {
        let (scratch, started) = new_scratch(session)?;
        Ok(Self {
            session,
            step,
            observer,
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

    pub fn execute(&self, launcher: Option<&Path>) -> Result<Execution> {
        let action = &self.step.action;
        // Whatever failed stages have left must not pass for this run's work.
        for file in fs::entries(&self.scratch) {
            let _ = std::fs::remove_file(file);
        }
        if let Some(builtin) = &action.builtin {
            builtin.0(&self.scratch).map_err(|error| self.about_step(error))?;
            return Ok(Execution::default());
        }
        let launcher = launcher.filter(|_| action.use_launcher);
        let run = |launcher| {
            process::run(&mut self.command(launcher)?).map_err(|error| self.about_step(error))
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
            let retried = process::run(self.command(None)?.args(&action.retry_args))?;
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
                    return Ok(Execution {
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

    fn command(&self, launcher: Option<&Path>) -> Result<Command> {
        let action = &self.step.action;
        let mut command = self.bare_command(launcher.unwrap_or(&action.tool.program));
        let words = self.words()?;
        command.args(if launcher.is_some() {
            &words
        } else {
            &words[1..]
        });
        if !action.use_launcher {
            command.envs(LAUNCHER_OFF);
        }
        // A launcher may start a server, which keeps its environment after the scratch directory is gone.
        if launcher.is_some() || is_launcher(&action.tool.program) {
            command.env_remove("TMPDIR");
            command.envs(
                self.session
                    .env
                    .untracked("TMPDIR")
                    .map(|dir| ("TMPDIR", dir)),
            );
        }
        Ok(command)
    }

    /// A command with the step's directory and environment, and no arguments yet.
    pub fn bare_command(&self, program: &Path) -> Command {
        let (action, renderer) = (&self.step.action, self.renderer());
        let env = self.session.env;
        let mut command = if action.inherits_env {
            env.command(program)
        } else {
            env.tool_command(program)
        };
        for (name, _) in &action.env {
            command.env_remove(name);
        }
        command
            .current_dir(renderer.working_dir())
            .envs(LAUNCHER_SAFETY);
        for (name, value) in &action.unkeyed_env {
            command.env(name, renderer.arg(value));
        }
        for (name, value) in key::variables_of(self.session, self.step) {
            command.env(name, renderer.arg(&value));
        }
        os::end_with_us(&mut command);
        command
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
