//! `cargo run --target aarch64-unknown-linux-gnu`, under qemu.

use crate::support::*;

const RUN: &str = "run --target aarch64-unknown-linux-gnu";
const SOURCE: &str = r#"static_assert((char)-1 > 0, "char is unsigned on Arm");
__global__ void k() {}
extern "C" int answer() { k<<<1, 1>>>(); return 42; }
"#;
const MAIN: &str = r#"unsafe extern "C" { safe fn answer() -> i32; } fn main() { print!("{} on {}", answer(), std::env::consts::ARCH); }"#;
const LIBRARY: &str = r#"CudaExt::new("ops").file("native/a.cu").output(CudaOutput::StaticLib)"#;

fn project() -> Project {
    let mut project = Project::new();
    project
        .env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA_ARM"))
        .env("CUDA_COMPUTE_CAP", "87")
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER",
            "aarch64-linux-gnu-gcc",
        )
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
        )
        .write("native/a.cu", SOURCE);
    project
}

#[test]
#[ignore = "needs qemu, a cross compiler, nvcc 13 and clang 22"]
fn a_library_runs_also_from_a_prebuilt_folder() {
    let mut project = project();
    project.write(
        "native/b.hip",
        "static_assert((char)-1 > 0, \"\"); __global__ void k() {}",
    );
    let build = format!(
        r#"{LIBRARY}.prebuilt("prebuilt").compile()?;
        CudaExt::new("embedded").file("native/a.cu").prebuilt("prebuilt").compile()?;
        AmdgpuBuild::new("amd").file("native/b.hip").arch("gfx942").prebuilt("prebuilt").compile()?;"#
    );
    project.make_crate(&[], &build, MAIN);
    assert_has(
        succeeds(project.cargo(RUN).env("KERNELSMITH_PREBUILT", "update")),
        &["42 on aarch64"],
    );
    assert_has(
        succeeds(&mut project.env("CUDA_HOME", "nowhere").cargo(RUN)),
        &["42 on aarch64"],
    );
}

#[test]
#[ignore = "needs qemu, a cross compiler and nvcc 13"]
fn host_functions_get_their_structs_intact() {
    let project = project();
    copy_tree(&fixture("host-functions"), &project.root);
    let build = r#"CudaExt::new("ops").files(["ops.cu", "plain.c", "extra.cpp"]).output(CudaOutput::StaticLib)
        .host_functions(true).map_type("cudaStream_t", "crate::Stream").compile()?;"#;
    let main = std::fs::read_to_string(project.path("main.rs")).unwrap();
    project.make_crate(&[], build, &main);
    assert_has(succeeds(&mut project.cargo(RUN)), &["intact on aarch64"]);
}

#[test]
#[ignore = "needs qemu, a cross compiler, CMake and nvcc 13"]
fn a_cmake_project_with_cuda_runs() {
    let project = project();
    project.write(
        "native/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p CXX CUDA)\nadd_library(p a.cu)\n",
    );
    project.make_crate(
        &[],
        r#"CMakeRuntime::new("rt", "native").link_target("p").compile()?;"#,
        MAIN,
    );
    assert_has(succeeds(&mut project.cargo(RUN)), &["42 on aarch64"]);
}

#[test]
#[ignore = "needs qemu, a cross compiler and nvcc 13"]
fn jetsons_directory_can_be_chosen() {
    let mut project = project();
    let (toolkit, both) = (
        required("KERNELSMITH_TEST_CUDA_ARM"),
        project.home.path().join("both"),
    );
    copy_tree(&toolkit.join("bin"), &both.join("bin"));
    std::fs::create_dir(both.join("targets")).unwrap();
    for (target, link) in [
        ("nvvm", "nvvm"),
        ("targets/x86_64-linux", "targets/x86_64-linux"),
        ("targets/sbsa-linux", "targets/aarch64-linux"),
    ] {
        os::symlink(toolkit.join(target), both.join(link)).unwrap();
    }
    project
        .write(
            both.join("targets/sbsa-linux/include/cuda_runtime.h"),
            "#error the servers' headers",
        )
        .write(
            both.join("targets/sbsa-linux/lib/libcudart_static.a"),
            "the servers' runtime",
        );
    project
        .env("CUDA_HOME", both)
        .env("KERNELSMITH_CUDA_TARGET_DIR", "aarch64-linux");
    project.make_crate(&[], &format!("{LIBRARY}.compile()?;"), MAIN);
    assert_has(succeeds(&mut project.cargo(RUN)), &["42 on aarch64"]);
}
