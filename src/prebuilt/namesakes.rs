//! Noticing a new header where there is no compiler to ask.
//!
//! A new file matters when it could be found in place of one that was read, or when it answers a
//! `__has_include`. So a manifest also records which files of those names lie in the user's
//! directories. We call them namesakes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf, is_separator};

use super::paths::ManifestPaths;
use crate::inputs::files_below;
use crate::util::fs;

/// The first is the empty one, as in `<vector>`.
const HEADER_EXTENSIONS: &str = " h hh hpp hxx h++ cuh inc inl def ipp tcc c cc cpp cxx cu hip cl";

/// How a file differs from what a manifest says.
pub(super) enum FileChange {
    Modified(PathBuf),
    Appeared(PathBuf),
    Removed(PathBuf),
}

pub(super) struct HeaderSearch {
    /// The user's directories in which the compiler looks.
    pub dirs: Vec<PathBuf>,
    /// The names that it may have looked for, besides those of the files that it read.
    pub names: Vec<String>,
    /// The files in `dirs` that have such a name and were not read.
    pub namesakes: Vec<PathBuf>,
    /// Whether the sources test for a name that a macro gives. Token pasting can make any name, so every
    /// header below `dirs` is then a namesake.
    pub any_name: bool,
}

impl HeaderSearch {
    /// The namesakes that came or went, given the files that were read. Cargo is told to watch for more.
    pub fn changes(&self, paths: &ManifestPaths<'_>, files: &[PathBuf]) -> Vec<FileChange> {
        for path in self.dirs.iter().chain(&self.namesakes) {
            paths.env.watch(path);
        }
        let known: HashSet<_> = self.namesakes.iter().collect();
        let mut changes = Vec::new();
        for file in self.find_namesakes(paths, files) {
            if !known.contains(&file) {
                changes.push(FileChange::Appeared(file));
            }
        }
        for file in self.namesakes.iter().filter(|file| !file.is_file()) {
            changes.push(FileChange::Removed(file.clone()));
        }
        changes
    }

    fn find_namesakes(&self, paths: &ManifestPaths<'_>, files: &[PathBuf]) -> Vec<PathBuf> {
        // We do not know how a file was included, so `a/b/c.h` stands for `b/c.h` and `c.h` too.
        let mut names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        for file in files {
            let relative = paths.roots.split(file).map(|(_, rest)| rest);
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
            // Some file systems ignore case.
            let lowercase = |entry: &PathBuf| fs::file_name(entry).to_lowercase();
            let entries: HashSet<_> = fs::entries(dir).iter().map(lowercase).collect();
            listings.push((dir, entries));
        }
        let mut first_parts = Vec::new();
        for name in &names {
            let first_part = name.split(is_separator).next().unwrap_or_default();
            first_parts.push(first_part.to_lowercase());
        }
        let wanted: HashSet<String> = first_parts.iter().cloned().collect();
        let mut dirs_by_entry: HashMap<&str, Vec<&PathBuf>> = HashMap::new();
        for (dir, entries) in &listings {
            for entry in wanted
                .intersection(entries)
                .map(String::as_str)
                .chain(["", ".", ".."])
            {
                dirs_by_entry.entry(entry).or_default().push(dir);
            }
        }

        // As paths, and not as text: Windows has two separators.
        let read: HashSet<&Path> = files.iter().map(PathBuf::as_path).collect();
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
