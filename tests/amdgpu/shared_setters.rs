//! The setters and variables that `AmdgpuBuild` shares with `CudaExt`.

use kernelsmith::{AmdgpuBuild, AmdgpuOutput};

use crate::support::amd_rig::rocm_root;
use crate::support::*;

const KERNEL: &str = "[[clang::amdgpu_kernel]] void k(int *p) { *p = VALUE; }\n";

fn project() -> Project {
    let mut project = Project::new();
    project.env("CLANG", "clang-22");
    project.write("k.c", format!("#include <value.h>\n{KERNEL}"));
    project.write(
        "vendor/value.h",
        "#define VALUE 1\nstatic int unused(void) { int x; return 0; }\n",
    );
    project
}

fn builder() -> AmdgpuBuild {
    AmdgpuBuild::new("k")
        .file("k.c")
        .default_archs(["gfx90a"])
        .system_include("vendor")
        .clone()
}

#[track_caller]
fn refusal(project: &Project, build: &AmdgpuBuild) -> String {
    project
        .kernels()
        .add(build)
        .compile()
        .unwrap_err()
        .to_string()
}

/// The one command that holds all of `parts`.
#[track_caller]
fn command_with<'a>(commands: &'a [String], parts: &[&str]) -> &'a str {
    let mut found = commands
        .iter()
        .filter(|line| parts.iter().all(|part| line.contains(part)));
    match (found.next(), found.next()) {
        (Some(line), None) => line,
        _ => panic!("not one command has {parts:?}: {commands:#?}"),
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_system_header_gives_no_warning_and_is_an_input() {
    let project = project();
    let mut build = builder();
    build.flags(["-Wall", "-Werror"]);
    let code =
        || std::fs::read(&project.kernels().add(&build).compile().unwrap().files()[0]).unwrap();
    let before = code();
    project.write("vendor/value.h", "#define VALUE 2\n");
    assert_ne!(before, code());
    assert_has(
        refusal(&project, builder().system_include("absent")),
        &["absent does not exist"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn env_prefix_renames_the_variables_of_tools_targets_and_flags() {
    let mut project = project();
    for ending in [
        "CLANG",
        "LLD",
        "OBJCOPY",
        "AMDGPU_ARCH_LIST",
        "EXTRA_AMDGPUFLAGS",
    ] {
        project.env(&format!("KERNELSMITH_{ending}"), "unread");
    }
    let clang = project.spy("own-clang", &on_path("clang-22"));
    project
        .env("OPS_CLANG", clang)
        .env("OPS_AMDGPU_ARCH_LIST", "gfx942")
        .env(
            "OPS_EXTRA_AMDGPUFLAGS",
            "-g '-DWORDS=a b' -mcode-object-version=5",
        );
    let mut build = builder();
    build.env_prefix("OPS_").flag("-DOURS");
    let commands = project.kernels().add(&build).dry_run().unwrap();
    let compile = command_with(
        &commands,
        &["own-clang", "-mcpu=gfx942", "-DOURS -g '-DWORDS=a b'"],
    );
    // The rules that look at flags see these too.
    assert!(!compile.contains("-mcode-object-version=6"), "{compile}");
    assert!(!command_with(&commands, &["-flavor gnu"]).contains("--strip-debug"));

    project.env("OPS_EXTRA_AMDGPUFLAGS", "--offload-arch=gfx90a");
    assert_has(
        refusal(&project, &build),
        &["OPS_EXTRA_AMDGPUFLAGS holds", "OPS_AMDGPU_ARCH_LIST"],
    );
    assert_has(
        refusal(&project, build.env_prefix("a b")),
        &["env_prefix(): `a b`"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_prebuilt_folder_records_them() {
    let mut project = project();
    let mut build = builder();
    build.prebuilt("prebuilt");
    for mode in ["update", "check"] {
        project.env("KERNELSMITH_PREBUILT", mode);
        project.kernels().add(&build).compile().unwrap();
    }
    assert_has(
        refusal(&project, build.clone().cxx11_abi(true)),
        &["cxx11_abi `true` was added"],
    );
    assert_has(
        refusal(&project, build.clone().tvm_ffi(true)),
        &["tvm_ffi `true` was added"],
    );
    assert_has(
        refusal(
            &project,
            build.clone().env("KERNELSMITH_EXTRA_AMDGPUFLAGS", "-g"),
        ),
        &["KERNELSMITH_EXTRA_AMDGPUFLAGS `-g` was added"],
    );
    // These are for libraries.
    project
        .env("KERNELSMITH_EXTRA_CFLAGS", "-g")
        .env("KERNELSMITH_EXTRA_LDFLAGS", "-lm");
    project.kernels().add(&build).compile().unwrap();
    project.write("vendor/value.h", "#define VALUE 2\n");
    assert_has(refusal(&project, &build), &["vendor/value.h"]);
}

#[test]
#[ignore = "needs LLVM 22, ROCm, Python's headers and apache-tvm-ffi"]
fn a_library_takes_the_users_flags_and_pythons_headers() {
    let mut project = project();
    project
        .env("ROCM_PATH", rocm_root())
        .env("KERNELSMITH_EXTRA_AMDGPUFLAGS", "-DFOR_CLANG")
        .env("KERNELSMITH_EXTRA_CFLAGS", "-DFOR_HOST")
        .env("KERNELSMITH_EXTRA_LDFLAGS", "-Wl,-z,now");
    let headers = "#include <Python.h>\n#include <tvm/ffi/c_api.h>\n#include <value.h>\n";
    let check = "#if defined(ON_HOST) == defined(__HIP_DEVICE_COMPILE__)\n#error\n#endif\n";
    project.write("glue.c", headers).write(
        "ops.hip",
        format!("#include <hip/hip_runtime.h>\n{headers}{check}__global__ void k(int *p) {{ *p = VALUE; }}\n"),
    );
    let mut build = AmdgpuBuild::new("ops");
    build
        .files(["glue.c", "ops.hip"])
        .arch("gfx942")
        .output(AmdgpuOutput::SharedLib)
        .system_include("vendor")
        .flags(["-Xarch_host", "-DON_HOST"])
        .cxx11_abi(false)
        .python_headers(true)
        .tvm_ffi(true);
    let mut kernels = project.kernels();
    let commands = kernels.add(&build).dry_run().unwrap();
    let macros = "-DPy_LIMITED_API=0x03090000";
    let glue = command_with(&commands, &[" glue.c", macros, "CXX11_ABI=0", "-DFOR_HOST"]);
    assert!(!glue.contains("FOR_CLANG"), "{glue}");
    for side in ["--offload-device-only", "--offload-host-only"] {
        let hip = command_with(&commands, &[side, macros, "CXX11_ABI=0", "-DFOR_CLANG"]);
        assert!(!hip.contains("FOR_HOST"), "{hip}");
    }
    command_with(&commands, &["-shared", "-z,now"]);
    assert!(kernels.compile().unwrap().library().is_some());
}
