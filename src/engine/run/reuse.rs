//! The stored outputs of a stage or of a whole compile, keyed on preprocessed text.
//!
//! The key leaves out line numbers and the paths of roots. A result that turns out to have
//! [`Ties`] to them is stored with them as conditions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::attempt::Attempt;
use super::preprocess::Preprocessing;
use super::ties::Ties;
use crate::engine::cache::entry::{Entry, Facts};
use crate::engine::driver::Sees;
use crate::engine::stage::Reuse;
use crate::engine::{key, process};
use crate::util::{digest, digest_file, fs};

const LINES: &str = "lines";

pub(super) struct Stored<'a> {
    attempt: &'a Attempt<'a>,
    reuse: &'a Reuse,
    key: String,
    /// Each condition that a result can have, as it is now.
    conditions: Facts,
}

/// Outputs that came out of the cache.
pub(super) struct Restored {
    pub messages: String,
    pub tied_roots: BTreeSet<String>,
}

impl<'a> Stored<'a> {
    /// `None` if the outputs cannot be stored, as when an input is unreadable.
    pub fn new(
        attempt: &'a Attempt<'a>,
        preprocessing: &Preprocessing,
        reuse: &'a Reuse,
    ) -> Option<Self> {
        let (step, roots) = (attempt.step, attempt.observer.roots);
        let mut parts = vec![step.action.tool.identity().to_owned()];
        for (name, value) in process::variables_of(attempt.session, step) {
            parts.push(format!("{name}={}", key::portable(&value, roots)));
        }
        let words = reuse.key.join("\0");
        let words = words.replace(&*attempt.scratch.to_string_lossy(), "\0scratch");
        parts.push(digest(&roots.without_paths(words.as_bytes())));
        // What the preprocessor has read is in its text.
        let is_in_text = |file: &Path| {
            let mut texts = preprocessing.texts.values();
            texts.any(|text| text.files.contains(file))
        };
        for file in step.inputs.files.iter().filter(|file| !is_in_text(file)) {
            parts.push(attempt.observer.files.digest(file).ok()?);
        }
        for file in &reuse.files {
            parts.push(digest_file(file).ok()?);
        }
        let mut lines = String::new();
        for file in &reuse.texts {
            let text = preprocessing.texts.get(file)?;
            parts.push(digest(&text.tokens));
            lines += &text.exact;
        }
        match reuse.sees {
            Sees::Tokens => {}
            Sees::Bytes(_) | Sees::Paths(_) => parts.push(preprocessing.digest(attempt)),
            Sees::Hidden(_) => return None,
        }

        let mut conditions = vec![(LINES.into(), lines)];
        for (name, path) in roots.iter() {
            let mut value = path.display().to_string();
            if step.inputs.stable_path.as_deref() == Some(path) {
                for file in &reuse.id_files {
                    value += &digest_file(file).ok()?;
                }
            }
            conditions.push((name.into(), value));
        }
        Some(Self {
            attempt,
            reuse,
            key: digest(format!("stage {parts:?}").as_bytes()),
            conditions,
        })
    }

    /// Puts the outputs in the scratch directory.
    pub fn restore(&self) -> Option<Restored> {
        let cache = self.attempt.session.cache.as_ref()?;
        cache.entries(&self.key).find_map(|text| {
            let entry = Entry::parse(&text, self.attempt.observer.roots)?;
            if !entry
                .facts
                .iter()
                .all(|fact| self.conditions.contains(fact))
            {
                return None;
            }
            for (index, digest) in &entry.outputs {
                let file = self.reuse.outputs.get(index.parse::<usize>().ok()?)?;
                cache.fetch(digest, file)?;
            }
            // This marks the entry as used.
            cache.store(&self.key, &text, &[]);
            let names = entry.facts.into_iter().map(|(name, _)| name);
            Some(Restored {
                messages: entry.messages,
                tied_roots: names.filter(|name| name != LINES).collect(),
            })
        })
    }

    pub fn save(&self, messages: &str, ties: &Ties) {
        let Some(cache) = &self.attempt.session.cache else {
            return;
        };
        let mut entry = Entry {
            messages: messages.into(),
            ..Entry::default()
        };
        // They are named by position, since a driver renames its files as architectures are added.
        let mut files = Vec::new();
        for (index, file) in self.reuse.outputs.iter().enumerate() {
            if let Ok(digest) = digest_file(file) {
                entry.outputs.push((index.to_string(), digest));
                files.push(file.as_path());
            }
        }
        for (name, value) in &self.conditions {
            let is_needed = match name.as_str() {
                LINES => ties.lines,
                root => self.reuse.sees.includes_paths() || ties.roots.contains(root),
            };
            if is_needed {
                entry.facts.push((name.clone(), value.clone()));
            }
        }
        let digests = entry.outputs.iter().map(|(_, digest)| digest.as_str());
        let outputs: Vec<(&str, &Path)> = digests.zip(files).collect();
        let text = entry.to_text(self.attempt.observer.roots);
        cache.store(&self.key, &text, &outputs);
    }
}

/// Why an earlier compile of the same tokens may have given another result, as a note for the user.
pub(super) fn why_any_edit_counts(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
) -> Option<String> {
    if let Some(reason) = &preprocessing.stages.why_whole {
        return Some(format!("not run in stages, since {reason}"));
    }
    let has_word = |word| format!("the real command has `{word}`");
    let reason = attempt.key.sees.word().map(has_word);
    let reason = reason
        .or(attempt.key.unseen.clone())
        .or(preprocessing.unseen())?;
    Some(format!("any edit counts, since {reason}"))
}

/// What the step's own outputs depend on, given its preprocessed texts.
pub(super) fn whole(attempt: &Attempt<'_>, preprocessing: &Preprocessing) -> Reuse {
    let mut whole = Reuse {
        key: vec![attempt.key.digest_for_code.clone()],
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

/// The contents of those of the files that were made.
pub(super) fn read_outputs(files: &[PathBuf]) -> Vec<Vec<u8>> {
    let contents = files.iter().map(std::fs::read);
    contents.filter_map(Result::ok).collect()
}
