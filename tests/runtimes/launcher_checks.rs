//! `KERNELSMITH_SKIP=check` gives the compiler's errors and the launchers, and no code.

use kernelsmith::{AmdgpuBuild, Builder, CudaExt, CudaOutput, Launchers};

use crate::launchers::{cuda_project, launchers_of, methods_in};
use crate::support::*;

const SOURCE: &str = "struct Pair { char a; double b; };\n__global__ void k(Pair pair) {}\n";

fn assert_checks(project: &mut Project, file: &str, typed: &impl Builder, untyped: &impl Builder) {
    project.env("KERNELSMITH_SKIP", "check").write(file, SOURCE);
    assert_eq!(methods_in(&launchers_of(project, typed)), ["k(pair: Pair)"]);
    let checked = project.kernels().add(typed).compile().unwrap();
    assert!(checked.files().is_empty());

    // Launchers change no step of the real build, which uses what the check has found.
    project.env("KERNELSMITH_SKIP", "");
    let code_only = project.kernels().add(untyped).compile().unwrap();
    assert!(code_only.steps_run() > 0);
    assert_eq!(
        project.kernels().add(typed).compile().unwrap().steps_run(),
        0
    );

    project
        .env("KERNELSMITH_SKIP", "CHECK")
        .write(file, SOURCE.replace("{}", "{ tile = 1; }"));
    assert_has(
        project.kernels().add(typed).compile().unwrap_err(),
        &[file, "tile"],
    );
    assert_has(
        project.kernels().add(untyped).compile().unwrap_err(),
        &[file, "tile"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn nvcc_checks() {
    let mut untyped = CudaExt::new("gpu");
    untyped.file("ops.cu").arch("80");
    let typed = untyped.clone().launchers(Launchers::Raw).clone();
    let mut project = cuda_project();
    assert_checks(&mut project, "ops.cu", &typed, &untyped);
    project.write("warns.cu", "__global__ void k() { int unused; }");
    let mut strict = CudaExt::new("strict");
    strict
        .file("warns.cu")
        .arch("80")
        .flag("--Werror=all-warnings");
    assert_has(
        project.kernels().add(&strict).compile().unwrap_err(),
        &["unused"],
    );
    let library = project
        .kernels()
        .add(untyped.output(CudaOutput::StaticLib))
        .compile();
    assert_has(library.unwrap_err(), &["tile"]);
}

#[test]
#[ignore = "needs clang 22"]
fn clang_checks() {
    let mut untyped = AmdgpuBuild::new("gpu");
    untyped.file("ops.hip").arch("gfx942");
    let typed = untyped.clone().launchers(Launchers::Raw).clone();
    assert_checks(&mut Project::new(), "ops.hip", &typed, &untyped);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_crate_has_its_cfgs_and_unaided_by_a_toolkit_is_only_skipped() {
    let mut project = cuda_project();
    let build =
        r#"CudaExt::new("gpu").file("ops.cu").arch("80").launchers(Launchers::Raw).compile()?;"#;
    let main = r#"kernelsmith::include_launchers!("gpu");
        fn main() {
            println!("cfgs: {} {}", cfg!(kernelsmith_arch = "sm_80"), cfg!(kernelsmith_skipped = "gpu"));
            println!("{}", Ops::select("sm_80", (13, 0)).unwrap_err());
        }"#;
    project
        .env("KERNELSMITH_SKIP", "check")
        .write("ops.cu", SOURCE)
        .make_crate(&[], build, main);
    assert_has(
        succeeds(&mut project.cargo("run")),
        &["cfgs: true true", "KERNELSMITH_SKIP is set"],
    );

    project.env("CUDA_HOME", "").path_without_compilers();
    assert_has(
        succeeds(&mut project.cargo("run")),
        &["`gpu` was not checked"],
    );
    project.env("KERNELSMITH_SKIP", "chek");
    assert_has(
        fails(&mut project.cargo("run")),
        &["`on`, `check` or `off`"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn an_error_that_another_build_passed_over_still_fails_the_check() {
    let mut project = cuda_project();
    let source = "#ifdef __CUDA_ARCH__\nstatic_assert(__CUDA_ARCH__ >= 800, \"too old\");\n#endif\n__global__ void k() {}";
    let mut build = CudaExt::new("gpu");
    build.file("ops.cu").launchers(Launchers::Raw);
    project
        .env("KERNELSMITH_SKIP", "check")
        .write("ops.cu", source);
    assert_eq!(
        methods_in(&launchers_of(project.env("CUDA_COMPUTE_CAP", "80"), &build)),
        ["k()"]
    );
    let error = project
        .env("CUDA_COMPUTE_CAP", "75")
        .kernels()
        .add(&build)
        .compile();
    assert_has(error.unwrap_err(), &["ops.cu", "too old"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_comment_checks_nothing_again_unless_a_type_sees_it() {
    let mut project = cuda_project();
    let mut build = CudaExt::new("gpu");
    build.file("ops.cu").arch("80").launchers(Launchers::Raw);
    project
        .env("KERNELSMITH_SKIP", "check")
        .write("ops.cu", SOURCE);
    launchers_of(&project, &build);
    project.write("ops.cu", format!("// A comment.\n{SOURCE}"));
    assert_eq!(
        project.kernels().add(&build).compile().unwrap().steps_run(),
        0
    );

    for (source, field) in [
        (SOURCE.replace("double b", "float b"), "pub b: f32"),
        (
            SOURCE.replace("char a", "char a[__LINE__]"),
            "pub a: [i8; 1]",
        ),
        (
            SOURCE.replace("char a", "\nchar a[__LINE__]"),
            "pub a: [i8; 2]",
        ),
        (SOURCE.replace("Pair pair", "Pair renamed"), "renamed: Pair"),
    ] {
        assert_has(
            launchers_of(project.write("ops.cu", source), &build),
            &[field],
        );
    }
}
