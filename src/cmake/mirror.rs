//! A copy of the source directory, for a project that writes among its sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::sources::holds_package;
use crate::engine::Session;
use crate::inputs::{DirSnapshot, InputSet, PathRoots};
use crate::util::record::Writer;
use crate::util::{fs, record};
use crate::{Error, Result};

/// Lists the original's files as they were copied.
fn list_file(copy: &Path) -> PathBuf {
    copy.with_extension("list")
}

/// `None` if the list is missing or damaged, or is of another directory.
fn read_list(original: &Path, copy: &Path) -> Option<InputSet> {
    let text = std::fs::read_to_string(list_file(copy)).ok()?;
    let mut inputs = InputSet::default();
    record::read(&text, |fields| inputs.read_line(fields, &PathRoots::none()))?;
    let is_of_original = inputs.files().iter().all(|file| file.starts_with(original));
    is_of_original.then_some(inputs)
}

/// Copies everything again, without what a build wrote.
pub(super) fn renew(session: &Session<'_>, original: &DirSnapshot, copy: &Path) -> Result<()> {
    let _ = std::fs::remove_file(list_file(copy));
    update(session, original, copy)
}

/// Copies only what has changed in the original, so that the build stays incremental and keeps what it wrote.
pub(super) fn update(session: &Session<'_>, original: &DirSnapshot, copy: &Path) -> Result<()> {
    let last = read_list(&original.root, copy);
    // Without a list, which a killed build leaves none of, the copy is unknown.
    if last.is_none() {
        let _ = std::fs::remove_dir_all(copy);
    }
    let last = last.unwrap_or_default();
    let _ = std::fs::remove_file(list_file(copy));
    let files = original.files_with_links_followed(!holds_package(session.env, &original.root));
    let inputs = InputSet::of_files(session.observer(), files.iter().map(AsRef::as_ref));
    let mut earlier: BTreeMap<_, _> = last.digests().collect();
    let place = |file: &Path| Some(copy.join(file.strip_prefix(&original.root).ok()?));
    let mut changed = Vec::new();
    for (file, digest) in inputs.digests() {
        let is_same = earlier.remove(file) == Some(digest);
        changed.extend(
            place(file)
                .filter(|to| !is_same || !to.exists())
                .map(|to| (file, to)),
        );
    }
    for gone in earlier.into_keys().filter_map(place) {
        let _ = std::fs::remove_file(gone);
    }
    for (file, to) in changed {
        fs::copy(file, &to)?;
        if crate::util::os::is_executable(file) {
            crate::util::os::make_executable(&to).map_err(Error::io("write", &to))?;
        }
    }
    let mut writer = Writer::default();
    inputs.write(&mut writer, &PathRoots::none());
    fs::write(&list_file(copy), writer.seal())
}
