//! Finding a step's result without running it: first in the build directory, then in the cache.
//!
//! The key selects entries, and [`Results::check`] decides whether one of them still holds.

use std::path::PathBuf;

use super::cache::Cache;
use super::cache::entry::Entry;
use super::driver::Reason;
use super::key::Key;
use super::session::Session;
use super::step::{Outcome, Step};
use crate::Result;
use crate::inputs::{InputSet, Observation, Observer};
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
    PreprocessedText(&'a str),
}

impl Results<'_> {
    /// Puts the outputs of a result that still holds in place, or says why there is none.
    pub fn look_up(&self, proof: Proof<'_>) -> Result<Entry, Reason> {
        if self.step.kept_scratch().is_some() {
            return Err("its work directory is to be kept".into());
        }
        if let Some(reason) = &self.key.why_uncacheable {
            return Err(reason.clone());
        }
        let text = std::fs::read_to_string(self.last_entry_path()).unwrap_or_default();
        let Some(entry) = Entry::parse(&text, &self.key.roots) else {
            return self.restore(proof);
        };
        if let Err(reason) = self.check_last_entry(&entry, proof) {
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
                // The first entry is the one that was used last, so its reason is the most telling.
                Err(reason) if first_reason.is_none() => first_reason = Some(reason),
                Err(_) => {}
            }
        }
        let has_none = "the cache has no result for this source, command and tool";
        Err(first_reason.unwrap_or(has_none.into()))
    }

    /// Records a result whose outputs are in place.
    pub fn save(&self, entry: &Entry) -> Result<()> {
        let text = entry.to_text(&self.key.roots);
        self.store(entry, &text);
        fs::write(&self.last_entry_path(), text)
    }

    /// Also has Cargo watch all that the result depends on.
    pub fn outcome(&self, entry: Entry) -> Outcome {
        let observer = self.observer();
        self.key.inputs.watch(observer);
        entry.inputs.watch(observer);
        watch_search(observer, entry.search);

        let mut read = self.key.inputs.files();
        read.extend(entry.inputs.files());
        let unlisted_input = if self.key.targets_native_cpu(self.step) {
            Some("`native` means this machine's processor".into())
        } else {
            self.key.sees.hidden_input()
        };
        Outcome {
            read: read.into_iter().map(PathBuf::from).collect(),
            messages: entry.messages,
            unlisted_input,
            ..Outcome::default()
        }
    }

    /// Whether a run would give the entry's outputs again. The error names the first difference.
    fn check(&self, entry: &Entry, proof: Proof<'_>) -> Result<(), Reason> {
        let observer = self.observer();
        // The build directory's entry is not found by its key, and so may have another.
        if let Some(difference) = self.key.difference_from(&entry.key_parts, observer.roots) {
            return Err(difference);
        }
        match proof {
            Proof::Directories => {
                check_unchanged(observer, &entry.inputs)?;
                if let Some(reason) = &entry.why_preprocess {
                    return Err(reason.clone());
                }
                check_unchanged(observer, &entry.search)
            }
            Proof::PreprocessedText(digest) => {
                if entry.preprocessed_digest.as_deref() != Some(digest) {
                    return Err("its preprocessed text changed".into());
                }
                check_unchanged(observer, &entry.inputs)
            }
        }
    }

    /// Whether the last build's entry holds, and its outputs are still in the build directory.
    fn check_last_entry(&self, entry: &Entry, proof: Proof<'_>) -> Result<(), Reason> {
        self.check(entry, proof)?;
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
        let Some(entry) = Entry::parse(text, &self.key.roots) else {
            return Err("its entry in the cache is damaged".into());
        };
        self.check(&entry, proof)?;
        for output in &self.step.outputs {
            let Some(digest) = entry.output_digest(&output.path) else {
                // That run did not make this output, so another run's must not stay.
                let _ = std::fs::remove_file(&output.path);
                continue;
            };
            if cache.fetch(digest, &output.path).is_none() {
                return Err("its outputs are gone from the cache".into());
            }
        }
        cache.mark_used(&self.key.digest, text, entry.output_digests());
        let _ = fs::write(&self.last_entry_path(), text);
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
        if self.step.kept_scratch().is_some() || self.key.why_uncacheable.is_some() {
            return None;
        }
        self.session.cache.as_ref()
    }

    /// Where the build directory keeps the entry of this step's last result. It is named after the
    /// first output, which no other step writes.
    fn last_entry_path(&self) -> PathBuf {
        let roots = &self.session.roots;
        let first_output = match self.step.outputs.first() {
            Some(output) => roots.portable(&output.path),
            None => String::new(),
        };
        let name = digest(first_output.as_bytes());
        roots.build_dir().join(".state/results").join(&name[..32])
    }
}

fn check_unchanged(observer: Observer<'_>, inputs: &InputSet) -> Result<(), Reason> {
    match inputs.first_change(observer) {
        Some(change) => Err(change.describe(observer.roots)),
        None => Ok(()),
    }
}

/// For a missing file Cargo must watch its directory. So those at the top of the package are left
/// out, or any edit in the package would rerun the script.
fn watch_search(observer: Observer<'_>, mut search: InputSet) {
    let package = observer.roots.package();
    search.observations.retain(|observation| match observation {
        Observation::Missing(path) => path.parent() != Some(package),
        _ => true,
    });
    search.watch(observer);
}
