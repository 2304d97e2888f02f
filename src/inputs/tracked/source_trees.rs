//! Observing a whole tree of sources, for a build system that may read any file in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::observation::{Observation, names_in};
use super::observer::Observer;
use super::set::InputSet;
use crate::inputs::dir_snapshot::{DirSnapshot, is_ignored_dir, is_output_dir};
use crate::util::fs::{self, RealPath, Walk};

impl Observation {
    pub fn tree(snapshot: &DirSnapshot, names: BTreeSet<String>) -> Self {
        Self::Tree {
            dir: snapshot.root.clone(),
            files: snapshot.relative_paths(&names),
            names,
        }
    }

    pub fn listing(dir: &Path) -> Self {
        Self::Listing(dir.into(), names_in(dir))
    }
}

impl InputSet {
    /// The files as they are now.
    pub fn of_files<'p>(observer: Observer<'_>, files: impl Iterator<Item = &'p Path>) -> Self {
        let mut set = Self::default();
        for file in files {
            match observer.files.digest(file) {
                Ok(digest) => set.push_contents(file.into(), digest),
                Err(_) if !file.exists() => set.push(Observation::Missing(file.into())),
                Err(_) => {}
            }
        }
        set
    }
}

impl DirSnapshot {
    /// Every file that a project could read here: also hidden ones, and those behind links to directories.
    pub fn files_with_links_followed(&self, enters_hidden_dirs: bool) -> Vec<PathBuf> {
        let mut files = Vec::new();
        fs::walk(&self.root, &mut |path| {
            if path.is_file() {
                files.push(path.to_owned());
            } else if path.is_dir()
                && may_hold_sources(path, enters_hidden_dirs)
                && !leads_back(path)
            {
                return Walk::Enter;
            }
            Walk::Next
        });
        // In a submodule or a worktree this is a file, which names a place on this machine.
        files.retain(|file| !file.ends_with(".git"));
        files.sort();
        files
    }
}

fn may_hold_sources(dir: &Path, enters_hidden_dirs: bool) -> bool {
    if enters_hidden_dirs && fs::file_name(dir).starts_with('.') {
        return !dir.ends_with(".git") && !is_output_dir(dir);
    }
    !is_ignored_dir(dir)
}

/// Whether a link leads to a directory on the way to it, so that a walk would never end.
fn leads_back(path: &Path) -> bool {
    if !path.is_symlink() {
        return false;
    }
    let target = path.real_path().ok();
    let mut dirs_above = path.ancestors().skip(1);
    dirs_above.any(|dir| dir.real_path().ok() == target)
}
