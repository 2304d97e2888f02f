//! Headers that gcc takes for one another.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::dir_snapshot::files_below;
use super::observer::Observer;
use super::users_files::UsersFiles;
use crate::util::os;

/// gcc takes two `#pragma once` headers with equal bytes and times for one, and lists only the
/// first. The second is an input all the same, since an edit to it makes it count.
pub(crate) fn pragma_once_twins(
    observer: Observer<'_>,
    search_dirs: &[PathBuf],
    read: &BTreeSet<PathBuf>,
) -> Vec<PathBuf> {
    let users = UsersFiles::new(observer, search_dirs);
    let second = |time: io::Result<SystemTime>| os::nanos_since_epoch(time) / 1_000_000_000;
    let mut originals = HashSet::new();
    let mut dirs = search_dirs.to_vec();
    for file in read.iter().filter(|file| users.contains(file)) {
        dirs.extend(file.parent().map(Path::to_owned));
        if observer
            .files
            .mentions(file)
            .is_ok_and(|found| found.has_pragma_once)
            && let Ok(metadata) = file.metadata()
        {
            originals.insert((
                second(metadata.modified()),
                metadata.len(),
                observer.files.digest(file).ok(),
            ));
        }
    }
    if originals.is_empty() {
        return Vec::new();
    }
    let stamps: HashSet<_> = originals
        .iter()
        .map(|(time, size, _)| (*time, *size))
        .collect();
    let mut twins = Vec::new();
    for file in files_below(&dirs)
        .into_keys()
        .filter(|file| !read.contains(file))
    {
        let Ok(metadata) = file.metadata() else {
            continue;
        };
        let (time, size) = (second(metadata.modified()), metadata.len());
        if stamps.contains(&(time, size))
            && originals.contains(&(time, size, observer.files.digest(&file).ok()))
        {
            twins.push(file);
        }
    }
    twins
}
