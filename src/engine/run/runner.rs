//! From a step that must run to its published outputs and its stored result.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::attempt::{Attempt, Execution, new_scratch};
use super::parallel::AskForJob;
use super::preprocess::Preprocessing;
use super::reuse::{Stored, read_outputs};
use super::scan::Scan;
use super::ties::Ties;
use super::{in_stages, record};
use crate::Result;
use crate::engine::cache::entry::Entry;
use crate::engine::driver::{Reason, Sees};
use crate::engine::results::{Proof, Results};
use crate::engine::session::Session;
use crate::engine::stage::Reuse;
use crate::engine::step::Outcome;
use crate::inputs::{Observation, UsersFiles};
use crate::util::{digest, fs, os};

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
    let outcome = run.finish(&scan, &execution)?;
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
        let search_path = preprocessing.search_path.as_deref();
        let files = preprocessing.files();
        match record::add_header_search(self.attempt, search_path, &files, &mut entry) {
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
        // A launcher has its own cache, which sees no more than we do.
        let may_use_launcher = self.unseen.is_none() && attempt.key.suits_launcher(attempt.step);
        let Some(preprocessing) = &self.preprocessing else {
            let has_failed = attempt.step.action.splitter.is_some();
            return attempt.execute(launcher, may_use_launcher || has_failed);
        };

        let whole = whole(attempt, preprocessing);
        match self.why_tokens_do_not_suffice(preprocessing) {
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

    /// Why an earlier compile of the same tokens may have given another result.
    fn why_tokens_do_not_suffice(&self, preprocessing: &Preprocessing) -> Option<String> {
        if let Some(reason) = &preprocessing.stages.why_whole {
            return Some(format!("not run in stages, since {reason}"));
        }
        if let Some(word) = self.attempt.key.sees.word() {
            return Some(format!(
                "any edit counts, since the real command has `{word}`"
            ));
        }
        self.unseen.as_ref().map(|_| "any edit counts".into())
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

    /// Publishes the outputs, and stores the result if all that it depends on is known.
    fn finish(&mut self, scan: &Scan, execution: &Execution) -> Result<Outcome> {
        let (attempt, session) = (self.attempt, self.results.session);
        let preprocessing = self.preprocessing.as_ref();
        let mut messages = execution.messages.clone();
        let mut ties = Ties::default();
        if let Some(preprocessing) = preprocessing {
            ties = self.ties(preprocessing, execution);
            // The whole tool prints them itself.
            if !execution.ran_whole() {
                messages.insert_str(0, &preprocessing.messages);
            }
        }
        let mut entry = Entry {
            facts: attempt.key.facts.clone(),
            inputs: record::inputs(attempt, scan, preprocessing, &ties.roots),
            messages: (attempt.step.action.tidy_messages)(&messages),
            ..Entry::default()
        };
        let search = self.add_search(scan, execution, &mut entry);
        // If an input changed while the tool ran, we cannot tell which version it saw.
        let raced = attempt.change_during_run(&entry.inputs).or(search.err());
        publish(attempt, !execution.had_nothing_to_make, &mut entry)?;

        if let Some(reason) = &raced {
            // What took the input's place may be older, and Cargo goes by times.
            session.env.watch_list().always_rerun();
            // Cargo cannot watch a file that is gone, so the user must know.
            if scan.files.iter().any(|file| !file.exists()) {
                let label = &attempt.step.label;
                session
                    .env
                    .warn(format!("{label}: not cached, since {reason}"));
            }
        }
        // With no preprocessor to decide, nothing could ever settle a doubt.
        let doubt = entry.doubt.as_ref().filter(|_| entry.text.is_none());
        match raced.as_ref().or(self.unseen.as_ref()).or(doubt) {
            Some(reason) => self.notes.push(format!("not cached, since {reason}")),
            None => {
                self.results.save(&entry)?;
                self.save_by_tokens(execution, &ties);
            }
        }

        let mut outcome = Outcome {
            ran: execution.reused.is_none(),
            raced,
            ..self.results.outcome(entry)
        };
        self.add_assembly_files(&mut outcome);
        Ok(outcome)
    }

    fn ties(&self, preprocessing: &Preprocessing, execution: &Execution) -> Ties {
        if let Some(roots) = &execution.reused {
            return Ties {
                lines: false,
                roots: roots.clone(),
            };
        }
        let whole = whole(self.attempt, preprocessing);
        let outputs = read_outputs(&whole.outputs);
        Ties::of(
            self.attempt,
            preprocessing,
            &whole,
            &outputs,
            &execution.messages,
        )
    }

    /// An error says that the directories changed while the tool ran.
    fn add_search(
        &self,
        scan: &Scan,
        execution: &Execution,
        entry: &mut Entry,
    ) -> Result<(), Reason> {
        let attempt = self.attempt;
        let inputs = &attempt.step.inputs;
        if let Some(preprocessing) = &self.preprocessing {
            // The next run would preprocess with the first arguments, and so write another text.
            if !execution.was_retried {
                entry.text = Some(preprocessing.digest(attempt));
            }
            let search_path = preprocessing.search_path.as_deref();
            let search = record::add_header_search(attempt, search_path, &scan.opened, entry);
            // Stages read only the text, whatever the directories hold by then.
            if search.is_err() && !execution.ran_whole() {
                self.results.session.env.watch_list().always_rerun();
                return Ok(());
            }
            return search;
        }
        if inputs.source.is_some() && !scan.opened.is_empty() {
            // This compiler cannot be asked, so we know only the directories that we gave it.
            let users = UsersFiles::new(attempt.observer, &inputs.search_dirs);
            let files = scan.opened.iter().filter(|file| users.contains(file));
            let files: BTreeSet<_> = files.cloned().collect();
            return record::add_header_search(attempt, Some(&[]), &files, entry);
        }
        entry.search = record::library_search(attempt, scan);
        Ok(())
    }

    fn save_by_tokens(&self, execution: &Execution, ties: &Ties) {
        let Some(preprocessing) = &self.preprocessing else {
            return;
        };
        // A compile of the original source also sees columns, which the text does not keep.
        let saw_columns = ties.lines && execution.ran_whole();
        if saw_columns
            || execution.reused.is_some()
            || execution.was_retried
            || self.why_tokens_do_not_suffice(preprocessing).is_some()
        {
            return;
        }
        let whole = whole(self.attempt, preprocessing);
        if let Some(stored) = Stored::new(self.attempt, preprocessing, &whole) {
            stored.save(&execution.messages, ties);
        }
    }

    fn add_assembly_files(&self, outcome: &mut Outcome) {
        let Some(preprocessing) = self.preprocessing.as_ref() else {
            return;
        };
        if !preprocessing.has_assembly_reads() {
            return;
        }
        let env = self.results.session.env;
        let (files, is_complete) = record::assembly_files(self.attempt, preprocessing);
        for file in &files {
            env.watch(file);
        }
        if !is_complete {
            env.watch_list().always_rerun();
            outcome.unlisted_input = Some("its inline assembly may read any file".into());
        }
        outcome.read.extend_from_slice(&files);
        outcome.assembly_files = Some(files);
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

/// What the step's own outputs depend on, given its preprocessed texts.
fn whole(attempt: &Attempt<'_>, preprocessing: &Preprocessing) -> Reuse {
    let mut whole = Reuse {
        key: vec![attempt.key.digest_for_code.clone()],
        sees: Sees::Tokens,
        texts: preprocessing.texts.keys().cloned().collect(),
        inspector: preprocessing.stages.inspector.clone(),
        ..Reuse::default()
    };
    for output in &attempt.step.outputs {
        whole.key.push(fs::file_name(&output.path));
        whole.outputs.push(attempt.in_scratch(&output.path));
    }
    whole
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

/// Moves the outputs into place, and adds them to the entry.
fn publish(attempt: &Attempt<'_>, has_outputs: bool, entry: &mut Entry) -> Result<()> {
    for output in &attempt.step.outputs {
        let made = attempt.in_scratch(&output.path);
        if !has_outputs || !made.is_file() {
            let _ = std::fs::remove_file(&output.path);
            continue;
        }
        let bytes = fs::read(&made)?;
        for (name, dir) in attempt.observer.roots.iter() {
            let tie = Observation::root((name, dir));
            if os::find_bytes(&bytes, dir.as_os_str().as_encoded_bytes()).is_some()
                && !entry.inputs.observations.contains(&tie)
            {
                entry.inputs.observations.insert(0, tie);
            }
        }
        entry.outputs.push((fs::file_name(&made), digest(&bytes)));
        // A copy, so that each output has the mode that it would have out of the cache.
        fs::write(&output.path, &bytes)?;
    }
    Ok(())
}
