//! Which files are the user's own, and so may be edited at any time.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::observer::Observer;
use super::roots::PathRoots;

/// Tells the user's files from the system's and a toolkit's.
pub(crate) struct UsersFiles<'a> {
    pub(super) roots: &'a PathRoots,
    search_dirs: HashSet<&'a OsStr>,
}

impl<'a> UsersFiles<'a> {
    pub fn new(observer: Observer<'a>, search_dirs: &'a [PathBuf]) -> Self {
        Self {
            roots: observer.roots,
            search_dirs: search_dirs.iter().map(|dir| dir.as_os_str()).collect(),
        }
    }

    pub fn contains(&self, file: &Path) -> bool {
        self.roots.contains(file)
            || file
                .ancestors()
                .any(|dir| self.search_dirs.contains(dir.as_os_str()))
    }
}
