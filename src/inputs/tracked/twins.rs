//! Headers that gcc takes for one another.
//!
//! To gcc, two `#pragma once` headers with equal bytes and mtimes are one, and its depfile lists
//! only the first. The second is an input all the same, since an edit to it makes it count.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::observer::Observer;
use super::users_files::UsersFiles;
use crate::inputs::dir_snapshot::files_below;
use crate::util::os;

/// What gcc compares before it compares the bytes.
#[derive(PartialEq, Eq, Hash)]
struct Stamp {
    mtime_in_seconds: u128,
    size: u64,
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        Some(Self {
            mtime_in_seconds: os::nanos_since_epoch(metadata.modified()) / 1_000_000_000,
            size: metadata.len(),
        })
    }
}

/// The user's files that gcc may have skipped as copies of a header in `read`.
pub(crate) fn pragma_once_twins(
    observer: Observer<'_>,
    search_dirs: &[PathBuf],
    read: &BTreeSet<PathBuf>,
) -> Vec<PathBuf> {
    let users = UsersFiles::new(observer, search_dirs);
    let mut dirs = search_dirs.to_vec();
    // The digests of the `#pragma once` headers. Only a file with the stamp of one need be hashed.
    let mut originals: HashMap<Stamp, Vec<Option<String>>> = HashMap::new();
    for file in read.iter().filter(|file| users.contains(file)) {
        // `#include "…"` looks beside the file that holds it.
        dirs.extend(file.parent().map(Path::to_owned));
        let mentions = observer.files.mentions(file).unwrap_or_default();
        if mentions.has_pragma_once
            && let Some(stamp) = Stamp::of(file)
        {
            let digest = observer.files.digest(file).ok();
            originals.entry(stamp).or_default().push(digest);
        }
    }
    if originals.is_empty() {
        return Vec::new();
    }

    let mut twins = Vec::new();
    for file in files_below(&dirs).into_keys() {
        if read.contains(&file) {
            continue;
        }
        if let Some(stamp) = Stamp::of(&file)
            && let Some(digests) = originals.get(&stamp)
            && digests.contains(&observer.files.digest(&file).ok())
        {
            twins.push(file);
        }
    }
    twins
}
