//! Whether a tree is reused, configured again or started over. The cache has no part in this.
//!
//! A change that this overlooks stays in one tree: only a tree's first build is ever stored.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::configure::gpu;
use super::configure::run::{configure_key, toolchain_key};
use super::configure::tree::Tree;
use super::sources::{self, is_translation_unit, written_at};
use super::state::{Contents, LastBuild, State};
use crate::Result;
use crate::engine::Reason;
use crate::inputs::Change;
use crate::util::fs;

pub(super) enum Decision {
    /// The build tool can do all that is needed.
    Reuse,
    /// From an empty CMake cache. Objects whose command stays the same are kept.
    Configure(Reason),
    StartOver(Reason),
}

pub(super) fn decide(tree: &Tree<'_>, state: &State) -> Result<Decision> {
    if state.contents == Contents::Unknown || !tree.build_dir().is_dir() {
        let reason = "its last build was killed, or left a tree that cannot be trusted";
        return Ok(Decision::StartOver(reason.into()));
    }
    let setup = gpu::setup(tree)?;
    if state.configure.toolchain != toolchain_key(tree, &setup, &state.configure.compilers) {
        let reason = "its compiler, generator or source directory is not that of its build tree";
        return Ok(Decision::StartOver(reason.into()));
    }
    let changes: Vec<_> = state
        .build
        .inputs
        .changes(tree.session.observer())
        .collect();
    for change in &changes {
        if let Some(reason) = missed_by_build_tool(&state.build, change) {
            return Ok(Decision::StartOver(reason));
        }
    }

    let reason_to_configure = if state.configure.key.is_empty() {
        Some("its last configure failed, or an input changed while it ran".into())
    } else if state.configure.key != configure_key(tree, &setup) {
        Some("a define, a flag, a variable or a tool changed".into())
    } else if !tree.is_configured() {
        Some("its CMakeCache.txt is gone".into())
    } else {
        changed_for_configure(tree, state, &changes)
    };
    Ok(match reason_to_configure {
        None => Decision::Reuse,
        Some(reason) if state.contents == Contents::Objects => Decision::Configure(reason),
        // With no objects there is nothing to lose, and an empty tree may use the cache.
        Some(reason) => Decision::StartOver(reason),
    })
}

/// Why the build tool would keep a stale object after this change, if it would.
///
/// It only asks whether a file that it knows is newer than an object.
fn missed_by_build_tool(build: &LastBuild, change: &Change) -> Option<Reason> {
    match change {
        Change::Modified(file) if written_at(file) < build.ended => Some(format!(
            "{} has changed, but is older than the last build",
            file.display()
        )),
        Change::Appeared(file) => Some(format!(
            "{} is new, and may hide a header or answer a test for one",
            file.display()
        )),
        Change::Removed(file) if build.tested_names.contains(&fs::file_name(file)) => Some(
            format!("{} is gone, and a source tests for it", file.display()),
        ),
        _ => None,
    }
}

/// What has changed that the configure may have read. `changes` are those to the inputs of the last build.
fn changed_for_configure(tree: &Tree<'_>, state: &State, changes: &[Change]) -> Option<Reason> {
    let last = &state.configure;
    let roots = &tree.session.roots;
    if let Some(change) = last.inputs.first_change(tree.session.observer()) {
        return Some(change.describe(roots));
    }
    // A check such as `try_compile` may include any header, and the trace does not show which.
    if last.runs_programs {
        for change in changes {
            if matches!(change, Change::Modified(file) if !is_translation_unit(file)) {
                return Some(change.describe(roots));
            }
        }
    }

    changed_among_sources(tree, state).map(|change| change.describe(roots))
}

/// The trace has gaps, so any file that came, went or was written counts, unless the build tool deals with it.
fn changed_among_sources(tree: &Tree<'_>, state: &State) -> Option<Change> {
    let last = &state.configure;
    let times = sources::times(&tree.sources(), &last.dirs);
    if let Some(gone) = last.times.keys().find(|file| !times.contains_key(*file)) {
        return Some(Change::Removed(gone.clone()));
    }
    let built_from: HashSet<&Path> = state.build.inputs.files().into_iter().collect();
    for (file, time) in times {
        let Some(earlier) = last.times.get(&file) else {
            return Some(Change::Appeared(file));
        };
        let is_left_to_build_tool = is_translation_unit(&file)
            || built_from.contains(file.as_path())
            || state.build.written_sources.contains(&file);
        if time != *earlier && !is_left_to_build_tool {
            return Some(Change::Modified(file));
        }
    }
    None
}

/// Why objects cannot be kept after all, now that the tree has been configured again.
///
/// CMake leaves a header that it no longer generates, and no build tool looks for a new one.
pub(super) fn outdated_by_configure(
    earlier_outputs: &BTreeSet<String>,
    state: &State,
) -> Option<Reason> {
    let build = &state.build;
    for output in earlier_outputs.symmetric_difference(&state.configure.outputs) {
        let name = fs::file_name(Path::new(output));
        if build.included_names.contains(&name) || build.tested_names.contains(&name) {
            return Some(format!(
                "the header {name} is no longer generated as it was"
            ));
        }
    }
    None
}
