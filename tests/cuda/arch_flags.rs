//! `-gencode`, `-arch` and `-code` give the architectures that they give with plain nvcc.

use crate::support::assert_has;
use crate::*;

/// What cuobjdump says of each entry of a fatbin.
fn entries(fatbin: &Path) -> Vec<String> {
    let dump = cuobjdump("-all", fatbin);
    let mut entries = Vec::new();
    for entry in dump.split("Fatbin ").skip(1) {
        let arch = entry.lines().find(|line| line.starts_with("arch = "));
        entries.push(format!("{} {}", &entry[..3], arch.unwrap()));
    }
    entries.sort();
    assert!(!entries.is_empty(), "{dump}");
    entries
}

#[track_caller]
fn assert_as_plain_nvcc(project: &Project, flags: &str) {
    let words: Vec<_> = flags.split_whitespace().collect();
    let mut plain = project.command(light_cuda().join("bin/nvcc"));
    succeeds(plain.args(&words).args(["-fatbin", "k.cu"]));
    let mut ops = CudaExt::new("ops");
    let artifacts = build(project, ops.file("k.cu").flags(words));
    let expected = entries(&project.path("k.fatbin"));
    assert_eq!(entries(&artifacts.files()[0]), expected, "{flags}");
}

fn project_with_kernel() -> Project {
    let project = project();
    project.write("k.cu", "__global__ void k() {}");
    project
}

#[test]
#[ignore = "needs nvcc 13"]
fn flags_name_what_they_name_to_nvcc() {
    let project = project_with_kernel();
    for flags in [
        "-gencode arch=compute_120f,code=sm_120",
        "-gencode arch=compute_100f,code=[sm_103,sm_103a,compute_100f]",
        "-gencode arch=compute_100,code=sm_103f",
        "-arch=compute_90a",
        "-code sm_86,compute_80 -arch compute_80",
    ] {
        assert_as_plain_nvcc(&project, flags);
    }
    for (output, gencode, arch) in [
        (CudaOutput::Cubin, "compute_120f,code=sm_120", "sm_120f"),
        (CudaOutput::Cubin, "compute_100,code=sm_103f", "sm_103"),
        (CudaOutput::SharedLib, "compute_120f,code=sm_120", "sm_120f"),
    ] {
        let mut ops = CudaExt::new("k");
        ops.file("k.cu")
            .output(output)
            .flag(format!("-gencode=arch={gencode}"));
        assert_eq!(archs_of(&build(&project, &ops), "k"), [arch]);
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn nvccs_own_variables_name_architectures_too() {
    let mut project = project_with_kernel();
    project.env("NVCC_APPEND_FLAGS", "-arch=sm_86");
    for flags in ["", "-arch=sm_80", "-gencode=arch=compute_80,code=sm_80"] {
        assert_as_plain_nvcc(&project, flags);
    }

    // The other flags of a variable still reach nvcc, with their quotes.
    project.write(
        "k.cu",
        "static_assert(sizeof(WORDS) == 5); __global__ void k() {}",
    );
    project.env("NVCC_APPEND_FLAGS", "");
    project.env(
        "NVCC_PREPEND_FLAGS",
        "-gencode arch=compute_89,code=sm_89 -DWORDS=\"a  b\"",
    );
    assert_as_plain_nvcc(&project, "");
    let cubins = build(&project, &ext(CudaOutput::Cubin, &["k.cu"], "80"));
    assert_eq!(archs_of(&cubins, "k"), ["sm_80", "sm_89"]);

    project.env("NVCC_APPEND_FLAGS", "-arch=sm_35");
    assert_has(
        refusal(&project, &saxpy("80")),
        &["NVCC_APPEND_FLAGS asks for sm_35"],
    );
}
