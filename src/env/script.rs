//! A program that is a script, and the variables that its text names.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::util::fs;

const MAX_SIZE: u64 = 256 << 10;

#[derive(Default)]
pub(crate) struct Script {
    pub text: String,
}

impl Script {
    /// `None` for a program that is no script.
    pub fn read(program: &Path) -> Option<Self> {
        let mut start = [0; 2];
        File::open(program).ok()?.read_exact(&mut start).ok()?;
        let extension = program.extension().unwrap_or_default().to_ascii_lowercase();
        if start != *b"#!" && extension != "bat" && extension != "cmd" {
            return None;
        }
        Self::sourced(program)
    }

    /// A file that a script sources needs no `#!`.
    pub fn sourced(file: &Path) -> Option<Self> {
        Some(Self {
            text: fs::read_text(file, MAX_SIZE).ok()?,
        })
    }

    /// Each word, and whether a shell would expand it as a variable.
    pub fn words(&self) -> BTreeSet<(&str, bool)> {
        let mut words = BTreeSet::new();
        for word in self
            .text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        {
            if word.starts_with(|c: char| c.is_ascii_alphabetic()) {
                let before = &self.text[..word.as_ptr().addr() - self.text.as_ptr().addr()];
                words.insert((word, before.trim_end_matches('{').ends_with(['$', '%'])));
            }
        }
        words
    }
}
