//! Writing the files of a prebuilt folder.

use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::manifest::{FORMAT, Manifest, StoredFile};
use super::objects::DIGITS_IN_NAME;
use super::paths::ManifestPaths;
use super::shipping;
use super::stored_file::copy_unless_there;
use crate::env::BuildEnv;
use crate::product::writing;
use crate::util::record::Writer;
use crate::util::{digest_file, fs};
use crate::{Error, Result};

impl Folder {
    /// Stores a manifest and the files of its product, which lie in `out_dir`. Warns of what users will lack.
    pub fn renew(
        &self,
        paths: &ManifestPaths<'_>,
        manifest: Manifest,
        out_dir: &Path,
    ) -> Result<()> {
        let env = paths.env;
        shipping::warn_of_settings(env, &manifest);
        self.warn_of_other_targets(paths);

        let mut needed = Vec::new();
        for (path, _) in &manifest.inputs {
            needed.push(env.absolute(path));
        }
        needed.extend(self.store(env, manifest, out_dir)?);
        shipping::warn_of_packaging(env, &self.manifest_path, needed);
        Ok(())
    }

    /// Returns the stored files that a package must hold.
    fn store(
        &self,
        env: &BuildEnv,
        mut manifest: Manifest,
        out_dir: &Path,
    ) -> Result<Vec<PathBuf>> {
        manifest
            .product
            .map_paths(|file| file.strip_prefix(out_dir).unwrap_or(file).to_owned());
        let mut current = Vec::new();
        for path in manifest.product.files() {
            let made = out_dir.join(&path);
            let file = StoredFile {
                path,
                digest: digest_file(&made).map_err(Error::io("read", &made))?,
                size: Some(made.metadata().map_err(Error::io("read", &made))?.len()),
            };
            if file.has_object() {
                let stored = self.stored_path(&file);
                copy_unless_there(&file, &made, &stored)?;
                // With a URL, the author may well delete it after the upload.
                if self.download.is_none() {
                    env.watch(&stored);
                }
                current.push(stored);
            }
            manifest.files.push(file);
        }
        fs::write(&self.manifest_path, manifest.to_text())?;
        self.remove_objects_but(&current)?;

        // A manifest under the builder's name alone is replaced, unless it is another target's.
        for other in &self.others {
            if other.target.is_none() || other.target == self.target {
                let path = &other.manifest_path;
                std::fs::remove_file(path).map_err(Error::io("remove", path))?;
                other.remove_objects_but(&[])?;
                // That fails if a file of the user's is left.
                let _ = std::fs::remove_dir(&other.objects);
            }
        }
        if self.download.is_some() {
            return Ok(Vec::new());
        }
        Ok(current)
    }

    fn remove_objects_but(&self, kept: &[PathBuf]) -> Result<()> {
        let mut previous = Vec::new();
        for file in self.manifest.iter().flat_map(|manifest| &manifest.files) {
            previous.push(self.stored_path(file));
        }
        for file in fs::entries(&self.objects) {
            if kept.contains(&file) {
                continue;
            }
            // Any other file is the user's.
            if previous.contains(&file) || was_left_by_an_update(&file) {
                std::fs::remove_file(&file).map_err(Error::io("remove", &file))?;
            }
        }
        Ok(())
    }
}

/// An interrupted update leaves files that no manifest names. Their names prove that they are ours.
fn was_left_by_an_update(file: &Path) -> bool {
    let name = fs::file_name(file);
    if name.ends_with(fs::PARTIAL_SUFFIX) {
        return true;
    }
    let starts_name = |digest: String| name.starts_with(&format!("{}-", &digest[..DIGITS_IN_NAME]));
    file.is_file() && digest_file(file).is_ok_and(starts_name)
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
        for path in &self.directories {
            writer.line(&["directory", path]);
        }
        for fields in &self.cmake {
            writer.list(&["cmake"], fields);
        }
        if let Some(symbols) = &self.trial_link {
            writer.list(&["trial-link"], symbols);
        }
        for file in &self.files {
            let size = Vec::from_iter(file.size.map(|size| size.to_string()));
            writer.list(
                &["file", &fs::with_slashes(&file.path), &file.digest],
                &size,
            );
        }
        writing::write_product(&mut writer, &self.product);
        writer.seal()
    }
}
