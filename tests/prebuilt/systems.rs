//! One folder on many systems: other host targets, older libraries, and variables that were set for other crates.

use std::fs;
use std::path::{Path, PathBuf};

use kernelsmith::{AmdgpuBuild, Artifacts, Builder, CudaExt, CudaOutput, ErrorKind, Result};

use crate::support::light_cuda::light_cuda;
use crate::support::*;

const GNU: &str = "x86_64-unknown-linux-gnu";
const MUSL: &str = "x86_64-unknown-linux-musl";

fn project() -> Project {
    let mut project = Project::new();
    project.path_without_compilers();
    project
        .env("PATH", required("PATH"))
        .env("CUDA_HOME", light_cuda())
        .env("HOST", GNU)
        .env("TARGET", GNU)
        .env("CC", "cc")
        .env("CXX", "c++")
        .env("AR", "ar");
    project
}

fn library(output: CudaOutput) -> CudaExt {
    let mut build = CudaExt::new("k");
    build.file("k.c").output(output).prebuilt("prebuilt");
    build
}

fn run(project: &Project, build: &impl Builder, variables: &[(&str, &str)]) -> Result<Artifacts> {
    let mut kernels = project.kernels();
    for (name, value) in variables {
        kernels.env(name, value);
    }
    if variables.contains(&NO_TOOLKIT) {
        kernels.env("PATH", project.home.path().join("bare-bin"));
    }
    kernels.add(build).compile()
}

const UPDATE: (&str, &str) = ("KERNELSMITH_PREBUILT", "update");
const NO_TOOLKIT: (&str, &str) = ("CUDA_HOME", "");

fn archs(list: &str) -> (&'static str, &str) {
    ("KERNELSMITH_CUDA_ARCH_LIST", list)
}

fn seal(body: &str) -> String {
    format!("{body}checksum\t{}\n", blake3::hash(body.as_bytes()))
}

fn body_of(manifest: &Path) -> String {
    let text = fs::read_to_string(manifest).unwrap();
    text[..text.rfind("checksum\t").unwrap()].to_owned()
}

/// Moves a target's files to where earlier releases kept them, and under the names that those gave.
fn store_as_earlier_releases_did(project: &Project, target: &str) {
    let stem = format!("k.{target}");
    let mut body = String::new();
    for line in body_of(&project.path(format!("prebuilt/{stem}.manifest"))).lines() {
        if line.starts_with("file\t") {
            body += line.rsplit_once('\t').unwrap().0;
        } else {
            body += line;
        }
        body += "\n";
    }
    project.write("prebuilt/k.manifest", seal(&body));
    for object in files_below(&project.path("prebuilt").join(&stem)) {
        let name = object.file_name().unwrap().to_str().unwrap();
        let name = name.replace(&format!("{stem}-"), "");
        project.write(format!("prebuilt/k/{name}"), fs::read(object).unwrap());
    }
    project.remove(format!("prebuilt/{stem}"));
    project.remove(format!("prebuilt/{stem}.manifest"));
}

#[test]
#[ignore = "needs nvcc 13"]
fn an_update_for_one_host_target_keeps_the_others() {
    let project = project();
    let build = library(CudaOutput::StaticLib);
    let used = |target: &str| run(&project, &build, &[("TARGET", target), NO_TOOLKIT]);
    let holds = |target: &str, text: &str| {
        let artifacts = used(target).unwrap();
        assert_eq!(artifacts.archs(), ["sm_86"]);
        let bytes = fs::read(project.out().join("k/libk.a")).unwrap();
        assert_has(String::from_utf8_lossy(&bytes), &[text]);
    };
    project.write("k.c", "const char *word = WORD;\n");
    let gnu = [UPDATE, ("CFLAGS", "-DWORD='\"for gnu\"'")];
    let musl = [
        UPDATE,
        ("CFLAGS", "-DWORD='\"for musl\"'"),
        ("TARGET", MUSL),
    ];

    run(&project, &build, &[gnu[0], gnu[1], archs("86")]).unwrap();
    store_as_earlier_releases_did(&project, GNU);
    assert_has(used(MUSL).unwrap_err(), &["serves only the TARGET", GNU]);
    run(&project, &build, &musl).unwrap();
    holds(GNU, "for gnu");
    holds(MUSL, "for musl");

    // The other target is out of date then, but is neither used nor lost.
    project.write("k.c", "const char *word = \"new \" WORD;\n");
    run(&project, &build, &gnu).unwrap();
    assert!(!project.path("prebuilt/k.manifest").exists() && !project.path("prebuilt/k").exists());
    holds(GNU, "new for gnu");
    assert_has(used(MUSL).unwrap_err(), &["k.c changed"]);
    project.write("k.c", "const char *word = WORD;\n");
    holds(MUSL, "for musl");

    // Both hold NVIDIA's runtime, and yet all fit one flat list.
    let mut names = Vec::new();
    for target in [GNU, MUSL] {
        let manifest = body_of(&project.path(format!("prebuilt/k.{target}.manifest")));
        for object in files_below(&project.path(format!("prebuilt/k.{target}"))) {
            let bytes = fs::read(&object).unwrap();
            let line = format!("\t{}\t{}\n", blake3::hash(&bytes), bytes.len());
            assert_has(&manifest, &[&line]);
            names.push(object.file_name().unwrap().to_owned());
        }
    }
    names.sort();
    names.dedup();
    assert_eq!(names.len(), 4);
}

/// A system's `libsys.so`, which has the function `old` and perhaps the later `new`.
fn system(project: &Project, name: &str, has_new: bool) -> PathBuf {
    let dir = project.home.path().join(name);
    let new = if has_new { "SYS_2 { new; };" } else { "" };
    project
        .write(dir.join("sys.c"), "void old(void) {} void new(void) {}")
        .write(
            dir.join("map"),
            format!("SYS_1 {{ global: old; local: *; }}; {new}"),
        );
    let args = "-shared -fPIC sys.c -Wl,--version-script=map,-soname,libsys.so -o libsys.so";
    succeeds(
        project
            .command("cc")
            .current_dir(&dir)
            .args(args.split(' ')),
    );
    dir
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_library_that_needs_a_newer_system_is_a_mismatch() {
    let mut project = project();
    let new_system = system(&project, "new", true);
    let old_system = system(&project, "old", false);
    // More of the crate's own functions than lld reports at once.
    let mut source = String::from("void new(void); void k(void) { new();");
    for index in 0..25 {
        source += &format!("void of_crate_{index}(void); of_crate_{index}();");
    }
    project.write("k.c", source + "}\n");

    for (output, cause) in [
        (CudaOutput::StaticLib, "it needs `new`, which this system's"),
        (CudaOutput::SharedLib, "it needs SYS_2, and this system's"),
    ] {
        let mut build = library(output);
        build.arch("80").link_flag("-lsys");
        project
            .env("LIBRARY_PATH", &new_system)
            .env("LD_LIBRARY_PATH", &new_system);
        run(&project, &build, &[UPDATE]).unwrap();
        run(&project, &build, &[NO_TOOLKIT]).unwrap();

        project
            .env("LIBRARY_PATH", &old_system)
            .env("LD_LIBRARY_PATH", &old_system);
        let error = run(&project, &build, &[NO_TOOLKIT]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Prebuilt);
        assert_has(error, &["does not match", cause, "cannot be compiled here"]);
        fs::remove_dir_all(project.out()).unwrap();
        let compiled = run(&project, &build, &[("KERNELSMITH_CACHE", "off")]);
        assert!(compiled.unwrap().steps_run() > 0);
        run(&project, &build, &[NO_TOOLKIT, ("DOCS_RS", "1")]).unwrap();

        // Neither a missing library nor a missing linker says anything of the stored code.
        project.env("LIBRARY_PATH", "").env("LD_LIBRARY_PATH", "");
        run(&project, &build, &[NO_TOOLKIT]).unwrap();
        run(&project, &build, &[NO_TOOLKIT, ("RUSTC_LINKER", "nowhere")]).unwrap();
    }
}

#[test]
#[ignore = "needs nvcc 13 and LLVM 22"]
fn a_users_list_of_architectures_is_served_by_code_that_runs_there() {
    let project = project();
    project
        .write("k.cu", "__global__ void k() {}")
        .write("new.cu", "__global__ void n() {}")
        .write("k.c", "[[clang::amdgpu_kernel]] void k() {}");
    let mut cuda = CudaExt::new("k");
    cuda.files(["k.cu", "new.cu"])
        .file_min_arch("new.cu", "89")
        .prebuilt("prebuilt");
    run(&project, &cuda, &[UPDATE, archs("80 90+PTX")]).unwrap();
    for (list, served) in [
        ("86", "sm_80"),
        ("8.0;8.6;9.0a", "sm_80 sm_90"),
        ("12.0+PTX", "compute_90"),
    ] {
        let variables = [archs(list), NO_TOOLKIT];
        let used = run(&project, &cuda, &variables).unwrap();
        assert_eq!(used.archs().join(" "), served);
        let mut kernels = project.kernels();
        kernels.env(variables[0].0, list);
        assert_eq!(kernels.toolkit(&cuda).unwrap().archs().join(" "), served);
    }
    // Too old; a Tegra chip; no such PTX; a file would be lacking.
    for list in ["75", "87", "86+PTX", "89"] {
        let error = run(&project, &cuda, &[archs(list), NO_TOOLKIT]).unwrap_err();
        assert_has(error, &["it has no "]);
    }
    // An author gets exactly what was asked for.
    let check = [archs("86"), ("KERNELSMITH_PREBUILT", "check")];
    assert_has(run(&project, &cuda, &check).unwrap_err(), &["no sm_86"]);
    let error = run(&project, cuda.arch("86"), &[NO_TOOLKIT]).unwrap_err();
    assert_has(error, &["no sm_86"]);

    let mut amd = AmdgpuBuild::new("amd");
    amd.file("k.c").prebuilt("prebuilt");
    let list = "KERNELSMITH_AMDGPU_ARCH_LIST";
    run(&project, &amd, &[UPDATE, (list, "gfx90a gfx11-generic")]).unwrap();
    let variables = [(list, "gfx90a:xnack+ gfx1101"), ("PATH", "")];
    let used = run(&project, &amd, &variables).unwrap();
    assert_eq!(used.archs(), ["gfx90a", "gfx11-generic"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn ignore_compiles_a_dependency_where_it_can_and_fails_none() {
    let mut project = project();
    project.write("k.cu", "__global__ void k() {}");
    let mut cuda = CudaExt::new("k");
    cuda.file("k.cu").arch("80").prebuilt("prebuilt");
    run(&project, &cuda, &[UPDATE]).unwrap();

    project
        .env("KERNELSMITH_PREBUILT", "ignore")
        .env("KERNELSMITH_CACHE", "off");
    run(&project, &cuda, &[NO_TOOLKIT]).unwrap_err();
    project.write(".cargo-ok", "");
    assert!(
        !run(&project, &cuda, &[NO_TOOLKIT])
            .unwrap()
            .files()
            .is_empty()
    );
    let mut kernels = project.kernels();
    kernels.env("PATH", "").env("CUDA_HOME", "");
    assert_eq!(kernels.toolkit(&cuda).unwrap().version(), (13, 0));
    project.remove(project.out());
    assert!(run(&project, &cuda, &[]).unwrap().steps_run() > 0);
    project.write("k.cu", "__global__ void other() {}");
    run(&project, &cuda, &[NO_TOOLKIT]).unwrap_err();
}

#[test]
fn no_name_in_a_manifest_leads_outside() {
    let project = Project::new();
    copy_tree(&fixture("released/37bd66e"), &project.root);
    let mut build = AmdgpuBuild::new("table");
    build.file("kernels/table.c").flag("-std=c23");
    build.arch("gfx942").prebuilt("prebuilt");
    let body = body_of(&project.path("prebuilt/table.manifest"));
    let with_line = |line: &str| {
        project.write("prebuilt/table.manifest", seal(&format!("{body}{line}\n")));
        run(&project, &build, &[("PATH", "")])
    };
    with_line("# nothing").unwrap();

    let outside = project.home.path().join("outside");
    let outside = outside.to_str().unwrap();
    let hash = blake3::hash(b"");
    for line in [
        format!("file\t../../outside\t{hash}\t0\nother-file\t../../outside"),
        format!("file\t{outside}\t{hash}\t0\nother-file\t{outside}"),
        format!("file\t\\e\t{hash}\t0\nother-file\t\\e"),
        format!("input\t{outside}\t{hash}"),
        format!("input\t./{outside}\t{hash}"),
        format!("search\t{outside}"),
        format!("link\tstatic:+verbatim={outside}"),
        "link\tdylib:+verbatim=../../outside".into(),
    ] {
        assert_has(with_line(&line).unwrap_err(), &["is damaged"]);
    }
    assert!(!Path::new(outside).exists());
}
