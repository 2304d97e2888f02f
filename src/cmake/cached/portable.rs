//! Generated text with each root's name in place of its path, so that checkouts can compare it.

use std::cmp::Reverse;
use std::path::Path;

use crate::inputs::PathRoots;
use crate::util::os::find_bytes;
use crate::util::{fs, text};

#[derive(Default)]
pub(super) struct Portable {
    /// Each spelling of a path and what stands for it, the longest first.
    names: Vec<(String, String)>,
}

impl Portable {
    pub fn new(roots: &PathRoots) -> Self {
        let mut portable = Self::default();
        for (name, dir) in roots.iter() {
            portable.add(name, dir);
        }
        portable
    }

    pub fn add(&mut self, name: &str, path: &Path) {
        for spelling in spellings(path) {
            // No argument and no path can hold a NUL.
            self.names.push((spelling, format!("\0{name}\0")));
        }
        self.names
            .sort_by_key(|(spelling, _)| Reverse(spelling.len()));
    }

    pub fn apply(&self, mut text: Vec<u8>) -> Vec<u8> {
        for (spelling, name) in &self.names {
            if find_bytes(&text, spelling.as_bytes()).is_some() {
                text = replace_path(&text, spelling.as_bytes(), name.as_bytes());
            }
        }
        text
    }
}

/// Whether a text holds a path, however it is spelled.
pub(super) fn holds(text: &[u8], path: &Path) -> bool {
    let spellings = spellings(path);
    spellings
        .iter()
        .any(|spelling| find_bytes(text, spelling.as_bytes()).is_some())
}

/// As it is, and as Ninja, make and a string literal escape it.
fn spellings(path: &Path) -> Vec<String> {
    let mut all = Vec::new();
    for plain in [fs::with_slashes(path), path.display().to_string()] {
        let for_ninja = plain
            .replace('$', "$$")
            .replace(' ', "$ ")
            .replace(':', "$:");
        all.push(for_ninja);
        all.push(plain.replace(' ', "\\ "));
        all.push(plain.replace('\\', "\\\\"));
        all.push(plain);
    }
    text::unique(all)
}

fn replace_path(mut text: &[u8], path: &[u8], name: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(text.len());
    while let Some(start) = find_bytes(text, path) {
        replaced.extend_from_slice(&text[..start]);
        text = &text[start + path.len()..];
        // `/a/b` is no root of `/a/b2`, which another checkout need not have beside it.
        let is_whole = text
            .first()
            .is_none_or(|next| b"/\\\"' \t\r\n;:=,)>".contains(next));
        replaced.extend_from_slice(if is_whole { name } else { path });
    }
    replaced.extend_from_slice(text);
    replaced
}
