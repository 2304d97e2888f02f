//! The build scripts of `examples/ports`, each on the cheapest file of its published crate.
//! `scripts/ports` builds them whole.

use std::fs;
use std::path::Path;

use crate::support::*;

/// The crate's sources with our script, and without each `.cu` file but those in `keep`.
fn port(name: &str, keep: &[&str], main_rs: &str) -> Project {
    let ports = required("KERNELSMITH_TEST_PORTS");
    let prefix = format!("{name}=");
    let source = ports
        .to_str()
        .unwrap()
        .lines()
        .find_map(|line| line.strip_prefix(&prefix))
        .unwrap();
    let script = fs::read_to_string(
        Path::new(REPO)
            .join("examples/ports")
            .join(name)
            .join("build.rs"),
    )
    .unwrap();
    assert!(script.lines().count() < 35);

    let mut project = crate::project_with(&crate::wheels());
    copy_tree(source.as_ref(), &project.root);
    for file in files_below(&project.root) {
        let name = file.file_name().unwrap().to_str().unwrap();
        if name.ends_with(".rs") || name.ends_with(".cu") && !keep.contains(&name) {
            fs::remove_file(file).unwrap();
        }
    }
    project
        .make_crate(&[], "", main_rs)
        .write("build.rs", script);
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write(
        "Cargo.toml",
        manifest + "[features]\ncuda = []\nrocm = []\nbuild = []\n",
    );
    let cutlass = required("KERNELSMITH_TEST_CUTLASS").join("cutlass_library/source");
    project
        .env("CUDA_COMPUTE_CAP", "80")
        .env("CUTLASS_DIR", cutlass);
    if name == "candle-kernels" {
        // The script names these, and they are not cheap.
        project.write("src/mmvq_gguf.cu", "");
    }
    project
}

fn build_port(name: &str, keep: &[&str], main_rs: &str) -> String {
    succeeds(&mut port(name, keep, main_rs).cargo("run --features cuda"))
}

/// A program that links only if the library defines this function.
fn needing(function: &str) -> String {
    format!(
        "unsafe extern \"C\" {{ fn {function}(); }}\nfn main() {{ std::hint::black_box({function} as *const ()); }}"
    )
}

#[test]
#[ignore = "needs nvcc 13 and the published crates"]
fn candle_kernels() {
    let main = r#"include!(concat!(env!("OUT_DIR"), "/ptx.rs")); const TEXT: &str = FILL; fn main() { print!("{TEXT}"); }"#;
    let output = build_port(
        "candle-kernels",
        &["fill.cu", "moe_align.cu", "mmq_quantize.cu"],
        main,
    );
    assert_has(output, &[".target sm_80", ".entry fill_f32"]);
}

#[test]
#[ignore = "needs nvcc 13, CUTLASS and the published crates"]
fn candle_flash_attn() {
    assert_has(
        build_port(
            "candle-flash-attn",
            &["flash_api.cu"],
            r#"kernelsmith::include_host_functions!("flashattention");
            #[allow(unused_imports)] use run_mha as _;
            fn main() { print!("{}", cfg!(kernelsmith_built = "flashattention")); }"#,
        ),
        &["true"],
    );
}

#[test]
#[ignore = "needs nvcc 13 and the published crates"]
fn mistralrs_paged_attn() {
    let main = r#"kernelsmith::include_host_functions!("mistralrspagedattention");
        fn main() { std::hint::black_box(copy_blocks_f32 as *const ()); }
        #[cfg(not(has_fp8))] compile_error!("no fp8");"#;
    build_port("mistralrs-paged-attn", &["copy_blocks_kernel.cu"], main);
}

#[test]
#[ignore = "needs nvcc 13 and the published crates"]
fn mistralrs_quant() {
    let main = needing("rotary_embedding")
        + "#[cfg(not(has_marlin_kernels))] compile_error!(\"dummies\");";
    build_port("mistralrs-quant", &["rotary.cu"], &main);
}

#[test]
#[ignore = "needs nvcc 13 and the published crates"]
fn sppark() {
    build_port("sppark", &[], &needing("cuda_available"));
}

#[test]
#[ignore = "needs clang 22, ROCm and the published crates"]
fn rocm_sppark() {
    let mut project = port("sppark", &[], &needing("cuda_available"));
    succeeds(
        &mut project
            .env("ROCM_PATH", amd_rig::rocm_root())
            .cargo("build --features rocm"),
    );
}
