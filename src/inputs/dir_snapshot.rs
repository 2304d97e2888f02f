//! The files of a source directory at one moment.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::util::fs::{self, Walk};

/// Files that mark a directory as some tool's output.
const OUTPUT_MARKS: [&str; 4] = ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", ".lock"];

/// Whether a directory is some tool's output. `holds` tells whether it has an entry of a given name.
pub(super) fn has_output_mark(holds: impl FnMut(&str) -> bool) -> bool {
    OUTPUT_MARKS.into_iter().any(holds)
}

pub(super) fn is_output_dir(dir: &Path) -> bool {
    has_output_mark(|mark| dir.join(mark).exists())
}

/// Whether a directory's name says that a tool keeps its own state there.
pub(super) fn has_ignored_name(dir: &Path) -> bool {
    let name = fs::file_name(dir);
    name.starts_with('.') || name == "__pycache__"
}

/// Whether a directory changes without the user's doing, as `.git` and `target` do.
pub(super) fn is_ignored_dir(dir: &Path) -> bool {
    has_ignored_name(dir) || is_output_dir(dir)
}

/// Hidden files, and the backups and autosaves of editors.
fn is_ignored_file(file: &Path) -> bool {
    let name = fs::file_name(file);
    name.starts_with(['.', '#']) || name.ends_with('~')
}

#[derive(Clone)]
pub(crate) struct DirSnapshot {
    #[cfg(feature = "_build")]
    pub root: PathBuf,
    /// With their modification times. A symlink counts as a file, and is not followed.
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
        fs::walk(root, &mut |path| snapshot.add(path));
        snapshot
    }

    fn add(&mut self, path: &Path) -> Walk {
        let Ok(metadata) = path.symlink_metadata() else {
            return Walk::Next;
        };
        if metadata.is_dir() {
            if !is_ignored_dir(path) {
                return Walk::Enter;
            }
            self.ignored_dirs.push(path.to_owned());
        } else if !is_ignored_file(path) {
            self.files.insert(path.to_owned(), metadata.modified().ok());
        }
        Walk::Next
    }
}

/// Walks each directory once, also where one lies in another.
pub(crate) fn files_below(dirs: &[PathBuf]) -> BTreeMap<PathBuf, Option<SystemTime>> {
    let all: HashSet<&Path> = dirs.iter().map(PathBuf::as_path).collect();
    let mut files = BTreeMap::new();
    for dir in &all {
        let is_inner = dir.ancestors().skip(1).any(|above| all.contains(above));
        if !is_inner {
            files.extend(DirSnapshot::of(dir).files);
        }
    }
    files
}
