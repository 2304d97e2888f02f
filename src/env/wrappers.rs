//! Telling a wrapper from a compiler, and what the text of a wrapper script shows of the files that it uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::cc_variables::is_compiler_wrapper;
use super::script::Script;
use crate::util::fs::{self, RealPath};

impl Script {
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
        let words = self.text.split(|c| !is_in_path(c));
        let mut files = BTreeSet::new();
        for word in words.filter(|word| !word.is_empty()) {
            // What follows `$(dirname "$0")` or `$here`.
            let tail = word.split_once('/').map_or(word, |(_, tail)| tail);
            files.insert(fs::tidy(&script.with_file_name(tail)));
            files.insert(fs::tidy(&working_dir.join(word)));
        }
        files.retain(|file| file.is_file() && file != script);
        files
    }
}

/// Whether a program is a compiler wrapper or a wrapper script, and so not the compiler itself.
pub(crate) fn is_wrapper(program: &Path) -> bool {
    resolves_to_compiler_wrapper(program) || Script::read(program).is_some()
}

/// Whether a program is a link to ccache or the like. What it runs can change while it does not.
pub(crate) fn resolves_to_compiler_wrapper(program: &Path) -> bool {
    let real = program.real_path().unwrap_or_default();
    is_compiler_wrapper(&real) || real.file_stem() == Some("rustup".as_ref())
}
