//! What a compile's outputs depend on, of the things that keys leave out: line numbers, and the
//! paths of roots such as the toolkit's directory.

use std::collections::BTreeSet;
use std::path::Path;

use super::attempt::Attempt;
use super::preprocess::Preprocessing;
use crate::engine::stage::{Inspector, Reuse};
use crate::inputs::Preprocessed;
use crate::util::os::find_bytes;
use crate::util::text::replace_bytes;

#[derive(Debug, Default)]
pub(super) struct Ties {
    /// Whether the same tokens on other lines may give another result.
    pub lines: bool,
    /// The names of the roots that may give another result if they move.
    pub roots: BTreeSet<String>,
}

impl Ties {
    /// The ties of the outputs that `reuse` names. `messages` is what their tool printed.
    pub fn of(
        attempt: &Attempt<'_>,
        preprocessing: &Preprocessing,
        reuse: &Reuse,
        messages: &str,
    ) -> Self {
        let texts = reuse.texts.iter();
        let outputs = reuse.outputs.iter();
        let compile = Compile {
            texts: texts
                .filter_map(|file| preprocessing.texts.get(file))
                .collect(),
            outputs: outputs
                .filter_map(|file| std::fs::read(file).ok())
                .collect(),
            messages,
            inspector: reuse.inspector.as_deref(),
        };
        let lines = compile.depends_on_lines();
        let mut roots = BTreeSet::new();
        for (name, path) in attempt.observer.roots.iter() {
            let is_tied = if attempt.is_stable_path(path) {
                compile.depends_on_stable_path()
            } else {
                compile.depends_on_root(name, path)
            };
            if is_tied {
                roots.insert(name.into());
            }
        }
        Self { lines, roots }
    }
}

/// What went into a compile or a stage, and what came out.
struct Compile<'a> {
    texts: Vec<&'a Preprocessed>,
    /// The contents of those that were made.
    outputs: Vec<Vec<u8>>,
    messages: &'a str,
    inspector: Option<&'a dyn Inspector>,
}

impl Compile<'_> {
    fn depends_on_lines(&self) -> bool {
        // A warning is replayed on each hit, and must then have the right numbers.
        if !self.messages.is_empty() {
            return true;
        }
        if self.texts.iter().any(|text| text.needs_exact_text) {
            return true;
        }
        match self.inspector {
            Some(inspector) => inspector.depends_on_lines(&self.outputs),
            None => self.texts.iter().any(|text| text.uses_pretty_function),
        }
    }

    /// The tool hashes this path into names, so only an inspector can tell that none has it.
    fn depends_on_stable_path(&self) -> bool {
        match self.inspector {
            Some(inspector) => inspector.depends_on_stable_path(&self.outputs),
            None => true,
        }
    }

    fn depends_on_root(&self, name: &str, path: &Path) -> bool {
        self.may_encode_path(name, path)
            || self.outputs.iter().any(|output| holds_path(output, path))
            || holds_path(self.messages.as_bytes(), path)
    }

    /// Bitcode and PTX do not have their strings in plain bytes. So a path that `__FILE__` put in
    /// the preprocessed text is taken to be in the code, unless an inspector knows better.
    fn may_encode_path(&self, name: &str, path: &Path) -> bool {
        let mut texts = self.texts.iter();
        if !texts.any(|text| text.named_roots.contains(name) || holds_path(&text.tokens, path)) {
            return false;
        }
        match self.inspector {
            Some(inspector) => !inspector.rules_out(path),
            None => true,
        }
    }
}

fn holds_path(bytes: &[u8], path: &Path) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    if find_bytes(bytes, path).is_some() {
        return true;
    }
    // A string literal has each backslash of a Windows path twice.
    cfg!(windows) && find_bytes(bytes, &replace_bytes(path, b"\\", b"\\\\")).is_some()
}
