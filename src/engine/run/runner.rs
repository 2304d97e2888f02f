//! Running a step that missed the cache, with as little work as will do.
//!
//! A compile starts with its preprocessor, and then takes the first of these that works:
//!
//! 1. A stored result for the same files and the same preprocessed text. Nothing is compiled.
//! 2. The stored outputs for the same tokens, as after an edit to a comment.
//! 3. The compiler's stages, each of which may come from the cache.
//! 4. The step's own command. Every step that is no compile starts here.

use std::path::Path;
use std::time::{Duration, Instant};

use super::attempt::{Attempt, Execution, new_scratch};
use super::finished::Finished;
use super::parallel::AskForJob;
use super::preprocess::Preprocessing;
use super::reuse::{TokenCache, whole_compile, why_any_edit_counts};
use super::scan::Scan;
use super::{in_stages, own_command, search};
use crate::Result;
use crate::engine::cache::entry::Entry;
use crate::engine::driver::Reason;
use crate::engine::results::{Proof, Results};
use crate::engine::session::Session;
use crate::engine::step::Outcome;

/// What a run took. It is zero if any of the work came from the cache.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct Cost {
    pub time: Duration,
    pub peak_memory: u64,
}

/// Runs the step of `results`. `why_missed` says why no stored result could be used.
pub(in crate::engine) fn run(
    results: &Results<'_>,
    why_missed: &str,
    wrapper: Option<&Path>,
    ask_for_job: AskForJob<'_>,
) -> Result<(Outcome, Cost)> {
    let session = results.session;
    let clock = Instant::now();
    let attempt = Attempt::new(results)?;
    let mut run = Run {
        results,
        attempt: &attempt,
        ask_for_job,
        preprocessing: None,
        why_uncacheable: results.key.why_uncacheable.clone(),
        notes: Vec::new(),
    };
    run.preprocess(&[], wrapper.is_some());
    if let Some(entry) = run.look_up_by_preprocessed_text()? {
        let label = &attempt.step.label;
        session.verbose(format_args!(
            "no need to {label}: {why_missed}, but its files and its preprocessed text are the same"
        ));
        return Ok((results.outcome(entry), Cost::default()));
    }

    let execution = run.execute(wrapper);
    let time = clock.elapsed();
    // The further arguments may define macros, and so change which headers were read.
    if execution.as_ref().is_ok_and(|done| done.was_retried) {
        run.preprocess(&attempt.step.action.retry_args, false);
    }
    // Cargo must watch the files after a failure too, since the cure may be in any of them.
    let scan = run.scan_and_watch();
    scan.refuse_lfs_pointers(&attempt, execution.is_err())?;
    let execution = execution?;
    if !execution.had_nothing_to_make {
        if scan.lacks_depfile {
            return Err(attempt.did_not_write("the list of files that it read", ""));
        }
        attempt.check_outputs(&execution.messages)?;
    }

    let finished = Finished {
        results,
        attempt: &attempt,
        preprocessing: run.preprocessing.as_ref(),
        scan: &scan,
        execution: &execution,
    };
    let (outcome, why_not_stored) = finished.publish_and_store(run.why_uncacheable.clone())?;
    if let Some(reason) = why_not_stored {
        run.notes.push(format!("not cached, since {reason}"));
    }
    if session.options.verbose {
        session.verbose(run.describe(&execution, time, why_missed));
    }

    // A run that skipped its heavy stages says nothing of what the next will take.
    if execution.was_restored || !execution.stages_restored.is_empty() {
        return Ok((outcome, Cost::default()));
    }
    let peak_memory = execution.peak_memory;
    Ok((outcome, Cost { time, peak_memory }))
}

struct Run<'a> {
    results: &'a Results<'a>,
    attempt: &'a Attempt<'a>,
    ask_for_job: AskForJob<'a>,
    /// `None` for a step with no `Splitter`, and after the preprocessor has failed.
    preprocessing: Option<Preprocessing>,
    /// Set if the result depends on something that we cannot record, or if the preprocessor failed,
    /// so that we cannot tell.
    why_uncacheable: Option<Reason>,
    /// For the verbose output.
    notes: Vec<String>,
}

impl Run<'_> {
    /// Sets `preprocessing` and `why_uncacheable` anew.
    fn preprocess(&mut self, more_args: &[String], has_wrapper: bool) {
        let attempt = self.attempt;
        let Some(splitter) = attempt.step.action.splitter.as_deref() else {
            return;
        };
        self.preprocessing = None;
        match Preprocessing::run(attempt, splitter, more_args, has_wrapper, self.ask_for_job) {
            Ok(preprocessing) => {
                let by_key = attempt.key.why_uncacheable.clone();
                self.why_uncacheable = by_key.or(preprocessing.why_uncacheable());
                self.preprocessing = Some(preprocessing);
            }
            // This is no error yet, since the compile itself gives the better one.
            Err(reason) => self.why_uncacheable = Some(reason),
        }
    }

    /// Finds a result that missed only because its include directories could not vouch for it.
    fn look_up_by_preprocessed_text(&self) -> Result<Option<Entry>> {
        let attempt = self.attempt;
        let Some(preprocessing) = &self.preprocessing else {
            return Ok(None);
        };
        if self.why_uncacheable.is_some() {
            return Ok(None);
        }
        let digest = preprocessing.digest(attempt);
        let Ok(mut entry) = self.results.look_up(Proof::PreprocessedText(&digest)) else {
            return Ok(None);
        };

        // Saved with the directories as they are today, it spares the next build the preprocessor.
        let files = preprocessing.files();
        let search = search::add_header_search(attempt, Some(preprocessing), &files, &mut entry);
        if search.is_ok() && attempt.change_during_run(&entry.inputs).is_none() {
            self.results.save(&entry)?;
        } else {
            // Something changed under the preprocessor, so the next build must look again.
            attempt.session.env.watch_list().always_rerun();
        }
        Ok(Some(entry))
    }

    /// Leaves the outputs in the scratch directory.
    fn execute(&mut self, wrapper: Option<&Path>) -> Result<Execution> {
        let attempt = self.attempt;
        let may_use_wrapper = self.may_use_wrapper();
        let Some(preprocessing) = &self.preprocessing else {
            return own_command::run(attempt, wrapper, None, may_use_wrapper);
        };

        if let Some(note) = why_any_edit_counts(attempt, preprocessing) {
            self.notes.push(note);
        } else if let Some(execution) = restore_by_tokens(attempt, preprocessing) {
            return Ok(execution);
        }
        if !preprocessing.stages.compile.is_empty() {
            match in_stages::compile(attempt, preprocessing, self.ask_for_job) {
                Ok(execution) => return Ok(execution),
                // The whole tool gives the better error, and works where we misread its stages.
                Err(reason) => {
                    let note = format!("not run in stages, since {reason}");
                    self.notes.push(note);
                }
            }
        }
        own_command::run(attempt, wrapper, Some(preprocessing), may_use_wrapper)
    }

    /// sccache and ccache have caches of their own, keyed only on the arguments and the
    /// preprocessed text. They would give a stale result for a step that depends on more.
    fn may_use_wrapper(&self) -> bool {
        let step = self.attempt.step;
        self.why_uncacheable.is_none()
            && !step.action.tool.sources_other_files
            && !self.attempt.key.targets_native_cpu(step)
    }

    /// Finds the files that the run read, and has Cargo watch them.
    fn scan_and_watch(&self) -> Scan {
        let mut scan = Scan::of(self.attempt);
        // A header that came or went between the preprocessor and the compile is in only one of
        // their depfiles.
        if let Some(preprocessing) = &self.preprocessing {
            scan.add_opened(preprocessing.files());
        }
        let env = self.attempt.session.env;
        for file in &scan.files {
            env.watch(file);
        }
        for file in self.attempt.key.inputs.files() {
            env.watch(file);
        }
        scan
    }

    /// The report of this run under `KERNELSMITH_VERBOSE`.
    fn describe(&self, execution: &Execution, time: Duration, why_missed: &str) -> String {
        let label = &self.attempt.step.label;
        if execution.was_restored {
            return format!(
                "no need to {label}: {why_missed}, but its preprocessed text has been compiled before"
            );
        }
        let seconds = time.as_secs_f64();
        let command = self.attempt.shell_line();
        let mut text = format!("{label} ({seconds:.3} s): {why_missed}\n  {command}");
        if !execution.stages_run.is_empty() {
            text += &format!("\n  ran: {}", execution.stages_run.join(", "));
        }
        if !execution.stages_restored.is_empty() {
            let names = execution.stages_restored.join(", ");
            text += &format!("\n  took from the cache: {names}");
        }
        for note in &self.notes {
            text += &format!("\n  {note}");
        }
        text
    }
}

/// Takes the step's outputs from an earlier compile of the same tokens.
fn restore_by_tokens(attempt: &Attempt<'_>, preprocessing: &Preprocessing) -> Option<Execution> {
    let reuse = whole_compile(attempt, preprocessing);
    let restored = TokenCache::new(attempt, preprocessing, &reuse)?.restore()?;
    Some(Execution {
        messages: restored.messages,
        was_restored: true,
        restored_tied_roots: restored.tied_roots,
        ..Execution::default()
    })
}

/// Waits for the file system's clock to move, so that all that was written so far is older than
/// every step.
///
/// An input written in the tick in which a step starts would count as changed during its run, and
/// the result would not be stored.
pub(in crate::engine) fn await_clock_tick(session: &Session<'_>) -> Result<()> {
    // We give up on a clock that is coarser than this many milliseconds.
    const MAX_TRIES: usize = 24;
    let first = file_system_time(session)?;
    for _ in 0..MAX_TRIES {
        if file_system_time(session)? > first {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

fn file_system_time(session: &Session<'_>) -> Result<u128> {
    let (scratch, created_at) = new_scratch(session)?;
    let _ = std::fs::remove_dir(scratch);
    Ok(created_at)
}
