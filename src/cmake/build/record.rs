//! Noting what a build read, so that the next one sees the changes that the build tool misses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::files::BuildFiles;
use crate::cmake::configure::tree::Tree;
use crate::cmake::sources::{is_translation_unit, written_at};
use crate::cmake::state::LastBuild;
use crate::inputs::{DirSnapshot, InputSet, Observation};
use crate::util::fs;

/// `before` is the source directory before the build.
pub(in crate::cmake) fn record(
    tree: &Tree<'_>,
    before: &DirSnapshot,
    files: &BuildFiles,
    last: &mut LastBuild,
) {
    let observer = tree.session.observer();
    let read = files.inputs(tree).chain(files.installed.iter());
    let read = read.filter(|file| file.to_str().is_some() && !files.written.contains(*file));
    last.inputs = InputSet::of_files(observer, read.map(PathBuf::as_path));

    last.included_names.clear();
    last.tested_names.clear();
    let mut tests_any_name = false;
    for file in &files.compiled {
        // make keeps the lists of sources that are gone.
        let Ok(mentions) = observer.files.mentions(file) else {
            continue;
        };
        // A compiler is given these by path, so no other file can take their place.
        if !is_translation_unit(file) {
            last.included_names.insert(fs::file_name(file));
        }
        for name in &mentions.tested_names {
            last.tested_names.insert(fs::file_name(Path::new(name)));
        }
        tests_any_name |= mentions.tests_macro && file.starts_with(tree.source);
    }

    let mut names: BTreeSet<_> = last
        .included_names
        .union(&last.tested_names)
        .cloned()
        .collect();
    if tests_any_name {
        // No names stand for all.
        names.clear();
    } else if names.is_empty() {
        return;
    }
    // A header that the user added during the build must still count as new.
    let mut sources = before.clone();
    for file in files
        .written
        .iter()
        .filter(|file| file.starts_with(tree.source) && file.exists())
    {
        sources.files.insert(file.clone(), None);
    }
    last.inputs.push(Observation::tree(&sources, names.clone()));
    for dir in &files.outside_include_dirs {
        last.inputs
            .push(Observation::tree(&DirSnapshot::of(dir), names.clone()));
    }
}

/// Whether an input changed during a build that began at `started`, in a way that the next will not see.
pub(in crate::cmake) fn missed_a_change(
    tree: &Tree<'_>,
    files: &BuildFiles,
    started: u128,
) -> bool {
    let mut inputs = InputSet::default();
    for file in files
        .inputs(tree)
        .filter(|file| files.compiled.contains(*file))
    {
        // Ninja logs when each command began, so it sees a later time. make compares with the end.
        let is_seen = tree.tools.ninja.is_some() && written_at(file) >= started;
        if !is_seen {
            inputs.push(Observation::File(file.clone()));
        }
    }
    inputs
        .changed_since(tree.session.observer(), started)
        .is_some()
}
