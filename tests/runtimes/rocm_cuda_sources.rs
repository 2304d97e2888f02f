//! CUDA sources that compile for AMD: what they compute on the host, what is refused, and what the real HIP loads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernelsmith::{AmdgpuBuild, AmdgpuOutput, Artifacts, CudaExt, CudaOutput, ObjectInfo};

use crate::support::amd_rig::{Gpu, Load, Loaded, Runtime, rocm_root};
use crate::support::*;

fn project() -> Project {
    let mut project = Project::new();
    project
        .env("ROCM_PATH", rocm_root())
        .env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13"));
    copy_tree(&fixture("cuda-sources"), &project.root);
    project
}

fn for_amd(file: impl AsRef<Path>, arch: &str) -> AmdgpuBuild {
    let mut build = AmdgpuBuild::new("ops");
    build.file(file).arch(arch).cuda_sources(true).clone()
}

#[track_caller]
fn compile(project: &Project, build: &impl kernelsmith::Builder) -> Artifacts {
    let built = project.kernels().add(build).compile();
    built.unwrap_or_else(|error| panic!("{error}"))
}

/// Links a library that has a `main`.
fn program(project: &Project, build: &mut AmdgpuBuild) -> PathBuf {
    let built = compile(project, build.output(AmdgpuOutput::StaticLib));
    let lib = rocm_root().join("lib");
    let mut link = project.command("c++");
    link.arg(built.library().unwrap()).arg("-L").arg(&lib);
    link.arg(format!("-Wl,-rpath,{}", lib.display()));
    succeeds(link.args(["-lamdhip64", "-Wl,--allow-shlib-undefined", "-o", "../ours"]));
    // HIP 6.3 finds no device code in a program whose path has a blank.
    project.home.path().join("ours")
}

#[test]
#[ignore = "needs clang 22, ROCm and CUDA 13's headers"]
fn each_intrinsic_and_conversion_gives_nvidias_result() {
    let project = project();
    let ours = program(
        &project,
        for_amd("values.cu", "gfx1100").flags(["-O0", "-w"]),
    );
    let include = required("KERNELSMITH_TEST_CUDA13").join("include");
    let mut plain = project.command("g++");
    plain.args([
        "-x",
        "c++",
        "-std=c++17",
        "-w",
        "values.cu",
        "-o",
        "nvidias",
    ]);
    succeeds(
        plain
            .arg("-I")
            .arg(&include)
            .arg("-I")
            .arg(include.join("cccl")),
    );

    let ours = succeeds(&mut Command::new(ours));
    let nvidias = succeeds(&mut Command::new(project.path("nvidias")));
    assert!(nvidias.lines().count() > 800);
    assert_eq!(ours.lines().count(), nvidias.lines().count());
    let hash = |line: &str| line.rsplit(' ').next().map(String::from);
    let pairs = ours.lines().zip(nvidias.lines());
    let wrong: Vec<_> = pairs
        .filter(|(one, other)| hash(one) != hash(other))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn a_warp_has_32_lanes_in_a_wave_of_either_size() {
    let project = project();
    let program = program(&project, for_amd("warp.cu", "gfx942").include("simulated"));
    for [lanes, threads] in [["32", "32"], ["64", "64"], ["64", "48"]] {
        let printed = succeeds(Command::new(&program).args([lanes, threads]));
        assert!(printed.starts_with("0 of "), "{printed}");
    }
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn what_would_compute_something_else_is_refused_with_its_line() {
    let project = project();
    for (statement, words) in [
        (
            r#"asm("mov.u32 %0, %%laneid;" : "=r"(*p));"#,
            ["inline PTX", "mov.u32"],
        ),
        (
            r#"asm("mov.u64 %0, 1;" : "=l"(*(long *)p));"#,
            ["inline PTX", "'=l'"],
        ),
        (
            "*p = __ballot(*p) + __fadd_rz(1, 2) + __ll2double_rz(*p);",
            ["'__ballot'", "'__ll2double_rz'"],
        ),
        ("#include <mma.h>", ["'mma.h'", "only the common parts"]),
    ] {
        project.write(
            "k.cu",
            format!("__global__ void k(int *p) {{\n{statement}\n}}\n"),
        );
        let error = project
            .kernels()
            .add(&for_amd("k.cu", "gfx942"))
            .compile()
            .unwrap_err();
        assert_has(&error, &["k.cu:2:"]);
        assert_has(&error, &words);
    }
    project.write("k.cu", "#include <cuda_fp16.h>");
    let mut build = for_amd("k.cu", "gfx942");
    let error = project.kernels().add(build.cuda_sources(false)).compile();
    assert_has(error.unwrap_err(), &["call `cuda_sources(true)`"]);
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn a_product_keeps_its_sign_when_it_becomes_a_half() {
    let project = project();
    let source =
        "#include <cuda_fp16.h>\n__global__ void k(half *h, float a, float b) { *h = a * b; }";
    let built = compile(project.write("k.cu", source), &for_amd("k.cu", "gfx942"));
    let code = succeeds(
        Command::new("llvm-objdump-22")
            .arg("-d")
            .args(built.files()),
    );
    assert!(
        code.contains("v_cvt_f16_f32") && !code.contains("v_fma_mix"),
        "{code}"
    );
}

const HOST_CODE: &str = r#"#include <cuda.h>
#include <cuda/std/type_traits>
#include <cuda_runtime_api.h>
__constant__ int table[4];
__device__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y, a.z, a.w}; }
__device__ float atomicMax(float *p, float x) { return atomicMax((int *)p, __float_as_int(x)); }
template <class T> __global__ void k(T *p) {
    const uint3 thread = threadIdx;
    static_assert(cuda::std::is_same<decltype(rsqrt(1.f) + exp10(1.f)), float>::value, "");
    p[2].x = atomicMax(&p[3].x, __syncthreads_or(thread.x));
    static_assert(cuda::std::is_same<T, float4>::value && warpSize == 32, "");
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 860
#error
#endif
    p[0] = p[1] + make_float4(table[atomicAdd_block((int *)p, 1u)], 0, 0, 0);
}
#define OK(call) if (cudaError_t status = call) return printf("%s: %s\n", #call, cudaGetErrorString(status));
extern "C" int device_count(void);
int main() {
    cudaDeviceProp device;
    int lanes, minor, values[4] = {};
    float4 *p;
    float *pinned;
    cudaStream_t stream;
    OK(cudaGetDeviceProperties(&device, 0))
    OK(cudaDeviceGetAttribute(&lanes, cudaDevAttrWarpSize, 0))
    OK(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0))
    OK(cudaMalloc(&p, 64))
    OK(cudaMallocHost(&pinned, 64))
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))
    OK(cudaMemcpyToSymbol(table, values, sizeof values))
    OK(cudaFuncSetAttribute(k<float4>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024))
    k<<<2, 64, 0, stream>>>(p);
    void *arguments[] = {&p};
    OK(cudaLaunchKernel(k<float4>, 3, 32, arguments))
    OK(cudaDeviceSynchronize())
    printf("%d of %d.%d and %d, with %d and %d lanes", device_count(), device.major, device.minor, minor, device.warpSize, lanes);
}
"#;

#[test]
#[ignore = "needs clang 19 and ROCm"]
fn host_code_launches_through_hip_and_sees_the_gpu_that_was_compiled_for() {
    let mut project = project();
    let in_c = "#include <cuda_runtime.h>\nint device_count(void) { int n; return cudaGetDeviceCount(&n) == cudaSuccess ? n : 0; }";
    project.write("host.cu", HOST_CODE).write("count.c", in_c);
    let mut build = for_amd("host.cu", "gfx942");
    build
        .file("count.c")
        .clang("clang-19")
        .define("KERNELSMITH_CUDA_ARCH", "860")
        .prebuilt("prebuilt");
    project.env("KERNELSMITH_PREBUILT", "update");
    program(&project, &mut build);

    // Our headers are no input of the folder's.
    let mut user = project.second_checkout();
    user.env("KERNELSMITH_PREBUILT", "check");
    let program = program(&user, build.clang("absent"));
    let gpu = Gpu::new("gfx942");
    assert_eq!(
        succeeds(&mut gpu.command(program)),
        "1 of 8.6 and 6, with 32 and 32 lanes"
    );
    let grids: BTreeSet<_> = gpu
        .take_dispatches()
        .iter()
        .map(|launch| launch.grid[0])
        .collect();
    assert_eq!(grids, [2, 3].into());
}

fn names_of_kernels(object: &ObjectInfo) -> Vec<String> {
    object
        .kernels
        .iter()
        .map(|kernel| kernel.name.clone())
        .collect()
}

/// The real HIP must find each kernel that nvcc makes for `sm_80`.
fn assert_has_candles_kernels(stems: &str, archs: &[&str]) {
    let project = project();
    let dir = required("KERNELSMITH_TEST_CANDLE").join("src");
    let files: Vec<_> = stems
        .split(' ')
        .map(|stem| dir.join(format!("{stem}.cu")))
        .collect();
    let mut nvidia = CudaExt::new("nvidia");
    let mut amd = AmdgpuBuild::new("amd");
    for file in &files {
        nvidia.file(file);
        amd.file(file);
    }
    let expected = compile(&project, nvidia.arch("80").output(CudaOutput::Ptx));
    let built = compile(
        &project,
        amd.archs(archs).cuda_sources(true).module_per_file(true),
    );
    for arch in archs {
        let mut loads = Vec::new();
        for stem in stems.split(' ') {
            let objects = &built.module(stem).unwrap().objects;
            let object = objects.iter().find(|object| object.arch == *arch).unwrap();
            let kernels = names_of_kernels(&expected.module(stem).unwrap().objects[0]);
            assert!(!kernels.is_empty());
            announce(&format!(
                "{stem}.cu has {} kernels to find on {arch}",
                kernels.len()
            ));
            loads.push(Load {
                file: object.path.clone(),
                kernels,
                variables: Vec::new(),
            });
        }
        assert_eq!(
            Gpu::new(arch).load(Runtime::Hip, &loads),
            vec![Loaded::FoundAll; files.len()]
        );
    }
}

#[test]
#[ignore = "needs nvcc 13, clang 22, ROCm and candle's sources"]
fn some_of_candles_files_keep_every_kernel() {
    assert_has_candles_kernels("fill sort", &["gfx1201"]);
}

#[test]
#[ignore = "needs nvcc 13, clang 22, ROCm and candle's sources"]
fn whole_projects_candles_files_keep_every_kernel() {
    let stems = "affine binary cast conv fill indexing quantized reduce sort ternary unary";
    assert_has_candles_kernels(stems, &["gfx1100", "gfx1201"]);
}

/// The files of mistralrs-quant's library that use no CUB, no tensor cores and no inline PTX.
#[test]
#[ignore = "needs clang 22, ROCm and mistral.rs's sources"]
fn whole_projects_a_library_of_mistral_rs_builds_and_launches() {
    let project = project();
    let ports = variable("KERNELSMITH_TEST_PORTS").unwrap();
    let dir = ports
        .lines()
        .find_map(|line| line.strip_prefix("mistralrs-quant="))
        .unwrap();
    let main = r#"extern "C" void launch_pack_4bit_kernel(const unsigned char *, unsigned char *, size_t, size_t, cudaStream_t);
        int main() { launch_pack_4bit_kernel(0, 0, 64, 64, 0); return cudaDeviceSynchronize(); }"#;
    project.write("main.cu", main);
    let mut build = for_amd("main.cu", "gfx1100");
    build
        .files([format!("{dir}/kernels/*/*.cu")])
        .host_functions(true);
    for left_out in [
        "*_dummy.cu",
        "marlin_*.cu",
        "*_wmma.cu",
        "ops.cu",
        "dequant.cu",
    ] {
        build.exclude(left_out);
    }
    let program = program(&project, &mut build);
    let gpu = Gpu::new("gfx1100");
    succeeds(&mut gpu.command(program));
    assert_has(&gpu.take_dispatches()[0].kernel, &["pack_4bit"]);
}
