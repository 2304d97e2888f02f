//! Compressed fatbins list the kernels that plain ones do.

use kernelsmith::{ErrorKind, KernelInfo};

use crate::support::assert_has;
use crate::*;

const TARGETS: &str =
    "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=[sm_86,compute_80]";

fn kernels_by_arch(built: &Artifacts, module: &str) -> Vec<(String, Vec<KernelInfo>)> {
    let objects = &built.module(module).unwrap().objects;
    objects
        .iter()
        .map(|object| (object.arch.clone(), object.kernels.clone()))
        .collect()
}

fn import(project: &Project, toolkit: &Path, flags: &str) -> Artifacts {
    nvcc(
        project,
        toolkit,
        &format!("-fatbin {TARGETS} {flags} saxpy.cu -o k.fatbin"),
    );
    build(project, CudaExt::new("ops").objects(["k.fatbin"]))
}

#[track_caller]
fn assert_reads_like_plain(toolkit: &Path, ways_to_compress: &[&str]) {
    let project = bare_project();
    let plain = kernels_by_arch(&import(&project, toolkit, "--no-compress"), "k");
    assert_eq!(
        plain
            .iter()
            .map(|(_, kernels)| kernels.len())
            .collect::<Vec<_>>(),
        [1, 1, 1]
    );
    for flags in ways_to_compress {
        let built = import(&project, toolkit, flags);
        assert!(
            !text_of(&built).contains(".nv.info.saxpy\0.nv.shared.saxpy"),
            "{flags} did not compress"
        );
        assert_eq!(kernels_by_arch(&built, "k"), plain, "{flags}");
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn zstd_and_lz4_are_read() {
    assert_reads_like_plain(
        &light_cuda(),
        &[
            "-Xfatbin=-compress-all",
            "-Xfatbin=-compress-all --compress-mode=speed",
        ],
    );
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn conda_fatbins_are_read() {
    assert_reads_like_plain(&conda(), &["-Xfatbin=-compress-all"]);
}

#[test]
#[ignore = "needs the newest nvcc"]
fn concatenated_entries_are_read() {
    assert_reads_like_plain(&newest(), &["--concat", "--concat -lineinfo"]);
}

#[test]
#[ignore = "needs the newest nvcc"]
fn a_build_can_concatenate() {
    let project = project_with(&newest());
    let plain = kernels_by_arch(&build(&project, &saxpy("80 86+PTX")), "saxpy");
    for split in [true, false] {
        let built = build(
            &project,
            saxpy("80 86+PTX").flag("--concat").split_archs(split),
        );
        assert_eq!(kernels_by_arch(&built, "saxpy"), plain);
        assert_has(cuobjdump("-lelf", &built.files()[0]), &["sm_80", "sm_86"]);
    }
    let library = build(
        &project,
        ext(CudaOutput::StaticLib, &["saxpy.cu"], "80 86").flag("--concat"),
    );
    assert_has(cuobjdump("-lelf", &library.files()[0]), &["sm_80", "sm_86"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn sizes_over_the_limit_are_refused_before_anything_is_decompressed() {
    let project = bare_project();
    nvcc(
        &project,
        &light_cuda(),
        "-fatbin -arch=compute_80 saxpy.cu -o k.fatbin",
    );
    let mut bytes = std::fs::read(project.path("k.fatbin")).unwrap();
    // The first entry's size when decompressed. It is false, which decompressing would report.
    bytes[72..80].copy_from_slice(&(200u64 << 20).to_le_bytes());
    project.write("k.fatbin", bytes.repeat(2));
    let error = project
        .kernels()
        .add(CudaExt::new("ops").objects(["k.fatbin"]))
        .compile()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidObject);
    assert_has(
        error,
        &["k.fatbin", "400 MiB", "the limit for one file is 256 MiB"],
    );
}
