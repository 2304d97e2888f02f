//! `Launchers::Driver`, on the stand-in CUDA driver and on the real HIP.

use std::fs;

use kernelsmith::{AmdgpuBuild, CudaExt, Family, Launchers};

use crate::nvidia_rig::NvidiaRig;
use crate::support::amd_rig::{Gpu, rocm_root};
use crate::support::light_cuda::light_cuda;
use crate::support::*;

fn example() -> Project {
    let mut project = Project::new();
    project
        .env("ROCM_PATH", rocm_root())
        .env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13"))
        .make_example("portable-launch");
    project
}

#[test]
#[ignore = "needs nvcc 13, clang 22 and ROCm"]
fn the_example_launches_on_either_vendor_and_starts_with_neither() {
    let mut project = example();
    project
        .env("KERNELSMITH_PREBUILT", "check")
        .env("KERNELSMITH_CUDA_ARCH_LIST", "8.0+PTX")
        .env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx942");
    let program = project.build_program();

    let rig = NvidiaRig::new("12.0", "13.0");
    let printed = succeeds(rig.attach(&mut project.command(&program)));
    assert_has(printed, &["compute_80", "the result is right"]);

    // No instruction runs there, and the example has to notice.
    let gpu = Gpu::new("gfx942");
    assert_has(
        fails(&mut gpu.command(&program)),
        &["gfx942", "the result is wrong: 0"],
    );
    let [evaluate, sum] = &gpu.take_dispatches()[..] else {
        panic!("there were not two launches")
    };
    assert_eq!(
        (evaluate.kernel.as_str(), evaluate.grid),
        ("evaluate", [4, 1, 1])
    );
    assert_eq!(
        evaluate.kernargs[..8],
        [1000_u32, 1].map(u32::to_le_bytes).concat()
    );
    assert_eq!(sum.kernel, "_Z3sumIfEvjPKT_PS0_");
    assert_eq!(sum.kernargs[8..16], evaluate.kernargs[8..16]);

    let mut without_gpu = project.command(&program);
    without_gpu
        .env("CUDA_VISIBLE_DEVICES", "-1")
        .env("ROCR_VISIBLE_DEVICES", "");
    assert_has(
        succeeds(&mut without_gpu),
        &["nothing was launched: no GPU can be used"],
    );
}

const MODES: &str = r#"#include <cooperative_groups.h>
__device__ unsigned counter = 5;
extern "C" __global__ void count(unsigned by) { atomicAdd(&counter, by); }
extern "C" __global__ void __launch_bounds__(64) bounded(size_t, const float4 *) {}
extern "C" __global__ void in_step(unsigned by) {
    atomicAdd(&counter, by);
    cooperative_groups::this_grid().sync();
}
template <int N> __global__ void add(unsigned by) { atomicAdd(&counter, N * by); }
"#;

const BUILD_MODES: &str = r#"let family = Family::new("add", "add<{N}>").values("N", [10, 100]);
    Kernels::new("gpu")
        .add(CudaExt::new("nvidia").file("ops.cu").arch("90").output(CudaOutput::Ptx).launchers(Launchers::Driver).family(family.clone()))
        .add(AmdgpuBuild::new("ops").file("ops.cu").arch("gfx1100").cuda_sources(true).launchers(Launchers::Driver).family(family))
        .compile()?;"#;

#[test]
#[ignore = "needs nvcc 13, clang 22 and ROCm"]
fn variables_families_and_launch_modes_work_for_both() {
    let project = example();
    project
        .write("ops.cu", MODES)
        .build_rs(BUILD_MODES)
        .write("src/main.rs", include_str!("programs/driver_modes.rs"));
    let program = project.build_program();
    let for_both = [
        "one module has compute_90 and gfx1100",
        "only for N = 10, N = 100",
        "allows 64 threads",
    ];

    let rig = NvidiaRig::new("9.0", "13.0");
    let printed = succeeds(rig.attach(&mut project.command(&program)));
    assert_has(&printed, &for_both);
    assert_has(
        &printed,
        &[
            "Nvidia: 5 at first, 1231 at last",
            "cluster: Ok",
            "much memory: Ok",
        ],
    );
    let launches = rig.launches();
    let modes: Vec<_> = launches
        .iter()
        .map(|one| (one.is_cooperative, one.is_programmatic, one.cluster))
        .collect();
    let plain = (false, false, None);
    assert_eq!(
        modes,
        [
            plain,
            plain,
            (true, false, None),
            (false, true, None),
            (false, false, Some([2, 1, 1])),
            plain
        ]
    );

    let gpu = Gpu::new("gfx1100");
    let printed = succeeds(&mut gpu.command(&program));
    assert_has(&printed, &for_both);
    assert_has(
        &printed,
        &[
            "cooperative on AMD: [\"in_step\"]",
            "have no clusters",
            "much memory: Err",
        ],
    );
    let kernels: Vec<_> = gpu
        .take_dispatches()
        .into_iter()
        .map(|one| one.kernel)
        .collect();
    assert_eq!(kernels, ["count", "_Z3addILi100EEvj", "count"]);
    // The stand-in GPU has no barrier for a grid, and runs no kernel that would change the variable.
    assert_has(
        &printed,
        &[
            "cooperative: Err(hipModuleLaunchCooperativeKernel",
            "1000 at last",
        ],
    );
}

/// Both builders of `source`, whose AMD side is plain HIP.
fn twins(project: &Project, source: &str) -> (CudaExt, AmdgpuBuild) {
    project.write("ops.cu", source);
    let mut nvidia = CudaExt::new("nvidia");
    nvidia
        .file("ops.cu")
        .arch("80")
        .launchers(Launchers::Driver);
    let mut amd = AmdgpuBuild::new("amd");
    amd.file("ops.cu")
        .arch("gfx1100")
        .no_device_libs()
        .launchers(Launchers::Driver);
    (nvidia, amd)
}

fn generate(project: &Project, nvidia: &CudaExt, amd: &AmdgpuBuild) -> kernelsmith::Result<String> {
    let built = project.kernels().add(amd).add(nvidia).compile()?;
    Ok(fs::read_to_string(built.generated_file().with_extension("launchers.rs")).unwrap())
}

#[test]
#[ignore = "needs nvcc 13 and clang 22"]
fn what_differs_between_the_vendors_gets_no_method() {
    let mut project = Project::new();
    project.env("CUDA_HOME", light_cuda());
    let source = "#ifdef __HIP__
        #define PICK(cuda, amd) amd
        #else
        #define PICK(cuda, amd) cuda
        #endif
        enum Mode { Slow, Fast };
        struct Shared { Mode mode; };
        struct Inner { PICK(int, float) x; };
        struct Outer { Inner inner; };
        struct PICK(OfCuda, OfAmd) { int x; };
        constexpr int LANES = PICK(32, 64);
        __device__ PICK(int, float) level;
        static __device__ int own;
        #ifdef __HIP__
        __attribute__((managed)) __device__ double shared_with_host;
        #endif
        __global__ void same(Shared) { own++; }
        __global__ void renamed(PICK(OfCuda, OfAmd)) {}
        __global__ void nested(const Outer *outer) {}
        __global__ void narrower(PICK(long, int) n) {}
        __global__ void written(PICK(const, ) int *p) {}
        __global__ void PICK(only_cuda, only_amd)(Shared) {}
        template <class T> __global__ void typed(T) {}";
    let (mut nvidia, mut amd) = twins(&project, source);
    nvidia.family(Family::new("typed", "typed<{T}>").types("T", ["int", "float"]));
    amd.family(Family::new("typed", "typed<{T}>").types("T", ["int", "short"]));
    let code = generate(&project, &nvidia, &amd).unwrap();
    let launchers = code.split("pub unsafe fn ").skip(1);
    let mut names: Vec<_> = launchers
        .filter_map(|rest| rest.split(['(', '<']).next())
        .collect();
    names.sort();
    assert_eq!(names, ["only_amd", "only_cuda", "renamed", "same", "typed"]);
    assert_has(
        &code,
        &[
            "_Z7renamed6OfCuda\\0\", \"_Z7renamed5OfAmd",
            "its parameter `outer` differs between CUDA and AMD",
            "`level` has no handle",
            "pub fn own(",
            "pub fn shared_with_host(",
            "`i32`, `f32`, `i16`",
        ],
    );
    for once in ["pub struct Ops ", "pub struct Shared", "pub struct Mode"] {
        assert_eq!(code.matches(once).count(), 1, "{once}");
    }
    assert!(!code.contains("pub struct Amd") && !code.contains(".managed"));

    let error = generate(
        &project,
        nvidia.clone().constant("LANES"),
        amd.clone().constant("LANES"),
    );
    assert_has(
        error.unwrap_err(),
        &["`LANES` differs between `nvidia` and `amd`"],
    );
    project.write("more.cu", "__global__ void more() {}");
    let error = generate(&project, &nvidia, amd.file("more.cu"));
    assert_has(
        error.unwrap_err(),
        &["both compile ops.cu", "module_per_file"],
    );
    let code = generate(&project, &nvidia, amd.module_per_file(true)).unwrap();
    assert_has(code, &["pub struct Ops ", "pub struct More "]);
}
