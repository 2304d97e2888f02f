//! Objects that need no toolkit: those made elsewhere, and prebuilt ones.

use crate::support::assert_has;
use crate::*;

const PLAIN_BUILDS: [(&str, &str); 4] = [
    ("k.sm_90a.cubin", "-cubin -arch=sm_90a"),
    ("k.v2.ptx", "-ptx -arch=compute_100"),
    ("open.fatbin", "-fatbin -arch=sm_80 --no-compress"),
    ("packed.fatbin", "-fatbin -arch=sm_80"),
];

fn project_of_objects() -> Project {
    let mut project = bare_project();
    for (name, args) in PLAIN_BUILDS {
        succeeds(
            project
                .command(light_cuda().join("bin/nvcc"))
                .args(args.split(' '))
                .args(["saxpy.cu", "-o", name]),
        );
    }
    project.env("CUDA_HOME", "nowhere");
    project
}

#[test]
#[ignore = "needs nvcc 13"]
fn objects_made_elsewhere_are_grouped_by_name_and_read_back() {
    let project = project_of_objects();
    let built = build(
        &project,
        CudaExt::new("ops").objects(PLAIN_BUILDS.map(|(name, _)| name)),
    );
    let kernel_counts = |module: &str| -> Vec<_> {
        built
            .module(module)
            .unwrap()
            .objects
            .iter()
            .map(|object| (&*object.arch, object.kernels.len()))
            .collect()
    };
    assert_eq!(kernel_counts("k"), [("sm_90a", 1), ("compute_100", 1)]);
    assert_eq!(kernel_counts("open"), [("sm_80", 1), ("compute_80", 1)]);
    assert_eq!(
        kernel_counts("packed"),
        [
            ("sm_80", 1),
            ("compute_80", usize::from(cfg!(feature = "decompress")))
        ]
    );
    assert_has(
        refusal(&project, CudaExt::new("ops").objects(["saxpy.cu"])),
        &["saxpy.cu", "not a cubin"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_prebuilt_folder_serves_subsets_and_notices_settings() {
    let mut project = project();
    let prebuilt = |output, archs: &str| {
        ext(output, &["saxpy.cu"], archs)
            .prebuilt("prebuilt")
            .clone()
    };
    build(
        project.env("KERNELSMITH_PREBUILT", "update"),
        &prebuilt(CudaOutput::Ptx, "8.0 9.0"),
    );
    project
        .env("KERNELSMITH_PREBUILT", "check")
        .env("CUDA_HOME", "nowhere");
    assert_eq!(
        archs_of(&build(&project, &prebuilt(CudaOutput::Ptx, "")), "saxpy"),
        ["compute_80", "compute_90"]
    );
    assert_eq!(
        archs_of(
            &build(&project, &prebuilt(CudaOutput::Ptx, "Hopper")),
            "saxpy"
        ),
        ["compute_90"]
    );
    assert_has(
        refusal(&project, &prebuilt(CudaOutput::Ptx, "86")),
        &["it has no compute_86"],
    );
    assert_has(
        refusal(&project, &prebuilt(CudaOutput::Cubin, "80")),
        &["output `Ptx` became `Cubin`"],
    );
    project.env("KERNELSMITH_EXTRA_CUDAFLAGS", "-G");
    assert_has(
        refusal(&project, &prebuilt(CudaOutput::Ptx, "80")),
        &["KERNELSMITH_EXTRA_CUDAFLAGS `-G` was added"],
    );
}
