//! What a kernel needs from its launch is read from PTX and from machine code alike.

use std::collections::BTreeMap;
use std::fs;

use crate::*;

const SOURCE: &str = r#"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__device__ __noinline__ void wait(const cg::grid_group &grid) { cg::sync(grid); }
__device__ __noinline__ void wait_for_grid() { cg::this_grid().sync(); }
__device__ __noinline__ void go_on() {}
__device__ void (*steps[])() = {wait_for_grid, go_on};
extern "C" {
__global__ void syncs(int *p) { p[0] = 1; cg::this_grid().sync(); p[1] = p[2]; }
__global__ void calls(int *p) { p[0] = 1; wait(cg::this_grid()); p[1] = p[2]; }
__global__ void indirect(int *p) { steps[*p](); }
__global__ void arrives(int *p) { auto grid = cg::this_grid(); grid.barrier_wait(grid.barrier_arrive()); }
__global__ void ranks(int *p) { if (*p) __trap(); atomicAdd(p + cg::this_grid().thread_rank(), 1); }
__global__ void asks(int *p) { *p = cg::this_grid().is_valid(); }
__global__ void block(int *p) { if (*p) __trap(); __threadfence(); cg::this_thread_block().sync(); }
}
"#;
const CLUSTERS: &str = r#"extern "C" {
__global__ void __cluster_dims__(2, 3, 1) fixed() {}
__global__ void __cluster_dims__() any_size() {}
__global__ void __launch_bounds__(128, 1, 4) bounded() {}
}"#;

/// For each architecture in the generated Rust, the kernels that have this call.
fn kernels_with(built: &Artifacts, call: &str) -> BTreeMap<String, Vec<String>> {
    let mut kernels = BTreeMap::<String, Vec<String>>::new();
    let mut arch = "";
    let code = fs::read_to_string(built.generated_file()).unwrap();
    for line in code.lines() {
        let name = line.split('"').nth(1).unwrap_or_default();
        if line.contains("CodeObject::__new") {
            arch = name;
            kernels.entry(arch.into()).or_default();
        } else if line.contains(call) {
            kernels.get_mut(arch).unwrap().push(name.into());
        }
    }
    assert!(!kernels.is_empty());
    kernels
}

#[track_caller]
fn assert_finds_grid_barriers(toolkit: &Path, archs: &str, one_arch: &str) {
    let project = project_with(toolkit);
    project.write("k.cu", SOURCE);
    let cubin = ext(CudaOutput::Cubin, &["k.cu"], one_arch);
    let ptx = ext(CudaOutput::Ptx, &["k.cu"], one_arch);
    let builders = [
        ext(CudaOutput::Cubin, &["k.cu"], archs),
        cubin.clone().flag("-G").clone(),
        cubin.clone().device_link(true).clone(),
        ptx.clone().flag("-G").clone(),
        ptx,
    ];
    for (index, builder) in builders.iter().enumerate() {
        let built = build(&project, builder);
        for (arch, kernels) in kernels_with(&built, "__with_cooperative_launch") {
            let expected = ["arrives", "calls", "indirect", "syncs"];
            assert_eq!(kernels, expected, "builder {index}, {arch}");
        }
    }
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn grid_barriers_are_found_with_nvcc_12() {
    assert_finds_grid_barriers(&conda(), "70 100", "80");
}

#[test]
#[ignore = "needs nvcc 13"]
fn grid_barriers_are_found_with_nvcc_13() {
    assert_finds_grid_barriers(&wheels(), "75 120", "90");
}

#[test]
#[ignore = "needs the newest nvcc"]
fn grid_barriers_are_found_with_the_newest_nvcc() {
    assert_finds_grid_barriers(&newest(), "89 90 110", "120");
}

#[test]
#[ignore = "needs nvcc 13"]
fn clusters_are_read_and_survive_a_prebuilt_folder() {
    let mut project = project();
    project.write("k.cu", CLUSTERS);
    let mut fatbin = ext(CudaOutput::Fatbin, &["k.cu"], "90 120+PTX");
    fatbin.prebuilt("prebuilt");
    for mode in ["update", ""] {
        let built = build(project.env("KERNELSMITH_PREBUILT", mode), &fatbin);
        for (call, kernel) in [
            ("__with_required_cluster([2, 3, 1])", "fixed"),
            ("__with_cluster_size_needed", "any_size"),
        ] {
            let by_arch = Vec::from_iter(kernels_with(&built, call).into_values());
            assert_eq!(by_arch, [[kernel]; 3], "{mode}");
        }
    }
}
