//! Reading the objects of a prebuilt folder.
//!
//! Each object's name starts with its digest, so an update adds objects, switches the manifest by rename, and only
//! then removes the old ones.

use std::path::{Path, PathBuf};

use super::folder::{Folder, RESTORE};
use super::manifest::{Manifest, StoredFile};
use super::mode::Mode;
use super::stored_file::copy_unless_there;
use crate::env::BuildEnv;
use crate::product::{MAX_OBJECT_SIZE, Product};
use crate::util::{digest, fs, lfs, text};
use crate::{Error, ErrorKind, Result};

pub(super) const DIGITS_IN_NAME: usize = 12;
/// Well below the limit of any file system.
const MAX_NAME_LENGTH: usize = 160;

#[must_use]
pub(crate) enum Unpacked {
    Done(Box<Product>),
    /// An object could not be downloaded. The build goes on as after a mismatch.
    Unavailable(Error),
}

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

    /// Puts the files for these architectures in `out_dir`.
    pub fn unpack(
        &self,
        env: &BuildEnv,
        manifest: &Manifest,
        archs: Vec<String>,
        out_dir: &Path,
    ) -> Result<Unpacked> {
        let mut product = manifest.product.clone();
        for module in &mut product.modules {
            module.objects.retain(|object| archs.contains(&object.arch));
        }
        product.archs = archs;
        let used = product.files();
        let mut lacking = Vec::new();
        for file in &manifest.files {
            // A check also reads the files that this build has no use for, to see that they are intact.
            if self.mode != Mode::Check && !used.contains(&file.path) {
                continue;
            }
            if self.download.is_some() && self.lacks(file) {
                lacking.push((self.object_name(file), file));
            } else {
                self.copy_object(env, file, &out_dir.join(&file.path))?;
            }
        }
        if let Some(download) = &self.download
            && let Some(error) = download.fetch(env, &lacking, &self.objects, out_dir)?
        {
            // Users may have no toolchain, so a check does not let a compile make up for it.
            if self.mode == Mode::Check {
                return Err(error);
            }
            return Ok(Unpacked::Unavailable(error));
        }
        product.map_paths(|file| out_dir.join(file));
        Ok(Unpacked::Done(product.into()))
    }

    /// Cargo checks out a git dependency without Git LFS, so a pointer counts as no object.
    fn lacks(&self, file: &StoredFile) -> bool {
        let stored = self.stored_path(file);
        file.has_object() && (!stored.exists() || lfs::refuse_pointer(&stored).is_err())
    }

    /// Puts the bytes of a file of the folder at `destination`.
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
