//! What a depfile leaves out: the files that a tool looked for and did not find.
//!
//! No compiler tells which those were. But while every directory that it searches holds the same
//! names, each look-up must end as it did. Only a name that leads out of what we list, as
//! `../a.h` does, has to be observed by itself.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use super::dir_tree::DirTree;
use super::observation::Observation;
use super::observer::Observer;
use super::set::InputSet;
use crate::util::fs::{self, RealPath};

/// Why the directories cannot prove that a compile would find the same headers again.
pub(crate) enum Doubt {
    /// This directory changed while the compiler ran.
    Changed(PathBuf),
    Other(String),
}

/// Observes the search of a compiler that began at `start`, looked in `search_path`, and read `files`.
pub(crate) fn observe_header_search(
    observer: Observer<'_>,
    search_path: &[PathBuf],
    files: &BTreeSet<PathBuf>,
    start: u128,
) -> Result<InputSet, Doubt> {
    let trees = list_trees(observer, search_path, files)?;
    let mut set = InputSet::default();
    for (dir, tree) in &trees {
        if let Some(changed) = tree.changed_since(start) {
            return Err(Doubt::Changed(changed.into()));
        }
        set.push(Observation::Names(dir.clone(), tree.digest.clone()));
    }
    refuse_unpredictable(observer, files)?;
    let unlisted = unlisted_paths(observer, search_path, files, &trees);
    set.observations
        .extend(unlisted.iter().map(|path| Observation::presence(path)));
    if let Some(path) = set.changed_since(observer, start) {
        return Err(Doubt::Changed(path.into()));
    }
    observe_aliases(files, &trees, search_path.iter().chain(&unlisted), &mut set);
    Ok(set)
}

/// Observes whether each of `dirs` has a file of each of `names`.
pub(crate) fn observe_look_ups(dirs: &BTreeSet<PathBuf>, names: &BTreeSet<String>) -> InputSet {
    let mut set = InputSet::default();
    for dir in dirs {
        for name in names {
            set.push(Observation::presence(&dir.join(name)));
        }
    }
    set
}

type Trees = Vec<(PathBuf, Arc<DirTree>)>;

/// Lists each searched directory, unless it is listed as a part of another.
fn list_trees(
    observer: Observer<'_>,
    search_path: &[PathBuf],
    files: &BTreeSet<PathBuf>,
) -> Result<Trees, Doubt> {
    // `#include "…"` looks beside the file that holds it.
    let beside_files: HashSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    // In this order, a directory comes before those in it.
    let mut dirs: BTreeSet<&Path> = beside_files.into_iter().collect();
    dirs.extend(search_path.iter().map(PathBuf::as_path));

    let mut trees = Trees::new();
    for dir in dirs {
        // Only we write in the build directory.
        if dir.starts_with(observer.roots.build_dir()) || is_listed(dir, &trees) {
            continue;
        }
        let Some(tree) = observer.files.current_tree(dir) else {
            let dir = observer.env.show(dir);
            return Err(Doubt::Other(format!("{dir} holds too many files to list")));
        };
        trees.push((dir.to_owned(), tree));
    }
    Ok(trees)
}

fn is_listed(dir: &Path, trees: &Trees) -> bool {
    trees.iter().rev().any(|(root, tree)| {
        dir.strip_prefix(root)
            .is_ok_and(|rest| stays_inside(&rest.to_string_lossy(), &tree.skipped))
    })
}

/// Whether a listing tells of the file of this name.
fn stays_inside(name: &str, skipped: &HashSet<String>) -> bool {
    !Path::new(name).has_root()
        && !name
            .split(is_separator)
            .any(|part| part == ".." || skipped.contains(part))
}

/// With these, the same files and directories can give another text.
fn refuse_unpredictable(observer: Observer<'_>, files: &BTreeSet<PathBuf>) -> Result<(), Doubt> {
    let mut included_once = HashSet::new();
    for file in files {
        let mentions = observer.files.mentions(file).unwrap_or_default();
        let problem = if mentions.uses_time {
            "names __DATE__, __TIME__ or __TIMESTAMP__"
        } else if mentions.tests_macro {
            "tests for a header whose name a macro gives"
        } else if mentions.has_pragma_once
            && !included_once.insert(observer.files.digest(file).ok())
        {
            // gcc takes the two for one if their times are equal too.
            "has the same text as another header with `#pragma once`"
        } else {
            continue;
        };
        let file = observer.env.show(file);
        return Err(Doubt::Other(format!("{file} {problem}")));
    }
    Ok(())
}

/// The paths that may have been looked up, and of which no listing tells.
fn unlisted_paths(
    observer: Observer<'_>,
    search_path: &[PathBuf],
    files: &BTreeSet<PathBuf>,
    trees: &Trees,
) -> BTreeSet<PathBuf> {
    let mut skipped = HashSet::new();
    for (_, tree) in trees {
        skipped.extend(tree.skipped.iter().cloned());
    }
    let mut paths = BTreeSet::new();
    let mut names = BTreeSet::new();
    for file in files {
        let mentions = observer.files.mentions(file).unwrap_or_default();
        for name in mentions.included_names.iter().chain(&mentions.tested_names) {
            if !stays_inside(name, &skipped) {
                paths.insert(fs::tidy(&file.with_file_name(name)));
                names.insert(name.clone());
            }
        }
        // Where a macro or a flag gave the name, only the path of the file shows it.
        if stays_inside(file.to_string_lossy().trim_start_matches('/'), &skipped) {
            continue;
        }
        for dir in search_path {
            if let Ok(name) = file.strip_prefix(dir)
                && let Some(name) = name.to_str()
                && !stays_inside(name, &skipped)
            {
                names.insert(name.into());
            }
        }
    }
    for dir in search_path {
        paths.extend(names.iter().map(|name| fs::tidy(&dir.join(name))));
    }
    paths.retain(|path| !path.starts_with(observer.roots.build_dir()));
    paths
}

/// gcc lists a system header by its real path. That file may stay as it is while the path by which
/// gcc found it comes to lead to another: after a link is repointed, or in another checkout.
fn observe_aliases<'p>(
    files: &BTreeSet<PathBuf>,
    trees: &'p Trees,
    other_paths: impl Iterator<Item = &'p PathBuf>,
    set: &mut InputSet,
) {
    let mut listed = HashSet::new();
    for file in files {
        for path in file.ancestors() {
            if !listed.insert(path) {
                break;
            }
        }
    }
    let mut aliases = BTreeSet::new();
    for path in other_paths.chain(trees.iter().map(|(dir, _)| dir)) {
        if let Ok(real) = path.real_path()
            && real != *path
            && listed.contains(real.as_path())
        {
            aliases.insert((path.clone(), real));
        }
    }
    for (_, tree) in trees {
        for (real, links) in tree.links_by_target() {
            if listed.contains(real.as_path()) {
                aliases.extend(links.iter().map(|link| (link.clone(), real.clone())));
            }
        }
    }
    for (path, real) in aliases {
        set.push(Observation::Alias { path, real });
    }
}
