//! Tests of the feature `cmake`.
#![cfg(feature = "cmake")]

#[path = "../support/mod.rs"]
mod support;
#[cfg(unix)]
#[path = "../support/toolkit.rs"]
mod toolkit;

mod caching;
mod composition;
mod errors;
mod gpu;
mod installing;
mod iree;
mod jobs;
mod linking;
mod model;
mod platforms;
mod prebuilt;
mod reading;
mod settings;
mod shipping;
mod staleness;
mod version;
mod watching;

use std::path::{Path, PathBuf};

use kernelsmith::{CMakeRuntime, cmake::Runtime};
use support::*;

/// A project with a copy of `fixtures/cmake/NAME` in its folder `native`.
fn project_with(name: &str) -> Project {
    let project = Project::new();
    copy_tree(&fixture("cmake").join(name), &project.path("native"));
    project
}

/// A build of `native` in this process, outside Cargo.
fn builder(project: &Project) -> CMakeRuntime {
    builder_of(project, &project.path("native"))
}

fn builder_of(project: &Project, source: &Path) -> CMakeRuntime {
    let mut builder = CMakeRuntime::new("rt", source);
    builder.out_dir(project.out());
    for (name, value) in project.variables() {
        builder.env(name, value);
    }
    builder
}

fn read(file: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&file).unwrap_or_else(|error| panic!("{:?}: {error}", file.as_ref()))
}

/// The value that CMake's own cache holds.
fn cached(runtime: &Runtime, name: &str) -> Option<String> {
    cached_in(runtime.build_dir(), name)
}

fn cached_in(build_dir: &Path, name: &str) -> Option<String> {
    let cache = read(build_dir.join("CMakeCache.txt"));
    cache.lines().find_map(|line| {
        Some(
            line.strip_prefix(name)?
                .strip_prefix(':')?
                .split_once('=')?
                .1
                .to_owned(),
        )
    })
}

fn edit(project: &Project, file: &str, from: &str, to: &str) {
    let text = read(project.path(file));
    assert_has(&text, &[from]);
    project.write(file, text.replace(from, to));
}

fn cargo_program(project: &Project) -> PathBuf {
    shared_target().join("debug").join(&project.name)
}

/// Links the crate's program again with each linker, and runs it. GNU ld is the one that minds the order.
fn assert_links_with_both_linkers(project: &Project, prints: &str) {
    let lld = project.script(
        "lld/ld.lld",
        &format!("exec '{}' \"$@\"", on_path("ld.lld-22").display()),
    );
    for linker in ["lld", "bfd"] {
        let mut cargo = project.cargo(&format!(
            "rustc --bin {} -- -Clink-arg=-fuse-ld={linker}",
            project.name
        ));
        succeeds(cargo.arg(format!("-Clink-arg=-B{}", lld.parent().unwrap().display())));
        assert_has(
            succeeds(&mut project.command(cargo_program(project))),
            &[prints],
        );
        let comment = succeeds(
            project
                .command("readelf")
                .args(["-p", ".comment"])
                .arg(cargo_program(project)),
        );
        assert_eq!(comment.contains("LLD"), linker == "lld", "{comment}");
    }
}

/// What the program `tool` of the fixture `plain` prints.
#[track_caller]
fn answer(builder: &mut CMakeRuntime) -> String {
    let runtime = builder.build_target("tool").compile().unwrap();
    succeeds(&mut std::process::Command::new(
        runtime.target_file("tool").unwrap(),
    ))
}

/// Logs each compile for `take_calls`.
fn spy_on_compiles(project: &mut Project) {
    let wrapper = project.spy("wrapper", &on_path("env"));
    project.env("KERNELSMITH_COMPILER_WRAPPER", wrapper);
}

/// The start of a project that needs no compiler, and so configures at once.
const NO_LANGUAGE: &str = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n";
const WITH_C: &str = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n";
const CALLS_PLAIN: &str = r#"unsafe extern "C" { safe fn plain_answer() -> i32; } fn main() { println!("answer {}", plain_answer()); }"#;
