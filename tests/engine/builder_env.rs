//! A builder's own `env`, which no other builder sees.

use std::fs;

use kernelsmith::{AmdgpuBuild, Artifacts, CudaExt};

use crate::kernel;
use crate::support::*;

/// Its `k.c` reads a `value.h` that only `CPATH` can lead to.
fn project() -> Project {
    let mut project = Project::new();
    project.env("KERNELSMITH_CLANG", "clang-22");
    project.write("k.c", kernel("k", "#include <value.h>", "VALUE"));
    project.write("one/value.h", "#define VALUE 1\n");
    project.write("two/value.h", "#define VALUE 2\n");
    project.env("CPATH", project.path("one"));
    project
}

fn builder(name: &str) -> AmdgpuBuild {
    AmdgpuBuild::new(name).file("k.c").arch("gfx90a").clone()
}

fn code_of(artifacts: &Artifacts, module: &str) -> Vec<u8> {
    fs::read(&artifacts.module(module).unwrap().objects[0].path).unwrap()
}

/// Has every compile run `commands` first.
fn before_each_compile(project: &mut Project, commands: &str) {
    let body =
        format!("case \"$*\" in *-###*) ;; *-emit-llvm*) {commands};; esac\nexec clang-22 \"$@\"");
    let clang = project.script("clang", &body);
    project.env("KERNELSMITH_CLANG", clang);
}

#[test]
#[ignore = "needs clang 22"]
fn it_overrides_the_shared_value_for_that_builder_alone() {
    let project = project();
    let built = project
        .kernels()
        .add(&builder("before"))
        .add(builder("own").env("CPATH", project.path("two")))
        .add(&builder("after"))
        .compile()
        .unwrap();
    assert_eq!(code_of(&built, "before"), code_of(&built, "after"));
    assert_ne!(code_of(&built, "before"), code_of(&built, "own"));

    let mut kernels = project.kernels();
    let error = kernels.add(builder("unset").env("CPATH", "")).compile();
    assert_has(error.unwrap_err(), &["'value.h' file not found"]);
}

#[test]
#[ignore = "needs clang 22"]
fn a_variable_that_another_builder_reads_still_reaches_the_tools() {
    let mut project = project();
    // The script does not name the variable, which would be enough to have it passed on.
    before_each_compile(&mut project, "env | grep '^GPU_' >>seen");
    let mut reader = AmdgpuBuild::new("reader");
    reader.file("k.c").env("GPU_TARGETS", "gfx942");
    let built = project
        .kernels()
        .add(&reader)
        .add(builder("passer").env("GPU_TARGETS", "anything"))
        .compile()
        .unwrap();
    assert_eq!(built.module("reader").unwrap().objects[0].arch, "gfx942");
    let seen = fs::read_to_string(project.path("seen")).unwrap();
    assert!(
        seen.contains("=anything") && !seen.contains("gfx942"),
        "{seen}"
    );
}

#[test]
#[ignore = "needs clang 22"]
fn builders_with_the_same_variables_compile_at_once() {
    let mut project = project();
    // Each compile waits for the other to start.
    before_each_compile(
        &mut project,
        "case \"$*\" in *-DFIRST*) touch first;; *) touch second;; esac
        timeout 60 sh -c 'until [ -e first ] && [ -e second ]; do sleep 0.1; done' || exit 1",
    );
    project.env("MAX_JOBS", "2").env("NUM_JOBS", "2");
    project
        .kernels()
        .add(
            builder("first")
                .define("FIRST", None)
                .env("A", "1")
                .env("B", "2"),
        )
        .add(builder("second").env("B", "2").env("A", "1"))
        .compile()
        .unwrap();
}

#[test]
#[ignore = "needs clang 22"]
fn exported_commands_set_it() {
    let project = project();
    let mut own = builder("own");
    own.env("MARK", "old").env("MARK", "a b");
    own.env(
        "KERNELSMITH_CLANG",
        project.script("own-clang", "exec clang-22 \"$@\""),
    );
    let mut kernels = project.kernels();
    kernels.add(&own).add(&builder("other"));
    let dir = project.home.path().join("export");
    kernels.export(&dir).unwrap();
    let ninja = fs::read_to_string(dir.join("build.ninja")).unwrap();
    for text in [kernels.dry_run().unwrap().join("\n"), ninja] {
        let compiles: Vec<_> = text
            .lines()
            .filter(|line| line.contains("-c -emit-llvm"))
            .collect();
        assert_has(compiles[0], &["MARK='a b' ", "own-clang"]);
        assert!(
            !compiles[1].contains("MARK") && !compiles[1].contains("own-clang"),
            "{text}"
        );
        assert!(!text.contains("MARK=old") && !text.contains("KERNELSMITH_CLANG"));
    }
}

#[test]
#[ignore = "needs nvcc"]
fn toolkit_sees_it() {
    let mut project = Project::new();
    project.env("KERNELSMITH_NVCC", "/nowhere");
    let mut ops = CudaExt::new("ops");
    ops.env(
        "KERNELSMITH_NVCC",
        required("KERNELSMITH_TEST_CUDA13").join("bin/nvcc"),
    );
    ops.env("KERNELSMITH_CUDA_ARCH_LIST", "8.9");
    assert_eq!(project.kernels().toolkit(&ops).unwrap().archs(), ["sm_89"]);
}

#[cfg(feature = "bindgen")]
#[test]
#[ignore = "needs libclang"]
fn device_bindings_see_it() {
    let project = project();
    let mut build = builder("k");
    build.env("KERNELSMITH_CLANG", "/nowhere");
    let error = project.kernels().amdgpu_bindings(&build, "one/value.h");
    assert_has(error.unwrap_err(), &["/nowhere"]);
}

#[test]
#[ignore = "needs clang 22"]
fn cargo_hears_of_all_that_each_builder_read() {
    let project = project();
    let script = r#"Kernels::new("gpu")
        .add(AmdgpuBuild::new("shared").file("k.c").arch("gfx90a"))
        .add(AmdgpuBuild::new("own").file("k.c").arch_variables(["ONLY_OWN"]).env("ONLY_OWN", "gfx942").env("CPATH", "two"))
        .compile()?;"#;
    project.make_crate(&[], script, "fn main() {}");
    assert_has(
        succeeds(&mut project.as_build_script(project.build_script())),
        &[
            "rerun-if-changed=one",
            "rerun-if-changed=two",
            "rerun-if-env-changed=ONLY_OWN",
            "rustc-cfg=kernelsmith_arch=\"gfx942\"",
        ],
    );
}
