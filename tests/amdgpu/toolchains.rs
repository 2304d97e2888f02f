//! Finding LLVM, and doing without it.

use kernelsmith::{AmdgpuBuild, ErrorKind};

use crate::saxpy;
use crate::support::os::symlink;
use crate::support::*;

fn commands(project: &Project, build: &AmdgpuBuild) -> String {
    project.kernels().add(build).dry_run().unwrap().join("\n")
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_way_of_naming_clang_overrules_the_one_before() {
    let mut project = Project::new();
    let clang = on_path("clang-22");
    let tools = project.home.path().join("tools");
    for name in [
        "rocm/llvm/bin/amdclang",
        "iree/bin/clang",
        "dir/clang",
        "by-iree",
        "by-us",
        "by-setter",
    ] {
        project.spy(name, &clang);
    }
    assert_has(
        commands(project.env("ROCM_PATH", tools.join("rocm")), &saxpy()),
        &["rocm/llvm/bin/amdclang -x c"],
    );
    assert_has(
        commands(project.env("IREE_BINARY_DIR", tools.join("iree")), &saxpy()),
        &["iree/bin/clang -x c"],
    );
    let mut build = saxpy();
    assert_has(
        commands(&project, build.tool_dir(tools.join("dir"))),
        &["dir/clang -x c"],
    );
    assert_has(
        commands(
            project.env("IREE_CLANG_BINARY", tools.join("by-iree")),
            &build,
        ),
        &["by-iree -x c"],
    );
    assert_has(
        commands(
            project.env("KERNELSMITH_CLANG", tools.join("by-us")),
            &build,
        ),
        &["by-us -x c"],
    );
    assert_has(
        commands(&project, build.clang(tools.join("by-setter"))),
        &["by-setter -x c", "llvm-22/bin/lld -flavor gnu"],
    );
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn on_path_the_newest_suffixed_clang_that_works_is_taken() {
    let mut project = Project::new();
    let folder = project
        .script("bin/clang", "echo 'Apple clang version 21.0.0'")
        .with_file_name("");
    symlink(on_path("clang-19"), folder.join("clang-19")).unwrap();
    assert_has(
        commands(project.env("PATH", &folder), &saxpy()),
        &["bin/clang-19 -x c", "llvm-19/bin/lld "],
    );
    symlink(on_path("clang-22"), folder.join("clang-22")).unwrap();
    symlink(on_path("clang-19"), folder.join("clang-3")).unwrap();
    assert_has(
        commands(&project, &saxpy()),
        &["bin/clang-22 -x c", "llvm-22/bin/lld "],
    );
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn a_named_tool_that_is_wrong_is_an_error_even_when_skipping_is_allowed() {
    let project = Project::new();
    let error = |build: &mut AmdgpuBuild| {
        project
            .kernels()
            .add(build.skip_if_missing(true))
            .compile()
            .unwrap_err()
    };
    assert_has(
        error(saxpy().clang("/nowhere/clang")),
        &["clang() names `/nowhere/clang`, which does not exist"],
    );
    assert_has(
        error(saxpy().objcopy("no-such-objcopy")),
        &["objcopy() names `no-such-objcopy`, which is not on PATH"],
    );
    assert_has(
        error(saxpy().clang("true")),
        &["is not a clang with the AMDGPU target"],
    );
    assert_has(
        error(saxpy().lld("ld.lld-19")),
        &["cannot read the bitcode of clang 22"],
    );
    assert_has(
        error(saxpy().rocm_path("/nowhere")),
        &["rocm_path() names /nowhere"],
    );
    assert_has(error(saxpy().tool_dir(".")), &["has no clang"]);
    let by_variable = project
        .kernels()
        .env("CLANG", "/nowhere/clang")
        .add(&saxpy())
        .compile()
        .unwrap_err();
    assert_has(by_variable, &["CLANG names `/nowhere/clang`"]);
}

#[test]
fn with_no_toolchain_the_error_says_where_it_looked_and_what_to_install() {
    let error = Project::new()
        .kernels()
        .env("PATH", "/empty/bin")
        .add(&saxpy())
        .compile()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ToolchainMissing);
    assert_has(
        error,
        &[
            "/opt/rocm/llvm/bin",
            "/empty/bin (PATH)",
            "apt install clang-22",
        ],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_skipped_builder_says_so_and_compiles_once_a_toolchain_appears() {
    let mut project = Project::new();
    let bin = project.path_without_compilers();
    project.write("k/k.c", "[[clang::amdgpu_kernel]] void k() {}").make_crate(
        &[],
        r#"AmdgpuBuild::new("k").file("k/k.c").arch("gfx90a").skip_if_missing(true).compile()?;"#,
        r#"#![deny(warnings)]
        kernelsmith::include_kernels!("k");
        fn main() {
            let cfgs = (cfg!(kernelsmith_built = "k"), cfg!(kernelsmith_skipped = "k"), cfg!(kernelsmith_arch = "gfx90a"));
            println!("{cfgs:?} {:?}", K.select("gfx90a").map(|code| code.kernels().len()));
        }"#,
    );
    let skipped = succeeds(&mut project.cargo("run"));
    assert_has(
        skipped,
        &[
            "skipped `k`: could not find a clang",
            "(false, true, false) Err(module `k` has no code for `gfx90a`: its build was skipped",
        ],
    );
    symlink(on_path("clang-22"), bin.join("clang")).unwrap();
    assert_has(
        succeeds(&mut project.cargo("run")),
        &["(true, false, true) Ok(1)"],
    );
    assert!(!project.build_reruns_script());
}

#[test]
#[ignore = "needs LLVM 22 and ROCm's device libraries"]
fn device_libraries_are_found_in_each_layout_and_wherever_clang_finds_them() {
    let build = AmdgpuBuild::new("ops")
        .file(fixture("amdgpu/reverse.cl"))
        .arch("gfx90a")
        .clone();
    let install = |project: &Project, dir: &str| {
        let dir = project.home.path().join(dir);
        std::fs::create_dir_all(dir.parent().unwrap()).unwrap();
        symlink(required("KERNELSMITH_TEST_DEVICE_LIBS"), &dir).unwrap();
        dir
    };
    for llvm in ["lib/llvm", "llvm", "lib/llvm/lib/clang/20/lib"] {
        let mut project = Project::new();
        let dir = install(&project, &format!("rocm/{llvm}/amdgcn/bitcode"));
        project.env("ROCM_PATH", project.home.path().join("rocm"));
        assert_has(commands(&project, &build), &[dir.to_str().unwrap()]);
    }

    // Only this clang knows the place, as under Nix.
    let mut project = Project::new();
    let dir = install(&project, "store/bitcode");
    let script = format!(
        "exec clang-22 '--rocm-device-lib-path={}' \"$@\"",
        dir.display()
    );
    let clang = project.script("clang", &script);
    project
        .env("KERNELSMITH_CLANG", clang)
        .env("ROCM_PATH", "")
        .env("CONDA_PREFIX", "");
    let real = dir.canonicalize().unwrap();
    assert_has(commands(&project, &build), &[real.to_str().unwrap()]);
}
