//! Every user of a crate gets the same methods, whichever architectures they build.

use kernelsmith::{AmdgpuBuild, CudaExt, CudaOutput, Launchers};

use crate::launchers::{cuda_project, launchers_of, methods_in};
use crate::support::*;

const SOURCE: &str = r#"
#include "more.cuh"
extern "C" __global__ void everywhere() {}
#if __CUDA_ARCH__ < 800
extern "C" __global__ void old() {}
typedef float Real;
#else
typedef double Real;
#endif
#if __CUDA_ARCH__ == 890
extern "C" __global__ void ada() {}
#endif
#if __CUDA_ARCH__ >= 800 && \
    __CUDA_ARCH__ < 860
extern "C" __global__ void ampere() {}
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
extern "C" __global__ void hopper() {}
#endif
extern "C" __global__ void differs(Real *p) {}
struct Large { int values[100]; };
extern "C" __global__ void guarded(size_t n, Large large, int *p) {
#if __CUDA_ARCH__ >= 800
    *p = large.values[n];
#endif
}
"#;
const HEADER: &str = "#if __CUDA_ARCH__ >= 1200\n#elif __CUDA_ARCH__ >= 1000\nextern \"C\" __global__ void blackwell() {}\n#endif\n";

const GUARDED: &str = "guarded(n: usize, large: Large, p: &mut DevicePointer<i32>)";

fn ptx(files: &[&str]) -> CudaExt {
    let mut build = CudaExt::new("gpu");
    build
        .files(files)
        .output(CudaOutput::Ptx)
        .launchers(Launchers::Raw);
    build
}

#[test]
#[ignore = "needs nvcc 13"]
fn cudas_methods_are_the_same_for_every_chip() {
    let mut project = cuda_project();
    let needs_hopper = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900\n#error\n#endif\n__global__ void needs_hopper(int n) {}";
    project
        .write("ops.cu", SOURCE)
        .write("more.cuh", HEADER)
        .write("new.cu", needs_hopper);
    let mut build = ptx(&["ops.cu", "new.cu"]);
    build.file_min_arch("new.cu", "9.0");
    for chip in ["75", "86", "120"] {
        let code = launchers_of(project.env("CUDA_COMPUTE_CAP", chip), &build);
        assert_eq!(
            methods_in(&code),
            [
                "ada()",
                "ampere()",
                "blackwell()",
                "everywhere()",
                GUARDED,
                "hopper()",
                "needs_hopper(n: i32)",
                "old()"
            ]
        );
        assert_has(
            code,
            &["`differs` has no launcher, since its parameters differ"],
        );
    }
    assert_eq!(
        project
            .second_checkout()
            .kernels()
            .add(&build)
            .compile()
            .unwrap()
            .steps_run(),
        0
    );

    // An author who names the architectures pays for no others.
    assert_eq!(
        methods_in(&launchers_of(&project, build.arch("80"))),
        [
            "ampere()",
            "differs(p: &mut DevicePointer<f64>)",
            "everywhere()",
            GUARDED,
            "needs_hopper(n: i32)"
        ]
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_source_that_refuses_some_chips_still_has_its_methods() {
    let mut project = cuda_project();
    let source = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800\n#error too old\n#endif\n__global__ void k() {}";
    project
        .env("CUDA_COMPUTE_CAP", "86")
        .write("ops.cu", source);
    assert_eq!(
        methods_in(&launchers_of(&project, &ptx(&["ops.cu"]))),
        ["k()"]
    );
}

#[test]
#[ignore = "needs clang 22"]
fn amds_methods_are_too() {
    let mut project = Project::new();
    let source = "#ifdef __gfx942__\n__global__ void mi300() {}\n#elif defined(__GFX12__)\n__global__ void rdna4() {}\n\
                  #else\n__global__ void others() {}\n#endif";
    project.write("ops.hip", source);
    let mut build = AmdgpuBuild::new("gpu");
    build.file("ops.hip").launchers(Launchers::Raw);
    for chip in ["gfx942", "gfx1030"] {
        let code = launchers_of(project.env("KERNELSMITH_AMDGPU_ARCH_LIST", chip), &build);
        assert_eq!(methods_in(&code), ["mi300()", "others()", "rdna4()"]);
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_checked_in_kernel_stays_only_while_some_chip_has_it() {
    let mut project = cuda_project();
    let guarded = "#define ADA 890\n#if __CUDA_ARCH__ == ADA\n__global__ void ada() {}\n#endif\n__global__ void k(int n) {}\n";
    project.write("ops.cu", format!("{guarded}__global__ void deleted() {{}}"));
    let mut build = ptx(&["ops.cu"]);
    build.signatures("gpu.signatures");
    project
        .env("CUDA_COMPUTE_CAP", "89")
        .env("KERNELSMITH_PREBUILT", "update");
    launchers_of(&project, &build);

    project
        .env("CUDA_COMPUTE_CAP", "80")
        .env("KERNELSMITH_PREBUILT", "check");
    assert_eq!(
        methods_in(&launchers_of(&project, &build)),
        ["ada()", "deleted()", "k(n: i32)"]
    );

    project.write("ops.cu", guarded);
    let error = project.kernels().add(&build).compile().unwrap_err();
    assert_has(error, &["gpu.signatures is out of date"]);
    project.env("KERNELSMITH_PREBUILT", "");
    assert_eq!(
        methods_in(&launchers_of(&project, &build)),
        ["ada()", "k(n: i32)"]
    );

    // This toolkit cannot tell what a later chip has.
    project.write(
        "ops.cu",
        format!("{guarded}#if __CUDA_ARCH__ >= 2000\n__global__ void deleted() {{}}\n#endif"),
    );
    assert_eq!(
        methods_in(&launchers_of(&project, &build)),
        ["ada()", "deleted()", "k(n: i32)"]
    );
}
