//! Which files Cargo watches: all that the build reads, and none that it writes.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::files::BuildFiles;
use crate::cmake::configure::tree::Tree;
use crate::cmake::sources::{holds_package, is_rust_file};
use crate::cmake::state::State;
use crate::env::BuildEnv;
use crate::inputs::{DirSnapshot, Observation};
use crate::util::fs::{self, RealPath, Walk};

/// Watches a source directory in which no build has run: it was copied, or its configure failed.
pub(in crate::cmake) fn watch_sources(env: &BuildEnv, sources: &DirSnapshot) {
    if !holds_package(env, &sources.root) {
        watch_whole(env, sources, &HashSet::new());
        return;
    }
    // The package is part of the project, and an edit to its Rust is no reason to run CMake.
    for file in sources.files.keys().filter(|file| !is_rust_file(file)) {
        env.watch(file);
        // A new file beside it may be found by a glob.
        if let Some(dir) = file.parent()
            && !holds_package(env, dir)
            && env.can_watch(dir)
        {
            env.watch(dir);
        }
    }
}

/// Watches what the last configure read.
pub(in crate::cmake) fn watch_configure(tree: &Tree<'_>, state: &State) {
    let env = tree.session.env;
    for observation in &state.configure.inputs.observations {
        match observation {
            Observation::Contents(file, ..) | Observation::File(file)
                if !state.build.written_sources.contains(file) =>
            {
                env.watch(file);
            }
            // Cargo must scan the directory above a missing path, which for the system's would never end.
            Observation::Missing(path) if is_near_sources(tree, path) => env.watch(path),
            _ => {}
        }
    }
    for dir in &state.configure.dirs {
        watch_outside_dir(env, dir);
    }
}

/// Whether a missing path would appear in a directory of the user's that is watched in no other way.
fn is_near_sources(tree: &Tree<'_>, path: &Path) -> bool {
    let env = tree.session.env;
    let checkout = env.root().parent().unwrap_or(env.root());
    let Some(dir) = path.parent().and_then(|dir| dir.real_path().ok()) else {
        return false;
    };
    let is_beside_sources = dir.starts_with(checkout) && !dir.starts_with(tree.source);
    is_beside_sources && dir.is_dir() && !holds_package(env, &dir)
}

fn watch_outside_dir(env: &BuildEnv, dir: &Path) {
    if dir.is_dir() {
        watch_sources(env, &DirSnapshot::of(dir));
    }
}

/// Watches what a build read. `before` and `after` are the source directory around that build.
///
/// Adds to `files`, and notes in `state`, what was written there without being declared.
pub(in crate::cmake) fn watch_build(
    tree: &Tree<'_>,
    before: &DirSnapshot,
    after: &DirSnapshot,
    files: &mut BuildFiles,
    state: &mut State,
) {
    let env = tree.session.env;
    let root = tree.source;
    let undeclared = undeclared_outputs(before, after, &state.build.undeclared_outputs);
    // What the next build is expected to write again: the declared outputs, and those that have been written twice.
    let mut rewritten: Vec<_> = files.written.iter().cloned().collect();
    for file in &undeclared {
        if before.files.contains_key(file) {
            rewritten.push(file.clone());
        }
    }
    rewritten.retain(|file| file.starts_with(root));
    files.written.extend(undeclared.iter().cloned());
    state.build.undeclared_outputs = undeclared;
    let written_sources = files.written.iter().filter(|file| file.starts_with(root));
    state.build.written_sources = written_sources.cloned().collect();

    let mut inputs: Vec<&Path> = files.inputs(tree).map(PathBuf::as_path).collect();
    for file in files.installed.difference(&files.written) {
        inputs.push(file);
    }
    for file in &inputs {
        env.watch(file);
    }
    for dir in &files.outside_include_dirs {
        watch_outside_dir(env, dir);
    }

    // The whole directory also catches new files, and those that the project reads without saying so.
    // But where the package is part of the project, an edit to its Rust is no reason to run CMake.
    if !holds_package(env, root) {
        watch_whole(env, after, &files.written);
    }
    if state.configure.has_globs {
        inputs.extend(state.configure.inputs.files());
        watch_for_globs(env, after, files, &inputs, &rewritten);
    }
}

/// Watches those directories of `inputs` in which a glob may find a new file, and that [`watch_whole`] has left out.
fn watch_for_globs(
    env: &BuildEnv,
    sources: &DirSnapshot,
    files: &BuildFiles,
    inputs: &[&Path],
    rewritten: &[PathBuf],
) {
    let is_watched_whole = !holds_package(env, &sources.root);
    let busy_dirs = busy_dirs(sources, &files.written);
    let mut dirs: BTreeSet<_> = inputs.iter().filter_map(|file| file.parent()).collect();
    dirs.retain(|dir| dir.starts_with(&sources.root));
    for dir in dirs {
        if busy_dirs.contains(dir) {
            // A new source is worth a rerun after `git add` or after the first build, but not after every build.
            let has_source = files.compiled.iter().any(|file| file.parent() == Some(dir));
            if has_source && !rewritten.iter().any(|file| file.starts_with(dir)) {
                env.watch(dir);
            }
        } else if !is_watched_whole {
            env.watch(dir);
        }
    }
}

/// The directories below which something changes without the user's doing, as in `.git` or by the build.
fn busy_dirs<'a>(snapshot: &'a DirSnapshot, written: &'a HashSet<PathBuf>) -> HashSet<&'a Path> {
    let mut dirs = HashSet::new();
    for ignored in &snapshot.ignored_dirs {
        dirs.extend(ignored.ancestors());
    }
    for file in written {
        if file.starts_with(&snapshot.root) {
            dirs.extend(file.ancestors());
        }
    }
    dirs
}

/// Watches all of a directory but its ignored directories and `written`, in as few pieces as can be.
///
/// Cargo scans all below a directory that it watches, so a busy one is watched entry by entry.
fn watch_whole(env: &BuildEnv, snapshot: &DirSnapshot, written: &HashSet<PathBuf>) {
    let busy_dirs = busy_dirs(snapshot, written);
    let mut visit = |path: &Path| {
        if !path.is_dir() {
            // For a symlink that leads nowhere, the directory above would be watched in its place.
            if snapshot.files.contains_key(path) && !written.contains(path) && path.exists() {
                env.watch(path);
            }
            return Walk::Next;
        }
        if !busy_dirs.contains(path) && env.can_watch(path) {
            env.watch(path);
            return Walk::Next;
        }
        let is_ignored = snapshot.ignored_dirs.iter().any(|dir| dir == path);
        if is_ignored || path.is_symlink() {
            return Walk::Next;
        }
        Walk::Enter
    };
    if visit(&snapshot.root) == Walk::Enter {
        fs::walk(&snapshot.root, &mut visit);
    }
}

/// Files that a build made among the sources, and that each build since has written again.
///
/// Any other file that changed meanwhile may have been saved by the user, and must be watched.
fn undeclared_outputs(
    before: &DirSnapshot,
    after: &DirSnapshot,
    earlier: &BTreeSet<PathBuf>,
) -> BTreeSet<PathBuf> {
    let mut outputs = BTreeSet::new();
    for (file, time) in &after.files {
        let is_output = match before.files.get(file) {
            Some(old_time) => old_time != time && earlier.contains(file),
            None => true,
        };
        if is_output {
            outputs.insert(file.clone());
        }
    }
    outputs
}
