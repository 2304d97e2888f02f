//! What is compiled again, and what is not.

use crate::support::{assert_has, on_path};
use crate::*;

fn ptx(files: &[&str]) -> CudaExt {
    ext(CudaOutput::Ptx, files, "80")
}

fn six_files(project: &Project) -> CudaExt {
    project
        .write("inc/outer.cuh", "#include \"inner.cuh\"\n")
        .write("inc/inner.cuh", "#define VALUE 1111\n");
    for index in 1..=6 {
        let value = if index % 3 == 0 {
            "#include <outer.cuh>"
        } else {
            "#define VALUE 0"
        };
        project.write(
            format!("k/k{index}.cu"),
            format!("{value}\n__global__ void k{index}(int *p) {{ *p = VALUE; }}\n"),
        );
    }
    ptx(&["k/*.cu"]).include("first").include("inc").clone()
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_killed_compiler_keeps_finished_files_and_a_header_edit_compiles_its_readers() {
    let mut project = project();
    project.write("first/unrelated.h", "");
    let ext = six_files(&project);
    let (marks, nvcc) = (
        project.home.path().display().to_string(),
        light_cuda().join("bin/nvcc"),
    );
    // Kills itself on the fourth compile, and notes when two run at once.
    let body = format!(
        "case \"$*\" in *-MD*k/k*) echo >>'{marks}/count'; [ $(wc -l <'{marks}/count') = 4 ] && kill -9 $$;; esac\n\
         mkdir '{marks}/busy' 2>/dev/null || touch '{marks}/overlap'\n'{}' \"$@\"; status=$?\nrmdir '{marks}/busy'; exit $status",
        nvcc.display()
    );
    let wrapper = project.script("nvcc", &body);
    project.env("NVCC", wrapper).env("MAX_JOBS", "1");
    assert_has(
        refusal(&project, &ext),
        &["signal 9", "command: ", "MAX_JOBS"],
    );
    assert_eq!(build(&project, &ext).steps_run(), 3);

    project.write("inc/inner.cuh", "#define VALUE 2222\n");
    let built = build(&project, &ext);
    let text = |built: &Artifacts| {
        std::fs::read_to_string(&built.module("k3").unwrap().objects[0].path).unwrap()
    };
    assert_eq!(built.steps_run(), 2);
    assert_has(text(&built), &["2222"]);

    project.write("first/outer.cuh", "#define VALUE 3333\n");
    let built = build(&project, &ext);
    assert_eq!(built.steps_run(), 2);
    assert_has(text(&built), &["3333"]);
    assert!(!project.home.path().join("overlap").exists());
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_new_architecture_compiles_only_itself() {
    let project = project();
    assert_eq!(build(&project, &saxpy("80+PTX")).steps_run(), 2);
    assert_eq!(build(&project, &saxpy("80+PTX 90")).steps_run(), 2);
    assert_eq!(
        build(&project.second_checkout(), &saxpy("80+PTX 90")).steps_run(),
        0
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_host_compiler_and_nvccs_own_variables_recompile() {
    let mut project = project();
    project.write(
        "k.cu",
        "#ifndef VALUE\n#define VALUE 1111\n#endif\n__global__ void k(int *p) { *p = VALUE; }\n",
    );
    let ext = ptx(&["k.cu"]);
    assert_has(text_of(&build(&project, &ext)), &["1111"]);
    assert_has(
        text_of(&build(
            project.env("NVCC_APPEND_FLAGS", "-DVALUE=2222"),
            &ext,
        )),
        &["2222"],
    );
    project.env("NVCC_APPEND_FLAGS", "");
    for value in ["3333", "4444"] {
        let compiler = project.script(
            "g++",
            &format!("exec '{}' -DVALUE={value} \"$@\"", on_path("g++").display()),
        );
        assert_has(
            text_of(&build(project.env("CXX", compiler), &ext)),
            &[value],
        );
    }
    assert_eq!(build(project.env("CXX", ""), &ext).steps_run(), 0);
}

#[test]
#[ignore = "needs nvcc 13, and 12.9 from conda"]
fn conda_behind_an_unchanged_wrapper_recompiles() {
    let mut project = project();
    let link = project.home.path().join("cuda");
    let wrapper = project.script(
        "nvcc",
        &format!("exec '{}/bin/nvcc' \"$@\"", link.display()),
    );
    project.env("NVCC", wrapper);
    for (toolkit, release) in [(light_cuda(), "13.0"), (conda(), "12.9")] {
        let _ = std::fs::remove_file(&link);
        crate::support::os::symlink(toolkit, &link).unwrap();
        let built = build(&project, &ptx(&["saxpy.cu"]));
        assert_has(text_of(&built), &[&format!("release {release}")]);
        assert_has(built.toolchain().unwrap(), &[&format!("nvcc {release}.")]);
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn line_info_is_not_shared_between_checkouts() {
    let project = project();
    let other = project.second_checkout();
    let ext = ptx(&["saxpy.cu"]).flag("-lineinfo").clone();
    let (here, there) = (build(&project, &ext), build(&other, &ext));
    assert_eq!(there.steps_run(), 1);
    assert_ne!(text_of(&here), text_of(&there));
}

#[test]
#[ignore = "needs nvcc 13 and ninja"]
fn ninja_runs_the_export_and_follows_headers() {
    let project = project();
    project.write("inc #1/v.cuh", "#define VALUE 1111\n");
    project.write(
        "k.cu",
        "#include <v.cuh>\n__global__ void k(int *p) { *p = VALUE; }\n",
    );
    let ext = ext(CudaOutput::Fatbin, &["k.cu"], "80+PTX")
        .include("inc #1")
        .clone();
    let folder = project.home.path().join("exported");
    project.kernels().add(&ext).export(&folder).unwrap();
    // nvcc fails on this variable when it is empty, as it was for the export.
    let ninja = || {
        succeeds(
            project
                .command("ninja")
                .env("NVCC_CCBIN", "")
                .arg("-C")
                .arg(&folder),
        )
    };
    ninja();
    assert_has(ninja(), &["no work to do"]);
    project.write("inc #1/v.cuh", "#define VALUE 2222\n");
    ninja();
    let exported = folder.join("ops/k.fatbin");
    assert_has(cuobjdump("-ptx", &exported), &["2222"]);
    assert_eq!(
        std::fs::read(exported).unwrap(),
        std::fs::read(&build(&project, &ext).files()[0]).unwrap()
    );

    let listed: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("compile_commands.json")).unwrap())
            .unwrap();
    assert_eq!(listed[0]["file"], project.path("k.cu").to_str().unwrap());
    assert_has(&listed[0]["arguments"], &["clang++", "inc #1"]);
}

#[test]
#[ignore = "needs nvcc 13 and clang 19"]
fn names_that_nvcc_lists_oddly_are_tracked_and_cached() {
    let project = project();
    project.write("é/v.h", "#define VALUE 1111\n");
    project.write(
        "k.cu",
        "#line 1 \"gen/k.jinja\"\n#include \"é/v.h\"\n__global__ void k(int *p) { *p = VALUE; }\n",
    );
    let ext = ext(CudaOutput::Ptx, &["k.cu"], "80")
        .flags(["-ccbin", "clang++-19"])
        .clone();
    assert_eq!([(); 2].map(|()| build(&project, &ext).steps_run()), [1, 0]);
    project.write("é/v.h", "#define VALUE 2222\n");
    assert_has(text_of(&build(&project, &ext)), &["2222"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_prebuilt_folder_keeps_each_files_own_architectures() {
    let mut project = project();
    project.write("hop.cu", "__global__ void hop() {}\n");
    let mut ext = CudaExt::new("ops");
    ext.files(["saxpy.cu", "hop.cu"])
        .file_flag("hop.cu", "-arch=sm_90a")
        .prebuilt("prebuilt");
    project.env("KERNELSMITH_PREBUILT", "update");
    for list in ["80", ""] {
        let built = build(project.env("KERNELSMITH_CUDA_ARCH_LIST", list), &ext);
        assert_eq!(archs_of(&built, "saxpy"), ["sm_80"]);
        assert_eq!(
            archs_of(&built, "hop"),
            ["compute_90", "sm_90a", "compute_90a"]
        );
    }
}
