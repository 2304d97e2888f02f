//! Writing down all that a result depends on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::attempt::Attempt;
use super::preprocess::Preprocessing;
use super::scan::Scan;
use crate::engine::cache::entry::Entry;
use crate::engine::driver::Reason;
use crate::engine::step::Caching;
use crate::inputs::{
    Doubt, InputSet, Mentions, Observation, UsersFiles, observe_header_search, observe_look_ups,
};
use crate::util::fs;

/// What a result's files are, and which roots it is tied to.
pub(super) fn inputs(
    attempt: &Attempt<'_>,
    scan: &Scan,
    preprocessing: Option<&Preprocessing>,
    tied_roots: &BTreeSet<String>,
) -> InputSet {
    let (step, roots) = (attempt.step, attempt.observer.roots);
    let mut tied: BTreeSet<&str> = tied_roots.iter().map(String::as_str).collect();
    let sees_paths = preprocessing.is_some()
        && attempt.key.sees.includes_paths()
        && step.caching != Caching::WithoutDebugPaths;
    if sees_paths || step.caching == Caching::TiedToPaths {
        for file in step.inputs.files.iter().chain(&scan.files) {
            tied.extend(roots.split_any(file).map(|(name, _)| name));
        }
        tied.extend(roots.split(roots.package()).map(|(name, _)| name));
    }

    // A file outside every root is the same one for every checkout only if the compiler found it
    // in a directory that lies outside them too. Otherwise it may have been reached from a root.
    let search_path = preprocessing.and_then(|preprocessing| preprocessing.search_path.as_deref());
    let fixed_dirs = fixed_dirs(attempt, search_path.unwrap_or_default());
    let is_stray = |file: &PathBuf| {
        roots.split_any(file).is_none() && !fixed_dirs.iter().any(|dir| file.starts_with(dir))
    };
    if search_path.is_some() && scan.opened.iter().any(is_stray) {
        tied.extend(roots.iter().map(|(name, _)| name));
    } else if preprocessing.is_none() && scan.files.iter().any(is_stray) {
        tied.extend(roots.foreign().map(|(name, _)| name));
    }

    // The roots come first, since they are the cheapest to check.
    let mut inputs = InputSet::default();
    for root in roots.iter().filter(|(name, _)| tied.contains(name)) {
        inputs.push(Observation::root(root));
    }
    inputs.extend(scan.to_input_set(attempt));
    inputs.observations.extend_from_slice(&scan.observations);
    if !scan.looked_up.is_empty() {
        let mut dirs: BTreeSet<_> = step.inputs.search_dirs.iter().cloned().collect();
        for file in scan.files.difference(&scan.opened) {
            if roots.contains(file) && !file.starts_with(roots.build_dir()) {
                dirs.extend(file.parent().map(Path::to_owned));
            }
        }
        inputs.extend(observe_look_ups(&dirs, &scan.looked_up));
    }
    inputs
}

/// The directories of a search path that do not move with any root, in each spelling that a depfile may use.
fn fixed_dirs(attempt: &Attempt<'_>, search_path: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for dir in search_path {
        if attempt.observer.roots.split_any(dir).is_none() {
            dirs.push(dir.clone());
            dirs.extend(fs::RealPath::real_path(dir.as_path()));
        }
    }
    dirs
}

/// Fills in what shows, with no tool run, that a compile would find the same headers again.
///
/// An error means that the directories changed under the compiler in a way that it may have seen.
pub(super) fn add_header_search(
    attempt: &Attempt<'_>,
    preprocessing: Option<&Preprocessing>,
    files: &BTreeSet<PathBuf>,
    entry: &mut Entry,
) -> Result<(), Reason> {
    let observer = attempt.observer;
    let declared = &attempt.step.inputs.search_dirs;
    entry.search = InputSet::default();
    entry.doubt = None;
    // Of a compiler that cannot be asked, we know only the directories that we gave it.
    let search_path = preprocessing.map_or(Some(&[][..]), |done| done.search_path.as_deref());
    // With a doubt there is no listing, and Cargo must still hear of these.
    let users = UsersFiles::new(observer, declared);
    let dirs = files.iter().filter_map(|file| file.parent());
    for dir in dirs.chain(search_path.into_iter().flatten().map(PathBuf::as_path)) {
        if users.contains(dir) && dir.is_dir() {
            observer.env.watch(dir);
        }
    }

    let Some(search_path) = search_path else {
        entry.doubt = Some("the compiler does not say where it looks for headers".into());
        return Ok(());
    };
    let dirs = [search_path, declared].concat();
    match observe_header_search(observer, &dirs, files, attempt.started) {
        Ok(search) => entry.search = search,
        Err(Doubt::Other(reason)) => entry.doubt = Some(reason),
        Err(Doubt::Changed(dir)) => {
            let reason = format!("{} changed while it ran", observer.env.show(&dir));
            // A header that was included is checked by itself. One that was only tested for is not.
            let tests_for_files = |file: &PathBuf| {
                let mentions = observer.files.mentions(file).unwrap_or_default();
                users.contains(file) && (mentions.tests_macro || !mentions.tested_names.is_empty())
            };
            entry.doubt = Some(reason.clone());
            if !users.contains(&dir) || files.iter().any(tests_for_files) {
                return Err(reason);
            }
        }
    }
    if let Some(preprocessing) = preprocessing {
        let working_dir = BTreeSet::from([attempt.renderer().working_dir()]);
        let names = forced_names(preprocessing, search_path);
        entry.search.extend(observe_look_ups(&working_dir, &names));
    }
    if Mentions::scan(attempt.key.words().as_bytes()).is_unpredictable() {
        entry.doubt = Some("its command names the time, or tests for a header".into());
    }
    Ok(())
}

/// The names of the headers that come before the source. Those are first looked for in the working directory.
fn forced_names(preprocessing: &Preprocessing, search_path: &[PathBuf]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in preprocessing
        .texts
        .values()
        .flat_map(|text| &text.forced_files)
    {
        for name in search_path
            .iter()
            .filter_map(|dir| file.strip_prefix(dir).ok())
        {
            names.insert(name.to_string_lossy().into_owned());
        }
    }
    names
}

/// A linker lists what it opened. A new file of such a name, where it looks first, would take its place.
pub(super) fn library_search(attempt: &Attempt<'_>, scan: &Scan) -> InputSet {
    let build_dir = attempt.observer.roots.build_dir();
    let mut dirs = BTreeSet::from([attempt.renderer().working_dir()]);
    dirs.extend(attempt.step.inputs.search_dirs.iter().cloned());
    if let Some(expansion) = &attempt.key.expansion {
        dirs.extend(expansion.library_dirs.iter().cloned());
    }
    dirs.retain(|dir| !dir.starts_with(build_dir));
    let mut names = BTreeSet::new();
    for file in scan
        .opened
        .iter()
        .filter(|file| !file.starts_with(build_dir))
    {
        names.insert(fs::file_name(file));
        // `-lNAME` prefers the shared library.
        if file.extension().is_some_and(|end| end == "a") {
            names.insert(fs::file_name(&file.with_extension("so")));
        }
    }
    observe_look_ups(&dirs, &names)
}

/// The files that inline assembly reads, and whether they are all known.
pub(super) fn assembly_files(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
) -> (Vec<PathBuf>, bool) {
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
    (files, is_complete)
}
