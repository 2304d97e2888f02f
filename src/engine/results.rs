//! Finding a step's result without running it: first in the build directory, then in the cache.

use std::path::PathBuf;

use super::cache::Cache;
use super::cache::entry::Entry;
use super::driver::Reason;
use super::key::Key;
use super::session::Session;
use super::step::{Outcome, Step};
use crate::Result;
use crate::inputs::{Observation, Observer};
use crate::util::{digest, fs};

/// The stored results of one step.
pub(super) struct Results<'a> {
    pub session: &'a Session<'a>,
    pub step: &'a Step,
    pub key: &'a Key,
}

/// What shows that a tool would find the files that it found before, and no others.
#[derive(Clone, Copy)]
pub(super) enum Proof<'a> {
    /// The directories that it searches are as they were.
    Directories,
    /// The preprocessor has just written a text of this digest.
    Text(&'a str),
}

impl Results<'_> {
    /// Puts the outputs of a result that still holds in place, or says why there is none.
    pub fn look_up(&self, proof: Proof<'_>) -> Result<Entry, Reason> {
        if self.step.kept_scratch().is_some() {
            return Err("its work folder is to be kept".into());
        }
        if let Some(reason) = &self.key.unseen {
            return Err(reason.clone());
        }
        let text = std::fs::read_to_string(self.record_path()).unwrap_or_default();
        let Some(entry) = Entry::parse(&text, &self.key.roots) else {
            return self.restore(proof);
        };
        if let Err(reason) = self
            .check(&entry, proof)
            .and_then(|()| self.check_outputs(&entry))
        {
            // What changed since the last build here says more than any miss in the cache.
            return self.restore(proof).map_err(|_| reason);
        }
        // The cache must know that this is in use, and may have lost it.
        self.store(&entry, &text);
        Ok(entry)
    }

    /// Copies a result that still holds out of the cache.
    pub fn restore(&self, proof: Proof<'_>) -> Result<Entry, Reason> {
        let Some(cache) = self.cache() else {
            return Err("it has not been built here, and the cache is off".into());
        };
        let mut first_reason = None;
        for text in cache.entries(&self.key.digest) {
            match self.restore_entry(cache, &text, proof) {
                Ok(entry) => return Ok(entry),
                Err(reason) => _ = first_reason.get_or_insert(reason),
            }
        }
        let has_none = "the cache has no result for this source, command and tool";
        Err(first_reason.unwrap_or(has_none.into()))
    }

    /// Records a result whose outputs are in place.
    pub fn save(&self, entry: &Entry) -> Result<()> {
        let text = entry.to_text(&self.key.roots);
        self.store(entry, &text);
        fs::write(&self.record_path(), text)
    }

    /// Also has Cargo watch all that the result depends on.
    pub fn outcome(&self, mut entry: Entry) -> Outcome {
        let observer = self.observer();
        self.key.inputs.watch(observer);
        entry.inputs.watch(observer);
        // For such a file Cargo would have to watch the whole package.
        entry.search.observations.retain(|seen| {
            !matches!(seen, Observation::Missing(path) if path.parent() == Some(observer.roots.package()))
        });
        entry.search.watch(observer);
        let files = self
            .key
            .inputs
            .files()
            .into_iter()
            .chain(entry.inputs.files());
        let mut unlisted_input = self.key.sees.hidden_input();
        if self.key.is_for_this_machine(self.step) {
            unlisted_input = Some("`native` means this machine's processor".into());
        }
        Outcome {
            read: files.map(PathBuf::from).collect(),
            messages: entry.messages,
            unlisted_input,
            ..Outcome::default()
        }
    }

    fn check(&self, entry: &Entry, proof: Proof<'_>) -> Result<(), Reason> {
        let observer = self.observer();
        if let Some(difference) = self.key.difference_from(&entry.facts, observer.roots) {
            return Err(difference);
        }
        if let Proof::Text(digest) = proof
            && entry.text.as_deref() != Some(digest)
        {
            return Err("its preprocessed text changed".into());
        }
        if let Some(change) = entry.inputs.first_change(observer) {
            return Err(change.describe(observer.roots));
        }
        if let Proof::Directories = proof {
            if let Some(doubt) = &entry.doubt {
                return Err(doubt.clone());
            }
            if let Some(change) = entry.search.first_change(observer) {
                return Err(change.describe(observer.roots));
            }
        }
        Ok(())
    }

    /// Whether what the last build left in the build directory is still there.
    fn check_outputs(&self, entry: &Entry) -> Result<(), Reason> {
        for output in &self.step.outputs {
            let present = self.observer().files.digest(&output.path).ok();
            if present.as_deref() != entry.output_digest(&output.path) {
                let name = fs::file_name(&output.path);
                return Err(format!("its output {name} is missing or was changed"));
            }
        }
        Ok(())
    }

    fn restore_entry(&self, cache: &Cache, text: &str, proof: Proof<'_>) -> Result<Entry, Reason> {
        let entry =
            Entry::parse(text, &self.key.roots).ok_or("its entry in the cache is damaged")?;
        self.check(&entry, proof)?;
        for output in &self.step.outputs {
            match entry.output_digest(&output.path) {
                Some(digest) => cache
                    .fetch(digest, &output.path)
                    .ok_or("its outputs are gone from the cache")?,
                None => drop(std::fs::remove_file(&output.path)),
            }
        }
        // This marks the entry as used.
        cache.store(&self.key.digest, text, &[]);
        let _ = fs::write(&self.record_path(), text);
        Ok(entry)
    }

    fn store(&self, entry: &Entry, text: &str) {
        let Some(cache) = self.cache() else { return };
        let mut outputs = Vec::new();
        for output in &self.step.outputs {
            if let Some(digest) = entry.output_digest(&output.path) {
                outputs.push((digest, output.path.as_path()));
            }
        }
        cache.store(&self.key.digest, text, &outputs);
    }

    pub fn observer(&self) -> Observer<'_> {
        Observer {
            roots: &self.key.roots,
            ..self.session.observer()
        }
    }

    fn cache(&self) -> Option<&Cache> {
        if self.step.kept_scratch().is_some() || self.key.unseen.is_some() {
            return None;
        }
        self.session.cache.as_ref()
    }

    fn record_path(&self) -> PathBuf {
        let roots = &self.session.roots;
        let first = self
            .step
            .outputs
            .first()
            .map(|output| roots.portable(&output.path));
        let name = digest(first.unwrap_or_default().as_bytes());
        roots.build_dir().join(".state/results").join(&name[..32])
    }
}
