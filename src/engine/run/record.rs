//! Recording the files that a result depends on, and the roots that it is tied to.
//!
//! A result is tied to a root, such as the package or the toolkit, if it is right only while that
//! root stays at its path. A result with no ties serves every checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::attempt::Attempt;
use super::preprocess::Preprocessing;
use super::scan::Scan;
use crate::inputs::{InputSet, Observation, PathRoots, observe_look_ups};
use crate::util::fs::{self, RealPath};

/// The `inputs` of a result's entry. `tied_roots` are those whose paths the code may hold.
pub(super) fn inputs(
    attempt: &Attempt<'_>,
    scan: &Scan,
    preprocessing: Option<&Preprocessing>,
    tied_roots: &BTreeSet<String>,
) -> InputSet {
    let mut tied: BTreeSet<&str> = tied_roots.iter().map(String::as_str).collect();
    tied.extend(roots_in_debug_info(attempt, scan, preprocessing));
    tied.extend(roots_behind_outside_files(attempt, scan, preprocessing));

    // The roots come first, since they are the cheapest to check.
    let mut inputs = InputSet::default();
    for (name, path) in attempt.observer.roots.iter() {
        if tied.contains(name) {
            inputs.push(Observation::root((name, path)));
        }
    }
    inputs.extend(scan.to_input_set(attempt));
    inputs.observations.extend_from_slice(&scan.observations);
    if !scan.looked_up.is_empty() {
        let dirs = look_up_dirs(attempt, scan);
        inputs.extend(observe_look_ups(&dirs, &scan.looked_up));
    }
    inputs
}

/// Debug info names each file that was read, and the working directory. So may the output of any
/// flag that we do not know.
fn roots_in_debug_info<'a>(
    attempt: &Attempt<'a>,
    scan: &Scan,
    preprocessing: Option<&Preprocessing>,
) -> Vec<&'a str> {
    let caching = &attempt.step.caching;
    let driver_says_so = preprocessing.is_some() && attempt.key.sees.includes_paths();
    let may_hold_paths = caching.is_tied_to_paths || (driver_says_so && !caching.drops_debug_paths);
    if !may_hold_paths {
        return Vec::new();
    }
    let roots = attempt.observer.roots;
    let mut names = Vec::new();
    for file in attempt.step.inputs.files.iter().chain(&scan.files) {
        if let Some((name, _)) = roots.split_any(file) {
            names.push(name);
        }
    }
    if let Some((name, _)) = roots.split(roots.package()) {
        names.push(name);
    }
    names
}

/// A file outside every root is recorded by its absolute path. That is right for another checkout
/// only if the compiler found it in an include directory that lies outside them too. Otherwise it
/// may have been reached from a root, as by `#include "../../a.h"`, and we cannot tell from which.
fn roots_behind_outside_files<'a>(
    attempt: &Attempt<'a>,
    scan: &Scan,
    preprocessing: Option<&Preprocessing>,
) -> Vec<&'a str> {
    let roots = attempt.observer.roots;
    let Some(preprocessing) = preprocessing else {
        // With no include path to go by, such a file ties the result to the toolkit's and the
        // include directories, but not to the checkout.
        if has_outside_file(&scan.files, roots, &[]) {
            return roots.foreign().map(|(name, _)| name).collect();
        }
        return Vec::new();
    };
    // Without the include path, the preprocessor runs in every build and lists the files anew.
    let Some(search_path) = &preprocessing.search_path else {
        return Vec::new();
    };
    if has_outside_file(&scan.opened, roots, &fixed_dirs(roots, search_path)) {
        return roots.iter().map(|(name, _)| name).collect();
    }
    Vec::new()
}

/// Whether one of `files` lies in no root and in none of `fixed_dirs`.
fn has_outside_file(files: &BTreeSet<PathBuf>, roots: &PathRoots, fixed_dirs: &[PathBuf]) -> bool {
    let mut in_no_root = files.iter().filter(|file| roots.split_any(file).is_none());
    in_no_root.any(|file| !fixed_dirs.iter().any(|dir| file.starts_with(dir)))
}

/// The include directories that do not move with any root, such as `/usr/include`.
fn fixed_dirs(roots: &PathRoots, search_path: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for dir in search_path {
        if roots.split_any(dir).is_none() {
            dirs.push(dir.clone());
            // gcc lists a system header by its real path.
            dirs.extend(dir.as_path().real_path());
        }
    }
    dirs
}

/// Where a new file could take the place of one that a scanner with no depfile reported: the step's
/// search directories, and the package's directories in which such files lie.
fn look_up_dirs(attempt: &Attempt<'_>, scan: &Scan) -> BTreeSet<PathBuf> {
    let roots = attempt.observer.roots;
    let mut dirs: BTreeSet<_> = attempt.step.inputs.search_dirs.iter().cloned().collect();
    for file in scan.files.difference(&scan.opened) {
        if roots.contains(file) && !file.starts_with(roots.build_dir()) {
            dirs.extend(file.parent().map(Path::to_owned));
        }
    }
    dirs
}

/// The files that inline assembly reads.
pub(super) struct AssemblyFiles {
    pub files: Vec<PathBuf>,
    /// Whether it reads no others.
    pub is_complete: bool,
}

pub(super) fn assembly_files(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
) -> AssemblyFiles {
    // An assembler looks in its working directory, and then in those of `-I`.
    let mut dirs = vec![attempt.renderer().working_dir()];
    dirs.extend(preprocessing.search_path.iter().flatten().cloned());
    dirs.extend(attempt.step.inputs.search_dirs.iter().cloned());
    let mut files = Vec::new();
    let mut is_complete = true;
    for text in preprocessing.texts.values() {
        is_complete &= !text.assembly_reads.is_incomplete;
        for name in &text.assembly_reads.names {
            let candidates = dirs.iter().map(|dir| fs::tidy(&dir.join(name)));
            let found: Vec<_> = candidates.filter(|file| file.is_file()).collect();
            is_complete &= !found.is_empty();
            files.extend(found);
        }
    }
    AssemblyFiles { files, is_complete }
}
