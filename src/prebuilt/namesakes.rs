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

    fn find_namesakes(&self, paths: &ManifestPaths<'_>, files: &[PathBuf]) -> BTreeSet<PathBuf> {
        let mut candidates = self.paths_for(&self.all_names(paths, files));
        if self.any_name {
            candidates.extend(
                files_below(&self.dirs)
                    .into_keys()
                    .filter(|file| is_header(file)),
            );
        }
        // As paths, and not as text: Windows has two separators.
        let read: HashSet<&Path> = files.iter().map(PathBuf::as_path).collect();
        candidates.retain(|file| !read.contains(file.as_path()) && file.is_file());
        candidates.into_iter().collect()
    }

    /// Every name that the compiler may have looked for, given the files that it read.
    fn all_names<'a>(&'a self, paths: &ManifestPaths<'_>, files: &'a [PathBuf]) -> Vec<&'a str> {
        let mut names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        // We do not know how a file was included, so `a/b/c.h` stands for `b/c.h` and `c.h` too.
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
        names
    }

    /// Each name in each directory that has an entry for the name's first part.
    ///
    /// Listing each directory once spares a system call for each pair of name and directory.
    fn paths_for(&self, names: &[&str]) -> Vec<PathBuf> {
        // In lower case, since some file systems ignore case.
        let mut dirs_by_entry: HashMap<String, Vec<&PathBuf>> = HashMap::new();
        for dir in &self.dirs {
            // A name that starts with `/`, `./` or `../` can be tried from any directory.
            let mut entries = HashSet::from(["", ".", ".."].map(String::from));
            for entry in fs::entries(dir) {
                entries.insert(fs::file_name(&entry).to_lowercase());
            }
            for entry in entries {
                dirs_by_entry.entry(entry).or_default().push(dir);
            }
        }
        let mut found = Vec::new();
        for name in names {
            let first_part = name.split(is_separator).next().unwrap_or_default();
            if let Some(dirs) = dirs_by_entry.get(&first_part.to_lowercase()) {
                found.extend(dirs.iter().map(|dir| dir.join(name)));
            }
        }
        found
    }
}

fn is_header(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    HEADER_EXTENSIONS.split(' ').any(|known| extension == known)
}
