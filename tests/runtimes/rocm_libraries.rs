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
    project.env("KERNELSMITH_CLANG", clang);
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
    project.env("KERNELSMITH_CLANG", "absent");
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

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn cargo_runs_a_program_with_what_clang_would_link() {
    let mut project = project();
    // The sanitizer's runtime lies in clang's own directory, and HIP's is not on the loader's path.
    project.write(
        "native/sum.hip",
        "#include <hip/hip_runtime.h>\n__global__ void k() {}\nextern \"C\" int sum(int a, int b) { return a + b; }",
    );
    let build = r#"AmdgpuBuild::new("ops").file("native/sum.hip").arch("gfx942").output(AmdgpuOutput::StaticLib)
        .flag("-Xarch_host").flag("-fsanitize=undefined").compile()?;"#;
    let main = r#"unsafe extern "C" { safe fn sum(a: i32, b: i32) -> i32; } fn main() { sum(i32::MAX, 1); }"#;
    project
        .env("KERNELSMITH_CLANG", "clang-22")
        .make_crate(&[], build, main);
    assert_has(
        succeeds(&mut project.cargo("run")),
        &["signed integer overflow"],
    );
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn the_device_link_takes_what_others_compiled_as_relocatable() {
    let mut project = project();
    project
        .write("archived.hip", "#include <hip/hip_runtime.h>\n__device__ int next(int x) { return x + 1; }\n\
            __global__ void theirs() {}\nextern \"C\" void launch_theirs() { theirs<<<1, 1>>>(); }")
        .write("loose.hip", "__attribute__((device)) int twice(int x) { return 2 * x; }")
        .write("own.hip", "#include <hip/hip_runtime.h>\n__device__ int next(int), twice(int);\n\
            __global__ void ours(int *p) { if (p) *p = twice(next(*p)); }\nextern \"C\" void launch_theirs();\n\
            extern \"C\" int run() { ours<<<1, 1>>>(nullptr); launch_theirs(); return hipDeviceSynchronize(); }")
        .write("main.cpp", "extern \"C\" int run(); int main() { return run(); }");
    let script = r#"hipcc() { clang++-22 -fgpu-rdc -fPIC -D__AMDGCN_WAVEFRONT_SIZE=32 --offload-arch=gfx1030 --offload-arch=gfx1100 "--rocm-path=$ROCM_PATH" "$@"; }
        hipcc -c archived.hip loose.hip own.hip main.cpp
        mkdir deps && ar crs deps/libthird.a archived.o
        hipcc --hip-link main.o own.o loose.o -Ldeps -lthird "-Wl,--allow-shlib-undefined,-rpath,$ROCM_PATH/lib" -o ../plain"#;
    succeeds(project.command("sh").args(["-ec", script]));

    let build = r#"AmdgpuBuild::new("ops").file("own.hip").arch("gfx1030").arch("gfx1100").output(AmdgpuOutput::StaticLib)
        .device_link(true).link_flag("loose.o").link_flag("-Ldeps").link_flag("-lthird").compile()?;"#;
    let main = r#"unsafe extern "C" { safe fn run() -> i32; } fn main() { assert_eq!(run(), 0); }"#;
    project
        .env("KERNELSMITH_CLANG", "clang-22")
        .make_crate(&[], build, main);
    // HIP 6.3 finds no device code in a program whose path has a blank.
    for program in [project.home.path().join("plain"), project.build_program()] {
        let gpu = Gpu::new("gfx1100");
        succeeds(&mut gpu.command(&program));
        let dispatches = gpu.take_dispatches();
        let kernels: Vec<_> = dispatches.iter().map(|launch| &launch.kernel).collect();
        assert_eq!(kernels, ["_Z4oursPi", "_Z6theirsv"]);
    }
}
