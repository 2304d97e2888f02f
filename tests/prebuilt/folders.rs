//! When a prebuilt folder is used, and what happens when it cannot be.

use std::fs;
use std::path::PathBuf;

use kernelsmith::{AmdgpuBuild, Artifacts, ErrorKind, Result};

use crate::support::*;

const SOURCE: &str = "#include <stdint.h>\n#include \"tile.h\"\n[[clang::amdgpu_kernel]] void fill(int32_t *p) {\n*p = TILE;\n}\n";

fn builder() -> AmdgpuBuild {
    AmdgpuBuild::new("k")
        .files(["k/*.c"])
        .include("inc")
        .define("N", "1")
        .prebuilt("prebuilt")
        .clone()
}

fn with_mode(project: &Project, mode: &str, build: &AmdgpuBuild) -> Result<Artifacts> {
    project
        .kernels()
        .env("KERNELSMITH_PREBUILT", mode)
        .add(build)
        .compile()
}

/// A package whose folder was written for two architectures.
fn updated() -> Project {
    let mut project = Project::new();
    project
        .write("k/k.c", SOURCE)
        .write("inc/tile.h", "#define TILE 64\n");
    with_mode(
        project.env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx90a gfx110X-all"),
        "update",
        &builder(),
    )
    .unwrap();
    project.env("KERNELSMITH_AMDGPU_ARCH_LIST", "");
    project
}

fn without_tools(project: &Project, build: &AmdgpuBuild) -> Result<Artifacts> {
    project.kernels().env("PATH", "").add(build).compile()
}

fn objects(project: &Project) -> Vec<PathBuf> {
    files_below(&project.path("prebuilt/k"))
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_matching_folder_gives_what_a_compile_gives_and_looks_for_no_tool() {
    let author = updated();
    let compiled = with_mode(&author, "ignore", &builder()).unwrap();
    let mut user = author.second_checkout();
    user.env("KERNELSMITH_CLANG", "/must/not/be/looked/for")
        .env("AMDGPU_TARGETS", "gfx906");
    for file in ["k/k.c", "inc/tile.h", "prebuilt/k.manifest"] {
        user.write(
            file,
            format!(
                "\u{feff}{}",
                fs::read_to_string(user.path(file))
                    .unwrap()
                    .replace('\n', "\r\n")
            ),
        );
    }
    for (mode, docs_rs) in [("", ""), ("check", ""), ("", "1")] {
        let used = with_mode(user.env("DOCS_RS", docs_rs), mode, &builder()).unwrap();
        assert_eq!(
            (used.archs(), used.skipped()),
            (vec!["gfx90a", "gfx11-generic"], false)
        );
        assert_eq!(
            fs::read_to_string(used.generated_file()).unwrap(),
            fs::read_to_string(compiled.generated_file()).unwrap()
        );
    }
    let subset = with_mode(&user, "", builder().arch("gfx110X-dgpu")).unwrap();
    assert_eq!(
        (subset.archs(), subset.files().len()),
        (vec!["gfx11-generic"], 1)
    );
    assert_has(
        with_mode(user.env("DOCS_RS", ""), "ignore", &builder()).unwrap_err(),
        &["/must/not/be/looked/for"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_manifest_is_the_same_wherever_and_whenever_it_is_written() {
    let [one, other] = [updated(), updated()].map(|project| {
        let flags = [
            format!("-I{}", project.path("inc").display()),
            "-I/usr/include/none".into(),
        ];
        with_mode(
            &project,
            "update",
            builder().flags(flags).include(fixture("amdgpu")),
        )
        .unwrap();
        fs::read_to_string(project.path("prebuilt/k.manifest")).unwrap()
    });
    assert_eq!(one, other);
    assert_has(
        &one,
        &[
            "kernelsmith-prebuilt\t3\n",
            "setting\tdefine\tN=1\n",
            "input\tinc/tile.h\t",
            "toolchain\tclang 22.",
            "kernel\tfill\t",
        ],
    );
    assert!(
        ["/tmp", "/usr", REPO]
            .iter()
            .all(|place| !one.contains(place)),
        "{one}"
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_mismatch_is_named_without_a_toolchain_and_compiled_with_one() {
    let author = updated();
    let cases = [
        (
            Some(("inc/tile.h", "#define TILE 32\n")),
            builder(),
            "inc/tile.h changed",
        ),
        (
            Some(("k/tile.h", "#define TILE 32\n")),
            builder(),
            "k/tile.h is new",
        ),
        (
            Some(("inc/stdint.h", "typedef int int32_t;")),
            builder(),
            "inc/stdint.h is new",
        ),
        (
            Some(("k/more.c", "")),
            builder(),
            "source `k/more.c` was added",
        ),
        (None, builder().flag("-O1").clone(), "flag `-O1` was added"),
        (
            None,
            builder().minimize(false).clone(),
            "minimize `false` was added",
        ),
        (
            None,
            builder().arch("gfx906").clone(),
            "it has no gfx906, only gfx90a, gfx11-generic",
        ),
        (
            None,
            builder().default_archs(["gfx906"]).clone(),
            "default_archs `gfx906` was added",
        ),
        (
            None,
            builder().prebuilt("nothing").arch("gfx906").clone(),
            "nothing/k.manifest does not match: it does not exist",
        ),
    ];
    for (edit, build, cause) in cases {
        let mut project = author.second_checkout();
        project.env("KERNELSMITH_CACHE", "off");
        edit.inspect(|(file, text)| _ = project.write(file, text));
        let error = without_tools(&project, &build).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Prebuilt);
        assert_has(error, &[cause, "apt install"]);
        assert_has(
            with_mode(&project, "check", &build).unwrap_err(),
            &[cause, "KERNELSMITH_PREBUILT=update"],
        );
        assert!(
            with_mode(&project, "", &build).unwrap().steps_run() > 0,
            "{cause}"
        );
    }
    assert!(without_tools(author.write("inc/unrelated.h", ""), &builder()).is_ok());
    assert_has(
        with_mode(&author, "renew", &builder()).unwrap_err(),
        &["KERNELSMITH_PREBUILT is `renew`"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn damage_and_newer_formats_are_clear_errors() {
    let project = updated();
    let manifest = fs::read(project.path("prebuilt/k.manifest")).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        // A manifest needs no newline at its end.
        let bytes = damage::cut_or_flipped(manifest.trim_ascii_end(), &mut random);
        assert_eq!(
            with_mode(project.write("prebuilt/k.manifest", bytes), "", &builder())
                .unwrap_err()
                .kind(),
            ErrorKind::Prebuilt
        );
    }
    project.write("prebuilt/k.manifest", "kernelsmith-prebuilt\t4\nanything\n");
    for mode in ["", "update"] {
        assert_has(
            with_mode(&project, mode, &builder()).unwrap_err(),
            &["has format version 4", "cargo update"],
        );
    }
    let object = objects(project.write("prebuilt/k.manifest", manifest)).remove(0);
    assert_has(
        with_mode(project.write(&object, "junk"), "", &builder()).unwrap_err(),
        &["the prebuilt object prebuilt/k/", "is damaged"],
    );
    project.remove(object);
    assert_has(
        with_mode(&project, "", &builder()).unwrap_err(),
        &["is missing"],
    );
    with_mode(&project, "update", &builder()).unwrap();
    without_tools(&project, &builder()).unwrap();
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_update_removes_only_its_own_files_and_one_cut_short_loses_nothing() {
    let project = updated();
    let old = objects(&project);
    project
        .write("prebuilt/k/notes.so", "mine")
        .write("prebuilt/README", "mine")
        .write("inc/tile.h", "#define TILE 32\n");
    let finished = project.second_checkout();
    with_mode(&finished, "update", &builder()).unwrap();
    assert_eq!(objects(&finished).len(), 3);
    assert!(
        finished.path("prebuilt/README").exists() && finished.path("prebuilt/k/notes.so").exists()
    );

    // A folder in the place of the second new object stops the update after the first.
    let second = objects(&finished)
        .into_iter()
        .find(|file| file.to_str().unwrap().contains("gfx11"))
        .unwrap();
    let obstacle = project.path("prebuilt/k").join(second.file_name().unwrap());
    fs::create_dir(&obstacle).unwrap();
    assert_eq!(
        with_mode(&project, "update", &builder())
            .unwrap_err()
            .kind(),
        ErrorKind::Io
    );
    project.remove(obstacle);
    assert_eq!(objects(&project).len(), 4);
    without_tools(project.write("inc/tile.h", "#define TILE 64\n"), &builder()).unwrap();
    with_mode(&project, "update", &builder()).unwrap();
    assert_eq!(
        objects(&project),
        [old, vec![project.path("prebuilt/k/notes.so")]].concat()
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_dependencys_folder_is_never_written_or_checked() {
    let author = updated();
    for mark in [".cargo-ok", "../.cargo-ok", ".cargo-checksum.json"] {
        let project = author.second_checkout();
        project
            .write(mark, "")
            .write("inc/tile.h", "#define TILE 32\n");
        for mode in ["update", "check"] {
            with_mode(&project, mode, &builder()).unwrap();
        }
        assert_eq!(
            fs::read(project.path("prebuilt/k.manifest")).unwrap(),
            fs::read(author.path("prebuilt/k.manifest")).unwrap()
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_list_that_was_set_once_fails_the_check_and_does_not_stick() {
    let mut project = updated();
    let build = builder().default_archs(["gfx90a", "gfx110X-all"]).clone();
    with_mode(
        project.env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx1030"),
        "update",
        &build,
    )
    .unwrap();
    project.env("KERNELSMITH_AMDGPU_ARCH_LIST", "");
    assert_has(
        with_mode(&project, "check", &build).unwrap_err(),
        &["it has no gfx90a, only gfx1030"],
    );
    assert_eq!(
        with_mode(&project, "update", &build).unwrap().archs(),
        ["gfx90a", "gfx11-generic"]
    );
    with_mode(&project, "check", &build).unwrap();
}

#[test]
#[ignore = "needs LLVM 22"]
fn headers_behind_flags_and_elsewhere_in_the_repository_cannot_drift() {
    let project = Project::new();
    project
        .write("../.git", "")
        .write("Cargo.toml", "[workspace]")
        .write("k/k.c", SOURCE)
        .write("inc/tile.h", "#include <far.h>\n");
    project
        .write("../far/far.h", "#define TILE 64\n")
        .write("../near/other.h", "")
        .write("first/other.h", "");
    let build = builder()
        .arch("gfx90a")
        .include("../near")
        .include(project.home.path().join("far"))
        .flag("-Ifirst")
        .clone();
    with_mode(&project, "update", &build).unwrap();
    let mismatch = || with_mode(&project, "check", &build).unwrap_err();
    for shadow in ["first/far.h", "../near/far.h"] {
        project.write(shadow, "#define TILE 1\n");
        assert_has(mismatch(), &[&format!("{shadow} is new")]);
        project.remove(shadow);
    }
    project.write("../far/far.h", "#define TILE 32\n");
    assert_has(mismatch(), &["../far/far.h changed"]);
    project.remove("../far/far.h");
    assert_has(
        without_tools(&project, &build).unwrap_err(),
        &["../far/far.h is missing"],
    );

    // As the crate's users have it.
    without_tools(project.write("Cargo.toml.orig", ""), &build).unwrap();
    project.remove("Cargo.toml.orig");
    ["../far", "../near"]
        .iter()
        .for_each(|folder| project.remove(folder));
    without_tools(&project, &build).unwrap();
    assert_has(mismatch(), &["../far/far.h is missing"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_dependencys_generated_header_is_compared_wherever_cargo_puts_it() {
    let project = Project::new();
    project
        .write("k/k.c", SOURCE)
        .write("inc/other.h", "")
        .write("target/CACHEDIR.TAG", "");
    let in_profile = |profile: &str, value: u32| {
        let folder = project.path(format!("target/{profile}/build/dep-{value}/out"));
        project.write(folder.join("tile.h"), format!("#define TILE {value}\n"));
        builder().arch("gfx90a").include(folder).clone()
    };
    with_mode(&project, "update", &in_profile("debug", 64)).unwrap();
    with_mode(&project, "check", &in_profile("release", 64)).unwrap();
    assert_has(
        with_mode(&project, "check", &in_profile("release", 32)).unwrap_err(),
        &["tile.h changed"],
    );
}
