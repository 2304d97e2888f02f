//! Running the step's own command, as opposed to the stages that it is made of.

use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::path::Path;
use std::process::Command;

use super::attempt::{Attempt, Execution};
use super::preprocess::Preprocessing;
use crate::Result;
use crate::engine::compiler_wrapper::COMPILER_WRAPPER_OFF;
use crate::engine::process::{command, keep_users_temp_dir};
use crate::engine::step::{FailureRule, ResponseFile};
use crate::env::is_wrapper;
use crate::util::{digest, fs, process, text};

/// A longer command goes into a response file. Windows allows 32,767 characters, but nvcc and batch
/// files pass their arguments on through a shell that allows 8,191.
const MAX_COMMAND_LENGTH: usize = 7000;

/// Leaves the outputs in the scratch directory.
pub(super) fn run(
    attempt: &Attempt<'_>,
    wrapper: Option<&Path>,
    preprocessing: Option<&Preprocessing>,
    may_use_wrapper: bool,
) -> Result<Execution> {
    let action = &attempt.step.action;
    // Whatever failed stages have left must not pass for this run's work.
    for file in fs::entries(&attempt.scratch) {
        let _ = std::fs::remove_file(file);
    }
    if let Some(builtin) = &action.builtin {
        builtin.0(&attempt.scratch).map_err(|error| attempt.about_step(error))?;
        return Ok(Execution::default());
    }

    let mut own = OwnCommand {
        attempt,
        may_use_wrapper: may_use_wrapper && action.use_compiler_wrapper,
        digest_arg: None,
    };
    if let Some(option) = action.digest_option
        && own.may_use_wrapper
        && (wrapper.is_some() || is_wrapper(&action.tool.program))
    {
        match digest_of_inputs(attempt, preprocessing) {
            Some(digest) => own.digest_arg = Some(format!("{option}{digest}")),
            None => own.may_use_wrapper = false,
        }
    }
    let finished = match wrapper {
        Some(wrapper) if own.may_use_wrapper => own.run_with_wrapper(wrapper)?,
        _ => own.run(None)?,
    };
    if finished.status.success() {
        return Ok(success(finished));
    }
    if !action.retry_args.is_empty() {
        let retried = process::run(own.command(None)?.args(&action.retry_args))?;
        if retried.status.success() {
            return Ok(Execution {
                was_retried: true,
                ..success(retried)
            });
        }
    }
    // The error is that of the first run, whose command is the one that we show.
    judge_failure(attempt, finished)
}

/// Stands for the bytes of every file that a compile reads. It is the same in every checkout.
fn digest_of_inputs(
    attempt: &Attempt<'_>,
    preprocessing: Option<&Preprocessing>,
) -> Option<String> {
    let mut digests = preprocessing?.digest(attempt);
    for file in &attempt.step.inputs.files {
        digests += &attempt.observer.files.digest(file).ok()?;
    }
    Some(digest(digests.as_bytes()))
}

fn success(finished: process::Finished) -> Execution {
    Execution {
        messages: finished.output,
        peak_memory: finished.peak_memory,
        ..Execution::default()
    }
}

struct OwnCommand<'a> {
    attempt: &'a Attempt<'a>,
    may_use_wrapper: bool,
    digest_arg: Option<String>,
}

impl OwnCommand<'_> {
    /// A compiler wrapper that cannot reach its server, or misreads a new compiler, must not fail the build.
    fn run_with_wrapper(&self, wrapper: &Path) -> Result<process::Finished> {
        let with_wrapper = self.run(Some(wrapper))?;
        if with_wrapper.status.success() {
            return Ok(with_wrapper);
        }
        let alone = self.run(None)?;
        if alone.status.success() {
            let wrapper = wrapper.display();
            let output = text::first_lines(&with_wrapper.output, 5);
            self.attempt.session.env.warn(format!(
                "{wrapper} failed where the compiler alone did not, so it was left out; \
                 set KERNELSMITH_COMPILER_WRAPPER=off to skip it:\n{output}"
            ));
        }
        Ok(alone)
    }

    fn run(&self, wrapper: Option<&Path>) -> Result<process::Finished> {
        let mut command = self.command(wrapper)?;
        process::run(&mut command).map_err(|error| self.attempt.about_step(error))
    }

    fn command(&self, wrapper: Option<&Path>) -> Result<Command> {
        let attempt = self.attempt;
        let mut words = command_line(attempt)?;
        if let Some(arg) = &self.digest_arg {
            words.insert(1, arg.clone());
        }
        let program = wrapper.unwrap_or(&attempt.step.action.tool.program);
        let mut command = command(attempt.session, attempt.renderer(), program);
        if wrapper.is_some() {
            command.args(&words);
            keep_users_temp_dir(attempt.session, &mut command);
        } else {
            command.args(&words[1..]);
        }
        // The compiler itself can be a link to a compiler wrapper.
        if !self.may_use_wrapper {
            command.envs(COMPILER_WRAPPER_OFF);
        }
        Ok(command)
    }
}

/// The program and its arguments. Those of a long command go into a response file, if the tool reads one.
fn command_line(attempt: &Attempt<'_>) -> Result<Vec<String>> {
    let mut words = attempt.renderer().command();
    let Some(response_file) = attempt.step.action.response_file else {
        return Ok(words);
    };
    // Each word may need two quotes and a space.
    let length: usize = words.iter().map(|word| word.len() + 3).sum();
    if length <= MAX_COMMAND_LENGTH {
        return Ok(words);
    }

    let first_moved = (1 + response_file.kept).min(words.len());
    let mut contents = String::new();
    for word in words.drain(first_moved..) {
        contents += &quote_for(response_file, &word);
        contents.push(' ');
    }
    let file = attempt.scratch.join("arguments.rsp");
    fs::write(&file, contents)?;
    words.push(format!("{}{}", response_file.option, file.display()));
    Ok(words)
}

fn quote_for(response_file: ResponseFile, word: &str) -> String {
    if response_file.is_for_msvc {
        return text::quote_for_windows(word);
    }
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The error for a failed run, unless the step's rules say that it only had nothing to make.
fn judge_failure(attempt: &Attempt<'_>, mut finished: process::Finished) -> Result<Execution> {
    let step = attempt.step;
    finished.output = (step.action.tidy_messages)(&finished.output);
    let program = &step.action.tool.program;
    let mut error = process::failure(&step.label, program, &finished, &attempt.shell_line());
    if let Some(cause) = full_disk_error(&attempt.scratch) {
        let dir = attempt.session.roots.build_dir().display();
        return Err(error.help(format!("make room in {dir}: {cause}")));
    }

    let was_killed = finished.status.code().is_none();
    for rule in &step.action.failure_rules {
        match rule {
            FailureRule::NoOutputs { sign } if !was_killed && finished.output.contains(sign) => {
                // This is no error, so only the planner of a quiet step gets the tool's words.
                if !step.action.is_quiet {
                    finished.output.clear();
                }
                return Ok(Execution {
                    had_nothing_to_make: true,
                    ..success(finished)
                });
            }
            FailureRule::Help { sign, help } if finished.output.contains(sign) => {
                error = error.help(help);
            }
            _ => {}
        }
    }
    Err(error)
}

/// Tries to write a megabyte. A tool that writes through a memory map crashes on a full disk, and
/// does not say why.
fn full_disk_error(dir: &Path) -> Option<std::io::Error> {
    let trial = dir.join(fs::unique_name());
    let written = std::fs::write(&trial, vec![1; 1 << 20]);
    let _ = std::fs::remove_file(trial);
    match written {
        Err(cause) if matches!(cause.kind(), StorageFull | QuotaExceeded) => Some(cause),
        _ => None,
    }
}
