//! What a depfile leaves out: the files that a compiler looked for and did not find.
//!
//! A new file matters when it could be found in place of one that was read, or when it answers a
//! `__has_include`. So a result also records which files of those names lie in the user's
//! directories. We call them namesakes.

use super::dir_snapshot::DirSnapshot;
use super::roots::PathRoots;
use crate::util::os;
use std::collections::BTreeMap;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf, is_separator};
use std::time::SystemTime;

use super::mentions::possible_header_names;
use super::observer::Observer;

/// The first is the empty one, as in `<vector>`.
const HEADER_EXTENSIONS: &str = " h hh hpp hxx h++ cuh inc inl def ipp tcc c cc cpp cxx cu hip cl";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct HeaderSearch {
    /// The user's directories in which the compiler looks.
    pub dirs: Vec<PathBuf>,
    /// The names that it may have looked for, besides those of the files that it read.
    pub names: Vec<String>,
    /// The files in `dirs` that have such a name and were not read.
    pub namesakes: Vec<PathBuf>,
    /// Whether the user's own files use `__has_include`.
    pub tests_for_files: bool,
    /// Whether they test for a name that a macro gives. Token pasting can make any name, so every
    /// header below `dirs` is then a namesake.
    pub any_name: bool,
}

impl HeaderSearch {
    /// The search of a compiler that was given `search_dirs` and `args`, and has read `files`.
    /// `names` are those that it is known to have looked for.
    pub fn of_run(
        observer: Observer<'_>,
        search_dirs: &[PathBuf],
        args: &[String],
        files: &[&Path],
        mut names: BTreeSet<String>,
    ) -> Self {
        let mut search = Self::default();
        let mut users_files = Vec::new();
        let mut tests_macro = false;
        let users = UsersFiles::new(observer, search_dirs);
        for &file in files {
            let mentions = observer.files.mentions(file).unwrap_or_default();
            names.extend(mentions.tested_names.iter().cloned());
            if users.contains(file) {
                users_files.push(file);
                tests_macro |= mentions.tests_macro;
                search.tests_for_files |= mentions.tests_macro || !mentions.tested_names.is_empty();
            }
        }
        search.any_name = tests_macro;
        if tests_macro {
            // The macro can be defined in any of the user's files, or on the command line.
            for file in &users_files {
                names.extend(possible_header_names(
                    &std::fs::read(file).unwrap_or_default(),
                ));
            }
            for arg in args {
                names.extend(possible_header_names(arg.as_bytes()));
            }
        }
        // `#include "…"` looks beside the file that holds it.
        let mut dirs: BTreeSet<_> = users_files
            .iter()
            .filter_map(|file| file.parent())
            .collect();
        dirs.extend(search_dirs.iter().map(PathBuf::as_path));
        search.dirs = dirs.into_iter().map(Path::to_owned).collect();
        search.names = names.into_iter().collect();
        search.namesakes = search.find_namesakes(observer, files);
        search
    }

    /// The namesakes that there are now, given the files that were read.
    pub fn find_namesakes(&self, observer: Observer<'_>, files: &[&Path]) -> Vec<PathBuf> {
        // We do not know how a file was included, so `a/b/c.h` stands for `b/c.h` and `c.h` too.
        let mut names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        for file in files {
            let relative = observer.roots.split(file).map(|(_, rest)| rest);
            names.extend(relative.and_then(Path::to_str));
            let path = relative.unwrap_or(file).to_str().unwrap_or_default();
            for (at, _) in path.match_indices(is_separator) {
                names.push(&path[at + 1..]);
            }
        }

        names.sort_unstable();
        names.dedup();
        // Listing each directory once spares a system call for each pair of name and directory.
        let mut listings = Vec::new();
        for dir in &self.dirs {
            listings.extend(
                observer
                    .files
                    .lowercase_names(dir)
                    .map(|names| (dir, names)),
            );
        }
        let mut first_parts = Vec::new();
        for name in &names {
            let first_part = name.split(is_separator).next().unwrap_or_default();
            first_parts.push(first_part.to_lowercase());
        }
        let wanted: HashSet<String> = first_parts.iter().cloned().collect();
        let mut dirs_by_entry: HashMap<&str, Vec<&PathBuf>> = HashMap::new();
        for (dir, entries) in &listings {
            // This walks the smaller set, so a directory of many sources does not slow each of their steps.
            for entry in wanted
                .intersection(entries)
                .map(String::as_str)
                .chain(["", ".", ".."])
            {
                dirs_by_entry.entry(entry).or_default().push(dir);
            }
        }

        // As paths, and not as text: Windows has two separators.
        let read: HashSet<&Path> = files.iter().copied().collect();
        let mut namesakes = BTreeSet::new();
        if self.any_name {
            for file in files_below(&self.dirs).into_keys() {
                let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
                if HEADER_EXTENSIONS.split(' ').any(|known| extension == known)
                    && !read.contains(file.as_path())
                    && file.is_file()
                {
                    namesakes.insert(file);
                }
            }
        }
        for (name, first_part) in names.iter().zip(&first_parts) {
            for dir in dirs_by_entry.get(first_part.as_str()).into_iter().flatten() {
                let file = dir.join(name);
                if !read.contains(file.as_path()) && file.is_file() {
                    namesakes.insert(file);
                }
            }
        }
        namesakes.into_iter().collect()
    }
}

/// Tells the user's files from the system's and a toolkit's.
pub(crate) struct UsersFiles<'a> {
    pub(super) roots: &'a PathRoots,
    search_dirs: HashSet<&'a OsStr>,
}

impl<'a> UsersFiles<'a> {
    pub fn new(observer: Observer<'a>, search_dirs: &'a [PathBuf]) -> Self {
        Self {
            roots: observer.roots,
            search_dirs: search_dirs.iter().map(|dir| dir.as_os_str()).collect(),
        }
    }

    pub fn contains(&self, file: &Path) -> bool {
        self.roots.contains(file)
            || file
                .ancestors()
                .any(|dir| self.search_dirs.contains(dir.as_os_str()))
    }
}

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

/// Walks each directory once, also where one lies in another.
fn files_below(dirs: &[PathBuf]) -> BTreeMap<PathBuf, Option<SystemTime>> {
    let all: HashSet<&Path> = dirs.iter().map(PathBuf::as_path).collect();
    let mut files = BTreeMap::new();
    for dir in &all {
        if !dir.ancestors().skip(1).any(|above| all.contains(above)) {
            files.extend(DirSnapshot::of(dir).files);
        }
    }
    files
}
