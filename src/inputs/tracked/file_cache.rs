//! What has been read from files and directories, so that many steps share one read of a header.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use super::dir_tree::DirTree;
use super::file_state::FileState;
use crate::inputs::mentions::Mentions;
use crate::util::{digest_file, lock};

/// Each answer is checked against the file's size and time of change before it is given again.
#[derive(Debug, Default)]
pub(crate) struct FileCache {
    digests: Memo<String>,
    mentions: Memo<Arc<Mentions>>,
    trees: Mutex<HashMap<OsString, Option<Arc<DirTree>>>>,
}

impl FileCache {
    pub fn digest(&self, path: &Path) -> io::Result<String> {
        self.digests.get(path, || {
            // An entry from a server may name a device or a pipe, which has no end.
            if !path.is_file() && path != Path::new("/dev/null") {
                return Err(io::Error::other("it is not a regular file"));
            }
            digest_file(path)
        })
    }

    pub fn mentions(&self, path: &Path) -> io::Result<Arc<Mentions>> {
        self.mentions
            .get(path, || Ok(Arc::new(Mentions::scan(&fs::read(path)?))))
    }

    /// A directory as this build first saw it. `None` if it holds too much to list.
    ///
    /// Every cached step asks, so this is not checked again. A later change has Cargo rerun the script.
    pub fn tree(&self, dir: &Path) -> Option<Arc<DirTree>> {
        let mut trees = lock(&self.trees);
        let tree = trees.entry(dir.into());
        tree.or_insert_with(|| DirTree::list(dir).map(Arc::new))
            .clone()
    }

    /// As [`Self::tree`], but as the directory is now.
    pub fn current_tree(&self, dir: &Path) -> Option<Arc<DirTree>> {
        let known = self.tree(dir)?;
        if known.is_current() {
            return Some(known);
        }
        lock(&self.trees).remove(dir.as_os_str());
        self.tree(dir)
    }
}

#[derive(Debug, Default)]
struct Memo<T>(Mutex<HashMap<OsString, (FileState, T)>>);

impl<T: Clone> Memo<T> {
    fn get(&self, path: &Path, compute: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let state = FileState::of(path)?;
        if let Some((known, value)) = lock(&self.0).get(path.as_os_str())
            && *known == state
        {
            return Ok(value.clone());
        }
        // A file that was only just written can change again with no change of its state. That is
        // asked before the read, which may take long enough to make the file seem old.
        let is_settled = state.is_settled();
        let value = compute()?;
        if is_settled {
            lock(&self.0).insert(path.into(), (state, value.clone()));
        }
        Ok(value)
    }
}
