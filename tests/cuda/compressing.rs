//! What we compile is compressed, lists the same kernels, and says which drivers load it.

use std::fs;

use kernelsmith::{KernelInfo, ObjectInfo};

use crate::support::assert_has;
use crate::*;

fn kernels_by_arch(objects: &[ObjectInfo]) -> Vec<(String, Vec<KernelInfo>)> {
    let mut kernels = Vec::new();
    for object in objects {
        assert!(!object.kernels.is_empty(), "{}", object.arch);
        kernels.push((object.arch.clone(), object.kernels.clone()));
    }
    kernels
}

#[test]
#[ignore = "needs nvcc 13"]
fn every_output_is_compressed_and_is_read_from_what_nvcc_keeps() {
    // Between them, these have every form of name that nvcc gives a kept cubin.
    let several = "80 100f+PTX";
    let shared = ext(CudaOutput::SharedLib, &["saxpy.cu"], several);
    let mut linked = ext(CudaOutput::SharedLib, &["saxpy.cu"], "80 90a");
    linked.device_link(true);
    for build_settings in [
        saxpy("80"),
        saxpy("80").split_archs(false).clone(),
        saxpy("80+PTX").split_archs(false).clone(),
        shared,
        linked,
    ] {
        let project = project();
        let built = build(&project, &build_settings);
        let objects = &built.modules().next().unwrap().objects;
        let dump = cuobjdump("-elf", &objects[0].path);
        let entries = dump.matches("Fatbin elf code").count();
        assert!(entries > 0 && dump.matches("\ncompressed").count() >= entries);

        // With these files at hand nothing is decompressed, so the feature `decompress` cannot matter.
        let work_dir = project.out().join(".kernelsmith/.work");
        let kept = succeeds(
            project
                .command("find")
                .arg(work_dir)
                .args(["-name", "*.cubin"]),
        );
        assert!(kept.lines().count() >= entries, "{kept}");

        let plain = build(&project, build_settings.clone().flag("--no-compress"));
        let plain_objects = &plain.modules().next().unwrap().objects;
        assert!(!cuobjdump("-elf", &plain_objects[0].path).contains("\ncompressed"));
        assert_eq!(kernels_by_arch(objects), kernels_by_arch(plain_objects));
    }
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn conda_only_zstd_needs_a_later_driver_than_the_first_of_cuda_12() {
    let project = project_with(&conda());
    let script = r#"let mut ops = CudaExt::new("usual");
        ops.file("saxpy.cu").arch("80").compile()?;
        CudaExt::new("smallest").file("saxpy.cu").arch("80").flag("--compress-mode=size").compile()?;
        CudaExt::new("imported").objects(["saxpy.fatbin"]).compile()?;"#;
    let program = r#"mod usual { kernelsmith::include_kernels!("usual"); }
        mod smallest { kernelsmith::include_kernels!("smallest"); }
        mod imported { kernelsmith::include_kernels!("imported"); }
        fn main() {
            let object = usual::SAXPY.select_for("sm_80", (12, 0)).unwrap();
            // The flags of the first entry: LZ4.
            assert_eq!(object.bytes()[57] & 0xf0, 0x20);
            for module in [smallest::SAXPY, imported::SAXPY] {
                module.select_for("sm_80", (12, 4)).unwrap();
                println!("{}", module.select_for("sm_80", (12, 2)).unwrap_err());
            }
        }"#;
    nvcc(
        &project,
        &conda(),
        "-fatbin -gencode=arch=compute_80,code=sm_80 --compress-mode=size saxpy.cu",
    );
    // Without the feature `decompress`.
    project.make_crate(&["cuda"], script, program);
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let manifest = manifest.replace(", features = [", ", default-features = false, features = [");
    project.write("Cargo.toml", manifest);
    let output = succeeds(&mut project.cargo("run"));
    assert_eq!(output.matches("zstd, which needs").count(), 2, "{output}");
    assert_has(
        output,
        &["CUDA 12.4 or later, and this driver is for CUDA 12.2"],
    );
}
