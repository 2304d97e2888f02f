//! Which files Cargo watches: all that the build reads, and none that it writes.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::files::BuildFiles;
use crate::cmake::configure::tree::Tree;
use crate::cmake::sources::{holds_package, is_rusts};
use crate::cmake::state::State;
use crate::env::BuildEnv;
use crate::inputs::{DirSnapshot, Observation};
use crate::util::fs::{self, RealPath};

/// Watches a source directory in which no build has run: it was copied, or its configure failed.
pub(in crate::cmake) fn watch_sources(env: &BuildEnv, sources: &DirSnapshot) {
    let files = BuildFiles::default();
    if !holds_package(env, &sources.root) {
        return cover(
            env,
            sources,
            &sources.root,
            &busy_dirs(sources, &files),
            &files.written,
        );
    }
    for file in sources.files.keys().filter(|file| !is_rusts(file)) {
        env.watch(file);
        // A new file beside it may be found by a glob.
        if let Some(dir) = file
            .parent()
            .filter(|dir| !holds_package(env, dir) && env.can_watch(dir))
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
    let is_quiet = |dir: &Path| dir.is_dir() && !holds_package(env, dir);
    let real_dir = path.parent().and_then(|dir| dir.real_path().ok());
    real_dir.is_some_and(|dir| {
        dir.starts_with(checkout) && !dir.starts_with(tree.source) && is_quiet(&dir)
    })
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
    let repeated = undeclared
        .iter()
        .filter(|file| before.files.contains_key(*file));
    let rewritten: Vec<_> = files
        .written
        .iter()
        .chain(repeated)
        .filter(|file| file.starts_with(root))
        .cloned()
        .collect();
    files.written.extend(undeclared.iter().cloned());
    state.build.undeclared_outputs = undeclared;
    let written_sources = files.written.iter().filter(|file| file.starts_with(root));
    state.build.written_sources = written_sources.cloned().collect();

    let mut inputs: Vec<&Path> = files.inputs(tree).map(PathBuf::as_path).collect();
    inputs.extend(
        files
            .installed
            .difference(&files.written)
            .map(PathBuf::as_path),
    );
    for file in &inputs {
        env.watch(file);
    }
    for dir in &files.outside_include_dirs {
        watch_outside_dir(env, dir);
    }

    // The whole directory also catches new files, and those that the project reads without saying so.
    // But where the package is part of the project, an edit to its Rust is no reason to run CMake.
    let holds_package = holds_package(env, root);
    if !holds_package {
        cover(env, after, root, &busy_dirs(after, files), &files.written);
    }
    // A glob's new file must be seen, even at the cost of a rerun after `git add` or after the first build.
    if state.configure.has_globs {
        inputs.extend(state.configure.inputs.files());
        let busy_dirs = busy_dirs(after, files);
        let holds_source =
            |dir: &Path| files.compiled.iter().any(|file| file.parent() == Some(dir));
        let is_rewritten = |dir: &Path| rewritten.iter().any(|file| file.starts_with(dir));
        let dirs: BTreeSet<_> = inputs.iter().filter_map(|file| file.parent()).collect();
        for dir in dirs.into_iter().filter(|dir| dir.starts_with(root)) {
            let is_needed = if busy_dirs.contains(dir) {
                holds_source(dir) && !is_rewritten(dir)
            } else {
                holds_package
            };
            if is_needed {
                env.watch(dir);
            }
        }
    }
}

/// The directories below which something changes without the user's doing.
fn busy_dirs<'a>(snapshot: &'a DirSnapshot, files: &'a BuildFiles) -> HashSet<&'a Path> {
    let written = files
        .written
        .iter()
        .filter(|path| path.starts_with(&snapshot.root));
    snapshot
        .ignored_dirs
        .iter()
        .chain(written)
        .flat_map(|path| path.ancestors())
        .collect()
}

/// Watches all below `path` in as few pieces as can be.
fn cover(
    env: &BuildEnv,
    snapshot: &DirSnapshot,
    path: &Path,
    busy_dirs: &HashSet<&Path>,
    written: &HashSet<PathBuf>,
) {
    if !path.is_dir() {
        // The directory above would stand in for a link that leads nowhere.
        if snapshot.files.contains_key(path) && !written.contains(path) && path.exists() {
            env.watch(path);
        }
    } else if !busy_dirs.contains(path) && env.can_watch(path) {
        env.watch(path);
    } else if !snapshot.ignored_dirs.iter().any(|dir| dir == path) && !path.is_symlink() {
        for entry in fs::entries(path).iter() {
            cover(env, snapshot, entry, busy_dirs, written);
        }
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
