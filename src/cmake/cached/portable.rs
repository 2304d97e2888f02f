//! Generated text with each root's name in place of its path, so that checkouts can compare it.

use std::borrow::Cow;
use std::path::Path;

use crate::inputs::PathRoots;
use crate::util::fs;
use crate::util::os::find_bytes;
use crate::util::text::{self, RootNames};

/// Knows each path by all its [`spellings`].
#[derive(Default)]
pub(super) struct Portable(RootNames);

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
            self.0.add(name, spelling.as_ref());
        }
    }

    pub fn apply<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        self.0.apply(text)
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
