//! The promises that every builder shares: never stale, never twice, and whole after any fault.
#![cfg(all(feature = "amdgpu", feature = "cuda"))]

#[path = "../support/mod.rs"]
mod support;

mod builder_env;
mod cargo;
mod compiler_wrappers;
mod faults;
mod git_headers;
mod inputs;
mod machines;
mod model;
mod proof;
mod reporting;
mod reuse;
mod scheduling;
#[path = "../support/toolkit.rs"]
mod toolkit;
mod unproven_compiles;

use kernelsmith::AmdgpuBuild;
use support::*;

/// [`builder`], for a `build.rs`.
const BUILD_RS: &str = r#"AmdgpuBuild::new("k").files(["k/*.c"]).includes(["first", "second"]).default_archs(["gfx90a"]).compile()?;"#;

fn builder() -> AmdgpuBuild {
    AmdgpuBuild::new("k")
        .files(["k/*.c"])
        .includes(["first", "second"])
        .default_archs(["gfx90a"])
        .clone()
}

fn kernel(name: &str, prelude: &str, value: &str) -> String {
    format!("{prelude}\n[[clang::amdgpu_kernel]] void {name}(int *p) {{ *p = {value}; }}\n")
}

/// `a.c` and `b.c` read `second/nested/value.h` through `second/outer.h`; `c.c` reads nothing. clang is spied on.
fn three_kernels() -> Project {
    let mut project = Project::new();
    let clang = project.spy("clang", &on_path("clang-22"));
    project.env("KERNELSMITH_CLANG", clang);
    project
        .write("first/unused.h", "")
        .write("second/outer.h", "#include <nested/value.h>\n");
    project
        .write("second/nested/value.h", "#define VALUE 1\n")
        .write("k/c.c", kernel("c", "", "0"));
    for name in ["a", "b"] {
        project.write(
            format!("k/{name}.c"),
            kernel(name, "#include \"outer.h\"", "VALUE"),
        );
    }
    project
}

/// The stems of the sources that clang compiled since the last time.
fn compiled(project: &Project) -> String {
    let calls = project.take_calls("-emit-llvm");
    let mut stems: Vec<_> = calls
        .iter()
        .map(|call| call.rsplit('/').next().unwrap().trim_end_matches(".c"))
        .collect();
    stems.sort();
    stems.join(" ")
}

/// The object of a build in this process.
fn object(project: &Project, build: &AmdgpuBuild) -> Vec<u8> {
    std::fs::read(&project.kernels().add(build).compile().unwrap().files()[0]).unwrap()
}

/// The object of a build with no cache in an empty folder.
fn clean_object(project: &Project, build: &AmdgpuBuild) -> Vec<u8> {
    let mut empty = project.second_checkout();
    object(
        empty
            .env("KERNELSMITH_CACHE", "off")
            .env("KERNELSMITH_CLANG", "clang-22")
            .env("KERNELSMITH_COMPILER_WRAPPER", "off"),
        build,
    )
}

/// A count that a variable can raise for a long run.
fn count(name: &str, default: u64) -> u64 {
    variable(name).map_or(default, |text| text.parse().unwrap())
}
