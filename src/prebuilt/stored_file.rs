//! Recognizing and copying the bytes that a manifest names.

use std::fs::File;
use std::io;
use std::path::Path;

use super::manifest::StoredFile;
use crate::util::{digest_file, fs};
use crate::{Error, Result};

impl StoredFile {
    /// An empty file is not stored, since a release cannot have an empty asset.
    pub(super) fn has_object(&self) -> bool {
        self.size != Some(0)
    }

    /// Whether `path` is a regular file with these bytes.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        let Ok(metadata) = path.metadata() else {
            return false;
        };
        if !metadata.is_file() || self.size.is_some_and(|size| size != metadata.len()) {
            return false;
        }
        digest_file(path).is_ok_and(|digest| digest == self.digest)
    }
}

/// Copies in pieces, since a library can have hundreds of megabytes. `from` holds the bytes of `file`.
///
/// A file that is left alone rebuilds nothing. The copy does not take the permissions of a read-only package.
pub(super) fn copy_unless_there(file: &StoredFile, from: &Path, to: &Path) -> Result<()> {
    if file.is_at(to) {
        return Ok(());
    }
    let mut source = File::open(from).map_err(Error::io("read", from))?;
    let fill = |partial: &Path| io::copy(&mut source, &mut File::create(partial)?).map(drop);
    fs::publish(to, fill).map_err(Error::io("write", to))
}
