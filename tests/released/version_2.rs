//! A manifest of version 2, which release 37bd66e wrote for a source with `#embed` and a computed `__has_include`.

use std::fs;

use kernelsmith::{AmdgpuBuild, Artifacts, Result};

use crate::support::*;

fn package() -> Project {
    let project = Project::new();
    copy_tree(&fixture("released/37bd66e"), &project.root);
    project
}

fn table() -> AmdgpuBuild {
    let mut build = AmdgpuBuild::new("table");
    build
        .file("kernels/table.c")
        .flag("-std=c23")
        .arch("gfx942");
    build
}

fn build_without_tools(project: &Project) -> Result<Artifacts> {
    let mut build = table();
    build.prebuilt("prebuilt");
    let mut kernels = project.kernels();
    kernels.env("PATH", "");
    kernels.add(&build).compile()
}

#[test]
fn it_gives_its_object_and_its_facts() {
    let project = package();
    let manifest = fs::read_to_string(project.path("prebuilt/table.manifest")).unwrap();
    assert!(manifest.starts_with("kernelsmith-prebuilt\t2\n"));

    let artifacts = build_without_tools(&project).unwrap();
    assert_eq!(artifacts.toolchain(), Some("clang 22.1.8"));
    let object = &artifacts.module("table").unwrap().objects[0];
    let stored = files_below(&project.path("prebuilt/table")).remove(0);
    assert_eq!(fs::read(&object.path).unwrap(), fs::read(stored).unwrap());
    assert_eq!(object.arch, "gfx942");
    let kernel = &object.kernels[0];
    assert_eq!(kernel.name, "look_up");
    assert_eq!(kernel.arg_buffer_size, 16);
    assert_eq!(kernel.resources.registers, Some(2));
}

#[test]
fn a_check_tells_the_author_to_renew_it() {
    let mut project = package();
    project.env("KERNELSMITH_PREBUILT", "check");
    let error = build_without_tools(&project).unwrap_err();
    assert_has(error, &["must be renewed", "KERNELSMITH_PREBUILT=update"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_check_passes_only_where_a_compile_gives_the_same_bytes() {
    let mut project = package();
    project.env("KERNELSMITH_CLANG", "clang-22");
    let mut build = table();
    let compiled = project.kernels().add(&build).compile().unwrap();
    let stored = files_below(&project.path("prebuilt/table")).remove(0);
    // They are the same with clang 22.1.8, and a later patch release may differ.
    let is_same = fs::read(&compiled.files()[0]).unwrap() == fs::read(stored).unwrap();
    assert!(is_same || compiled.toolchain() != Some("clang 22.1.8"));

    build.prebuilt("prebuilt");
    project.env("KERNELSMITH_PREBUILT", "check");
    assert_eq!(project.kernels().add(&build).compile().is_ok(), is_same);
    // A manifest of version 2 does not know of this variable.
    project.env("CCC_OVERRIDE_OPTIONS", "+-O0");
    let error = project.kernels().add(&build).compile().unwrap_err();
    assert_has(error, &["must be renewed", "A compile gives another"]);
}

#[test]
fn the_line_ends_of_embedded_data_count() {
    let project = package();
    project.write("data/table.txt", "one\r\ntwo\r\n");
    let error = build_without_tools(&project).unwrap_err();
    assert_has(error, &["table.txt changed"]);
}

#[test]
fn a_new_header_with_a_computed_name_is_refused() {
    let project = package();
    project.write("kernels/tuning.h", "");
    let error = build_without_tools(&project).unwrap_err();
    assert_has(error, &["kernels/tuning.h is new"]);
}
