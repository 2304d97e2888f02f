//! From a run that succeeded to its published outputs and its stored result.

use std::collections::BTreeSet;

use super::attempt::{Attempt, Execution};
use super::preprocess::Preprocessing;
use super::record;
use super::reuse::{Stored, read_outputs, whole, why_any_edit_counts};
use super::scan::Scan;
use super::ties::Ties;
use crate::Result;
use crate::engine::cache::entry::Entry;
use crate::engine::driver::Reason;
use crate::engine::results::Results;
use crate::engine::step::Outcome;
use crate::inputs::{Observation, UsersFiles};
use crate::util::{digest, fs, os};

pub(super) struct Finished<'a> {
    pub results: &'a Results<'a>,
    pub attempt: &'a Attempt<'a>,
    pub preprocessing: Option<&'a Preprocessing>,
    pub scan: &'a Scan,
    pub execution: &'a Execution,
}

impl Finished<'_> {
    /// The result is stored only if all that it depends on is known. Otherwise this also returns why not.
    pub fn publish_and_store(&self, unseen: Option<Reason>) -> Result<(Outcome, Option<Reason>)> {
        let attempt = self.attempt;
        let ties = self.ties();
        let mut entry = Entry {
            facts: attempt.key.facts.clone(),
            inputs: record::inputs(attempt, self.scan, self.preprocessing, &ties.roots),
            messages: self.messages(),
            ..Entry::default()
        };
        let search = self.add_search(&mut entry);
        // If an input changed while the tool ran, we cannot tell which version it saw.
        let raced = attempt.change_during_run(&entry.inputs).or(search.err());
        if let Some(reason) = &raced {
            self.report_race(reason);
        }
        self.publish(&mut entry)?;

        // With no text to compare, the preprocessor could never settle a doubt.
        let doubt = entry.doubt.clone().filter(|_| entry.text.is_none());
        let why_not_stored = raced.clone().or(unseen).or(doubt);
        if why_not_stored.is_none() {
            self.results.save(&entry)?;
            self.save_by_tokens(&ties);
        }
        let mut outcome = Outcome {
            ran: self.execution.reused.is_none(),
            raced,
            ..self.results.outcome(entry)
        };
        self.add_assembly_files(&mut outcome);
        Ok((outcome, why_not_stored))
    }

    fn messages(&self) -> String {
        let mut messages = self.execution.messages.clone();
        // The whole tool prints the preprocessor's itself.
        if let Some(preprocessing) = self.preprocessing
            && !self.execution.ran_whole()
        {
            messages.insert_str(0, &preprocessing.messages);
        }
        (self.attempt.step.action.tidy_messages)(&messages)
    }

    fn ties(&self) -> Ties {
        let Some(preprocessing) = self.preprocessing else {
            return Ties::default();
        };
        if let Some(roots) = &self.execution.reused {
            return Ties {
                lines: false,
                roots: roots.clone(),
            };
        }
        let whole = whole(self.attempt, preprocessing);
        let outputs = read_outputs(&whole.outputs);
        let messages = &self.execution.messages;
        Ties::of(self.attempt, preprocessing, &whole, &outputs, messages)
    }

    /// An error says that the directories changed while the tool ran.
    fn add_search(&self, entry: &mut Entry) -> Result<(), Reason> {
        let (attempt, opened) = (self.attempt, &self.scan.opened);
        if let Some(preprocessing) = self.preprocessing {
            // After a retry, the next run would preprocess with other arguments than this one did.
            if !self.execution.was_retried {
                entry.text = Some(preprocessing.digest(attempt));
            }
            let search = record::add_header_search(attempt, Some(preprocessing), opened, entry);
            // Stages read only the text, so their result is right for that text. It may not be for today's.
            if search.is_err() && !self.execution.ran_whole() {
                attempt.session.env.watch_list().always_rerun();
                return Ok(());
            }
            return search;
        }
        let inputs = &attempt.step.inputs;
        if inputs.source.is_some() && !opened.is_empty() {
            // Nothing could settle a doubt about this compiler's own headers.
            let users = UsersFiles::new(attempt.observer, &inputs.search_dirs);
            let files = opened.iter().filter(|file| users.contains(file));
            let files: BTreeSet<_> = files.cloned().collect();
            return record::add_header_search(attempt, None, &files, entry);
        }
        entry.search = record::library_search(attempt, self.scan);
        Ok(())
    }

    fn report_race(&self, reason: &str) {
        let env = self.attempt.session.env;
        // What took the input's place may be older, and Cargo goes by times.
        env.watch_list().always_rerun();
        // Cargo cannot watch a file that is gone, so the user must know.
        if self.scan.files.iter().any(|file| !file.exists()) {
            let label = &self.attempt.step.label;
            env.warn(format!("{label}: not cached, since {reason}"));
        }
    }

    /// Moves the outputs into place, and adds them to the entry.
    fn publish(&self, entry: &mut Entry) -> Result<()> {
        let attempt = self.attempt;
        for output in &attempt.step.outputs {
            let made = attempt.in_scratch(&output.path);
            if self.execution.had_nothing_to_make || !made.is_file() {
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

    fn save_by_tokens(&self, ties: &Ties) {
        let (attempt, execution) = (self.attempt, self.execution);
        let Some(preprocessing) = self.preprocessing else {
            return;
        };
        // A compile of the original source also sees columns, which the text does not keep.
        let saw_columns = ties.lines && execution.ran_whole();
        if saw_columns
            || execution.reused.is_some()
            || execution.was_retried
            || why_any_edit_counts(attempt, preprocessing).is_some()
        {
            return;
        }
        let whole = whole(attempt, preprocessing);
        if let Some(stored) = Stored::new(attempt, preprocessing, &whole) {
            stored.save(&execution.messages, ties);
        }
    }

    fn add_assembly_files(&self, outcome: &mut Outcome) {
        let Some(preprocessing) = self.preprocessing else {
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
}
