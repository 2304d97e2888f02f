//! Rust programs that call the host functions of a HIP library, through the real HIP.

use std::path::Path;

use crate::support::amd_rig::{Gpu, rocm_root};
use crate::support::*;

const LIBRARY: &str = r#"AmdgpuBuild::new("ops").files(["native/*.c*", "native/*.hip"])
    .arch("gfx942").output(AmdgpuOutput::StaticLib)"#;

const MAIN: &str = r#"
unsafe extern "C" {
    safe fn allocate(size: usize) -> usize;
    safe fn launch_scale(data: usize, factor: f32, count: i32) -> i32;
    safe fn launch_fill(data: usize, value: *const std::ffi::c_char) -> i32;
}
fn main() {
    let data = allocate(4096);
    assert_eq!((launch_scale(data, 2.5, 170), launch_fill(data, c"-7".as_ptr())), (0, 0));
    print!("{data}");
}"#;

fn project() -> Project {
    let mut project = Project::new();
    project.env("ROCM_PATH", rocm_root());
    copy_tree(&fixture("amdgpu/host-functions"), &project.path("native"));
    project
}

#[track_caller]
fn assert_launches(program: &Path, chips: &[&str]) {
    for chip in chips {
        let gpu = Gpu::new(chip);
        let address: u64 = succeeds(&mut gpu.command(program)).parse().unwrap();
        let address = address.to_le_bytes();
        let [scale, fill] = &gpu.take_dispatches()[..] else {
            panic!("{chip} did not get two launches")
        };
        assert!(scale.kernel.starts_with("_ZL5scalePffi"), "{scale:?}");
        assert_eq!((scale.grid, scale.block), ([3, 1, 1], [64, 1, 1]));
        assert_eq!(
            scale.kernargs[..16],
            [&address[..], &2.5f32.to_le_bytes(), &170i32.to_le_bytes()].concat()
        );
        assert_eq!(
            (fill.kernel.as_str(), fill.grid, fill.block),
            ("_Z4fillIxEvT_PS0_", [2, 5, 1], [32, 1, 1])
        );
        assert_eq!(
            fill.kernargs[..16],
            [(-7i64).to_le_bytes(), address].concat()
        );
    }
}

fn assert_dispatches_on_two_chips(clang: &str) {
    let mut project = project();
    project.env("KERNELSMITH_AMDGPU_CLANG", clang);
    for options in [
        r#".flag("-std=c++20")"#,
        r#".device_link(true).define("LINKED", None)"#,
    ] {
        let build = format!(r#"{LIBRARY}.arch("gfx1100"){options}.compile()?;"#);
        project.make_crate(&[], &build, MAIN);
        assert_launches(&project.build_program(), &["gfx942", "gfx1100"]);
    }
    assert!(!project.build_reruns_script());
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn host_functions_dispatch_with_and_without_device_linking() {
    assert_dispatches_on_two_chips("clang-22");
}

#[test]
#[ignore = "needs clang 19 and ROCm"]
fn they_do_with_an_older_clang_too() {
    assert_dispatches_on_two_chips("clang-19");
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn a_prebuilt_library_needs_no_compiler() {
    let mut project = project();
    project.make_crate(
        &[],
        &format!("{LIBRARY}.prebuilt(\"prebuilt\").compile()?;"),
        MAIN,
    );
    succeeds(project.cargo("build").env("KERNELSMITH_PREBUILT", "update"));
    project.clean();
    project.path_without_compilers();
    project.env("KERNELSMITH_AMDGPU_CLANG", "absent");
    assert_launches(&project.build_program(), &["gfx942"]);
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn a_shared_library_launches_too() {
    let project = project();
    let build = format!(
        r#"let built = {LIBRARY}.output(AmdgpuOutput::SharedLib).compile()?;
        println!("cargo::rustc-link-arg={{}}", built.library().unwrap().display());
        println!("cargo::rustc-link-arg=-Wl,-rpath,{{}}", built.library().unwrap().parent().unwrap().display());"#
    );
    assert_launches(
        &project.make_crate(&[], &build, MAIN).build_program(),
        &["gfx942"],
    );
}

#[test]
#[ignore = "needs clang 22, nvcc 13 and ROCm"]
fn the_portable_example_builds_for_both_vendors() {
    let mut project = Project::new();
    project
        .env("ROCM_PATH", rocm_root())
        .env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13"));
    project.make_example("portable-library");
    // One file of signatures serves both vendors.
    project
        .env("KERNELSMITH_PREBUILT", "check")
        .env("CUDA_VISIBLE_DEVICES", "-1");
    assert_has(
        fails(&mut project.cargo("run --features cuda")),
        &["the GPU's runtime failed with error"],
    );

    succeeds(&mut project.cargo("build --features rocm"));
    let gpu = Gpu::new("gfx1100");
    succeeds(&mut gpu.command(shared_target().join("debug").join(&project.name)));
    let launch = gpu.take_dispatches().remove(0);
    assert_eq!(launch.kernel, "_Z5scalePffi");
    assert_eq!(
        launch.kernargs[8..16],
        [2f32.to_le_bytes(), 4i32.to_le_bytes()].concat()
    );
}
