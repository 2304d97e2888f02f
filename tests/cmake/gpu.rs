//! Projects that enable CUDA or HIP.

use std::path::Path;

use crate::support::amd_rig::{Gpu, rocm_root};
use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::*;

const BUILD: &str = r#"CMakeRuntime::new("rt", "native").link_target("p").cache(true).compile()?;"#;
const MAIN: &str = r#"unsafe extern "C" { safe fn answer() -> i32; } fn main() { print!("answer {}", answer()); }"#;
const HOST_FUNCTION: &str = r#"__device__ int twice(int);
__global__ void k(int *p) { *p = twice(*p); }
extern "C" int answer() { k<<<1, 1>>>(nullptr); int version; cudaRuntimeGetVersion(&version); return 42; }
"#;
const TWICE: &str = "__device__ int twice(int x) { return 2 * x; }\n";

fn cuda_project(toolkit: &Path, list: &str) -> Project {
    let mut project = Project::new();
    project
        .env("CUDA_HOME", toolkit)
        .env("CUDA_COMPUTE_CAP", "89");
    project
        .write("native/a.cu", HOST_FUNCTION)
        .write("native/b.cu", TWICE)
        .write("native/one.cu", format!("{TWICE}{HOST_FUNCTION}"));
    project.write(
        "native/CMakeLists.txt",
        format!("cmake_minimum_required(VERSION 3.20)\n{list}\n"),
    );
    project
}

fn links_and_runs(toolkit: &Path) {
    let lists = [
        "project(p CUDA)\nadd_library(p STATIC one.cu)",
        "project(p CXX)\nenable_language(CUDA)\nadd_library(q STATIC b.cu)\nadd_library(p STATIC a.cu)\ntarget_link_libraries(p PRIVATE q)\n\
         set_target_properties(p q PROPERTIES CUDA_SEPARABLE_COMPILATION ON)",
        "project(p C CXX)\nfind_package(CUDAToolkit REQUIRED)\nenable_language(CUDA)\nadd_library(p SHARED one.cu)\n\
         set_target_properties(p PROPERTIES CUDA_RUNTIME_LIBRARY Shared)\ntarget_link_libraries(p PUBLIC CUDA::cudart)",
    ];
    for list in lists {
        let project = cuda_project(toolkit, list);
        project.make_crate(&[], BUILD, MAIN);
        assert_has(succeeds(&mut project.cargo("run")), &["answer 42"]);
        assert!(!project.build_reruns_script(), "{list}");
        project.clean();
        let output = succeeds(project.cargo("run").env("KERNELSMITH_VERBOSE", "on"));
        assert_has(output, &["comes from the cache", "answer 42"]);
    }
}

#[test]
#[ignore = "needs CMake, Ninja and nvcc 13"]
fn static_separable_and_shared_cuda_with_the_wheels() {
    links_and_runs(&light_cuda());
}

#[test]
#[ignore = "needs CMake, Ninja and nvcc 12.9"]
fn static_separable_and_shared_cuda_with_conda() {
    links_and_runs(&required("KERNELSMITH_TEST_CUDA12"));
}

#[test]
#[ignore = "needs CMake, Ninja and nvcc 13"]
fn the_default_architecture_is_warned_of_only_where_it_applies() {
    let mut project = cuda_project(
        &light_cuda(),
        "project(p CUDA)\nadd_library(p STATIC one.cu)",
    );
    project.env("CUDA_COMPUTE_CAP", "");
    let both = r#"CMakeRuntime::new("open", "native").compile()?;
        CMakeRuntime::new("named", "native").define("CMAKE_CUDA_ARCHITECTURES", "80").compile()?;"#;
    let output = succeeds(&mut project.make_crate(&[], both, "fn main() {}").cargo("build"));
    assert_has(&output, &["`open` is portable PTX"]);
    assert_eq!(output.matches("portable PTX").count(), 1, "{output}");
}

#[test]
#[ignore = "needs CMake, Ninja and nvcc 13"]
fn the_builders_architectures_apply_unless_the_user_names_others() {
    let mut project = cuda_project(
        &light_cuda(),
        "project(p CUDA)\nadd_library(p STATIC one.cu)",
    );
    project.write(
        "toolchain.cmake",
        "set(CMAKE_CUDA_ARCHITECTURES 90-real CACHE STRING \"\")",
    );
    let assert_holds = |builder: &mut CMakeRuntime, arch: &str| {
        let runtime = builder.link_target("p").compile().unwrap();
        let listed = succeeds(
            std::process::Command::new(light_cuda().join("bin/cuobjdump"))
                .arg("-lelf")
                .arg(&runtime.libraries()[0]),
        );
        assert!(
            listed.contains(arch) && listed.matches("ELF file").count() == 1,
            "{listed}"
        );
    };
    assert_holds(&mut builder(&project), "sm_89");
    assert_holds(&mut builder(project.env("CUDA_COMPUTE_CAP", "80")), "sm_80");
    assert_holds(
        builder(&project).define("CMAKE_CUDA_ARCHITECTURES", "86-real"),
        "sm_86",
    );
    assert_holds(
        builder(&project).define("CMAKE_TOOLCHAIN_FILE", project.path("toolchain.cmake")),
        "sm_90",
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn only_a_project_that_insists_on_cuda_needs_a_toolkit() {
    let optional = "project(p NONE)\nif(WITH_CUDA)\nenable_language(CUDA)\nendif()";
    let project = cuda_project(Path::new("/nowhere"), optional);
    builder(&project)
        .env("CUDA_COMPUTE_CAP", "nonsense")
        .compile()
        .unwrap();
    let error = builder(&project)
        .define("WITH_CUDA", "ON")
        .env("CUDACXX", "")
        .compile()
        .unwrap_err()
        .to_string();
    assert!(
        error
            .lines()
            .find(|line| line.starts_with(' '))
            .unwrap()
            .contains("CMake Error"),
        "{error}"
    );
    assert!(
        error.contains("CUDA_HOME") && !error.contains("configure again"),
        "{error}"
    );
}

#[test]
#[ignore = "needs CMake, Ninja, clang 19 and 22, and ROCm"]
fn a_rocm_project_dispatches() {
    let main = r#"unsafe extern "C" { safe fn launch_scale(data: usize, factor: f32, count: i32) -> i32; }
        fn main() { assert_eq!(launch_scale(4096, 2.5, 170), 0); }"#;
    for (languages, clang) in [("HIP", ""), ("CXX HIP", "clang-22")] {
        let mut project = Project::new();
        copy_tree(&fixture("amdgpu/host-functions"), &project.path("native"));
        let list = format!(
            "cmake_minimum_required(VERSION 3.21)\nproject(p {languages})\nadd_library(p STATIC scale.hip)\n"
        );
        project
            .env("ROCM_PATH", rocm_root())
            .env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx1100")
            .env("KERNELSMITH_AMDGPU_CLANG", clang);
        project.write("device.h", "");
        edit(
            &project,
            "native/common.h",
            "#ifdef LINKED",
            "#ifdef __HIP_DEVICE_COMPILE__\n#include \"../device.h\"\n#endif\n#ifdef LINKED",
        );
        project
            .write("native/CMakeLists.txt", list)
            .make_crate(&[], BUILD, main);
        // conda's HIP links only with conda's C++ runtime, which is newer than the system's.
        project.env(
            "HIPFLAGS",
            format!("-L{}", rocm_root().join("lib").display()),
        );
        let gpu = Gpu::new("gfx1100");
        succeeds(&mut gpu.command(project.build_program()));
        let launch = gpu.take_dispatches().remove(0);
        assert_eq!(
            launch.kernargs[8..16],
            [2.5f32.to_le_bytes(), 170i32.to_le_bytes()].concat()
        );
        assert!(!project.build_reruns_script());

        project.write("device.h", "#error only the device reads this");
        assert_has(
            fails(&mut project.cargo("build")),
            &["only the device reads this"],
        );
        project.write("device.h", "");

        // Other headers must be noticed.
        let other = project.home.path().join("other-rocm");
        project.write(
            other.join("include/hip/hip_runtime.h"),
            "#error other headers",
        );
        fails(&mut project.env("ROCM_PATH", other).cargo("build"));
    }
}

#[test]
#[ignore = "needs CMake, Ninja and nvcc 13"]
fn a_projects_default_architecture_beats_ours_but_not_the_users() {
    let list = "project(p CXX)\nfind_package(CUDAToolkit)\nif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n\
        set(CMAKE_CUDA_ARCHITECTURES 86-real)\nendif()\nenable_language(CUDA)\nadd_library(p STATIC one.cu)";
    let mut project = cuda_project(&light_cuda(), list);
    for (named, expected) in [("", "sm_86"), ("80", "sm_80")] {
        let mut builder = builder(project.env("CUDA_COMPUTE_CAP", named));
        let runtime = builder.link_target("p").compile().unwrap();
        let mut cuobjdump = project.command(light_cuda().join("bin/cuobjdump"));
        let listed = succeeds(cuobjdump.arg("-lelf").arg(&runtime.libraries()[0]));
        assert_has(listed, &[expected]);
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs CMake, Ninja and nvcc 13"]
fn a_library_of_the_wheels_is_found_and_another_checkout_compiles_nothing() {
    let list = "project(p CXX CUDA)\nfind_package(CUDAToolkit REQUIRED)\nadd_library(p STATIC a.cu)\n\
        target_link_libraries(p PRIVATE CUDA::cublas)";
    let mut project = cuda_project(&light_cuda(), list);
    // The real wheel is half a gigabyte. These have its names.
    let root = project.home.path().join("site/nvidia/cu13");
    crate::toolkit::install(
        &light_cuda(),
        &root,
        &project.home.path().join("stages.log"),
    );
    std::fs::remove_file(root.join("lib")).unwrap();
    std::fs::create_dir(root.join("lib")).unwrap();
    for entry in std::fs::read_dir(light_cuda().join("lib"))
        .unwrap()
        .flatten()
    {
        os::symlink(entry.path(), root.join("lib").join(entry.file_name())).unwrap();
    }
    project.write("blas.c", "int blas(void) { return 42; }");
    for name in ["libcublas.so.13", "libcublasLt.so.13"] {
        let mut cc = project.command("cc");
        cc.args(["-shared", "blas.c", &format!("-Wl,-soname,{name}"), "-o"]);
        succeeds(cc.arg(root.join("lib").join(name)));
    }
    let source = r#"extern "C" int blas();
        extern "C" int answer() { const char *volatile file = __FILE__; return blas() + (file[0] != 'n'); }"#;
    project
        .env("CUDA_HOME", root)
        .env("KERNELSMITH_CMAKE_BUILD_TYPE", "Release")
        .env("KERNELSMITH_VERBOSE", "on")
        .write("native/a.cu", source)
        .make_crate(&[], BUILD, MAIN);
    assert_has(succeeds(&mut project.cargo("run")), &["answer 42"]);
    let output = succeeds(&mut project.second_checkout().cargo("run"));
    assert_has(output, &["comes from the cache", "answer 42"]);
}
