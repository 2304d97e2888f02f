//! A device variable that one file defines and another declares.

use crate::support::assert_has;
use crate::*;

const TABLE: &str = "__constant__ int T[2] = {1, 2};";
const READS_TABLE: &str =
    "extern __constant__ int T[2];\n__global__ void k(int *x) { *x = T[*x]; }";

fn two_files(project: &Project, output: CudaOutput, defines: &str, uses: &str) -> CudaExt {
    project.write("defines.cu", defines).write("uses.cu", uses);
    ext(output, &["defines.cu", "uses.cu"], "80")
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_table_of_zeros_is_refused_until_the_files_are_device_linked() {
    let project = project();
    let mut ops = two_files(&project, CudaOutput::StaticLib, TABLE, READS_TABLE);
    let words = [
        "uses.cu uses `T`, which defines.cu defines",
        "device_link(true)",
    ];
    assert_has(refusal(&project, &ops), &words);
    // Now every step is a hit.
    std::fs::remove_dir_all(project.out()).unwrap();
    assert_has(refusal(&project, &ops), &words);
    build(&project, ops.device_link(true));
}

#[test]
#[ignore = "needs nvcc 13"]
fn so_is_every_other_variable_that_is_not_shared() {
    let project = project();
    for (output, defines, uses, flag) in [
        (CudaOutput::Ptx, TABLE, READS_TABLE, "-w"),
        (
            CudaOutput::Ptx,
            TABLE,
            &READS_TABLE.replace("int T", "__align__(16) int T"),
            "-w",
        ),
        // As when a header declares it for both.
        (
            CudaOutput::StaticLib,
            &format!("extern __constant__ int T[2];\n{TABLE}"),
            READS_TABLE,
            "-O3",
        ),
        (
            CudaOutput::Fatbin,
            "namespace n { __device__ int count; }",
            "namespace n { extern __device__ int count; }\n__global__ void k() { n::count++; }",
            "-O3",
        ),
        (
            CudaOutput::StaticLib,
            "__constant__ int T[2];",
            "extern __constant__ int T[2];\nvoid set(int *x) { cudaMemcpyToSymbol(T, x, 8); }",
            "-O3",
        ),
        (
            CudaOutput::Cubin,
            TABLE,
            &READS_TABLE.replace("[2]", "[]"),
            "-O3",
        ),
    ] {
        let mut ops = two_files(&project, output, defines, uses);
        assert_has(
            refusal(&project, ops.flag(flag)),
            &["share a variable across files, set `device_link(true)`"],
        );
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_source_that_hides_the_warning_is_checked_too() {
    let project = project();
    let (declaration, kernel) = READS_TABLE.split_once('\n').unwrap();
    for pragma in ["nv_diag_suppress 20044", "GCC system_header"] {
        project.write("table.h", format!("#pragma {pragma}\n{declaration}"));
        let uses = format!("#include \"table.h\"\n{kernel}");
        let ops = two_files(&project, CudaOutput::Ptx, TABLE, &uses);
        assert_has(refusal(&project, &ops), &["uses.cu uses `T`"]);
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_comma_in_a_name_or_a_file_that_cannot_be_relocatable_hides_nothing() {
    let project = project();
    let whole_only = format!("#ifdef __CUDACC_RDC__\n#error\n#endif\n{READS_TABLE}");
    project
        .write("defines.cu", TABLE)
        .write("a,b.cu", READS_TABLE)
        .write("whole.cu", whole_only.replace(" k(", " other("));
    let files = ["whole.cu", "defines.cu", "a,b.cu"];
    let ops = ext(CudaOutput::StaticLib, &files, "80");
    assert_has(refusal(&project, &ops), &["a,b.cu uses `T`"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_declaration_that_loses_nothing_is_allowed() {
    let project = project();
    for (defines, uses) in [
        (
            TABLE,
            "extern __constant__ int T[2];\n__global__ void k() {}",
        ),
        // As in OptiX, where each module's parameters are set from outside.
        ("__constant__ int T[2];", READS_TABLE),
        ("static __constant__ int T[2] = {1, 2};", READS_TABLE),
    ] {
        let ops = two_files(&project, CudaOutput::Ptx, defines, uses);
        assert_eq!(archs_of(&build(&project, &ops), "uses"), ["compute_80"]);
    }
}
