//! The names of all that lies below a directory in which a compiler looks for files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::file_state::FileState;
use crate::inputs::dir_snapshot::{has_ignored_name, has_output_mark};
use crate::util::digest;
use crate::util::fs::RealPath;

/// More names than this take longer to list than a preprocessor takes to run.
const MAX_NAMES: usize = 100_000;

#[derive(Debug, Default)]
pub(crate) struct DirTree {
    /// The digest of every name, and of whether it is a file or a directory.
    pub digest: String,
    /// The names of directories that change by themselves, such as `.git` and `target`, and of
    /// links that lead in a circle. What lies in those is not listed.
    pub skipped: HashSet<String>,
    /// Each directory that was listed, as it was just before.
    dirs: Vec<(PathBuf, FileState)>,
    /// Whether any later change is sure to show in `dirs`.
    is_settled: bool,
    links: Vec<PathBuf>,
    links_by_target: OnceLock<HashMap<PathBuf, Vec<PathBuf>>>,
}

impl DirTree {
    /// `None` if there is too much to list. A directory that does not exist has no names.
    pub(super) fn list(root: &Path) -> Option<Self> {
        let mut lister = Lister::default();
        lister.tree.is_settled = true;
        lister.entered.extend(root.real_path());
        lister.enter(root, true)?;
        lister.tree.digest = digest(&lister.names);
        Some(lister.tree)
    }

    /// Whether listing it again would give the same.
    pub(super) fn is_current(&self) -> bool {
        // A root that was missing has no state to compare.
        if !self.is_settled || self.dirs.is_empty() {
            return false;
        }
        self.dirs
            .iter()
            .all(|(dir, state)| FileState::of(dir).is_ok_and(|now| now == *state))
    }

    /// A directory that gained or lost a name at `start` or later.
    pub fn changed_since(&self, start: u128) -> Option<&Path> {
        let (dir, _) = self
            .dirs
            .iter()
            .find(|(_, state)| state.changed_at >= start)?;
        Some(dir)
    }

    /// The symlinks in the tree, by their real paths.
    pub fn links_by_target(&self) -> &HashMap<PathBuf, Vec<PathBuf>> {
        self.links_by_target.get_or_init(|| {
            let mut by_target: HashMap<_, Vec<_>> = HashMap::new();
            for link in &self.links {
                if let Ok(target) = link.real_path() {
                    by_target.entry(target).or_default().push(link.clone());
                }
            }
            by_target
        })
    }
}

/// Every build lists the system's include directories. So unlike [`walk`](crate::util::fs::walk), this
/// takes each entry's type from the directory, and makes no system call for a plain file.
#[derive(Default)]
struct Lister {
    tree: DirTree,
    /// No name holds a slash or a NUL, so those mark where names and directories end.
    names: Vec<u8>,
    count: usize,
    /// The real paths of the root and of the links that were followed.
    entered: HashSet<PathBuf>,
}

impl Lister {
    /// Returns `None` when the limit is passed.
    fn enter(&mut self, dir: &Path, is_root: bool) -> Option<()> {
        let Ok(state) = FileState::of(dir) else {
            return Some(());
        };
        let entries = sorted_entries(dir);
        let is_output_dir = has_output_mark(|mark| entries.iter().any(|(name, _)| name == mark));
        if is_output_dir && !is_root {
            self.skip(dir);
            return Some(());
        }
        self.count += entries.len();
        if self.count > MAX_NAMES {
            return None;
        }
        self.tree.is_settled &= state.is_settled();
        self.tree.dirs.push((dir.to_owned(), state));
        for (name, kind) in entries {
            self.names.extend_from_slice(name.as_encoded_bytes());
            self.names.push(0);
            if !kind.is_file() {
                self.add_other(&dir.join(name), kind)?;
            }
        }
        Some(())
    }

    /// Adds an entry that is no plain file.
    fn add_other(&mut self, path: &Path, kind: FileType) -> Option<()> {
        if kind.is_symlink() {
            self.tree.links.push(path.to_owned());
            // To a compiler, a link that leads nowhere is no file.
            if !path.exists() {
                self.names.extend_from_slice(b"/broken\0");
            }
        }
        if !path.is_dir() {
            return Some(());
        }
        // Only a link can lead back to a directory that has been listed.
        let was_entered =
            kind.is_symlink() && !self.entered.insert(path.real_path().unwrap_or_default());
        self.names.extend_from_slice(b"/start\0");
        if has_ignored_name(path) || was_entered {
            self.skip(path);
        } else {
            self.enter(path, false)?;
        }
        self.names.extend_from_slice(b"/end\0");
        Some(())
    }

    fn skip(&mut self, dir: &Path) {
        self.names.extend_from_slice(b"/skipped\0");
        self.tree.skipped.insert(crate::util::fs::file_name(dir));
    }
}

fn sorted_entries(dir: &Path) -> Vec<(OsString, FileType)> {
    let mut entries = Vec::new();
    for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
        if let Ok(kind) = entry.file_type() {
            entries.push((entry.file_name(), kind));
        }
    }
    entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inputs::testing::Sandbox;

    #[test]
    fn names_count_at_any_depth_and_contents_do_not() {
        for (file, counts) in [
            ("inc/a.h", false),
            ("inc/b.h", true),
            ("inc/.b.h", true),
            ("inc/sub/deep/a.h", true),
            ("inc/target/debug/new", false),
            ("inc/.git/index", false),
            ("inc/sub/CACHEDIR.TAG", true),
        ] {
            let sandbox = Sandbox::with(&[
                "inc/a.h",
                "inc/sub/a.h",
                "inc/target/CACHEDIR.TAG",
                "inc/.git/HEAD",
            ]);
            let digest = || DirTree::list(&sandbox.path("inc")).unwrap().digest;
            let before = digest();
            sandbox.write(file, "new");
            assert_eq!(digest() != before, counts, "{file}");
        }
    }
}
