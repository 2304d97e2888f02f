//! `check` passes only if a compile would give the folder's code, and users are served where they can be.

use std::fs;

use kernelsmith::{AmdgpuBuild, Artifacts, Builder, CudaExt, CudaOutput, ErrorKind, Result};

use crate::support::light_cuda::light_cuda;
use crate::support::*;

const AMD_SOURCE: &str = "#include \"v.h\"\n[[clang::amdgpu_kernel]] void k(int *p) { *p = V; }\n";
const CUDA_SOURCE: &str = "#include \"v.h\"\n__global__ void k(int *p) { *p = V; }\n";
const X86: [(&str, &str); 2] = [
    ("HOST", "x86_64-unknown-linux-gnu"),
    ("TARGET", "x86_64-unknown-linux-gnu"),
];
const ARM: [(&str, &str); 2] = [X86[0], ("TARGET", "aarch64-unknown-linux-gnu")];

fn project() -> Project {
    let mut project = Project::new();
    project.env("CUDA_HOME", light_cuda());
    project.write("k.c", AMD_SOURCE).write("k.cu", CUDA_SOURCE);
    project
}

fn amd(source: &str) -> AmdgpuBuild {
    let mut build = AmdgpuBuild::new("k");
    build.file(source).arch("gfx90a").prebuilt("prebuilt");
    build
}

fn cuda(output: CudaOutput) -> CudaExt {
    let mut build = CudaExt::new("k");
    build
        .file("k.cu")
        .arch("80")
        .output(output)
        .prebuilt("prebuilt");
    build
}

fn run(
    project: &Project,
    build: &impl Builder,
    mode: &str,
    variables: &[(&str, &str)],
) -> Result<Artifacts> {
    let mut kernels = project.kernels();
    kernels.env("KERNELSMITH_PREBUILT", mode);
    for (name, value) in variables {
        kernels.env(name, value);
    }
    kernels.add(build).compile()
}

/// A build on a machine that has no compiler.
fn run_bare(
    project: &Project,
    build: &impl Builder,
    mode: &str,
    variables: &[(&str, &str)],
) -> Result<Artifacts> {
    let no_tools = [("PATH", ""), ("CUDA_HOME", "")];
    run(project, build, mode, &[variables, &no_tools].concat())
}

#[track_caller]
fn assert_check_fails(
    project: &Project,
    build: &impl Builder,
    variables: &[(&str, &str)],
    cause: &str,
) {
    let error = run_bare(project, build, "check", variables).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Prebuilt);
    assert_has(
        error,
        &["does not match", cause, "KERNELSMITH_PREBUILT=update"],
    );
}

/// Setting, changing and unsetting each variable fails a check, and no other build.
#[track_caller]
fn assert_variables_count(project: &Project, build: &impl Builder, variables: &[(&str, &str)]) {
    run(project, build, "update", &[]).unwrap();
    run_bare(project, build, "check", &[]).unwrap();
    for &(name, value) in variables {
        assert_check_fails(project, build, &[(name, value)], name);
        run_bare(project, build, "", &[(name, value)]).unwrap();
    }
    for &(name, value) in variables {
        run(project, build, "update", &[(name, value)]).unwrap();
        run_bare(project, build, "check", &[(name, value)]).unwrap();
        assert_check_fails(project, build, &[], name);
        assert_check_fails(project, build, &[(name, &format!("{value} -DMORE"))], name);
        run_bare(project, build, "", &[]).unwrap();
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn clangs_variables_count() {
    let project = project();
    project.write("v.h", "#define V 1\n");
    let variables = [
        ("CCC_OVERRIDE_OPTIONS", "+-DMINE"),
        ("CPATH", "/opt/mine"),
        ("C_INCLUDE_PATH", "mine"),
        ("SOURCE_DATE_EPOCH", "1"),
        ("LLD_VERSION", "mine"),
        ("CL", "-DMINE"),
    ];
    assert_variables_count(&project, &amd("k.c"), &variables);
}

#[test]
#[ignore = "needs nvcc 13"]
fn nvccs_variables_count() {
    let project = project();
    project.write("v.h", "#define V 1\n");
    let variables = [
        ("NVCC_APPEND_FLAGS", "-DMINE"),
        ("NVCC_PREPEND_FLAGS", "--use_fast_math"),
        ("PTXAS_FLAGS", "-O0"),
        ("CXX", "g++ -DMINE"),
    ];
    assert_variables_count(&project, &cuda(CudaOutput::Cubin), &variables);
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_variables_of_a_librarys_host_code_count() {
    let project = project();
    project
        .write("v.h", "#define V 1\n")
        .write("host.c", "int host;\n");
    let mut build = cuda(CudaOutput::StaticLib);
    build.file("host.c");
    let variables = [
        ("CFLAGS", "-DMINE"),
        ("HOST_CFLAGS", "-O1"),
        ("CC", "gcc -DMINE"),
        ("CXXSTDLIB", "c++"),
    ];
    assert_variables_count(&project, &build, &variables);
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_choice_of_tools_and_variables_that_no_step_reads_do_not_count() {
    let project = project();
    project.write("v.h", "#define V 1\n");
    let build = cuda(CudaOutput::Cubin);
    run(&project, &build, "update", &[("NVCC_CCBIN", "g++")]).unwrap();
    let variables = [
        ("NVCC_CCBIN", "g++-12"),
        ("CXX", "ccache clang++"),
        ("CC", "gcc 'unbalanced"),
        ("CFLAGS", "-O1"),
        ("CCC_OVERRIDE_OPTIONS", "+-O1"),
        ("SDKROOT", "/opt/sdk"),
    ];
    run_bare(&project, &build, "check", &variables).unwrap();
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_wrapper_in_the_project_and_its_variables_count_but_are_not_stored() {
    let mut project = project();
    project.write("v.h", "#define V 1\n").write("../.git", "");
    let clang = on_path("clang-22");
    let body = format!("exec '{}' $MY_FLAGS \"$@\"", clang.display());
    let wrapper = project.script("clang", &body);
    project.env("KERNELSMITH_CLANG", wrapper);
    let build = amd("k.c");
    let secret = [("MY_FLAGS", "-DTOKEN=secret")];
    run(&project, &build, "update", &secret).unwrap();
    let manifest = fs::read_to_string(project.path("prebuilt/k.manifest")).unwrap();
    assert!(!manifest.contains("secret"), "{manifest}");
    run_bare(&project, &build, "check", &secret).unwrap();
    assert_check_fails(&project, &build, &[], "MY_FLAGS");

    project.script("clang", &body.replace("$MY", "-O1 $MY"));
    assert_check_fails(&project, &build, &secret, "tools/clang changed");
    run_bare(&project, &build, "", &[]).unwrap();
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_variable_warns_the_author_and_leaves_a_dependency_alone() {
    let project = project();
    project.write("v.h", "#define V 1\n");
    let build = r#"if std::env::var_os("KERNELSMITH_PREBUILT").is_some() {
        AmdgpuBuild::new("k").file("k.c").arch("gfx90a").prebuilt("prebuilt").compile()?; }"#;
    let script = project
        .make_crate(&[], build, "fn main() {}")
        .build_script();
    let run = |mode: &str, options: &str| {
        let mut command = project.as_build_script(&script);
        succeeds(
            command
                .env("KERNELSMITH_PREBUILT", mode)
                .env("CCC_OVERRIDE_OPTIONS", options),
        )
    };
    assert_has(
        run("update", "+-O1"),
        &["warning=the prebuilt folder was compiled with CCC_OVERRIDE_OPTIONS"],
    );
    assert!(!run("auto", "+-O1").contains("warning"));
    assert_has(
        run("auto", "+-O2"),
        &[
            "another value of CCC_OVERRIDE_OPTIONS",
            "KERNELSMITH_PREBUILT=ignore",
        ],
    );
    project.write(".cargo-ok", "");
    assert!(!run("check", "+-O2").contains("CCC_OVERRIDE_OPTIONS"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_header_of_the_package_counts_whatever_its_directory_is_called() {
    for dir in [
        "vendor/site-packages",
        "vendor/lib/python3.11/site-packages/x",
        ".venv/include",
    ] {
        let project = project();
        let header = format!("{dir}/v.h");
        project.write(&header, "#define V 1\n");
        let mut build = amd("k.c");
        build.include(dir);
        run(&project, &build, "update", &[]).unwrap();
        project.write(&header, "#define V 2\n");
        assert_check_fails(&project, &build, &[], &format!("{header} changed"));
        assert_has(
            run_bare(&project, &build, "", &[]).unwrap_err(),
            &["v.h changed"],
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_installed_header_counts_in_a_check_and_users_need_none() {
    let project = project();
    project
        .write(".venv/pyvenv.cfg", "")
        .write("env/conda-meta/history", "");
    let outside = project.home.path().join("outside");
    for dir in [
        project.path(".venv/lib/site-packages/x"),
        project.path("env/include"),
        outside,
    ] {
        let header = dir.join("v.h");
        let by_include = amd("k.c").include(&dir).clone();
        let by_flag = amd("k.c").flag(format!("-I{}", dir.display())).clone();
        for build in [by_include, by_flag] {
            project.write(&header, "#define V 1\n");
            run(&project, &build, "update", &[]).unwrap();
            run_bare(&project, &build, "check", &[]).unwrap();
            project.write(&header, "#define V 2\n");
            assert_check_fails(&project, &build, &[], "v.h changed");
            run_bare(&project, &build, "", &[]).unwrap();
            project.remove(&dir);
            run_bare(&project, &build, "check", &[]).unwrap();
        }
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_copy_of_cutlass_in_the_project_counts_in_a_check() {
    let mut project = project();
    let header = "third_party/cutlass/include/cutlass/cutlass.h";
    project
        .write(header, "#define V 1\n")
        .write("v.h", "#include <cutlass/cutlass.h>\n");
    project.env("CUTLASS_DIR", project.path("third_party/cutlass"));
    let mut build = cuda(CudaOutput::Cubin);
    build.cutlass(true);
    run(&project, &build, "update", &[]).unwrap();
    project.write(header, "#define V 2\n");
    assert_check_fails(&project, &build, &[], "cutlass.h changed");
    project.remove("third_party");
    run_bare(&project, &build, "", &[]).unwrap();
}

fn code(artifacts: Result<Artifacts>) -> Vec<u8> {
    fs::read(&artifacts.unwrap().files()[0]).unwrap()
}

/// `v.h` must be able to change the code of `build`.
#[track_caller]
fn assert_sign_of_char_counts(project: &Project, build: &impl Builder) {
    project.write("v.h", "#define V (char)200\n");
    for (own, other) in [(ARM, X86), (X86, ARM)] {
        let stored = code(run(project, build, "update", &own));
        assert!(code(run_bare(project, build, "check", &own)) == stored);
        assert_check_fails(project, build, &other, "`char`");
        assert_has(
            run_bare(project, build, "", &other).unwrap_err(),
            &["`char`"],
        );
        let compiled = code(run(project, build, "ignore", &other));
        assert!(compiled != stored);
        assert!(code(run(project, build, "", &other)) == compiled);
    }

    project.write("v.h", "static_assert((char)-1 < 0, \"\");\n#define V 1\n");
    run(project, build, "update", &X86).unwrap();
    assert_check_fails(project, build, &ARM, "`char`");

    project.write("v.h", "#define V (signed char)200\n");
    for (own, other) in [(ARM, X86), (X86, ARM)] {
        run(project, build, "update", &own).unwrap();
        let served = code(run_bare(project, build, "check", &other));
        assert!(served == code(run(project, build, "ignore", &other)));
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_cuda_module_serves_the_other_sign_of_char_only_with_the_same_code() {
    assert_sign_of_char_counts(&project(), &cuda(CudaOutput::Fatbin));
}

#[test]
#[ignore = "needs nvcc 13"]
fn launchers_serve_the_other_sign_of_char_only_with_the_same_types() {
    let project = project();
    let mut build = cuda(CudaOutput::Fatbin);
    build.launchers(kernelsmith::Launchers::Raw);
    let source = |element: &str| format!("__global__ void k({element} *p) {{ *p = 1; }}\n");

    project.write("k.cu", source("signed char"));
    run(&project, &build, "update", &X86).unwrap();
    run_bare(&project, &build, "check", &ARM).unwrap();

    // The code is the same, but the launcher takes `i8` on one target and `u8` on the other.
    project.write("k.cu", source("char"));
    run(&project, &build, "update", &X86).unwrap();
    assert_check_fails(&project, &build, &ARM, "`char`");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_hip_module_serves_the_other_sign_of_char_only_with_the_same_code() {
    let project = project();
    project.write("k.hip", CUDA_SOURCE);
    assert_sign_of_char_counts(&project, &amd("k.hip"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn c_for_amd_has_the_same_char_on_every_target() {
    let project = project();
    project.write("v.h", "#define V (char)200\n");
    let build = amd("k.c");
    run(&project, &build, "update", &ARM).unwrap();
    let served = code(run_bare(&project, &build, "check", &X86));
    assert!(served == code(run(&project, &build, "ignore", &X86)));
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_new_header_fails_a_check_if_it_hides_the_toolchains_or_lies_outside() {
    let project = project();
    let outside = project.home.path().join("outside");
    project
        .write("inc/v.h", "#define V 1\n")
        .write(outside.join("other.h"), "");
    let mut build = cuda(CudaOutput::Ptx);
    build.include(&outside).include("inc");
    run(&project, &build, "update", &[]).unwrap();
    project.write("inc/unrelated.h", "");
    run(&project, &build, "check", &[]).unwrap();
    for file in [project.path("inc/features.h"), outside.join("v.h")] {
        project.write(&file, "");
        let error = run(&project, &build, "check", &[]).unwrap_err();
        assert_has(
            error,
            &[file.file_name().unwrap().to_str().unwrap(), "is new"],
        );
        project.remove(&file);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_check_compares_what_a_wrapper_of_the_projects_reads() {
    let project = project();
    let wrapper = "#!/bin/sh\nhere=$(dirname \"$0\")\n. \"$here/flags.sh\"\n\
                   exec clang-22 $flags $(cat more.txt) \"-I$here/../include\" \"$@\"\n";
    let files = [
        ("vendor/bin/flags.sh", "flags=-DA=1\n"),
        ("more.txt", "-DB=1\n"),
        ("vendor/include/v.h", "#define V (A + B + 1)\n"),
    ];
    for (file, text) in files {
        project.write(file, text);
    }
    os::set_mode(
        &project
            .write("vendor/bin/clang", wrapper)
            .path("vendor/bin/clang"),
        None,
    );
    let mut build = amd("k.c");
    build.clang("vendor/bin/clang");
    run(&project, &build, "update", &[]).unwrap();
    for (file, text) in files {
        run(&project, &build, "check", &[]).unwrap();
        project.write(file, text.replace('1', "2"));
        let error = run(&project, &build, "check", &[]).unwrap_err();
        assert_has(error, &[file.rsplit('/').next().unwrap(), "changed"]);
        project.write(file, text);
    }
}
