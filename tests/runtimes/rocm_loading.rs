//! Each kind of AMD output, in the real HIP and ROCr.

use kernelsmith::{AmdgpuBuild, Artifacts, Format};

use crate::support::amd_rig::{Gpu, Load, Loaded, Runtime, rocm_root};
use crate::support::*;

const CHIPS: [&str; 3] = ["gfx942", "gfx1100", "gfx1201"];

const C: &str = "int counter = 1;
    [[clang::amdgpu_kernel]] void count() { counter++; }
    [[clang::amdgpu_kernel]] void fill(int *p) { *p = 7; }";
const OPENCL: &str = "global float gain = 2;
    kernel void wave(global float *p) { p[get_global_id(0)] = gain * sin(*p); }";
const HIP: &str = r#"#include <hip/hip_runtime.h>
    #ifdef __GFX9__
    static_assert(warpSize == 64);
    #else
    static_assert(warpSize == 32);
    #endif
    __device__ float bias;
    __constant__ float table[4];
    template <class T> __global__ void put(T *p, T value) { p[threadIdx.x] = value; }
    template __global__ void put<double>(double *, double);
    extern "C" __global__ void shift(float *p) {
      p[blockIdx.x * blockDim.x + threadIdx.x] = sinf(*p) + bias + table[threadIdx.x % 4];
    }"#;

/// A builder, and the names that its sources define.
struct Case {
    name: &'static str,
    build: AmdgpuBuild,
    kernels: &'static [&'static str],
    variables: &'static [&'static str],
}

impl Case {
    fn new(
        name: &'static str,
        file: &str,
        kernels: &'static [&'static str],
        variables: &'static [&'static str],
    ) -> Self {
        let mut build = AmdgpuBuild::new(name);
        build.file(file).archs(CHIPS).rocm_path(rocm_root());
        for variable in variables {
            build.export_symbol(variable);
        }
        Self {
            name,
            build,
            kernels,
            variables,
        }
    }

    fn c(name: &'static str) -> Self {
        Self::new(name, "k.c", &["count", "fill"], &["counter"])
    }

    fn hip(name: &'static str) -> Self {
        Self::new(
            name,
            "k.hip",
            &["_Z3putIdEvPT_S0_", "shift"],
            &["bias", "table"],
        )
    }

    fn with(mut self, change: impl FnOnce(&mut AmdgpuBuild) -> &mut AmdgpuBuild) -> Self {
        change(&mut self.build);
        self
    }

    fn load(&self, artifacts: &Artifacts, chip: &str) -> Load {
        let object = artifacts
            .module(self.name)
            .unwrap()
            .objects
            .iter()
            .find(|object| object.arch == chip)
            .unwrap();
        assert_eq!(
            object
                .kernels
                .iter()
                .map(|kernel| &kernel.name)
                .collect::<Vec<_>>(),
            self.kernels
        );
        let strings = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        Load {
            file: object.path.clone(),
            kernels: strings(self.kernels),
            variables: strings(self.variables),
        }
    }

    fn is_bundle(&self, artifacts: &Artifacts) -> bool {
        artifacts.module(self.name).unwrap().objects[0].format == Format::OffloadBundle
    }
}

fn project() -> Project {
    let project = Project::new();
    project
        .write("k.c", C)
        .write("k.cl", OPENCL)
        .write("k.hip", HIP);
    project
}

fn compile(project: &Project, cases: &[Case]) -> Artifacts {
    let mut kernels = project.kernels();
    for case in cases {
        kernels.add(&case.build);
    }
    kernels.compile().unwrap()
}

/// Loads every case on every chip: through HIP, and unless it is a bundle through HSA too.
fn assert_everything_is_found(cases: &[Case], artifacts: &Artifacts) {
    for chip in CHIPS {
        for runtime in [Runtime::Hip, Runtime::Hsa] {
            let cases = cases
                .iter()
                .filter(|case| runtime == Runtime::Hip || !case.is_bundle(artifacts));
            let loads: Vec<_> = cases.map(|case| case.load(artifacts, chip)).collect();
            for (load, loaded) in loads.iter().zip(Gpu::new(chip).load(runtime, &loads)) {
                assert_eq!(loaded, Loaded::FoundAll, "{runtime:?} on {chip}: {load:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 19 and 22, and ROCm"]
fn every_kernel_and_exported_variable_of_a_compiled_object_is_found() {
    let project = project();
    let cases = [
        // With no variable to export, symbols get another visibility.
        Case::new("plain", "k.c", &["count", "fill"], &[]),
        Case::c("c"),
        Case::c("old_c").with(|build| build.clang("clang-19")),
        Case::c("whole").with(|build| build.minimize(false)),
        Case::c("bundled").with(|build| build.bundle(true)),
        Case::c("uncompressed").with(|build| build.bundle(true).compress(false)),
        Case::new("opencl", "k.cl", &["wave"], &["gain"]),
        Case::hip("hip"),
        Case::hip("old_hip").with(|build| build.clang("clang-19")),
    ];
    assert_everything_is_found(&cases, &compile(&project, &cases));
}

#[test]
#[ignore = "needs LLVM 22 and ROCm"]
fn prebuilt_and_imported_objects_load_like_compiled_ones() {
    let mut project = project();
    let prebuilt = Case::c("prebuilt").with(|build| build.prebuilt("prebuilt"));
    project
        .kernels()
        .env("KERNELSMITH_PREBUILT", "update")
        .add(&prebuilt.build)
        .compile()
        .unwrap();

    // The imports come from plain clang, as `hipcc --genco` runs it.
    let clang = |args: &[&str]| {
        let mut clang = project.command("clang-22");
        clang.args([
            "-x",
            "hip",
            "--offload-device-only",
            "-nogpuinc",
            "-nogpulib",
            "-O1",
            "other.hip",
        ]);
        succeeds(clang.args(args));
    };
    project.write(
        "other.hip",
        r#"__attribute__((device)) int total; extern "C" __attribute__((global)) void add(int n) { total += n; }"#,
    );
    clang(&[
        &format!("--offload-arch={}", CHIPS.join(",")),
        "-o",
        "other.hipfb",
    ]);
    for chip in CHIPS {
        clang(&[
            &format!("--offload-arch={chip}"),
            "--no-gpu-bundle-output",
            "-o",
            &format!("{chip}.hsaco"),
        ]);
    }
    let import = |name, files| {
        let build = AmdgpuBuild::new(name).objects([files]).clone();
        Case {
            name,
            build,
            kernels: &["add"],
            variables: &["total"],
        }
    };

    let cases = [
        prebuilt,
        import("imported", "*.hsaco"),
        import("imported_bundle", "other.hipfb"),
    ];
    let artifacts = compile(
        project.env("KERNELSMITH_CLANG", "/must/not/be/looked/for"),
        &cases,
    );
    assert_everything_is_found(&cases, &artifacts);
}

#[test]
#[ignore = "needs LLVM 22 and ROCm"]
fn hsa_finds_the_kernels_of_an_hsa_only_object_and_hip_does_not() {
    let project = project();
    let cases = [Case::c("c").with(|build| build.hsa_only(true))];
    let artifacts = compile(&project, &cases);
    for chip in CHIPS {
        let (gpu, mut load) = (Gpu::new(chip), cases[0].load(&artifacts, chip));
        assert_eq!(
            gpu.load(Runtime::Hip, &[load.clone()]),
            [Loaded::Missing(load.kernels.clone())]
        );
        let whole = load.clone();
        load.variables.push("absent".into());
        assert_eq!(
            gpu.load(Runtime::Hsa, &[whole, load]),
            [Loaded::FoundAll, Loaded::Missing(vec!["absent".into()])]
        );
    }
}

#[test]
#[ignore = "needs LLVM 22 and ROCm"]
fn an_update_makes_a_folder_of_the_first_release_fit_for_hip() {
    let project = Project::new();
    copy_tree(&fixture("amdgpu/first-release"), &project.root);
    let mut build = AmdgpuBuild::new("amd");
    build
        .file("kernels/scale.c")
        .default_archs(["gfx90a", "gfx110X-all"])
        .prebuilt("prebuilt");
    let load_from_folder = |project: &Project| {
        let artifacts = project.kernels().add(&build).compile().unwrap();
        let load = Load {
            file: artifacts.files().remove(0),
            kernels: vec!["scale".into()],
            ..Load::default()
        };
        Gpu::new("gfx90a").load(Runtime::Hip, &[load])
    };
    assert_eq!(
        load_from_folder(&project),
        [Loaded::Missing(vec!["scale".into()])]
    );
    project
        .kernels()
        .env("KERNELSMITH_PREBUILT", "update")
        .add(&build)
        .compile()
        .unwrap();
    assert_eq!(load_from_folder(&project), [Loaded::FoundAll]);
}
