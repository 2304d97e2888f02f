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
        let mut start = 0;
        // As bytes, so that each separator is one long.
        for word in self
            .text
            .as_bytes()
            .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        {
            let end = start + word.len();
            if word.first().is_some_and(u8::is_ascii_alphabetic) {
                // `$NAME`, `${NAME}`, or in a batch file `%NAME%`.
                let before = self.text[..start].trim_end_matches('{');
                words.insert((&self.text[start..end], before.ends_with(['$', '%'])));
            }
            start = end + 1;
        }
        words
    }
}
