//! Running a step for which no stored result could be proved, with as little work as will do.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::attempt::{Attempt, Execution, new_scratch};
use super::finished::Finished;
use super::parallel::AskForJob;
use super::preprocess::Preprocessing;
use super::reuse::{Stored, whole, why_any_edit_counts};
use super::scan::Scan;
use super::{in_stages, record};
use crate::Result;
use crate::engine::cache::entry::Entry;
use crate::engine::driver::Reason;
use crate::engine::results::{Proof, Results};
use crate::engine::session::Session;
use crate::engine::step::Outcome;

/// What a run took.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct Cost {
    pub time: Duration,
    pub peak_memory: u64,
}

/// Runs the step of `results`. `reason` says why no stored result could be proved to hold.
pub(in crate::engine) fn run(
    results: &Results<'_>,
    reason: &str,
    launcher: Option<&Path>,
    ask_for_job: AskForJob<'_>,
) -> Result<(Outcome, Cost)> {
    let clock = Instant::now();
    let attempt = Attempt::new(results)?;
    let mut run = Run {
        results,
        attempt: &attempt,
        ask_for_job,
        preprocessing: None,
        unseen: results.key.unseen.clone(),
        notes: Vec::new(),
    };
    run.preprocess(&[], launcher.is_some());
    if let Some(entry) = run.look_up_text()? {
        let label = &attempt.step.label;
        results.session.verbose(format_args!(
            "no need to {label}: {reason}, but its files and its preprocessed text are the same"
        ));
        return Ok((results.outcome(entry), Cost::default()));
    }

    let execution = run.execute(launcher);
    let time = clock.elapsed();
    if execution.as_ref().is_ok_and(|done| done.was_retried) {
        run.preprocess(&attempt.step.action.retry_args, false);
    }
    // Also after a failure, since the cure may be in any of these files.
    let scan = run.scan();
    scan.refuse_lfs_pointers(&attempt, execution.is_err())?;
    let execution = execution?;
    if !execution.had_nothing_to_make {
        if scan.is_incomplete {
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
    let (outcome, why_not_stored) = finished.publish_and_store(run.unseen.clone())?;
    run.notes
        .extend(why_not_stored.map(|reason| format!("not cached, since {reason}")));
    if results.session.options.verbose {
        results
            .session
            .verbose(run.describe(&execution, time, reason));
    }

    // A run that skipped its heavy stages says nothing of what the next will take.
    if execution.reused.is_some() || execution.stages.iter().any(|(_, was_reused)| *was_reused) {
        return Ok((outcome, Cost::default()));
    }
    let peak_memory = execution.peak_memory;
    Ok((outcome, Cost { time, peak_memory }))
}

struct Run<'a> {
    results: &'a Results<'a>,
    attempt: &'a Attempt<'a>,
    ask_for_job: AskForJob<'a>,
    /// `None` for a step that is no compile, and after the preprocessor has failed.
    preprocessing: Option<Preprocessing>,
    /// Why the result cannot be stored: it depends on something that we cannot see.
    unseen: Option<Reason>,
    /// For the verbose output.
    notes: Vec<String>,
}

impl Run<'_> {
    fn preprocess(&mut self, more_args: &[String], has_launcher: bool) {
        let attempt = self.attempt;
        let Some(splitter) = attempt.step.action.splitter.as_deref() else {
            return;
        };
        self.unseen = attempt.key.unseen.clone();
        self.preprocessing = None;
        match Preprocessing::run(attempt, splitter, more_args, has_launcher, self.ask_for_job) {
            Ok(preprocessing) => {
                self.unseen = self.unseen.take().or(preprocessing.unseen());
                self.preprocessing = Some(preprocessing);
            }
            // The compile itself gives the better error.
            Err(reason) => self.unseen = Some(reason),
        }
    }

    /// A result for the same files and the same text, whose directories have changed since.
    fn look_up_text(&self) -> Result<Option<Entry>> {
        let Some(preprocessing) = self
            .preprocessing
            .as_ref()
            .filter(|_| self.unseen.is_none())
        else {
            return Ok(None);
        };
        let text = preprocessing.digest(self.attempt);
        let Ok(mut entry) = self.results.look_up(Proof::Text(&text)) else {
            return Ok(None);
        };
        // With the directories as they are now, the next build needs no preprocessor.
        let files = preprocessing.files();
        match record::add_header_search(self.attempt, Some(preprocessing), &files, &mut entry) {
            Ok(()) if self.attempt.change_during_run(&entry.inputs).is_none() => {
                self.results.save(&entry)?;
            }
            _ => self.results.session.env.watch_list().always_rerun(),
        }
        Ok(Some(entry))
    }

    /// Leaves the outputs in the scratch directory.
    fn execute(&mut self, launcher: Option<&Path>) -> Result<Execution> {
        let attempt = self.attempt;
        // A launcher has a cache of its own, keyed only on the arguments and the preprocessed text.
        let may_use_launcher = self.unseen.is_none()
            && !attempt.step.action.tool.reads_other_files
            && !attempt.key.is_for_this_machine(attempt.step);
        let Some(preprocessing) = &self.preprocessing else {
            let has_failed = attempt.step.action.splitter.is_some();
            return attempt.execute(launcher, may_use_launcher || has_failed);
        };

        let whole = whole(attempt, preprocessing);
        match why_any_edit_counts(attempt, preprocessing) {
            Some(note) => self.notes.push(note),
            None => {
                let stored = Stored::new(attempt, preprocessing, &whole);
                if let Some(restored) = stored.as_ref().and_then(Stored::restore) {
                    return Ok(Execution {
                        messages: restored.messages,
                        reused: Some(restored.tied_roots),
                        ..Execution::default()
                    });
                }
            }
        }
        if !preprocessing.stages.compile.is_empty() {
            match in_stages::compile(attempt, preprocessing, self.ask_for_job) {
                Ok(execution) => return Ok(execution),
                // The whole tool gives the better error, and works where we misread its stages.
                Err(reason) => self
                    .notes
                    .push(format!("not run in stages, since {reason}")),
            }
        }
        attempt.execute(launcher, may_use_launcher)
    }

    /// Also has Cargo watch the files.
    fn scan(&self) -> Scan {
        let mut scan = Scan::of(self.attempt);
        // A header that came or went between the preprocessor and the compile is in one of the lists.
        if let Some(preprocessing) = &self.preprocessing {
            scan.add_opened(preprocessing.files());
        }
        for file in scan
            .files
            .iter()
            .map(PathBuf::as_path)
            .chain(self.attempt.key.inputs.files())
        {
            self.results.session.env.watch(file);
        }
        scan
    }

    fn describe(&self, execution: &Execution, time: Duration, reason: &str) -> String {
        let label = &self.attempt.step.label;
        if execution.reused.is_some() {
            return format!(
                "no need to {label}: {reason}, but its preprocessed text has been compiled before"
            );
        }
        let seconds = time.as_secs_f64();
        let command = self.attempt.shell_line();
        let mut text = format!("{label} ({seconds:.3} s): {reason}\n  {command}");
        for (heading, wanted) in [("ran", false), ("took from the cache", true)] {
            let stages = execution.stages.iter();
            let stages = stages.filter(|(_, was_reused)| *was_reused == wanted);
            let names: Vec<_> = stages.map(|(name, _)| name.as_str()).collect();
            if !names.is_empty() {
                text += &format!("\n  {heading}: {}", names.join(", "));
            }
        }
        for note in &self.notes {
            text += &format!("\n  {note}");
        }
        text
    }
}

/// Waits for the file system's clock to move, so that all that was written so far is older than
/// every step.
pub(in crate::engine) fn await_clock_tick(session: &Session<'_>) -> Result<()> {
    let mut first = None;
    for _ in 0..25 {
        let (scratch, now) = new_scratch(session)?;
        let _ = std::fs::remove_dir(scratch);
        match first {
            None => first = Some(now),
            Some(first) if now > first => break,
            Some(_) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    Ok(())
}
