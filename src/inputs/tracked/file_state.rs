//! Telling that a file or a directory has changed, without reading it.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::util::os;

/// Two writes this close together can leave the same time on a file.
const CLOCK_TICK_NANOS: u128 = 50_000_000;

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileState {
    size: u64,
    pub(super) changed_at: u128,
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
