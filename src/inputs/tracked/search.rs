//! What a depfile leaves out: the files that a tool looked for and did not find.
//!
//! No compiler tells which those were. But while every directory that it searches holds the same
//! names, each look-up must end as it did. So we record a [`DirTree`] of each. Only a name that
//! leads out of those trees, as `../a.h` does, has to be observed by itself.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use super::dir_tree::DirTree;
use super::observation::Observation;
use super::observer::Observer;
use super::set::InputSet;
use crate::util::fs::{self, RealPath};

/// Why the directories cannot prove that a compile would find the same headers again.
pub(crate) enum SearchUnproven {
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
) -> Result<InputSet, SearchUnproven> {
    let trees = searched_trees(observer, search_path, files)?;
    let mut set = InputSet::default();
    for (dir, tree) in &trees {
        if let Some(changed) = tree.changed_since(start) {
            return Err(SearchUnproven::Changed(changed.into()));
        }
        set.push(Observation::Names(dir.clone(), tree.digest.clone()));
    }
    refuse_unpredictable(observer, files)?;
    let outside = look_ups_outside(&trees, observer, search_path, files);
    for path in &outside {
        set.push(Observation::presence(path));
    }
    if let Some(path) = set.changed_since(observer, start) {
        return Err(SearchUnproven::Changed(path.into()));
    }
    let searched = search_path.iter().chain(&outside);
    for (path, real) in aliases(files, &trees, searched) {
        set.push(Observation::Alias { path, real });
    }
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

/// The tree of each searched directory, unless it is a part of another's.
fn searched_trees(
    observer: Observer<'_>,
    search_path: &[PathBuf],
    files: &BTreeSet<PathBuf>,
) -> Result<Trees, SearchUnproven> {
    // `#include "…"` looks beside the file that holds it.
    let beside_files: HashSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    // In this order, a directory comes before those in it.
    let mut dirs: BTreeSet<&Path> = beside_files.into_iter().collect();
    dirs.extend(search_path.iter().map(PathBuf::as_path));

    let mut trees = Trees::new();
    for dir in dirs {
        // Only we write in the build directory.
        if dir.starts_with(observer.roots.build_dir()) || is_covered(dir, &trees) {
            continue;
        }
        let Some(tree) = observer.files.current_tree(dir) else {
            let dir = observer.env.show(dir);
            return Err(SearchUnproven::Other(format!(
                "{dir} holds too many files to list"
            )));
        };
        trees.push((dir.to_owned(), tree));
    }
    Ok(trees)
}

/// Whether one of the trees has all the names below `dir`.
fn is_covered(dir: &Path, trees: &Trees) -> bool {
    for (root, tree) in trees.iter().rev() {
        if let Ok(rest) = dir.strip_prefix(root)
            && !leaves_tree(&rest.to_string_lossy(), &tree.skipped)
        {
            return true;
        }
    }
    false
}

/// Whether a name, looked up in a directory, leads to where the directory's tree does not reach:
/// out of it, or into one of the directories that the tree `skipped`, such as `target`.
fn leaves_tree(name: &str, skipped: &HashSet<String>) -> bool {
    if Path::new(name).has_root() {
        return true;
    }
    let mut parts = name.split(is_separator);
    parts.any(|part| part == ".." || skipped.contains(part))
}

/// Fails for code that can give another text from the same files and directories.
fn refuse_unpredictable(
    observer: Observer<'_>,
    files: &BTreeSet<PathBuf>,
) -> Result<(), SearchUnproven> {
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
        return Err(SearchUnproven::Other(format!("{file} {problem}")));
    }
    Ok(())
}

/// The paths that the compiler may have tried, and that lie in none of the trees.
fn look_ups_outside(
    trees: &Trees,
    observer: Observer<'_>,
    search_path: &[PathBuf],
    files: &BTreeSet<PathBuf>,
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
            if leaves_tree(name, &skipped) {
                // `#include "…"` looks beside the file that holds it.
                paths.insert(fs::tidy(&file.with_file_name(name)));
                names.insert(name.clone());
            }
        }
        // Where a macro or a flag gave the name, only the path of the file shows it.
        names.extend(names_that_leave_trees(file, search_path, &skipped));
    }
    for dir in search_path {
        paths.extend(names.iter().map(|name| fs::tidy(&dir.join(name))));
    }
    paths.retain(|path| !path.starts_with(observer.roots.build_dir()));
    paths
}

/// Of the names by which the search path leads to `file`, those that no tree covers.
fn names_that_leave_trees(
    file: &Path,
    search_path: &[PathBuf],
    skipped: &HashSet<String>,
) -> Vec<String> {
    // If the whole path has no such part, no name has. That spares nearly every file the loop.
    if !leaves_tree(file.to_string_lossy().trim_start_matches('/'), skipped) {
        return Vec::new();
    }
    let mut names = Vec::new();
    for dir in search_path {
        if let Ok(name) = file.strip_prefix(dir)
            && let Some(name) = name.to_str()
            && leaves_tree(name, skipped)
        {
            names.push(name.to_owned());
        }
    }
    names
}

/// Pairs of a path by which the compiler may have reached one of `files`, and its real path.
///
/// gcc lists a system header by its real path. That file may stay as it is while the path by which
/// gcc found it comes to lead to another: after a link is repointed, or in another checkout.
fn aliases<'p>(
    files: &BTreeSet<PathBuf>,
    trees: &'p Trees,
    searched: impl Iterator<Item = &'p PathBuf>,
) -> BTreeSet<(PathBuf, PathBuf)> {
    let read = with_ancestors(files);
    let mut aliases = BTreeSet::new();
    for path in searched.chain(trees.iter().map(|(dir, _)| dir)) {
        if let Ok(real) = path.real_path()
            && real != *path
            && read.contains(real.as_path())
        {
            aliases.insert((path.clone(), real));
        }
    }
    for (_, tree) in trees {
        for (real, links) in tree.links_by_target() {
            if read.contains(real.as_path()) {
                aliases.extend(links.iter().map(|link| (link.clone(), real.clone())));
            }
        }
    }
    aliases
}

/// The files, and every directory above them.
fn with_ancestors(files: &BTreeSet<PathBuf>) -> HashSet<&Path> {
    let mut paths = HashSet::new();
    for file in files {
        for path in file.ancestors() {
            // All above a known path is known too.
            if !paths.insert(path) {
                break;
            }
        }
    }
    paths
}
