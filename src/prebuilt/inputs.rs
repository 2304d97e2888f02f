//! Comparing the files that prebuilt objects stand for with those that are there now.

use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use super::mode::Mode;
use super::namesakes::{FileChange, HeaderSearch};
use super::paths::{ManifestPaths, NAMED, leaves_package};
use crate::Result;
use crate::inputs::mentions::header_names;
use crate::util::{digest, fs, lfs, text};

/// The headers that the manifest does not know, and that only a check looks for: those that hide one of
/// the toolchain's, and those outside the project.
pub(super) fn new_installed_namesakes(
    paths: &ManifestPaths<'_>,
    manifest: &Manifest,
) -> Vec<String> {
    let recorded = manifest.inputs.iter().chain(&manifest.installed);
    let files: Vec<_> = recorded.map(|(name, _)| paths.resolve(name)).collect();
    let mut names = manifest.installed_names.clone();
    for (name, _) in &manifest.inputs {
        let bytes = read_file(&paths.resolve(name)).unwrap_or_default();
        names.extend(header_names(&bytes));
    }
    let known = manifest
        .namesakes
        .iter()
        .chain(&manifest.installed_namesakes);
    let mut dirs = search_dirs(paths, manifest);
    let named = paths.named_dirs().into_iter().filter(|dir| dir.is_dir());
    dirs.extend(named.map(Path::to_owned));
    let search = HeaderSearch {
        dirs: text::unique(dirs),
        names,
        any_name: false,
        namesakes: known
            .map(|name| paths.resolve(name))
            .filter(|file| file.is_file())
            .collect(),
    };
    let mut new = Vec::new();
    for change in search.changes(paths, &files) {
        if let FileChange::Appeared(file) = change {
            new.extend(
                paths
                    .portable(&file)
                    .or_else(|| paths.below_named_dir(&file, |_| true)),
            );
        }
    }
    new
}

/// A digest that stays the same when git changes the line ends.
pub(crate) fn text_digest(bytes: &[u8]) -> String {
    digest(&text::normalize_line_ends(bytes))
}

/// git may change the line ends of a source, which matters only where its bytes go into the code.
fn input_digest(manifest: &Manifest, name: &String, bytes: &[u8]) -> String {
    if manifest.exact.contains(name) {
        return digest(bytes);
    }
    text_digest(bytes)
}

/// `None` for all but a regular file, since a device or a pipe may never end.
pub(crate) fn read_file(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    fs::read(path).ok()
}

/// The first input that has changed, but for those that Cargo makes or places anew for each target.
pub(super) fn changed_in_package<'a>(
    paths: &ManifestPaths<'_>,
    manifest: &'a Manifest,
) -> Option<&'a str> {
    for (name, recorded) in &manifest.inputs {
        if name.starts_with('$') {
            continue;
        }
        let bytes = read_file(&paths.resolve(name));
        if bytes.is_none_or(|bytes| input_digest(manifest, name, &bytes) != *recorded) {
            return Some(name);
        }
    }
    None
}

/// Where a new file could shadow an input.
pub(super) fn search_dirs(paths: &ManifestPaths<'_>, manifest: &Manifest) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for (index, dir) in paths.includes.iter().enumerate() {
        // Users need not have a directory of installed headers, nor the same files in it.
        let start = format!("{NAMED}{index}/");
        let mut installed = manifest.installed.iter();
        if !installed.any(|(name, _)| name.starts_with(&start)) {
            dirs.push(dir.clone());
        }
    }
    for (file, _) in &manifest.inputs {
        dirs.extend(paths.resolve(file).parent().map(Path::to_owned));
    }
    dirs.extend(manifest.searched.iter().map(|dir| paths.resolve(dir)));
    let mut dirs = text::unique(dirs);
    dirs.retain(|dir| paths.portable(dir).is_some());
    for whole in &manifest.directories {
        let whole = paths.resolve(whole);
        dirs.retain(|dir| !dir.starts_with(&whole));
    }
    dirs
}

/// Each way in which the files differ from the manifest's. Cargo is told to watch them all.
pub(super) fn changes(
    paths: &ManifestPaths<'_>,
    manifest: &Manifest,
    mode: Mode,
) -> Vec<FileChange> {
    let is_needed = |file: &str| mode == Mode::Check || !paths.is_left_behind(file);
    let mut changes = Vec::new();
    let mut files = Vec::new();
    let mut names = Vec::new();
    let mut dirs = search_dirs(paths, manifest);
    for (name, recorded) in manifest.inputs.iter().filter(|(name, _)| is_needed(name)) {
        let file = paths.resolve(name);
        paths.env.watch(&file);
        files.push(file.clone());
        let Some(bytes) = read_file(&file) else {
            changes.push(FileChange::Removed(file));
            continue;
        };
        // Reading them is slow in a build script, and a whole CMake project may have no such directory.
        if !dirs.is_empty() {
            names.extend(header_names(&bytes));
        }
        if input_digest(manifest, name, &bytes) != *recorded {
            changes.push(FileChange::Modified(file));
        }
    }
    // A published package has nothing above it, and Cargo would rerun for ever on a missing path.
    dirs.retain(|dir| dir.exists() || paths.portable(dir).is_some_and(|dir| !leaves_package(&dir)));
    let namesakes = manifest.namesakes.iter().filter(|file| is_needed(file));
    let search = HeaderSearch {
        dirs,
        names: text::unique(names),
        any_name: manifest.any_name,
        namesakes: namesakes.map(|file| paths.resolve(file)).collect(),
    };
    changes.extend(search.changes(paths, &files));
    changes
}

/// The first way in which the package's files differ from those that the manifest stands for.
pub(crate) fn describe_change(
    paths: &ManifestPaths<'_>,
    manifest: &Manifest,
    mode: Mode,
) -> Result<Option<String>> {
    for change in changes(paths, manifest, mode) {
        let (file, what) = match &change {
            FileChange::Modified(file) => (file, "changed"),
            FileChange::Removed(file) => (file, "is missing"),
            FileChange::Appeared(file) => (
                file,
                "is new, and has the name of a header that the sources look for",
            ),
        };
        let recorded = manifest
            .inputs
            .iter()
            .map(|(input, _)| input)
            .find(|input| paths.resolve(input) == *file);
        // A manifest has no view on a namesake that it cannot name.
        if let Some(portable) = recorded.cloned().or_else(|| paths.portable(file)) {
            lfs::refuse_pointer(file)?;
            return Ok(Some(format!("{portable} {what}")));
        }
    }
    if mode == Mode::Check {
        return Ok(describe_installed_change(paths, manifest));
    }
    Ok(None)
}

/// A missing file is no change, since a check needs these no more than it needs the toolchain.
fn describe_installed_change(paths: &ManifestPaths<'_>, manifest: &Manifest) -> Option<String> {
    let env = paths.env;
    for (name, recorded) in &manifest.installed {
        let file = paths.resolve(name);
        let Some(bytes) = read_file(&file) else {
            continue;
        };
        env.watch(&file);
        if text_digest(&bytes) != *recorded {
            return Some(format!("{} changed", env.show(&file)));
        }
    }
    // An earlier manifest knows none of these, and is proved by a compile.
    if manifest.version < 3 {
        return None;
    }
    let new = paths.resolve(new_installed_namesakes(paths, manifest).first()?);
    Some(format!(
        "{} is new, and could hide another header",
        env.show(&new)
    ))
}
