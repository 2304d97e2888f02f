//! Recording where a tool searched. A new header or library earlier on the search path changes the
//! result, though no file in the depfile has changed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::attempt::Attempt;
use super::preprocess::Preprocessing;
use super::scan::Scan;
use crate::engine::cache::entry::Entry;
use crate::engine::driver::Reason;
use crate::inputs::mentions::Mentions;
use crate::inputs::{
    InputSet, Observer, SearchUnproven, UsersFiles, observe_header_search, observe_look_ups,
};
use crate::util::fs;

/// Sets `entry.search`, which shows with no tool run that a compile would find the same `files`
/// again. Where nothing can show that, this sets `entry.why_preprocess`.
///
/// An error means that the directories changed under the compiler in a way that it may have seen.
pub(super) fn add_header_search(
    attempt: &Attempt<'_>,
    preprocessing: Option<&Preprocessing>,
    files: &BTreeSet<PathBuf>,
    entry: &mut Entry,
) -> Result<(), Reason> {
    let observer = attempt.observer;
    let declared_dirs = &attempt.step.inputs.search_dirs;
    let users = UsersFiles::new(observer, declared_dirs);
    entry.search = InputSet::default();
    entry.why_preprocess = None;
    let search_path = match preprocessing {
        Some(preprocessing) => preprocessing.search_path.as_deref(),
        // Of a compiler that cannot be asked, we know only the directories that we gave it.
        None => Some(&[][..]),
    };
    // `entry.search` may stay empty, and Cargo must hear of these all the same.
    watch_users_dirs(observer, &users, files, search_path.unwrap_or_default());

    let Some(search_path) = search_path else {
        entry.why_preprocess = Some("the compiler does not say where it looks for headers".into());
        return Ok(());
    };
    let dirs = [search_path, declared_dirs].concat();
    match observe_header_search(observer, &dirs, files, attempt.started) {
        Ok(search) => entry.search = search,
        Err(SearchUnproven::Other(reason)) => entry.why_preprocess = Some(reason),
        Err(SearchUnproven::Changed(dir)) => {
            let reason = format!("{} changed while it ran", observer.env.show(&dir));
            entry.why_preprocess = Some(reason.clone());
            // A header that was included is checked by itself. One that was only tested for is not,
            // and we look for such tests only in the user's files.
            if !users.contains(&dir) || users_code_tests_for_headers(observer, &users, files) {
                return Err(reason);
            }
        }
    }
    if let Some(preprocessing) = preprocessing {
        // `-include NAME` looks in the working directory before the include path.
        let working_dir = BTreeSet::from([attempt.renderer().working_dir()]);
        let names = forced_include_names(preprocessing, search_path);
        entry.search.extend(observe_look_ups(&working_dir, &names));
    }
    // A `-D` can bring in `__TIME__` or `__has_include`, which no file then shows.
    let in_command = Mentions::scan(attempt.key.real_commands().as_bytes());
    // Such a command can give another result for the same files and directories.
    if in_command.uses_time || in_command.tests_macro || !in_command.tested_names.is_empty() {
        entry.why_preprocess = Some("its command names the time, or tests for a header".into());
    }
    Ok(())
}

/// Has Cargo watch each of the user's directories in which a new header could be found.
fn watch_users_dirs(
    observer: Observer<'_>,
    users: &UsersFiles<'_>,
    files: &BTreeSet<PathBuf>,
    search_path: &[PathBuf],
) {
    let beside_files = files.iter().filter_map(|file| file.parent());
    for dir in beside_files.chain(search_path.iter().map(PathBuf::as_path)) {
        if users.contains(dir) && dir.is_dir() {
            observer.env.watch(dir);
        }
    }
}

/// Whether one of the user's files has a `__has_include`.
fn users_code_tests_for_headers(
    observer: Observer<'_>,
    users: &UsersFiles<'_>,
    files: &BTreeSet<PathBuf>,
) -> bool {
    for file in files.iter().filter(|file| users.contains(file)) {
        let mentions = observer.files.mentions(file).unwrap_or_default();
        if mentions.tests_macro || !mentions.tested_names.is_empty() {
            return true;
        }
    }
    false
}

/// Each name by which a `-include` may have found its file on the include path.
fn forced_include_names(
    preprocessing: &Preprocessing,
    search_path: &[PathBuf],
) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for text in preprocessing.texts.values() {
        for file in &text.forced_includes {
            for dir in search_path {
                if let Ok(name) = file.strip_prefix(dir) {
                    names.insert(name.to_string_lossy().into_owned());
                }
            }
        }
    }
    names
}

/// A linker lists what it opened. A new file of such a name, where it looks first, would take its place.
pub(super) fn library_search(attempt: &Attempt<'_>, scan: &Scan) -> InputSet {
    // Only we write in the build directory.
    let build_dir = attempt.observer.roots.build_dir();
    let mut dirs = BTreeSet::from([attempt.renderer().working_dir()]);
    dirs.extend(attempt.step.inputs.search_dirs.iter().cloned());
    if let Some(expansion) = &attempt.key.expansion {
        dirs.extend(expansion.library_dirs.iter().cloned());
    }
    dirs.retain(|dir| !dir.starts_with(build_dir));

    let mut names = BTreeSet::new();
    for file in &scan.opened {
        if file.starts_with(build_dir) {
            continue;
        }
        names.insert(fs::file_name(file));
        // `-lNAME` prefers the shared library.
        if file.extension().is_some_and(|end| end == "a") {
            names.insert(fs::file_name(&file.with_extension("so")));
        }
    }
    observe_look_ups(&dirs, &names)
}
