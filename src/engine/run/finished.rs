//! From a run that succeeded to its published outputs and its stored result.

use std::collections::BTreeSet;

use super::attempt::{Attempt, Execution};
use super::preprocess::Preprocessing;
use super::reuse::{TokenCache, whole_compile, why_any_edit_counts};
use super::scan::Scan;
use super::ties::Ties;
use super::{record, search};
use crate::Result;
use crate::engine::cache::entry::Entry;
use crate::engine::driver::Reason;
use crate::engine::results::Results;
use crate::engine::step::Outcome;
use crate::inputs::{InputSet, Observation, UsersFiles};
use crate::util::{digest, fs, os};

pub(super) struct Finished<'a> {
    pub results: &'a Results<'a>,
    pub attempt: &'a Attempt<'a>,
    pub preprocessing: Option<&'a Preprocessing>,
    pub scan: &'a Scan,
    pub execution: &'a Execution,
}

impl Finished<'_> {
    /// The outputs are always published. The result is stored only if all that it depends on is
    /// known, and otherwise this also returns why it was not.
    pub fn publish_and_store(
        &self,
        why_uncacheable: Option<Reason>,
    ) -> Result<(Outcome, Option<Reason>)> {
        let attempt = self.attempt;
        let ties = self.ties();
        let mut entry = Entry {
            key_parts: attempt.key.parts.clone(),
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

        let mut why_not_stored = raced.clone().or(why_uncacheable);
        // An entry that needs the preprocessor, and has no text to compare, could never be a hit.
        if why_not_stored.is_none() && entry.preprocessed_digest.is_none() {
            why_not_stored = entry.why_preprocess.clone();
        }
        if why_not_stored.is_none() {
            self.results.save(&entry)?;
            self.save_by_tokens(&ties);
        }
        let mut outcome = Outcome {
            ran: !self.execution.was_restored,
            raced,
            ..self.results.outcome(entry)
        };
        self.add_assembly_files(&mut outcome);
        Ok((outcome, why_not_stored))
    }

    fn messages(&self) -> String {
        let mut messages = self.execution.messages.clone();
        // The step's own command preprocesses again, and so has printed these itself.
        if let Some(preprocessing) = self.preprocessing
            && !self.execution.ran_own_command()
        {
            messages.insert_str(0, &preprocessing.messages);
        }
        (self.attempt.step.action.tidy_messages)(&messages)
    }

    fn ties(&self) -> Ties {
        let Some(preprocessing) = self.preprocessing else {
            return Ties::default();
        };
        if self.execution.was_restored {
            return Ties {
                // Only `save_by_tokens` asks this, and it does not save restored outputs again.
                lines: false,
                roots: self.execution.restored_tied_roots.clone(),
            };
        }
        let reuse = whole_compile(self.attempt, preprocessing);
        Ties::of(
            self.attempt,
            preprocessing,
            &reuse,
            &self.execution.messages,
        )
    }

    /// Records where the tool searched. An error says that those directories changed while it ran.
    fn add_search(&self, entry: &mut Entry) -> Result<(), Reason> {
        if let Some(preprocessing) = self.preprocessing {
            return self.add_search_of_preprocessor(preprocessing, entry);
        }
        let attempt = self.attempt;
        let inputs = &attempt.step.inputs;
        let is_compile_with_depfile = inputs.source.is_some() && !self.scan.opened.is_empty();
        if is_compile_with_depfile {
            // With no preprocessor to fall back on, one `__TIME__` in the compiler's own headers
            // would keep every result out of the cache. So only the user's files are looked at.
            let users = UsersFiles::new(attempt.observer, &inputs.search_dirs);
            let files = self.scan.opened.iter().filter(|file| users.contains(file));
            let files: BTreeSet<_> = files.cloned().collect();
            return search::add_header_search(attempt, None, &files, entry);
        }
        entry.search = search::library_search(attempt, self.scan);
        Ok(())
    }

    fn add_search_of_preprocessor(
        &self,
        preprocessing: &Preprocessing,
        entry: &mut Entry,
    ) -> Result<(), Reason> {
        let attempt = self.attempt;
        // After a retry, the next run would preprocess with other arguments than this one did.
        if !self.execution.was_retried {
            entry.preprocessed_digest = Some(preprocessing.digest(attempt));
        }
        let opened = &self.scan.opened;
        let search = search::add_header_search(attempt, Some(preprocessing), opened, entry);
        // Stages read only the preprocessed text, so their result is right for that text and may be
        // stored. The changed directories may give another text, so Cargo must run us again.
        if search.is_err() && !self.execution.ran_own_command() {
            attempt.session.env.watch_list().always_rerun();
            return Ok(());
        }
        search
    }

    fn report_race(&self, reason: &str) {
        let env = self.attempt.session.env;
        // What took the input's place may have an older mtime, which Cargo would not notice.
        env.watch_list().always_rerun();
        // Cargo cannot watch a file that is gone, so the user must know.
        if self.scan.files.iter().any(|file| !file.exists()) {
            let label = &self.attempt.step.label;
            env.warn(format!("{label}: not cached, since {reason}"));
        }
    }

    /// Copies the outputs from the scratch directory to their paths, and adds them to the entry.
    fn publish(&self, entry: &mut Entry) -> Result<()> {
        let attempt = self.attempt;
        for output in &attempt.step.outputs {
            let made = attempt.in_scratch(&output.path);
            if self.execution.had_nothing_to_make || !made.is_file() {
                // An earlier run's output must not pass for this one's.
                let _ = std::fs::remove_file(&output.path);
                continue;
            }
            let bytes = fs::read(&made)?;
            self.tie_to_roots_in(&bytes, &mut entry.inputs);
            entry.outputs.push((fs::file_name(&made), digest(&bytes)));
            // A copy, so that each output has the mode that it would have out of the cache.
            fs::write(&output.path, &bytes)?;
        }
        Ok(())
    }

    /// An output that holds a root's path would be wrong where that root lies elsewhere.
    fn tie_to_roots_in(&self, output: &[u8], inputs: &mut InputSet) {
        for (name, dir) in self.attempt.observer.roots.iter() {
            let holds_path = os::find_bytes(output, dir.as_os_str().as_encoded_bytes()).is_some();
            let tie = Observation::root((name, dir));
            if holds_path && !inputs.observations.contains(&tie) {
                // The roots come first, since they are the cheapest to check.
                inputs.observations.insert(0, tie);
            }
        }
    }

    /// Also stores the outputs under their tokens, so that an edit to a comment compiles nothing.
    fn save_by_tokens(&self, ties: &Ties) {
        let attempt = self.attempt;
        let execution = self.execution;
        let Some(preprocessing) = self.preprocessing else {
            return;
        };
        // Restored outputs are there already, and a retry had arguments that the key lacks.
        if execution.was_restored || execution.was_retried {
            return;
        }
        // A compile of the original source also sees columns, which the text does not keep.
        if ties.lines && execution.ran_own_command() {
            return;
        }
        if why_any_edit_counts(attempt, preprocessing).is_some() {
            return;
        }
        let reuse = whole_compile(attempt, preprocessing);
        if let Some(cache) = TokenCache::new(attempt, preprocessing, &reuse) {
            cache.save(&execution.messages, ties);
        }
    }

    /// No depfile lists what `.incbin` reads, but Cargo and a prebuilt folder must know of it.
    fn add_assembly_files(&self, outcome: &mut Outcome) {
        let Some(preprocessing) = self.preprocessing else {
            return;
        };
        if !preprocessing.has_assembly_reads() {
            return;
        }
        let env = self.attempt.session.env;
        let found = record::assembly_files(self.attempt, preprocessing);
        for file in &found.files {
            env.watch(file);
        }
        if !found.is_complete {
            env.watch_list().always_rerun();
            outcome.unlisted_input = Some("its inline assembly may read any file".into());
        }
        outcome.read.extend_from_slice(&found.files);
        outcome.assembly_files = Some(found.files);
    }
}
