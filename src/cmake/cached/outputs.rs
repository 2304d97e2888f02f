//! The files of a build that its users need, and putting them back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cmake::build::Finished;
use crate::cmake::built::Built;
use crate::cmake::link::item::Item;
use crate::cmake::link::shared::all_names;
use crate::cmake::link::usage::is_header;
use crate::engine::cache::Cache;
use crate::inputs::{Observation, PathRoots};
use crate::util::{digest, fs, os};
use crate::{Error, Result};

#[derive(Debug)]
pub(super) enum Output {
    File { digest: String, is_executable: bool },
    Link(PathBuf),
    Directory,
}

/// All installed files, and of the tree the built targets, the link's inputs and the headers.
pub(super) fn paths(
    built: &Built,
    finished: &Finished,
    prefix: &Path,
    is_ours: &dyn Fn(&Path) -> bool,
) -> BTreeSet<PathBuf> {
    let mut paths = BTreeSet::new();
    add_all(prefix, &mut paths);
    let mut named: Vec<_> = built.libraries().map(Path::to_owned).collect();
    named.extend(built.target_files.iter().map(|(_, file)| file.clone()));
    for item in &built.link_line {
        if let Item::Argument(word) = item {
            named.extend(
                word.split([',', '='])
                    .map(PathBuf::from)
                    .filter(|file| file.is_file()),
            );
        }
        // An external project's libraries are linked by name.
        if let Some(dir) = item.search_dir().filter(|dir| is_ours(dir)) {
            let is_library = |file: &PathBuf| {
                [".a", ".lib", ".dylib"]
                    .iter()
                    .any(|end| fs::file_name(file).ends_with(end))
            };
            named.extend(fs::entries(dir).into_iter().filter(is_library));
        }
    }
    named.retain(|file| is_ours(file));
    paths.extend(all_names(&named));
    paths.extend(built.loaded_files.iter().cloned());
    for dir in built
        .usages
        .c
        .includes
        .iter()
        .chain(&built.usages.cxx.includes)
        .filter(|dir| is_ours(dir))
    {
        paths.insert(dir.clone());
        for file in fs::files_below(dir) {
            let is_cmakes = file.strip_prefix(dir).is_ok_and(|rest| {
                rest.iter()
                    .any(|part| part == "CMakeFiles" || part.as_encoded_bytes().starts_with(b"."))
            });
            if !is_cmakes
                && (is_header(&file) || finished.files.compiled.contains(&file) || file.is_dir())
            {
                paths.insert(file);
            }
        }
    }
    paths.retain(|path| is_ours(path));
    paths
}

fn add_all(path: &Path, paths: &mut BTreeSet<PathBuf>) {
    paths.insert(path.into());
    if !path.is_symlink() {
        for entry in fs::entries(path) {
            add_all(&entry, paths);
        }
    }
}

impl Output {
    /// Adds to `ties` each root whose path the file holds.
    pub fn read(path: &Path, roots: &PathRoots, ties: &mut Vec<Observation>) -> Result<Self> {
        if let Ok(target) = std::fs::read_link(path) {
            return Ok(Self::Link(target));
        }
        if path.is_dir() {
            return Ok(Self::Directory);
        }
        let bytes = fs::read(path)?;
        for root in roots.iter() {
            let spellings = [fs::with_slashes(root.1), root.1.display().to_string()];
            let tie = Observation::root(root);
            if !ties.contains(&tie)
                && spellings
                    .iter()
                    .any(|dir| os::find_bytes(&bytes, dir.as_bytes()).is_some())
            {
                ties.push(tie);
            }
        }
        Ok(Self::File {
            digest: digest(&bytes),
            is_executable: os::is_executable(path),
        })
    }

    pub fn restore(&self, cache: &Cache, path: &Path) -> Result<()> {
        match self {
            Self::Directory => fs::create_dir(path),
            Self::Link(target) => fs::link(target, path),
            Self::File {
                digest,
                is_executable,
            } => {
                cache
                    .fetch(digest, path)
                    .ok_or_else(|| Error::input("a file is missing from the cache"))?;
                if *is_executable {
                    os::make_executable(path).map_err(Error::io("write", path))?;
                }
                Ok(())
            }
        }
    }
}
