//! Reading the objects of a prebuilt folder.
//!
//! Each object's name starts with its digest, so an update adds objects, switches the manifest by rename, and only
//! then removes the old ones.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::folder::{Folder, RESTORE};
use super::manifest::{Manifest, StoredFile};
use super::mode::Mode;
use crate::env::BuildEnv;
use crate::product::{MAX_OBJECT_SIZE, Product};
use crate::util::{digest, digest_file, fs, lfs, text};
use crate::{Error, ErrorKind, Result};

pub(super) const DIGITS_IN_NAME: usize = 12;
/// Well below the limit of any file system.
const MAX_NAME_LENGTH: usize = 160;

impl Folder {
    /// The name of a file's object. No other object of the prebuilt folder has it, whatever its builder and target.
    ///
    /// It has only characters that need no escape in a URL, and that hosts of releases leave as they are.
    pub(super) fn object_name(&self, file: &StoredFile) -> String {
        let digits = &file.digest[..DIGITS_IN_NAME];
        let file_name = fs::file_name(&file.path);
        // That is how the releases that recorded no size named it.
        if file.size.is_none() {
            return format!("{digits}-{file_name}");
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let mut name = format!("{digits}-{}-{file_name}", fs::file_name(&self.objects));
        name = name.replace(|c| !is_plain(c), "_");
        name.truncate(MAX_NAME_LENGTH);
        name.trim_end_matches('.').to_owned()
    }

    /// Where the folder keeps a file's object.
    pub(super) fn stored_path(&self, file: &StoredFile) -> PathBuf {
        self.objects.join(self.object_name(file))
    }

    /// Copies the files for these architectures to `out_dir`.
    pub fn unpack(
        &self,
        env: &BuildEnv,
        manifest: &Manifest,
        archs: Vec<String>,
        out_dir: &Path,
    ) -> Result<Product> {
        let mut product = manifest.product.clone();
        for module in &mut product.modules {
            module.objects.retain(|object| archs.contains(&object.arch));
        }
        product.archs = archs;
        let used = product.files();
        for file in &manifest.files {
            // A check also reads the files that this build has no use for, to see that they are intact.
            if self.mode == Mode::Check || used.contains(&file.path) {
                self.copy_object(env, file, &out_dir.join(&file.path))?;
            }
        }
        product.map_paths(|file| out_dir.join(file));
        Ok(product)
    }

    /// Puts a file's bytes at `destination`. This is the one place where an object is read.
    fn copy_object(&self, env: &BuildEnv, file: &StoredFile, destination: &Path) -> Result<()> {
        if !file.has_object() {
            return fs::write(destination, "");
        }
        let stored = self.stored_path(file);
        env.watch(&stored);
        lfs::refuse_pointer(&stored).map_err(|error| error.with_kind(ErrorKind::Prebuilt))?;
        if file.is_at(&stored) {
            return copy_unless_there(file, &stored, destination);
        }
        // git may have changed the line ends of an object that is text.
        if let Ok(bytes) = fs::read_limited(&stored, MAX_OBJECT_SIZE) {
            let bytes = text::normalize_line_ends(&bytes);
            if digest(&bytes) == file.digest {
                return fs::write(destination, bytes);
            }
        }
        let problem = if stored.exists() {
            "is damaged"
        } else {
            "is missing (is it ignored by git, or left out of the package?)"
        };
        let headline = format!("the prebuilt object {} {problem}", env.show(&stored));
        Err(Error::new(ErrorKind::Prebuilt, headline).help(RESTORE))
    }
}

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
