//! The files of a source directory at one moment.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::dir_tree::OUTPUT_MARKS;
use crate::util::fs;
use crate::util::fs::RealPath;

fn is_output_dir(dir: &Path) -> bool {
    OUTPUT_MARKS.iter().any(|mark| dir.join(mark).exists())
}

fn is_ignored_dir(dir: &Path) -> bool {
    let name = fs::file_name(dir);
    name.starts_with('.') || name == "__pycache__" || is_output_dir(dir)
}

/// Whether a link leads to a directory on the way to it, so that a walk would never end.
#[cfg(feature = "cmake")]
fn leads_back(path: &Path) -> bool {
    let real = || path.real_path().ok();
    path.is_symlink()
        && path
            .ancestors()
            .skip(1)
            .any(|above| above.real_path().ok() == real())
}

#[derive(Clone)]
pub(crate) struct DirSnapshot {
    pub root: PathBuf,
    pub files: BTreeMap<PathBuf, Option<SystemTime>>,
    /// What changes by itself, such as `.git` and `target`.
    pub ignored_dirs: Vec<PathBuf>,
}

impl DirSnapshot {
    pub fn of(root: &Path) -> Self {
        let mut snapshot = Self {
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

    /// The files that have one of these names, relative to the root. With no names, all that a
    /// project's glob could find.
    pub fn relative_paths(&self, names: &BTreeSet<String>) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for file in self.files.keys() {
            // The package's own Rust may lie among the project's files.
            let counts = if names.is_empty() {
                file.extension().is_none_or(|end| end != "rs")
            } else {
                names.contains(&fs::file_name(file))
            };
            if counts {
                paths.insert(fs::with_slashes(
                    file.strip_prefix(&self.root).unwrap_or(file),
                ));
            }
        }
        paths
    }

    /// Every file that a project could read here: also hidden ones, and those behind links to directories.
    #[cfg(feature = "cmake")]
    pub fn files_with_links_followed(&self, enters_hidden_dirs: bool) -> Vec<PathBuf> {
        let is_entered = |dir: &Path| {
            if enters_hidden_dirs && fs::file_name(dir).starts_with('.') {
                !dir.ends_with(".git") && !is_output_dir(dir)
            } else {
                !is_ignored_dir(dir)
            }
        };
        let (mut files, mut pending) = (Vec::new(), vec![self.root.clone()]);
        while let Some(dir) = pending.pop() {
            for path in fs::entries(&dir) {
                if path.is_file() {
                    files.push(path);
                } else if path.is_dir() && is_entered(&path) && !leads_back(&path) {
                    pending.push(path);
                }
            }
        }
        // In a submodule or a worktree this is a file, which names a place on this machine.
        files.retain(|file| !file.ends_with(".git"));
        files.sort();
        files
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
