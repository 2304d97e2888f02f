//! Compressed offload bundles.

use crate::foreign::*;
use crate::support::*;

#[cfg(feature = "decompress")]
#[test]
#[ignore = "needs LLVM 22"]
fn every_version_and_method_reads_as_the_plain_bundle() {
    let project = project();
    let targets = ["gfx942:xnack-", "gfx1100"];
    let plain = bundle(&project, &targets, None);
    let expected = import(&project, &plain).unwrap();
    assert_eq!(
        expected
            .iter()
            .map(|object| &object.arch)
            .collect::<Vec<_>>(),
        targets
    );

    let [version_2, version_3] = [2, 3].map(|version| bundle(&project, &targets, Some(version)));
    assert!(
        version_2.starts_with(b"CCOB\x02\0\x01\0") && version_3.starts_with(b"CCOB\x03\0\x01\0")
    );
    // Only LLVM 18 writes version 1, which lacks the file's size, and only an LLVM without zstd uses zlib.
    let version_1 = [b"CCOB\x01\0\x01\0", &version_2[12..]].concat();
    let stream = miniz_oxide::deflate::compress_to_vec_zlib(&plain, 6);
    let file_size = 24 + stream.len() as u32;
    let zlib = [
        &b"CCOB\x02\0\0\0"[..],
        &file_size.to_le_bytes(),
        &version_2[12..24],
        &stream,
    ]
    .concat();
    let padded = [&version_3[..], &[0; 100]].concat();
    assert_eq!(import(&project, &padded).unwrap(), expected);

    for compressed in [version_1, version_2, version_3, zlib] {
        let objects = import(&project, &compressed).unwrap();
        assert_eq!(objects, expected);
        assert!(
            std::fs::read(&objects[0].path).unwrap() == compressed,
            "it is embedded as it is"
        );
        let mut bundler = project.command("clang-offload-bundler-22");
        assert_has(
            succeeds(bundler.args(["--type=o", "--list", "--input=imported.co"])),
            &targets,
        );
    }
}

#[cfg(feature = "decompress")]
#[test]
#[ignore = "needs LLVM 22"]
fn what_the_hip_driver_writes_is_read_unless_it_is_bitcode() {
    let project = project();
    project.write(
        "k.hip",
        "extern \"C\" __attribute__((global)) void store(int *out) { *out = 1; }",
    );
    let genco = |more: &[&str]| {
        let flags = "--offload-device-only --offload-compress --offload-arch=gfx90a,gfx1201 -nogpuinc -nogpulib";
        succeeds(
            project
                .command("clang-22")
                .args(flags.split(' '))
                .args(more)
                .args(["k.hip", "-o", "k.hsaco"]),
        );
        let bytes = std::fs::read(project.path("k.hsaco")).unwrap();
        assert!(bytes.starts_with(b"CCOB"));
        import(&project, &bytes)
    };
    let objects = genco(&[]).unwrap();
    let mut found: Vec<_> = objects
        .iter()
        .map(|object| (&*object.arch, &*object.kernels[0].name))
        .collect();
    found.sort();
    assert_eq!(found, [("gfx1201", "store"), ("gfx90a", "store")]);
    let error = genco(&["-fgpu-rdc", "-c", "--gpu-bundle-output"]).unwrap_err();
    assert_has(
        error,
        &[
            "the entry `hip-amdgcn-amd-amdhsa-",
            "LLVM bitcode",
            "-fgpu-rdc",
        ],
    );
}

#[cfg(feature = "decompress")]
#[test]
#[ignore = "needs LLVM 22"]
fn a_header_that_lies_or_is_too_new_is_refused() {
    let project = project();
    let whole = bundle(&project, &["gfx1100"], Some(3));
    let with_plain_size = |size: u64| patched(&whole, 16, &size.to_le_bytes());
    let cases = [
        (
            with_plain_size((256 << 20) + 1),
            "the limit for one file is 256 MiB",
        ),
        (
            with_plain_size(u64::MAX),
            "the limit for one file is 256 MiB",
        ),
        (
            with_plain_size(256 << 20),
            "where its header says 268435456",
        ),
        (with_plain_size(10), "damaged"),
        (patched(&whole, 8, &u64::MAX.to_le_bytes()), "cut short"),
        (patched(&whole, 8, &[0; 8]), "damaged"),
        (patched(&whole, 4, &[4]), "unknown version 4"),
        (patched(&whole, 6, &[2]), "unknown compression method 2"),
    ];
    for (bytes, cause) in cases {
        assert_has(
            import(&project, &bytes).unwrap_err(),
            &["imported.co: ", cause],
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn without_the_feature_the_error_names_it() {
    let project = project();
    project.make_crate(
        &["amdgpu"],
        r#"AmdgpuBuild::new("k").objects(["imported.co"]).compile()?;"#,
        "fn main() {}",
    );
    let manifest = std::fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write(
        "Cargo.toml",
        manifest.replace(", features = [", ", default-features = false, features = ["),
    );
    project.write("imported.co", bundle(&project, &["gfx1100"], None));
    succeeds(&mut project.cargo("check"));
    project.write("imported.co", bundle(&project, &["gfx1100"], Some(3)));
    assert_has(
        fails(&mut project.cargo("check")),
        &["imported.co: it is compressed", "add `decompress`"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn our_bundles_are_compressed_unless_that_is_unwanted_or_may_not_load() {
    let mut project = Project::new();
    project.write("k.c", "[[clang::amdgpu_kernel]] void k(int *p) { *p = 1; }");
    let mut usual = kernelsmith::AmdgpuBuild::new("k");
    usual.file("k.c").archs(["gfx90a", "gfx1100"]).bundle(true);
    let compile = |project: &Project, build: &kernelsmith::AmdgpuBuild| {
        let built = project.kernels().add(build).compile().unwrap();
        let bytes = std::fs::read(&built.files()[0]).unwrap();
        (bytes, built.module("k").unwrap().objects.clone())
    };

    let (small, facts) = compile(&project, &usual);
    let (plain, plain_facts) = compile(&project, usual.clone().compress(false));
    assert!(small.starts_with(b"CCOB\x02\0") && plain.starts_with(b"__CLANG"));
    assert!(small.len() * 4 < plain.len());
    assert_eq!(facts, plain_facts);

    assert!(compile(&project, usual.clone().flag("--no-offload-compress")).0 == plain);
    let mut by_flag = usual.clone();
    by_flag.compress(false).flag("--offload-compress");
    assert!(compile(&project, &by_flag).0 == small);

    let version = "#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 1\n";
    project
        .write("rocm/include/hip/hip_runtime.h", "")
        .write("rocm/include/hip/hip_version.h", version);
    let old_rocm = project.path("rocm");
    project.env("ROCM_PATH", old_rocm);
    assert!(compile(&project, &usual).0 == plain);
    assert!(compile(&project, usual.compress(true)).0 == small);
}
