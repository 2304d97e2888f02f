//! What a runtime's manifest says of its sources, beyond the files that the build is known to have read.
//!
//! A glob, a script or a custom command can read any file, and tells nobody. So every file in the source directory
//! counts, and so does every new one.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::contents::{Lines, push};
use crate::cmake::build::watch::watch_sources;
use crate::cmake::sources::is_rust_file;
use crate::inputs::DirSnapshot;
use crate::prebuilt::inputs::{read_file, text_digest};
use crate::prebuilt::{Manifest, ManifestPaths, Mode};
use crate::util::{digest, fs};

/// The hash of each file, by its name in a manifest.
pub(super) type Digests = BTreeMap<String, String>;

/// The lines of a manifest that this file is about.
#[derive(Default)]
pub(super) struct Sources {
    /// The files in the manifest's directories that are not among its inputs. A published crate may leave them out.
    pub unread: Digests,
    /// The paths at which the project found nothing.
    pub absent: Vec<String>,
    /// The directories that it tested for, and found.
    pub present: Vec<String>,
    /// The environment variables that the project's own code reads, with the hashes of their values.
    pub variables: BTreeMap<String, String>,
}

impl Sources {
    /// Whether the line is one of these.
    pub fn read_line(&mut self, fields: &[&str]) -> bool {
        match *fields {
            ["unread", path, digest] => {
                self.unread.insert(path.into(), digest.into());
            }
            ["absent", path] if !Path::new(path).has_root() => self.absent.push(path.into()),
            ["present", path] if !Path::new(path).has_root() => self.present.push(path.into()),
            ["reads", name, hash] => {
                self.variables.insert(name.into(), hash.into());
            }
            _ => return false,
        }
        true
    }

    pub fn write(&self, lines: &mut Lines) {
        for (path, digest) in &self.unread {
            push(lines, &["unread", path, digest]);
        }
        for path in &self.absent {
            push(lines, &["absent", path]);
        }
        for path in &self.present {
            push(lines, &["present", path]);
        }
        for (name, hash) in &self.variables {
            push(lines, &["reads", name, hash]);
        }
    }

    /// The first difference. Nothing in the `outputs` directories is a source.
    pub fn describe_change(
        &self,
        paths: &ManifestPaths<'_>,
        manifest: &Manifest,
        mode: Mode,
        outputs: &[PathBuf],
    ) -> Option<String> {
        let is_there = |name: &str| mode == Mode::Check || !paths.is_above_published_package(name);
        let inputs: HashSet<_> = manifest.inputs.iter().map(|(name, _)| name).collect();
        let mut present = BTreeMap::new();
        for dir in manifest.directories.iter().filter(|dir| is_there(dir)) {
            watch_sources(paths.env, &DirSnapshot::of(&paths.resolve(dir)));
            present.extend(list(paths, dir, outputs));
        }

        for (name, file) in &present {
            if inputs.contains(name) {
                continue;
            }
            // Cargo follows no link to a file outside a watched directory.
            if file.is_symlink() {
                paths.env.watch(file);
            }
            match self.unread.get(name) {
                Some(recorded) if *recorded == digest_of(file) => {}
                Some(_) => return Some(format!("{name} changed")),
                None if was_added_by_cargo(paths, name) => {}
                None => return Some(format!("{name} is new")),
            }
        }
        if !paths.is_published()
            && let Some(name) = self.unread.keys().find(|name| !present.contains_key(*name))
        {
            return Some(format!("{name} is missing"));
        }
        for name in self.absent.iter().filter(|name| is_there(name)) {
            if paths.resolve(name).exists() {
                return Some(format!("{name} is new"));
            }
        }
        // A published crate may lack one, as it may lack the files in it.
        for name in self.present.iter().filter(|_| !paths.is_published()) {
            if !paths.resolve(name).is_dir() {
                return Some(format!("{name} is missing"));
            }
        }
        for (name, recorded) in &self.variables {
            if super::settings::hash_of_variable(paths.env, name) != *recorded {
                return Some(format!("the project reads {name}, which had another value"));
            }
        }
        None
    }
}

/// `cargo package` copies a readme or a licence from above the package to its top.
fn was_added_by_cargo(paths: &ManifestPaths<'_>, name: &str) -> bool {
    let is_named_by = |variable: &str| paths.env.cargo_var(variable) == Some(name);
    paths.is_published()
        && (is_named_by("CARGO_PKG_README") || is_named_by("CARGO_PKG_LICENSE_FILE"))
}

/// The hashes of all files in the directory of this name.
pub(super) fn digests(paths: &ManifestPaths<'_>, dir: &str, outputs: &[PathBuf]) -> Digests {
    let mut digests = Digests::new();
    for (name, file) in list(paths, dir, outputs) {
        digests.insert(name, digest_of(&file));
    }
    digests
}

fn list(paths: &ManifestPaths<'_>, dir: &str, outputs: &[PathBuf]) -> Vec<(String, PathBuf)> {
    let root = paths.resolve(dir);
    let outputs: Vec<_> = outputs.iter().map(|dir| fs::resolved(dir)).collect();
    let real_root = fs::resolved(&root);
    let mut files = Vec::new();
    for file in files_through_links(&root, &snapshot) {
        let relative = file.strip_prefix(&root).unwrap_or(&file);
        // `cargo package` adds the second.
        let is_cargos = is_rust_file(&file) || file.ends_with("Cargo.toml.orig");
        let real = real_root.join(relative);
        if is_cargos || outputs.iter().any(|dir| real.starts_with(dir)) {
            continue;
        }
        let name = match dir.trim_end_matches('/') {
            "." => fs::with_slashes(relative),
            dir => format!("{dir}/{}", fs::with_slashes(relative)),
        };
        files.push((name, file));
    }
    files
}

/// git may change the line ends of text.
fn digest_of(file: &Path) -> String {
    let bytes = read_file(file).unwrap_or_default();
    if is_binary(&bytes) {
        return digest(&bytes);
    }
    text_digest(&bytes)
}

/// By git's rule.
pub(super) fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// The files below a directory, but for hidden ones and the outputs of tools.
pub(super) fn snapshot(dir: &Path) -> Vec<PathBuf> {
    DirSnapshot::of(dir).files.into_keys().collect()
}

/// The files that `list` gives, and those behind its links to directories. `cargo package` follows them too.
pub(super) fn files_through_links(
    dir: &Path,
    list: &dyn Fn(&Path) -> Vec<PathBuf>,
) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut pending = list(dir);
    while let Some(path) = pending.pop() {
        if path.is_file() {
            files.push(path);
        } else if path.is_dir() {
            let real = fs::resolved(&path);
            let mut above = path.ancestors().skip(1);
            let is_loop = above.any(|dir| fs::resolved(dir) == real);
            if !is_loop {
                pending.extend(list(&path));
            }
        }
    }
    files.sort();
    files
}
