//! The stored outputs of a stage or of a whole compile, keyed on the preprocessed tokens.
//!
//! The key leaves out line numbers and the paths of roots, since few outputs depend on them. A
//! result that turns out to have [`Ties`] to them is stored with their values as conditions.

use std::collections::BTreeSet;
use std::path::Path;

use super::attempt::Attempt;
use super::preprocess::Preprocessing;
use super::ties::Ties;
use crate::engine::cache::Cache;
use crate::engine::cache::entry::{Entry, KeyParts};
use crate::engine::driver::Sees;
use crate::engine::stage::Reuse;
use crate::engine::{key, process};
use crate::util::{digest, digest_file, fs};

/// The name of the condition that the line numbers are the same. The others are named after roots.
const LINES: &str = "lines";

/// The cache's entries for one stage or compile of one set of tokens.
pub(super) struct TokenCache<'a> {
    attempt: &'a Attempt<'a>,
    reuse: &'a Reuse,
    key: String,
    /// The present value of each condition that a result can have. An entry has its own as `key_parts`.
    conditions: KeyParts,
}

/// Outputs that came out of the cache.
pub(super) struct Restored {
    pub messages: String,
    pub tied_roots: BTreeSet<String>,
}

impl<'a> TokenCache<'a> {
    /// `None` if the outputs cannot be stored, as when an input is unreadable.
    pub fn new(
        attempt: &'a Attempt<'a>,
        preprocessing: &Preprocessing,
        reuse: &'a Reuse,
    ) -> Option<Self> {
        Some(Self {
            attempt,
            reuse,
            key: cache_key(attempt, preprocessing, reuse)?,
            conditions: conditions(attempt, preprocessing, reuse)?,
        })
    }

    /// Puts the outputs of the first entry whose conditions hold in the scratch directory.
    pub fn restore(&self) -> Option<Restored> {
        let cache = self.attempt.session.cache.as_ref()?;
        cache
            .entries(&self.key)
            .find_map(|text| self.restore_entry(cache, &text))
    }

    fn restore_entry(&self, cache: &Cache, text: &str) -> Option<Restored> {
        let entry = Entry::parse(text, self.attempt.observer.roots)?;
        for condition in &entry.key_parts {
            if !self.conditions.contains(condition) {
                return None;
            }
        }
        for (index, digest) in &entry.outputs {
            let index: usize = index.parse().ok()?;
            cache.fetch(digest, self.reuse.outputs.get(index)?)?;
        }
        cache.mark_used(&self.key, text, entry.output_digests());
        let names = entry.key_parts.into_iter().map(|(name, _)| name);
        Some(Restored {
            messages: entry.messages,
            tied_roots: names.filter(|name| name != LINES).collect(),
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
                entry.key_parts.push((name.clone(), value.clone()));
            }
        }
        let outputs: Vec<(&str, &Path)> = entry.output_digests().zip(files).collect();
        let text = entry.to_text(self.attempt.observer.roots);
        cache.store(&self.key, &text, &outputs);
    }
}

/// Covers all that the outputs always depend on: the tool, its variables, its arguments and its inputs.
fn cache_key(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
    reuse: &Reuse,
) -> Option<String> {
    let step = attempt.step;
    let roots = attempt.observer.roots;
    let mut parts = vec![step.action.tool.identity().to_owned()];
    for (name, value) in process::keyed_variables(attempt.session, step) {
        parts.push(format!("{name}={}", key::portable(&value, roots)));
    }
    // The scratch directory has another name in each run.
    let args = reuse.key.join("\0");
    let args = args.replace(&*attempt.scratch.to_string_lossy(), "\0scratch");
    parts.push(digest(&roots.without_paths(args.as_bytes())));

    for file in &step.inputs.files {
        // The source counts by its tokens. Its bytes would make each comment a miss.
        if !preprocessing.is_in_texts(file) {
            parts.push(attempt.observer.files.digest(file).ok()?);
        }
    }
    for file in &reuse.files {
        parts.push(digest_file(file).ok()?);
    }
    for file in &reuse.texts {
        parts.push(digest(&preprocessing.texts.get(file)?.tokens));
    }
    match reuse.sees {
        Sees::Tokens => {}
        // Some flag may see comments and layout, so every byte of every file counts.
        Sees::Bytes(_) | Sees::Paths(_) => parts.push(preprocessing.digest(attempt)),
        Sees::Hidden(_) => return None,
    }
    Some(digest(format!("stage {parts:?}").as_bytes()))
}

/// What the outputs only sometimes depend on: the line numbers, and the path of each root.
fn conditions(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
    reuse: &Reuse,
) -> Option<KeyParts> {
    let mut lines = String::new();
    for file in &reuse.texts {
        lines += &preprocessing.texts.get(file)?.exact_digest;
    }
    let mut conditions = vec![(LINES.into(), lines)];
    for (name, path) in attempt.observer.roots.iter() {
        let mut value = path.display().to_string();
        if attempt.is_stable_path(path) {
            for file in &reuse.stable_path_files {
                value += &digest_file(file).ok()?;
            }
        }
        conditions.push((name.into(), value));
    }
    Some(conditions)
}

/// Why an earlier compile of the same tokens may have given another result, as a note for the user.
pub(super) fn why_any_edit_counts(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
) -> Option<String> {
    if let Some(reason) = &preprocessing.stages.why_not_split {
        return Some(format!("not run in stages, since {reason}"));
    }
    let reason = if let Some(word) = attempt.key.sees.word() {
        format!("the real command has `{word}`")
    } else if let Some(reason) = &attempt.key.why_uncacheable {
        reason.clone()
    } else {
        preprocessing.why_uncacheable()?
    };
    Some(format!("any edit counts, since {reason}"))
}

/// Describes all that follows the preprocessor as one stage, which makes the step's own outputs.
pub(super) fn whole_compile(attempt: &Attempt<'_>, preprocessing: &Preprocessing) -> Reuse {
    let mut reuse = Reuse {
        key: vec![attempt.key.digest_after_preprocessing.clone()],
        texts: preprocessing.texts.keys().cloned().collect(),
        inspector: preprocessing.stages.inspector.clone(),
        ..Reuse::default()
    };
    for output in &attempt.step.outputs {
        reuse.key.push(fs::file_name(&output.path));
        reuse.outputs.push(attempt.in_scratch(&output.path));
    }
    reuse
}
