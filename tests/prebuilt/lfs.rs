//! A git-lfs pointer in place of any input is an error that names the file and the cure.

use std::fs;

use kernelsmith::{AmdgpuBuild, Artifacts, CudaExt, CudaOutput, Result};

use crate::support::light_cuda::light_cuda;
use crate::support::*;

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
                       oid sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\nsize 4096\n";

#[track_caller]
fn assert_refused(result: Result<Artifacts>, file: &str) {
    assert_has(
        result.unwrap_err(),
        &[&format!("{file} is a git-lfs pointer"), "git lfs pull"],
    );
}

#[test]
fn sources_imports_and_embedded_files() {
    let project = Project::new();
    for pointer in [
        POINTER.to_owned(),
        format!("\u{feff}{}", POINTER.replace('\n', "\r\n")),
    ] {
        for file in ["k.c", "k.cu", "k.co", "k.cubin", "k.bin"] {
            project.write(file, &pointer);
        }
        assert_refused(
            project
                .kernels()
                .add(AmdgpuBuild::new("k").file("k.c"))
                .compile(),
            "k.c",
        );
        assert_refused(
            project
                .kernels()
                .add(CudaExt::new("k").file("k.cu"))
                .compile(),
            "k.cu",
        );
        assert_refused(
            project
                .kernels()
                .add(AmdgpuBuild::new("k").objects(["k.co"]))
                .compile(),
            "k.co",
        );
        assert_refused(
            project
                .kernels()
                .add(CudaExt::new("k").objects(["k.cubin"]))
                .compile(),
            "k.cubin",
        );
        assert_refused(project.kernels().embed("k", "k.bin").compile(), "k.bin");
    }
}

#[test]
fn text_that_only_quotes_a_pointer_is_embedded() {
    let project = Project::new();
    project.write(
        "notes.txt",
        format!("A pointer looks like this:\n{POINTER}"),
    );
    assert_eq!(
        project
            .kernels()
            .embed("notes", "notes.txt")
            .compile()
            .unwrap()
            .files()
            .len(),
        1
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn headers_embedded_data_and_every_file_of_a_prebuilt_folder() {
    let project = Project::new();
    let source = "#include \"tile.h\"\nconst char data[] = {\n#embed \"data.bin\"\n};\n\
                  [[clang::amdgpu_kernel]] void fill(int *p) { *p = data[*p] + TILE; }\n";
    project
        .write("k.c", source)
        .write("tile.h", "#define TILE 64\n")
        .write("data.bin", "abc");
    let builder = AmdgpuBuild::new("k")
        .file("k.c")
        .arch("gfx90a")
        .prebuilt("prebuilt")
        .clone();
    let build = |mode: &str| {
        project
            .kernels()
            .env("KERNELSMITH_PREBUILT", mode)
            .add(&builder)
            .compile()
    };
    build("update").unwrap();
    let object = files_below(&project.path("prebuilt/k")).remove(0);
    let object = object
        .strip_prefix(&project.root)
        .unwrap()
        .to_str()
        .unwrap();

    for (file, mode) in [
        ("tile.h", "ignore"),
        ("data.bin", "ignore"),
        ("tile.h", ""),
        ("data.bin", ""),
        (object, ""),
        ("prebuilt/k.manifest", ""),
    ] {
        let whole = fs::read(project.path(file)).unwrap();
        project.write(file, POINTER);
        assert_refused(build(mode), file);
        project.write(file, whole);
    }

    // The author can renew a folder without fetching it.
    project
        .write(object, POINTER)
        .write("prebuilt/k.manifest", POINTER);
    build("update").unwrap();
    build("check").unwrap();
}

#[test]
#[ignore = "needs nvcc 13"]
fn headers_of_cuda_sources() {
    let mut project = Project::new();
    project.env("NVCC", light_cuda().join("bin/nvcc"));
    project
        .write("k.cu", "#include \"table.h\"\n__global__ void k() {}\n")
        .write("table.h", POINTER);
    let ext = CudaExt::new("k")
        .file("k.cu")
        .arch("80")
        .output(CudaOutput::Ptx)
        .clone();
    assert_refused(project.kernels().add(&ext).compile(), "table.h");
}
