//! Whether a project uses globs, and where outside its source directory they look.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::tree::Tree;
use crate::Result;
use crate::cmake::file_api::Model;
use crate::util::fs::RealPath;

pub(in crate::cmake) fn are_in(code: &str) -> bool {
    code.match_indices("GLOB")
        .any(|(at, _)| !code[at..].starts_with("GLOBAL"))
        || code.to_ascii_lowercase().contains("aux_source_directory")
}

pub(in crate::cmake) fn are_in_file(file: &Path) -> bool {
    is_cmake_code(file)
        && std::fs::read(file).is_ok_and(|code| are_in(&String::from_utf8_lossy(&code)))
}

/// CMake reports only some globs, so each directory that holds a target's source counts too.
pub(in crate::cmake) fn outside_dirs(tree: &Tree<'_>, model: &Model) -> Result<Vec<PathBuf>> {
    if !model.inputs.iter().any(|file| are_in_file(file)) {
        return Ok(Vec::new());
    }
    let is_fixed = |part: &&Path| !part.to_string_lossy().contains(['*', '?', '[']);
    let mut dirs: BTreeSet<PathBuf> = model
        .globs
        .iter()
        .filter_map(|pattern| pattern.ancestors().skip(1).find(is_fixed))
        .map(Into::into)
        .collect();
    for target in model.closure(&["all".into()])? {
        let files = model
            .sources_of(target)
            .filter(|(_, is_generated)| !is_generated);
        dirs.extend(files.filter_map(|(file, _)| file.parent().map(Path::to_owned)));
    }
    let env = tree.session.env;
    let real = |path: &Path| path.real_path().ok();
    let covered = [tree.source, &tree.home, tree.session.roots.build_dir()]
        .into_iter()
        .chain(env.cargo_out_dir());
    let (covered, package): (Vec<_>, _) = (
        covered.filter_map(real).collect(),
        real(env.root()).unwrap_or_default(),
    );
    let mut outside: Vec<_> = dirs.iter().filter_map(|dir| real(dir)).collect();
    outside
        .retain(|dir| !covered.iter().any(|own| dir.starts_with(own)) && !package.starts_with(dir));
    outside.sort();
    outside.dedup_by(|later, earlier| later.starts_with(earlier));
    Ok(outside)
}

pub(in crate::cmake) fn is_cmake_code(file: &Path) -> bool {
    file.ends_with("CMakeLists.txt") || file.extension().is_some_and(|end| end == "cmake")
}
