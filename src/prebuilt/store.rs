//! Writing the files of a prebuilt folder.

use std::path::{Path, PathBuf};

use super::folder::{DIGITS_IN_NAME, Folder};
use super::manifest::{FORMAT, Manifest};
use crate::env::BuildEnv;
use crate::product::{MAX_OBJECT_SIZE, writing};
use crate::util::record::Writer;
use crate::util::{digest, fs};
use crate::{Error, Result};

impl Folder {
    /// Stores a manifest, and the files of its product, which lie in `out_dir`.
    /// Returns the stored files.
    pub fn update(
        &self,
        env: &BuildEnv,
        mut manifest: Manifest,
        out_dir: &Path,
    ) -> Result<Vec<PathBuf>> {
        manifest
            .product
            .map_paths(|file| file.strip_prefix(out_dir).unwrap_or(file).to_owned());
        for file in manifest.product.files() {
            let bytes = fs::read(&out_dir.join(&file))?;
            let recorded = digest(&bytes);
            let stored = self.stored_path(&file, &recorded);
            fs::write(&stored, bytes)?;
            env.watch(stored);
            manifest.files.push((file, recorded));
        }
        fs::write(&self.manifest_path, manifest.to_text())?;

        let current = self.stored_paths(&manifest);
        let previous = match &self.manifest {
            Some(previous) => self.stored_paths(previous),
            None => Vec::new(),
        };
        for file in fs::entries(&self.objects) {
            if current.contains(&file) {
                continue;
            }
            // Any other file is the user's.
            if previous.contains(&file) || was_left_by_an_update(&file) {
                std::fs::remove_file(&file).map_err(Error::io("remove", &file))?;
            }
        }
        Ok(current)
    }

    fn stored_paths(&self, manifest: &Manifest) -> Vec<PathBuf> {
        let files = manifest.files.iter();
        files
            .map(|(file, digest)| self.stored_path(file, digest))
            .collect()
    }
}

/// An interrupted update leaves files that no manifest names. Their names prove that they are ours.
fn was_left_by_an_update(file: &Path) -> bool {
    let name = fs::file_name(file);
    let starts_with_digest =
        |bytes: Vec<u8>| name.starts_with(&format!("{}-", &digest(&bytes)[..DIGITS_IN_NAME]));
    name.ends_with(fs::PARTIAL_SUFFIX)
        || fs::read_limited(file, MAX_OBJECT_SIZE).is_ok_and(starts_with_digest)
}

impl Manifest {
    pub fn to_text(&self) -> String {
        let mut writer = Writer::default();
        writer.line(&[FORMAT, &self.version.to_string()]);
        writer.comment(
            "Written by `KERNELSMITH_PREBUILT=update cargo build`. Do not edit or merge by hand.",
        );
        for (name, value) in &self.settings {
            writer.line(&["setting", name, value]);
        }
        let mut unset = Vec::new();
        for (name, hash) in &self.variables {
            match hash {
                Some(hash) => writer.line(&["variable", name, hash]),
                None => unset.push(name.clone()),
            }
        }
        writer.list(&["unset"], &unset);
        if let Some(sign) = self.char_sign {
            writer.line(&["char", sign.name()]);
        }
        for text in &self.request {
            writer.line(&["request", text]);
        }
        for (path, digest) in &self.inputs {
            writer.line(&["input", path, digest]);
        }
        for (path, digest) in &self.installed {
            writer.line(&["installed", path, digest]);
        }
        for path in &self.exact {
            writer.line(&["exact", path]);
        }
        if self.any_name {
            writer.line(&["any-name"]);
        }
        for path in &self.searched {
            writer.line(&["search", path]);
        }
        for path in &self.namesakes {
            writer.line(&["namesake", path]);
        }
        writer.list(&["installed-names"], &self.installed_names);
        for path in &self.installed_namesakes {
            writer.line(&["installed-namesake", path]);
        }
        for (path, digest) in &self.files {
            writer.line(&["file", &fs::with_slashes(path), digest]);
        }
        writing::write_product(&mut writer, &self.product);
        writer.seal()
    }
}
