//! The stored outputs of a stage, keyed on preprocessed text.
//!
//! The key leaves out line numbers and the places of files. A result that turns out to depend on
//! them is stored with them as conditions:
//!
//! - *Lines*, if the compiler gave a warning, since that must be replayed with the right numbers.
//! - The *place* of the source, if an output holds a hash of its path. Where the output is text, the
//!   hash is noted instead, and replaced for another place.
//! - A *root*, such as the toolkit's directory, if an output holds its path. PTX and bitcode hide the
//!   strings that `assert` leaves, so for those see `Staged::hidden_roots`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::attempt::Attempt;
use crate::engine::cache::entry::{Entry, Facts};
use crate::engine::key;
use crate::engine::stage::{Reuse, Stages};
use crate::engine::step::Caching;
use crate::inputs::Preprocessed;
use crate::util::{digest, digest_file, fs, os, text};

pub(super) type Texts = HashMap<PathBuf, Preprocessed>;

const LINES: &str = "lines";
const PLACE: &str = "place";

pub(super) struct Stored<'a> {
    attempt: &'a Attempt<'a>,
    stages: &'a Stages,
    reuse: &'a Reuse,
    key: String,
    /// Each condition that a result can have, as it is now.
    conditions: Facts,
    asks_for_lines: bool,
}

impl<'a> Stored<'a> {
    pub fn new(
        attempt: &'a Attempt<'a>,
        stages: &'a Stages,
        texts: &Texts,
        reuse: &'a Reuse,
    ) -> Option<Self> {
        let (step, roots) = (attempt.step, attempt.observer.roots);
        let mut parts = vec![step.action.tool.identity().to_owned()];
        for (name, value) in key::variables_of(attempt.session, step) {
            parts.push(format!("{name}={}", key::portable(&value, roots)));
        }
        for word in &reuse.key {
            let mut word = word.replace(&*attempt.scratch.to_string_lossy(), "\0");
            for (name, dir) in roots.iter() {
                word = word.replace(&*dir.to_string_lossy(), &format!("\0{name}"));
            }
            parts.push(word);
        }
        // What the preprocessor has read is in its text.
        let is_in_text = |file: &PathBuf| texts.values().any(|text| text.files.contains(file));
        for file in step.inputs.files.iter().filter(|file| !is_in_text(file)) {
            parts.push(attempt.observer.files.digest(file).ok()?);
        }
        for file in &reuse.files {
            parts.push(digest_file(file).ok()?);
        }
        let (mut lines, mut asks_for_lines) = (String::new(), false);
        for file in &reuse.texts {
            let text = texts.get(file)?;
            parts.push(digest(&text.tokens));
            lines += &text.exact;
            asks_for_lines |= text.asks_for_lines;
        }
        let mut place = format!("{:?}", step.inputs.source);
        for file in &reuse.place_files {
            place += &digest_file(file).ok()?;
        }
        let mut conditions = vec![(LINES.into(), lines), (PLACE.into(), place)];
        conditions.extend(
            roots
                .iter()
                .map(|(name, dir)| (name.into(), dir.display().to_string())),
        );
        let key = digest(format!("stage {parts:?}").as_bytes());
        Some(Self {
            attempt,
            stages,
            reuse,
            key,
            conditions,
            asks_for_lines,
        })
    }

    /// Puts the outputs in the scratch directory.
    pub fn restore(&self) -> Option<Entry> {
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
            let has_moved = entry.place_id != self.reuse.place_id;
            for (index, digest) in &entry.outputs {
                let file = self.reuse.outputs.get(index.parse::<usize>().ok()?)?;
                cache.fetch(digest, file)?;
                if has_moved && let Some(old_id) = &entry.place_id {
                    let new_id = self.reuse.place_id.as_ref()?;
                    let bytes = fs::read(file).ok()?;
                    let moved = text::replace_bytes(&bytes, old_id.as_bytes(), new_id.as_bytes());
                    fs::write(file, moved).ok()?;
                }
            }
            // This marks the entry as used.
            cache.store(&self.key, &text, &[]);
            Some(entry)
        })
    }

    /// The result is tied to each of `hidden_roots`, and to each root whose path an output shows.
    pub fn save(&self, messages: &str, hidden_roots: &[String]) {
        let Some(cache) = &self.attempt.session.cache else {
            return;
        };
        // They are named by position, since a driver renames its files as architectures are added.
        let mut entry = Entry {
            messages: messages.into(),
            ..Entry::default()
        };
        let (mut files, mut contents) = (Vec::new(), Vec::new());
        for (index, file) in self.reuse.outputs.iter().enumerate() {
            if let Ok(bytes) = std::fs::read(file) {
                entry.outputs.push((index.to_string(), digest(&bytes)));
                files.push(file.as_path());
                contents.push(bytes);
            }
        }
        let holds = |text: &&str| {
            contents
                .iter()
                .any(|bytes| os::find_bytes(bytes, text.as_bytes()).is_some())
        };
        let has_debug_info = self.attempt.step.caching == Caching::TiedToPaths;
        let needs_lines = has_debug_info
            || self.stages.records_lines
            || self.asks_for_lines
            || !messages.is_empty()
            || self.stages.line_markers.iter().any(holds);
        // A compile of the original source also sees columns, which the text does not keep.
        if needs_lines && self.stages.compile.is_empty() {
            return;
        }
        let mut names_place = self.stages.place_markers.iter().any(holds);
        if names_place
            && let Some(id) = &self.reuse.place_id
            && holds(&id.as_str())
        {
            entry.place_id = Some(id.clone());
            names_place = false;
        }
        for (name, value) in &self.conditions {
            let is_needed = match name.as_str() {
                LINES => needs_lines,
                PLACE => has_debug_info || self.reuse.is_tied_to_place || names_place,
                _ => {
                    has_debug_info
                        || hidden_roots.contains(name)
                        || holds(&value.as_str())
                        || messages.contains(value)
                }
            };
            if is_needed {
                entry.facts.push((name.clone(), value.clone()));
            }
        }
        let digests = entry.outputs.iter().map(|(_, digest)| digest.as_str());
        let outputs: Vec<(&str, &Path)> = digests.zip(files).collect();
        cache.store(
            &self.key,
            &entry.to_text(self.attempt.observer.roots),
            &outputs,
        );
    }
}
