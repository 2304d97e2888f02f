//! What has been read from files and directories, so that many steps share one read of a header.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;
use std::{fs, io};

use super::mentions::Mentions;
use crate::util::{digest_file, lock, os};

/// Two writes this close together can leave the same time on a file.
const CLOCK_TICK_NANOS: u128 = 50_000_000;

/// Each answer is checked against the file's size and time of change before it is given again.
#[derive(Debug, Default)]
pub(crate) struct FileCache {
    digests: Memo<String>,
    mentions: Memo<Arc<Mentions>>,
    names: Memo<Arc<HashSet<String>>>,
}

impl FileCache {
    pub fn digest(&self, path: &Path) -> io::Result<String> {
        self.digests.get(path, || digest_file(path))
    }

    pub fn mentions(&self, path: &Path) -> io::Result<Arc<Mentions>> {
        self.mentions
            .get(path, || Ok(Arc::new(Mentions::scan(&fs::read(path)?))))
    }

    /// The names in a directory, in lower case since some file systems ignore case.
    pub fn lowercase_names(&self, dir: &Path) -> io::Result<Arc<HashSet<String>>> {
        self.names.get(dir, || {
            let entries = fs::read_dir(dir)?.flatten();
            let names = entries.map(|entry| entry.file_name().to_string_lossy().to_lowercase());
            Ok(Arc::new(names.collect()))
        })
    }
}

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileState {
    size: u64,
    changed_at: u128,
    inode: u64,
}

impl FileState {
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        Ok(Self {
            size: metadata.len(),
            changed_at: os::changed_at(&metadata),
            inode: os::inode(&metadata),
        })
    }

    /// Whether any further write is sure to give another state.
    pub fn is_settled(&self) -> bool {
        self.changed_at + CLOCK_TICK_NANOS < os::nanos_since_epoch(Ok(SystemTime::now()))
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
        let is_settled = state.is_settled();
        let value = compute()?;
        if is_settled {
            lock(&self.0).insert(path.into(), (state, value.clone()));
        }
        Ok(value)
    }
}
