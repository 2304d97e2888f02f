//! The example runtime crate, on a machine with no device compiler.

use std::fs;

use crate::support::*;

#[test]
fn the_example_builds_from_its_checked_in_objects_until_a_header_changes() {
    let mut project = Project::new();
    project.path_without_compilers();
    for variable in [
        "CUDA_HOME",
        "CUDA_PATH",
        "NVCC",
        "ROCM_PATH",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
    ] {
        project.env(variable, "");
    }
    project.make_example("prebuilt");
    let selected = [
        "gfx1101: gfx11-generic",
        "sm_86: sm_80",
        "sm_120: compute_90",
    ];
    assert_has(succeeds(&mut project.cargo("run")), &selected);
    assert!(!project.build_reruns_script());
    succeeds(project.cargo("build").env("KERNELSMITH_PREBUILT", "check"));
    assert_has(
        succeeds(project.cargo("run").env("DOCS_RS", "1")),
        &selected,
    );

    let header = fs::read_to_string(project.path("kernels/block.h")).unwrap();
    project.write("kernels/block.h", header.replace("256", "128"));
    assert_has(
        fails(&mut project.cargo("build")),
        &["does not match: kernels/block.h changed"],
    );
}

#[test]
fn cargo_package_verifies_the_example_with_no_toolchain() {
    let mut project = Project::new();
    project.path_without_compilers();
    project.make_example("prebuilt");
    // A package may only depend on a registry, so this checkout stands in for the published crate.
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write(
        "Cargo.toml",
        manifest.replace(&format!("path = {REPO:?}"), "version = \"0.1\""),
    );
    let mut package = project.cargo("package --allow-dirty --offline --config");
    package
        .arg(format!("patch.crates-io.kernelsmith.path={REPO:?}"))
        .env("KERNELSMITH_PREBUILT", "update");
    assert_has(succeeds(&mut package), &["Verifying", "Finished"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_update_through_cargo_settles_and_a_mismatch_warns() {
    let mut project = Project::new();
    let kernel = |value| format!("[[clang::amdgpu_kernel]] void k(int *p) {{ *p = {value}; }}");
    project.make_crate(
        &[],
        r#"AmdgpuBuild::new("k").file("k/k.c").arch("gfx90a").prebuilt("k/prebuilt").compile()?;"#,
        "fn main() {}",
    );
    succeeds(
        project
            .write("k/k.c", kernel(1))
            .cargo("build")
            .env("KERNELSMITH_PREBUILT", "update"),
    );
    assert!(!succeeds(&mut project.cargo("build")).contains("warning"));
    assert_has(
        succeeds(&mut project.write("k/k.c", kernel(2)).cargo("build")),
        &["k/k.c changed; compiling instead"],
    );
    // The first run writes files that Cargo watches, so one more follows it.
    project.env("KERNELSMITH_PREBUILT", "update");
    assert_eq!(
        [(); 3].map(|()| project.build_reruns_script()),
        [true, true, false]
    );
}
