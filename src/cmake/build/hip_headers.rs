//! The headers of HIP's device passes. clang leaves them out of its depfile, so the build tool never sees them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, items};
use crate::inputs::InputSet;
use crate::util::fs::{self, RealPath};

/// In the build directory. Each run of clang appends to it.
const LOG: &str = "kernelsmith-headers";

/// Has clang log every header that it opens, if the project enables HIP.
pub(super) fn ask_for_log(model: &Model, build: &mut Command) {
    if !model.compiler("HIP").is_null() {
        build
            .env("CC_PRINT_HEADERS", "1")
            .env("CC_PRINT_HEADERS_FILE", model.build_dir.join(LOG));
    }
}

/// After a change to any of `headers`, this removes all HIP objects.
pub(in crate::cmake) fn remove_stale_objects(
    tree: &Tree<'_>,
    model: &Model,
    headers: &InputSet,
) -> Result<()> {
    if headers.first_change(tree.session.observer()).is_none() {
        return Ok(());
    }
    let objects = object_names(model)?;
    for file in fs::files_below(&model.build_dir) {
        if objects.contains(&fs::file_name(&file)) {
            let _ = std::fs::remove_file(file);
        }
    }
    Ok(())
}

/// The file names that the objects of the project's HIP sources may have.
fn object_names(model: &Model) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for target in model.closure(&["all".into()])? {
        for group in items(&target["compileGroups"]).filter(|group| group["language"] == "HIP") {
            for index in items(&group["sourceIndexes"]).filter_map(|index| index.as_u64()) {
                let source = &target["sources"][index as usize];
                let name = fs::file_name(Path::new(source["path"].as_str().unwrap_or_default()));
                names.extend([format!("{name}.o"), format!("{name}.obj")]);
            }
        }
    }
    Ok(names)
}

/// The headers that were read since the tree was started.
pub(in crate::cmake) fn observe(tree: &Tree<'_>) -> InputSet {
    let build_dir = tree.build_dir();
    let log = build_dir.join(LOG);
    let Ok(text) = std::fs::read_to_string(&log) else {
        return InputSet::default();
    };
    let mut headers = Vec::new();
    let mut without_repeats = String::new();
    for line in BTreeSet::from_iter(text.lines()) {
        headers.extend(build_dir.join(line).real_path());
        without_repeats += &format!("{line}\n");
    }
    // Otherwise the log would grow with every build.
    let _ = fs::write(&log, without_repeats);
    InputSet::of_files(
        tree.session.observer(),
        headers.iter().map(PathBuf::as_path),
    )
}
