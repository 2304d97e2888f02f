//! A folder gives the same answer with only the feature `prebuilt` as with the builders' own features.

use std::fs;
use std::path::PathBuf;

use crate::support::light_cuda::light_cuda;
use crate::support::*;

/// A build script that runs `build` only outside Cargo, with the default features and with `prebuilt` alone.
fn scripts(project: &Project, build: &str) -> [PathBuf; 2] {
    let build = format!(r#"if std::env::var_os("RUN").is_some() {{ {build} }}"#);
    project.make_crate(&[], &build, "fn main() {}");
    let full = project.home.path().join("full");
    fs::rename(project.build_script(), &full).unwrap();
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let light = manifest.replace(
        ", features = []",
        ", default-features = false, features = [\"prebuilt\"]",
    );
    project.write("Cargo.toml", light);
    [full, project.build_script()]
}

#[test]
fn a_folder_of_the_first_release_matches_with_and_without_hsa_only() {
    let mut project = Project::new();
    copy_tree(&fixture("amdgpu/first-release"), &project.root);
    project.path_without_compilers();
    let build = r#"AmdgpuBuild::new("amd").file("kernels/scale.c").default_archs(["gfx90a", "gfx110X-all"])
        .prebuilt("prebuilt").hsa_only(std::env::var("RUN").unwrap() == "hsa_only").compile()?;"#;
    let mut generated = Vec::new();
    for script in scripts(&project, build) {
        for setting in ["hsa_only", "plain"] {
            let mut command = project.as_build_script(&script);
            let text = succeeds(command.env("RUN", setting));
            assert!(!text.contains("warning"), "{text}");
            generated.push(fs::read_to_string(project.out().join("kernelsmith/amd.rs")).unwrap());
            assert_has(
                fails(command.env("KERNELSMITH_PREBUILT", "check")),
                &["must be renewed"],
            );
        }
    }
    assert_has(&generated[0], &["\"scale\""]);
    assert!(generated.iter().all(|text| *text == generated[0]));
}

#[test]
#[ignore = "needs nvcc 13"]
fn offsets_that_the_first_release_took_for_granted_are_unknown() {
    let mut project = Project::new();
    project.env("CUDA_HOME", light_cuda());
    let source = "struct alignas(32) Wide { int n; };\n\
        extern \"C\" __global__ void k(int *p, Wide wide) { *p = wide.n; }\n";
    project.write("k.cu", source);
    let build = r#"CudaExt::new("k").file("k.cu").arch("80").output(CudaOutput::Ptx).prebuilt("prebuilt").compile()?;"#;
    let scripts = scripts(&project, build);
    project.env("RUN", "1");
    succeeds(
        project
            .as_build_script(&scripts[0])
            .env("KERNELSMITH_PREBUILT", "update"),
    );

    // The first release recorded no property of a compiled object.
    let manifest = fs::read_to_string(project.path("prebuilt/k.manifest")).unwrap();
    let mut early = String::new();
    for line in manifest.split_inclusive('\n') {
        if !line.starts_with("property") && !line.starts_with("checksum") {
            early += line;
        }
    }
    let checksum = blake3::hash(early.as_bytes());
    project.write(
        "prebuilt/k.manifest",
        format!("{early}checksum\t{checksum}\n"),
    );
    for script in scripts {
        succeeds(&mut project.as_build_script(script));
        let generated = fs::read_to_string(project.out().join("kernelsmith/k.rs")).unwrap();
        assert_has(generated, &["__with_unknown_offsets"]);
    }
}
