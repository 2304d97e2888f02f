//! The files of a source directory at one moment.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::util::fs;

/// Files that mark a directory as some tool's output.
pub(super) const OUTPUT_MARKS: [&str; 4] =
    ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", ".lock"];

pub(super) fn is_output_dir(dir: &Path) -> bool {
    OUTPUT_MARKS.iter().any(|mark| dir.join(mark).exists())
}

pub(super) fn is_ignored_dir(dir: &Path) -> bool {
    let name = fs::file_name(dir);
    name.starts_with('.') || name == "__pycache__" || is_output_dir(dir)
}

#[derive(Clone)]
pub(crate) struct DirSnapshot {
    #[cfg(feature = "_build")]
    pub root: PathBuf,
    pub files: BTreeMap<PathBuf, Option<SystemTime>>,
    /// What changes by itself, such as `.git` and `target`.
    pub ignored_dirs: Vec<PathBuf>,
}

impl DirSnapshot {
    pub fn of(root: &Path) -> Self {
        let mut snapshot = Self {
            #[cfg(feature = "_build")]
            root: root.into(),
            files: BTreeMap::new(),
            ignored_dirs: Vec::new(),
        };
        snapshot.walk(root);
        snapshot
    }

    fn walk(&mut self, dir: &Path) {
        for path in fs::entries(dir) {
            let Ok(metadata) = path.symlink_metadata() else {
                continue;
            };
            let name = fs::file_name(&path);
            if metadata.is_dir() && is_ignored_dir(&path) {
                self.ignored_dirs.push(path);
            } else if metadata.is_dir() {
                self.walk(&path);
            } else if !name.starts_with(['.', '#']) && !name.ends_with('~') {
                self.files.insert(path, metadata.modified().ok());
            }
        }
    }
}

/// Walks each directory once, also where one lies in another.
pub(crate) fn files_below(dirs: &[PathBuf]) -> BTreeMap<PathBuf, Option<SystemTime>> {
    let all: HashSet<&Path> = dirs.iter().map(PathBuf::as_path).collect();
    let mut files = BTreeMap::new();
    for dir in &all {
        if !dir.ancestors().skip(1).any(|above| all.contains(above)) {
            files.extend(DirSnapshot::of(dir).files);
        }
    }
    files
}
