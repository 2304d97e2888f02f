//! The names of the modules of imported objects.

use crate::support::assert_has;
use crate::*;

/// Imports PTX files, each given with its target, and returns every module as `name: arch arch`.
fn modules_of(files: &[(&str, u32)]) -> Vec<String> {
    let project = bare_project();
    for (name, target) in files {
        project.write(
            name,
            format!(".version 8.0\n.target sm_{target}\n.visible .entry k()\n{{\nret;\n}}\n"),
        );
    }
    let built = build(
        &project,
        CudaExt::new("ops").objects(files.iter().map(|(name, _)| name)),
    );
    let mut modules = Vec::new();
    for module in built.modules() {
        modules.push(format!(
            "{}: {}",
            module.name,
            archs_of(&built, &module.name).join(" ")
        ));
    }
    modules.sort();
    modules
}

#[test]
fn files_that_fit_in_one_module_keep_the_name_before_the_first_dot() {
    let files = [("k.gemm.ptx", 80), ("k.fmha.ptx", 90), ("other.v2.ptx", 80)];
    assert_eq!(
        modules_of(&files),
        ["k: compute_80 compute_90", "other: compute_80"]
    );
}

#[test]
fn files_that_collide_take_longer_names_and_others_keep_theirs() {
    let files = [
        ("kernel.gemm.ab12.ptx", 90),
        ("kernel.fmha.cd34.ptx", 90),
        ("other.v2.ptx", 90),
    ];
    assert_eq!(
        modules_of(&files),
        [
            "kernel.fmha.cd34: compute_90",
            "kernel.gemm.ab12: compute_90",
            "other: compute_90"
        ]
    );
}

#[test]
fn a_longer_name_still_groups_architectures() {
    let files = [
        ("k.gemm.sm_80.ptx", 80),
        ("k.gemm.sm_90.ptx", 90),
        ("k.fmha.sm_90.ptx", 90),
    ];
    assert_eq!(
        modules_of(&files),
        ["k.fmha: compute_90", "k.gemm: compute_80 compute_90"]
    );
}

#[test]
fn files_of_one_name_are_told_apart_by_their_folders() {
    assert_eq!(
        modules_of(&[("a/k.ptx", 80), ("b/k.ptx", 80)]),
        ["a/k.ptx: compute_80", "b/k.ptx: compute_80"]
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn colliding_cubins_become_statics_with_their_own_bytes() {
    let project = bare_project();
    for (name, kernel) in [
        ("kernel.gemm.ab12.cubin", "gemm"),
        ("kernel.fmha.cd34.cubin", "fmha"),
    ] {
        project.write(
            "k.cu",
            format!("extern \"C\" __global__ void {kernel}() {{}}\n"),
        );
        nvcc(
            &project,
            &light_cuda(),
            &format!("-cubin -arch=sm_90 k.cu -o {name}"),
        );
    }
    let built = build(&project, CudaExt::new("ops").objects(["*.cubin"]));
    for (module, kernel) in [("kernel.gemm.ab12", "gemm"), ("kernel.fmha.cd34", "fmha")] {
        let object = &built.module(module).unwrap().objects[0];
        assert_eq!(object.kernels[0].name, kernel);
        assert_has(
            cuobjdump("-res-usage", &object.path),
            &[&format!("Function {kernel}:")],
        );
    }
    let code = std::fs::read_to_string(built.generated_file()).unwrap();
    assert_has(
        code,
        &["static KERNEL_GEMM_AB12:", "static KERNEL_FMHA_CD34:"],
    );
}
