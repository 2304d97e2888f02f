//! Telling a wrapper from a compiler, and what the text of a wrapper script shows
//! of the programs and variables that it uses.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::util::fs;
use crate::util::fs::RealPath;

/// Programs that stand in front of another, which can change while they do not.
const WRAPPERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "rustup"];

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

    /// The programs that it names by their absolute paths.
    pub fn programs(&self) -> Vec<PathBuf> {
        let mut programs = Vec::new();
        for line in self.text.lines().filter(|line| !line.starts_with('#')) {
            for word in shlex::split(line).unwrap_or_default() {
                let word = word.trim_end_matches(';');
                if Path::new(word).is_absolute()
                    && super::search::executable(word.as_ref(), None, "/".as_ref()).is_some()
                {
                    programs.push(word.into());
                }
            }
        }
        programs
    }

    /// The files that it seems to name, from its own directory or from `working_dir`.
    pub fn named_files(&self, script: &Path, working_dir: &Path) -> BTreeSet<PathBuf> {
        let is_in_path = |c: char| c.is_alphanumeric() || "_-+./".contains(c);
        let mut files = BTreeSet::new();
        for word in self
            .text
            .split(|c| !is_in_path(c))
            .filter(|word| !word.is_empty())
        {
            // What follows `$(dirname "$0")` or `$here`.
            let tail = word.split_once('/').map_or(word, |(_, tail)| tail);
            files.insert(fs::tidy(&script.with_file_name(tail)));
            files.insert(fs::tidy(&working_dir.join(word)));
        }
        files.retain(|file| file.is_file() && file != script);
        files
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

pub(crate) fn is_wrapper(program: &Path) -> bool {
    is_launcher(program) || Script::read(program).is_some()
}

/// Whether a program is a link to ccache or the like.
pub(crate) fn is_launcher(program: &Path) -> bool {
    let name = fs::file_name(&program.real_path().unwrap_or_default());
    WRAPPERS.contains(&name.trim_end_matches(".exe"))
}
