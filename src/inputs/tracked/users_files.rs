//! Which files are the user's own, and so may be edited at any time.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::observer::Observer;
use crate::inputs::roots::PathRoots;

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

    /// Whether a path lies in the package, in its build directories or in one of `search_dirs`.
    pub fn contains(&self, file: &Path) -> bool {
        if self.roots.contains(file) {
            return true;
        }
        let mut above = file.ancestors();
        above.any(|dir| self.search_dirs.contains(dir.as_os_str()))
    }
}
