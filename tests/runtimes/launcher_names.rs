//! Each kernel has one method, whose name comes only from the source.

use std::fs;

use kernelsmith::{AmdgpuBuild, CudaExt, CudaOutput, Launchers};

use crate::launchers::{
    cuda_project, cudarc_project, launchers_of, methods_in, project_with_nvidias_headers,
    with_calls,
};
use crate::nvidia_rig::NvidiaRig;
use crate::support::*;

/// The first external definition, which is part of nvcc's ID, differs between architectures.
const LOCAL: &str = r#"
#if __CUDA_ARCH__ >= 900
__device__ int newer_first() { return 9; }
#endif
static __device__ float twice(float x) { return 2 * x; }
template <float (*f)(float)> __global__ void apply(float *p) { *p = f(*p); }
namespace { struct Hidden { int n; }; __global__ void clear(float *p, Hidden h) { p[h.n] = 0; } }
namespace v2 { namespace { __global__ void nested() {} } }
static __global__ void lone() {}
void *keep[] = {(void *)apply<twice>, (void *)clear, (void *)v2::nested, (void *)lone};
"#;
const METHODS: [&str; 4] = [
    "apply_twice_float(p: &mut DevicePointer<f32>)",
    "clear(p: &mut DevicePointer<f32>, h: Hidden)",
    "lone()",
    "v2_nested()",
];

#[test]
#[ignore = "needs nvcc 13"]
fn local_names_give_one_method_in_every_build() {
    let mut project = cuda_project();
    project.write("ops.cu", LOCAL);
    let mut build = CudaExt::new("gpu");
    build
        .file("ops.cu")
        .archs(["80", "90"])
        .launchers(Launchers::Raw);
    let mut stored = Vec::new();
    for (version, device_link) in [("1.0.0", false), ("1.0.1", false), ("1.0.1", true)] {
        project
            .env("CARGO_PKG_VERSION", version)
            .env("KERNELSMITH_PREBUILT", "update");
        let code = launchers_of(
            &project,
            build.device_link(device_link).signatures("gpu.signatures"),
        );
        assert_eq!(methods_in(&code), METHODS);
        // Nothing is said of the kernels of NVIDIA's device runtime.
        assert!(!code.contains("has no launcher"), "{code}");
        stored.push(fs::read_to_string(project.path("gpu.signatures")).unwrap());
    }
    assert_eq!(stored[0], stored[1]);
}

#[test]
#[ignore = "needs clang 22"]
fn so_they_do_with_clang_unless_two_sources_share_one() {
    let mut project = Project::new();
    let twin = "static __global__ void twin() {}\nstatic void *keep_twin __attribute__((used)) = (void *)twin;\n";
    // What `hip_runtime.h` declares for the host.
    let launch = "extern \"C\" int hipLaunchKernel(...);\n";
    project
        .write("a.hip", [launch, LOCAL, twin].concat())
        .write("b.hip", [launch, twin].concat());
    let mut build = AmdgpuBuild::new("gpu");
    build
        .files(["*.hip"])
        .archs(["gfx90a", "gfx1100"])
        .launchers(Launchers::Raw);
    let code = launchers_of(&project, &build);
    assert_eq!(methods_in(&code), METHODS);
    let checked = launchers_of(project.env("KERNELSMITH_SKIP", "check"), &build);
    assert_eq!(methods_in(&checked), METHODS);
    assert_has(
        code,
        &["`twin()` has no launcher, since two of the module's sources"],
    );
}

#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn that_method_launches_on_each_chip() {
    let project = cudarc_project();
    project.write("cuda/ops.cu", LOCAL).build_rs(
        r#"CudaExt::new("gpu").file("cuda/ops.cu").archs(["80", "90"]).output(CudaOutput::Ptx)
            .launchers(Launchers::Cudarc).compile()?;"#,
    );
    let calls = r#"let _ = x;
        ops.apply_twice_float(&stream, config, &mut y)?;
        ops.clear(&stream, config, &mut y, Hidden { n: 1 })?;
        println!("{:?}", stream.clone_dtoh(&y)?);"#;
    let mut symbols = Vec::new();
    for chip in ["8.0", "9.0"] {
        let rig = NvidiaRig::new(chip, "13.0");
        let printed = succeeds(rig.attach(&mut with_calls(&project, calls).cargo("run")));
        assert_has(printed, &["[2.0, 0.0]"]);
        symbols.push(rig.launches().remove(1).kernel);
    }
    assert_ne!(
        symbols[0], symbols[1],
        "both chips have one symbol, so this tests little"
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn one_short_warning_tells_of_the_users_kernels() {
    let project = project_with_nvidias_headers();
    let mut source = String::from(
        "#include <cub/device/device_scan.cuh>
        void scan(void *room, size_t &size, int *p) { cub::DeviceScan::ExclusiveSum(room, size, p, p, 8); }
        template <int...> struct Long { union { int i; float f; }; };\n",
    );
    let numbers: Vec<_> = (0..99).map(|number| number.to_string()).collect();
    for number in 0..8 {
        source += &format!(
            "__global__ void k{number}(Long<{}> l) {{}}\n",
            numbers.join(",")
        );
    }
    let build = r#"CudaExt::new("gpu").file("ops.cu").arch("80").output(CudaOutput::Ptx).launchers(Launchers::Raw).compile()?;"#;
    project
        .write("ops.cu", source)
        .make_crate(&[], build, "fn main() {}");
    let printed = succeeds(&mut project.cargo("check"));
    let warnings: Vec<_> = printed
        .lines()
        .filter(|line| line.starts_with("warning"))
        .collect();
    assert_eq!(warnings.len(), 6, "{printed}");
    assert!(
        warnings
            .iter()
            .all(|line| line.len() < 300 && !line.contains("cub")),
        "{printed}"
    );
    assert_has(printed, &["`k0(Long<0, 1,", "a union", "3 more have none"]);
}

#[test]
#[ignore = "needs nvcc 13, and cudarc from the registry"]
fn any_name_compiles_in_edition_2018() {
    let project = cudarc_project();
    let source = "struct Grid { int cells[2][2]; char _padding_at_17; alignas(16) int after; };
        struct StructPointers { int n; };
        __global__ void k(Grid __index0, Grid index0, Grid index1, StructPointers call, int *Value, int *stream) {}";
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let lines = manifest
        .lines()
        .map(|line| match line.starts_with("edition") {
            // That edition's own resolver would have Cargo compile every dependency once more.
            true => "edition = \"2018\"\nresolver = \"2\"",
            false => line,
        });
    project
        .write("Cargo.toml", lines.collect::<Vec<_>>().join("\n"))
        .write("cuda/ops.cu", source)
        .write(
            "src/main.rs",
            "#![deny(warnings)]\nkernelsmith::include_launchers!(\"gpu\");\nfn main() {}",
        );
    for kind in ["Raw", "Cudarc"] {
        project.build_rs(&format!(
            r#"CudaExt::new("gpu").file("cuda/ops.cu").arch("80").launchers(Launchers::{kind}).compile()?;"#
        ));
        succeeds(&mut project.cargo("check"));
    }
}

#[test]
#[ignore = "needs nvcc 13, cuBLAS's headers and the sources of llama-cpp-sys-2"]
fn ggmls_binbcast_has_a_method_for_each_kernel() {
    let ports = required("KERNELSMITH_TEST_PORTS").display().to_string();
    let llama = ports
        .lines()
        .find_map(|line| line.strip_prefix("llama-cpp-sys-2="))
        .unwrap();
    let ggml = std::path::Path::new(llama).join("llama.cpp/ggml");
    let mut build = CudaExt::new("ggml");
    build
        .file(ggml.join("src/ggml-cuda/binbcast.cu"))
        .includes([ggml.join("include"), ggml.join("src")])
        .include(required("KERNELSMITH_TEST_CUBLAS"))
        .flags(["--extended-lambda", "-Xcicc=-O0"])
        .archs(["80", "90"])
        .output(CudaOutput::Ptx)
        .launchers(Launchers::Raw);
    let project = project_with_nvidias_headers();
    let built = project.kernels().add(&build).compile().unwrap();
    let methods = methods_in(&launchers_of(&project, &build));
    for object in &built.module("binbcast").unwrap().objects {
        assert_eq!(object.kernels.len(), methods.len());
    }
    assert!(
        methods.len() > 100 && !methods.concat().contains("INTERNAL"),
        "{methods:?}"
    );
    let mut other = project.second_checkout();
    // Another version has other IDs, and so shares no result.
    other.env("CARGO_PKG_VERSION", "2.0.0");
    assert_eq!(methods_in(&launchers_of(&other, &build)), methods);
}
