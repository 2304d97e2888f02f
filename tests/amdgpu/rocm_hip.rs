//! Where plain `clang -x hip` compiles, so do we, and with the same result.

use std::fs;

use kernelsmith::{AmdgpuBuild, AmdgpuOutput, Artifacts, Budget, ErrorKind};

use crate::objects::assert_agrees_with_readelf;
use crate::support::amd_rig::rocm_root;
use crate::support::os::symlink;
use crate::support::*;

fn project() -> Project {
    let mut project = Project::new();
    project
        .env("ROCM_PATH", rocm_root())
        .env("CLANG", "clang-22");
    copy_tree(&fixture("amdgpu/host-functions"), &project.root);
    project
}

fn library(file: &str) -> AmdgpuBuild {
    AmdgpuBuild::new("ops")
        .file(file)
        .arch("gfx942")
        .output(AmdgpuOutput::StaticLib)
        .clone()
}

fn compile(project: &Project, build: &AmdgpuBuild) -> kernelsmith::Result<Artifacts> {
    project.kernels().add(build).compile()
}

fn assert_equals_one_plain_command(clang: &str, file: &str) {
    let mut project = project();
    let mut plain = project.env("CLANG", clang).command(clang);
    plain.args("-x hip -O3 -fPIC -c --offload-arch=gfx942 --offload-arch=gfx1100 --no-offload-new-driver -save-temps".split(' '));
    plain.args("-Xarch_host -D__AMDGCN_WAVEFRONT_SIZE=64 -Xarch_gfx942 -D__AMDGCN_WAVEFRONT_SIZE=64 -Xarch_gfx1100 -D__AMDGCN_WAVEFRONT_SIZE=32".split(' ').filter(|_| clang == "clang-22"));
    succeeds(
        plain
            .arg(format!("--rocm-path={}", rocm_root().display()))
            .arg(file),
    );

    // Only a shared library is a module, whose facts a build script can read.
    let built = compile(
        &project,
        library(file)
            .arch("gfx1100")
            .output(AmdgpuOutput::SharedLib),
    )
    .unwrap();
    assert_eq!(built.module("ops").unwrap().objects.len(), 2);
    for object in built.module("ops").unwrap().objects.iter() {
        let stem = file.split('.').next().unwrap();
        let theirs = project.path(format!("{stem}-hip-amdgcn-amd-amdhsa-{}.out", object.arch));
        assert_agrees_with_readelf(object, &theirs);
    }
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn kernels_equal_those_of_one_plain_command() {
    assert_equals_one_plain_command("clang-22", "fill.cu");
}

#[test]
#[ignore = "needs clang 19 and ROCm"]
fn they_do_with_an_older_clang_too() {
    assert_equals_one_plain_command("clang-19", "scale.hip");
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn a_new_target_compiles_device_code_for_itself_alone() {
    let mut project = project();
    let spy = project.spy("clang", &on_path("clang-22"));
    let mut build = library("scale.hip");
    compile(project.env("CLANG", spy), &build).unwrap();
    project.take_calls("");
    fs::remove_dir_all(project.out()).unwrap();
    compile(&project, build.arch("gfx1100")).unwrap();
    let mut calls = project.take_calls("--offload-device-only");
    calls.retain(|call| call.contains("scale.hip"));
    assert!(
        !calls.is_empty() && calls.iter().all(|call| call.contains("=gfx1100")),
        "{calls:?}"
    );

    let error = compile(&project, build.budget("*", Budget::new().registers(1))).unwrap_err();
    assert_has(error, &["scale", "registers"]);
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn flags_reach_their_files_and_calls_across_files_get_help() {
    let project = project();
    project.write("a.hip", "#include <hip/hip_runtime.h>\n__device__ int other();\n__global__ void k(int *p) { *p = other(); }");
    project.write(
        "b.hip",
        "#include <hip/hip_runtime.h>\n__device__ int other() { return ONLY_B; }",
    );
    project.write(
        "c.c",
        "#ifdef ONLY_B\n#error\n#endif\nint host(void) { return ON_HOST; }",
    );
    let mut build = library("a.hip");
    build
        .files(["b.hip", "c.c"])
        .file_flag("b.*", "-DONLY_B=1")
        .host_flag("-DON_HOST=2");
    assert_has(
        compile(&project, &build).unwrap_err(),
        &["device_link(true)"],
    );
    let built = compile(
        &project,
        build.device_link(true).output(AmdgpuOutput::SharedLib),
    )
    .unwrap();
    assert_eq!(
        built.module("ops").unwrap().objects[0].kernels[0].name,
        "_Z1kPi"
    );
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn host_code_in_a_code_object_is_warned_of() {
    let project = project();
    project.make_crate(
        &[],
        r#"AmdgpuBuild::new("k").file("fill.cu").arch("gfx942").compile()?;"#,
        "fn main() {}",
    );
    assert_has(
        succeeds(&mut project.cargo("build")),
        &["fill.cu launches kernels", "output("],
    );
}

#[test]
#[ignore = "needs clang 22, ROCm and candle's kernels"]
fn candles_files_are_modules_of_their_own() {
    let project = project();
    copy_tree(
        &required("KERNELSMITH_TEST_CANDLE").join("src"),
        &project.path("candle"),
    );
    // As in candle's ROCm forks, CUDA's headers stand for HIP's.
    project.write(
        "shim/cuda_fp16.h",
        "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#define atomicAdd candles_atomic_add\n",
    );
    for name in ["cuda_bf16.h", "cuda_fp8.h", "cuda.h"] {
        project.write(format!("shim/{name}"), "");
    }
    let mut build = AmdgpuBuild::new("candle");
    build
        .files(["candle/affine.cu", "candle/ternary.cu"])
        .include("shim")
        .arch("gfx942");
    assert_has(
        compile(&project, &build).unwrap_err(),
        &["is_contiguous", "module_per_file"],
    );
    let built = compile(&project, build.module_per_file(true)).unwrap();
    for (module, kernel) in [("affine", "affine_f32"), ("ternary", "where_u8_f32")] {
        let kernels = &built.module(module).unwrap().objects[0].kernels;
        assert!(kernels.iter().any(|found| found.name == kernel));
    }
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn each_missing_part_is_named_until_a_conda_prefix_has_all() {
    let mut project = project();
    let prefix = project.home.path().join("prefix");
    fs::create_dir_all(prefix.join("lib64")).unwrap();
    project.env("ROCM_PATH", "").env("CONDA_PREFIX", &prefix);
    let parts = [
        ("HIP's headers", "include", "include"),
        ("device libraries", "lib/amdgcn", "lib64/amdgcn"),
        (
            "HIP's runtime",
            "lib/libamdhip64.so",
            "lib64/libamdhip64.so",
        ),
    ];
    for (what, from, to) in parts {
        let error = compile(&project, &library("scale.hip")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ToolchainMissing);
        assert_has(error, &[what, prefix.to_str().unwrap(), "install"]);
        symlink(rocm_root().join(from), prefix.join(to)).unwrap();
    }
    compile(&project, &library("scale.hip")).unwrap();
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn the_hosts_defaults_and_older_headers_do_no_harm() {
    let mut project = project();
    project.write("host.cfg", "-fcf-protection=full");
    project.write("wave.hip", "#include <hip/hip_runtime.h>\n__global__ void k(int *p) { *p = __AMDGCN_WAVEFRONT_SIZE + warpSize; }");
    let clang = project.script(
        "clang",
        &format!(
            "exec clang-22 --config='{}' \"$@\"",
            project.path("host.cfg").display()
        ),
    );
    project.env("CLANG", clang);
    for output in [AmdgpuOutput::CodeObject, AmdgpuOutput::StaticLib] {
        compile(&project, library("wave.hip").output(output)).unwrap();
    }
}

#[test]
#[ignore = "needs clang 22"]
fn target_lists_are_read_as_other_tools_write_them() {
    let mut project = Project::new();
    let enumerator = project.script("amdgpu-arch", "echo gfx942");
    let path = format!(
        "{}:{}",
        enumerator.parent().unwrap().display(),
        on_path("clang-22").parent().unwrap().display()
    );
    project.env("PATH", path);
    let mut build = AmdgpuBuild::new("math");
    build.file(fixture("amdgpu/saxpy.c"));
    for list in ["gfx000\ngfx90a\ngfx942", "gfx90a:gfx942", "gfx90a,native"] {
        let built = compile(project.env("KERNELSMITH_AMDGPU_ARCH_LIST", list), &build).unwrap();
        assert_eq!(built.archs(), ["gfx90a", "gfx942"], "{list}");
    }
    let built = compile(
        project.env("KERNELSMITH_AMDGPU_ARCH_LIST", ""),
        build.flag("--offload-arch=gfx1100,gfx942"),
    );
    assert_eq!(built.unwrap().archs(), ["gfx1100", "gfx942"]);
}
