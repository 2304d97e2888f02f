//! Following `#include` with no compiler. Conditions are ignored, and a name that a macro gives is not found.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::inputs::mentions::header_names;
use crate::util::fs::{self, RealPath};

pub(crate) struct IncludeFollower<'a> {
    /// Searched after the including file's own directory.
    pub search_dirs: &'a [PathBuf],
    /// Whether a name leads to its file in every directory, and not only in the first that has one.
    pub takes_hidden_files: bool,
    /// Gives the text in which to look for names.
    pub read: fn(&Path) -> Vec<u8>,
}

impl IncludeFollower<'_> {
    /// These files, and each that they lead to.
    pub fn reach(&self, mut unread: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        while let Some(file) = unread.pop() {
            let Some(own_dir) = file.parent() else {
                continue;
            };
            // By its real directory, since each `..` spells a file anew.
            let Ok(real_dir) = own_dir.real_path() else {
                continue;
            };
            // Once for each search directory that leads to it, since a caller may copy it below each.
            let origin = self
                .search_dirs
                .iter()
                .position(|dir| file.starts_with(dir));
            if !seen.insert((origin, real_dir.join(fs::file_name(&file)))) {
                continue;
            }
            for name in header_names(&(self.read)(&file)) {
                unread.extend(self.files_named(&name, own_dir));
            }
            found.push(file);
        }
        found
    }

    fn files_named(&self, name: &str, own_dir: &Path) -> Vec<PathBuf> {
        let dirs = std::iter::once(own_dir).chain(self.search_dirs.iter().map(PathBuf::as_path));
        let files = dirs
            .map(|dir| fs::tidy(&dir.join(name)))
            .filter(|path| path.is_file());
        if self.takes_hidden_files {
            files.collect()
        } else {
            files.take(1).collect()
        }
    }
}
