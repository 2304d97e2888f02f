//! What a compile's outputs depend on, of the things that keys leave out: line numbers, and the
//! paths of roots such as the toolkit's directory.

use std::collections::BTreeSet;
use std::path::Path;

use super::attempt::Attempt;
use super::preprocess::Preprocessing;
use crate::engine::stage::Reuse;
use crate::util::os::find_bytes;
use crate::util::text::replace_bytes;

#[derive(Debug, Default)]
pub(super) struct Ties {
    pub lines: bool,
    /// By their names.
    pub roots: BTreeSet<String>,
}

impl Ties {
    /// `outputs` are the contents of those that `reuse` names, and `messages` what their tool printed.
    pub fn of(
        attempt: &Attempt<'_>,
        preprocessing: &Preprocessing,
        reuse: &Reuse,
        outputs: &[Vec<u8>],
        messages: &str,
    ) -> Self {
        let inspector = reuse.inspector.as_deref();
        let texts: Vec<_> = reuse
            .texts
            .iter()
            .filter_map(|file| preprocessing.texts.get(file))
            .collect();
        let mut ties = Self {
            // A warning is replayed, and must then have the right numbers.
            lines: !messages.is_empty()
                || texts.iter().any(|text| text.asks_for_lines)
                || match inspector {
                    Some(inspector) => inspector.depends_on_lines(outputs),
                    None => texts.iter().any(|text| text.names_functions),
                },
            roots: BTreeSet::new(),
        };
        for (name, path) in attempt.observer.roots.iter() {
            let is_tied = if attempt.step.inputs.stable_path.as_deref() == Some(path) {
                inspector.is_none_or(|inspector| inspector.depends_on_stable_path(outputs))
            } else {
                // Bitcode and PTX do not show their strings, so the texts must tell.
                let is_in_texts = texts
                    .iter()
                    .any(|text| text.hidden_roots.contains(name) || holds(&text.tokens, path));
                is_in_texts && !inspector.is_some_and(|inspector| inspector.rules_out(path))
                    || outputs.iter().any(|output| holds(output, path))
                    || holds(messages.as_bytes(), path)
            };
            if is_tied {
                ties.roots.insert(name.into());
            }
        }
        ties
    }
}

fn holds(bytes: &[u8], path: &Path) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    // A string literal has each backslash of a Windows path twice.
    find_bytes(bytes, path).is_some()
        || cfg!(windows) && find_bytes(bytes, &replace_bytes(path, b"\\", b"\\\\")).is_some()
}
