//! Noting what a build read, so that the next one sees the changes that the build tool misses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::files::BuildFiles;
use crate::cmake::configure::tree::Tree;
use crate::cmake::sources::{is_translation_unit, written_at};
use crate::cmake::state::LastBuild;
use crate::inputs::{DirSnapshot, InputSet, Observation};
use crate::util::fs;

/// Notes the build's inputs in `last`. `before` is the source directory before the build.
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
        // make keeps the depfiles of sources that are gone.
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

    let names = &last.included_names | &last.tested_names;
    if tests_any_name {
        // The name in a `__has_include(MACRO)` is unknown, and an empty set stands for every name.
        observe_namesakes(tree, before, files, BTreeSet::new(), &mut last.inputs);
    } else if !names.is_empty() {
        observe_namesakes(tree, before, files, names, &mut last.inputs);
    }
}

/// Records which files have one of the headers' `names`, since a new one may hide a header or answer a test.
fn observe_namesakes(
    tree: &Tree<'_>,
    before: &DirSnapshot,
    files: &BuildFiles,
    names: BTreeSet<String>,
    inputs: &mut InputSet,
) {
    // A header that the user added during the build must still count as new, but none that the build wrote.
    let mut sources = before.clone();
    for file in &files.written {
        if file.starts_with(tree.source) && file.exists() {
            sources.files.insert(file.clone(), None);
        }
    }
    inputs.push(Observation::tree(&sources, names.clone()));
    for dir in &files.outside_include_dirs {
        inputs.push(Observation::tree(&DirSnapshot::of(dir), names.clone()));
    }
}

/// Whether an input changed during a build that began at `started`, in a way that the next will not see.
pub(in crate::cmake) fn missed_a_change(
    tree: &Tree<'_>,
    files: &BuildFiles,
    started: u128,
) -> bool {
    let mut inputs = InputSet::default();
    for file in files.inputs(tree) {
        // Ninja logs when each command began, so it sees a later time. make compares with the end.
        let is_seen = tree.tools.ninja.is_some() && written_at(file) >= started;
        if files.compiled.contains(file) && !is_seen {
            inputs.push(Observation::File(file.clone()));
        }
    }
    inputs
        .changed_since(tree.session.observer(), started)
        .is_some()
}
