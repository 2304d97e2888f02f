//! The headers of HIP's device passes. clang leaves them out of its depfile, so the build tool never sees them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, items};
use crate::inputs::InputSet;
use crate::util::fs::{self, RealPath};

/// In the build directory. Each run of clang appends to it.
const LOG: &str = "kernelsmith-headers";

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
    let mut objects = BTreeSet::new();
    for target in model.closure(&["all".into()])? {
        for group in items(&target["compileGroups"]).filter(|group| group["language"] == "HIP") {
            for index in items(&group["sourceIndexes"]).filter_map(|index| index.as_u64()) {
                let name = fs::file_name(
                    target["sources"][index as usize]["path"]
                        .as_str()
                        .unwrap_or_default()
                        .as_ref(),
                );
                objects.extend([format!("{name}.o"), format!("{name}.obj")]);
            }
        }
    }
    for file in fs::files_below(&model.build_dir)
        .iter()
        .filter(|file| objects.contains(&fs::file_name(file)))
    {
        let _ = std::fs::remove_file(file);
    }
    Ok(())
}

/// The headers that were read since the tree was started.
pub(in crate::cmake) fn observe(tree: &Tree<'_>) -> InputSet {
    let log = tree.build_dir().join(LOG);
    let Ok(text) = std::fs::read_to_string(&log) else {
        return InputSet::default();
    };
    let lines: BTreeSet<_> = text.lines().collect();
    let headers: Vec<_> = lines
        .iter()
        .filter_map(|line| log.with_file_name("").join(line).real_path().ok())
        .collect();
    let inputs = InputSet::of_files(
        tree.session.observer(),
        headers.iter().map(PathBuf::as_path),
    );
    let _ = fs::write(
        &log,
        lines
            .iter()
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    );
    inputs
}
