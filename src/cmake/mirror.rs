//! A copy of the source directory, for a project that writes among its sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::sources::holds_package;
use crate::engine::Session;
use crate::inputs::{DirSnapshot, InputSet, PathRoots};
use crate::util::record::Writer;
use crate::util::{fs, os, record};
use crate::{Error, Result};

/// Lists the original's files as they were copied.
fn list_file(copy: &Path) -> PathBuf {
    copy.with_extension("list")
}

/// `None` if the list is missing or damaged, or is of another directory.
fn read_list(original: &Path, copy: &Path) -> Option<InputSet> {
    let text = std::fs::read_to_string(list_file(copy)).ok()?;
    let mut inputs = InputSet::default();
    record::read(&text, |fields| {
        inputs.read_line(fields, &PathRoots::default())
    })?;
    if inputs
        .files()
        .iter()
        .any(|file| !file.starts_with(original))
    {
        return None;
    }
    Some(inputs)
}

/// Copies everything again, without what a build wrote.
pub(super) fn renew(session: &Session<'_>, original: &DirSnapshot, copy: &Path) -> Result<()> {
    let _ = std::fs::remove_file(list_file(copy));
    update(session, original, copy)
}

/// Copies only what has changed in the original, so that the build stays incremental and keeps what it wrote.
pub(super) fn update(session: &Session<'_>, original: &DirSnapshot, copy: &Path) -> Result<()> {
    let last = read_list(&original.root, copy);
    // Without a list, nothing is known of the copy.
    if last.is_none() {
        let _ = std::fs::remove_dir_all(copy);
    }
    let last = last.unwrap_or_default();
    // The list is written last, so that a build that is killed meanwhile leaves none.
    let _ = std::fs::remove_file(list_file(copy));

    let enters_hidden_dirs = !holds_package(session.env, &original.root);
    let files = original.files_with_links_followed(enters_hidden_dirs);
    let inputs = InputSet::of_files(session.observer(), files.iter().map(AsRef::as_ref));
    let copy_of = |file: &Path| Some(copy.join(file.strip_prefix(&original.root).ok()?));
    let mut earlier: BTreeMap<_, _> = last.digests().collect();
    let mut changed = Vec::new();
    for (file, digest) in inputs.digests() {
        let is_same = earlier.remove(file) == Some(digest);
        let Some(to) = copy_of(file) else { continue };
        if !is_same || !to.exists() {
            changed.push((file, to));
        }
    }

    // What is left in `earlier` is gone from the original.
    for gone in earlier.into_keys().filter_map(copy_of) {
        let _ = std::fs::remove_file(gone);
    }
    for (file, to) in changed {
        fs::copy(file, &to)?;
        if os::is_executable(file) {
            os::make_executable(&to).map_err(Error::io("write", &to))?;
        }
    }
    let mut writer = Writer::default();
    inputs.write(&mut writer, &PathRoots::default());
    fs::write(&list_file(copy), writer.seal())
}
