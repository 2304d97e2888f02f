//! Observing what a configure is known to have read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::trace::Trace;
use super::tree::Tree;
use crate::cmake::file_api::Model;
use crate::cmake::git;
use crate::cmake::sources::is_volatile;
use crate::inputs::{InputSet, Observation};
use crate::util::{fs, text};

/// Below a prefix, where a package that is installed later shows.
const SEARCHED_BELOW: [&str; 5] = [
    "include",
    "lib/cmake",
    "lib64/cmake",
    "lib/pkgconfig",
    "share/cmake",
];

/// The files and the variables. There is no model after a failed configure.
pub(super) fn observe(tree: &Tree<'_>, model: Option<&Model>, trace: &Trace) -> InputSet {
    let env = tree.session.env;
    let mut files = trace.read.clone();
    files.extend(tree.arguments.files.iter().cloned());
    files.extend(model.iter().flat_map(|model| model.inputs.iter().cloned()));
    files.retain(|file| !is_left_out(tree, file));
    let read = files.iter().map(PathBuf::as_path);
    let mut inputs = InputSet::of_files(tree.session.observer(), read);

    // Only the presence of these counts, since a project may find gigabytes of libraries.
    // Those that it links are among the build's inputs.
    for path in trace.tested.iter().chain(&tree.found_files()) {
        if !is_left_out(tree, path) && !files.contains(path) {
            inputs.push(Observation::presence(path));
        }
    }
    for dir in &trace.git_dirs {
        inputs.extend(git::observe_revision(tree.session.observer(), dir));
    }

    let mut variables = trace.variables.clone();
    variables.extend(package_variables(trace));
    let modules = model.iter().flat_map(|model| &model.find_modules);
    for file in files.iter().chain(modules) {
        variables.extend(variables_in(file));
    }
    for name in variables.iter().filter(|name| text::is_identifier(name)) {
        inputs.push(Observation::env(env, name));
    }
    inputs
}

/// The directories outside the sources in which a glob, a check or a search for a package looked.
pub(super) fn outside_dirs(tree: &Tree<'_>, trace: &Trace) -> Vec<PathBuf> {
    let env = tree.session.env;
    let mut dirs = trace.dirs.clone();
    if !trace.packages.is_empty() {
        dirs.extend(env.var_paths("PKG_CONFIG_PATH"));
    }
    for name in package_variables(trace).chain(["CMAKE_PREFIX_PATH".into()]) {
        let mut prefixes = env.var_paths(&name);
        let defined = tree.arguments.get(&name).unwrap_or_default();
        prefixes.extend(defined.split(';').map(PathBuf::from));
        for prefix in prefixes {
            dirs.extend(SEARCHED_BELOW.map(|below| prefix.join(below)));
        }
    }
    let mut outside = BTreeSet::new();
    for dir in dirs.into_iter().filter(|dir| dir.is_absolute()) {
        let dir = fs::resolved(&dir);
        let is_covered = dir.starts_with(tree.source) || is_left_out(tree, &dir);
        if !is_covered && !is_volatile(env, &dir) {
            outside.insert(dir);
        }
    }
    outside.into_iter().collect()
}

/// Whether a path is no input: we make what is in the tree and the prefix, and Linux's own files change by themselves.
fn is_left_out(tree: &Tree<'_>, path: &Path) -> bool {
    let is_virtual = ["/proc", "/sys", "/dev"]
        .iter()
        .any(|top| path.starts_with(top));
    is_virtual || tree.is_generated(path) || path.starts_with(tree.prefix)
}

/// The variables that `find_package` itself reads.
fn package_variables(trace: &Trace) -> impl Iterator<Item = String> {
    trace.packages.iter().flat_map(|name| {
        [
            format!("{name}_ROOT"),
            format!("{}_ROOT", name.to_ascii_uppercase()),
            format!("{name}_DIR"),
        ]
    })
}

/// The names in `$ENV{NAME}`, of which the trace shows only the values.
pub(in crate::cmake) fn variables_in(file: &Path) -> Vec<String> {
    let is_code =
        file.ends_with("CMakeLists.txt") || file.extension().is_some_and(|end| end == "cmake");
    if !is_code {
        return Vec::new();
    }
    let bytes = fs::read(file).unwrap_or_default();
    let mut names = Vec::new();
    for rest in String::from_utf8_lossy(&bytes).split("ENV{").skip(1) {
        names.extend(rest.split_once('}').map(|(name, _)| name.to_owned()));
    }
    names
}
