//! Each mistake gives an error that names it.

use kernelsmith::{AmdgpuBuild, ErrorKind, Kernels};

use crate::saxpy;
use crate::support::*;

#[test]
fn mistakes_in_the_settings_need_no_compiler_to_be_seen() {
    let project = Project::new();
    project.write("k/a.c", "").write("k/notes.txt", "");
    project.write(
        "k/list.bzl",
        "\u{feff}UP = ['../a.c']\r\nGONE = ['b.c']\r\nTEXT = ['notes.txt']\r\n",
    );
    let new = || AmdgpuBuild::new("k");
    let cases = [
        (new(), "`k` has no source"),
        (
            new().file("k/b.c").clone(),
            "the source k/b.c does not exist",
        ),
        (new().file("k").clone(), "the source k is a directory"),
        (new().file("k/*.c").clone(), "to `files`"),
        (
            new().files(["k/*.cl"]).clone(),
            "the glob `k/*.cl` matches no file",
        ),
        (new().files(["k/[.c"]).clone(), "is not a valid glob"),
        (
            new().files(["k/*.c"]).exclude("a.*").clone(),
            "`exclude` left out every one",
        ),
        (
            new().file("k/notes.txt").clone(),
            "k/notes.txt is not in a language",
        ),
        (
            new().file("k/a.c").define("A B", None).clone(),
            "`A B` is not a macro's name",
        ),
        (
            new().files_from_bzl("k/list.bzl", "UP").clone(),
            "k/list.bzl: the entry `../a.c` of UP must be relative",
        ),
        (
            new().files_from_bzl("k/list.bzl", "GONE").clone(),
            "`b.c` of GONE does not exist",
        ),
        (
            new().files_from_bzl("k/list.bzl", "TEXT").clone(),
            "is not a C source",
        ),
        (
            AmdgpuBuild::new("my-kernels"),
            "`my-kernels` is not an identifier",
        ),
        (AmdgpuBuild::new("../up"), "`../up` is not an identifier"),
    ];
    for (build, cause) in cases {
        let error = project
            .kernels()
            .env("PATH", "")
            .add(&build)
            .compile()
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
        assert_has(error, &[cause]);
    }
    assert_has(
        project
            .kernels()
            .add(&saxpy())
            .add(&saxpy())
            .compile()
            .unwrap_err(),
        &["two builders are named `math`"],
    );
    assert_has(
        Kernels::new("k").add(&saxpy()).compile().unwrap_err(),
        &["call `out_dir`"],
    );
}

#[test]
fn modules_must_have_statics_of_their_own() {
    let project = Project::new();
    project.write("data", "");
    let error = project
        .kernels()
        .embed("myData", "data")
        .embed("my_data", "data")
        .compile()
        .unwrap_err();
    assert_has(error, &["two modules would both be the static `MY_DATA`"]);
    assert_has(
        project
            .kernels()
            .embed("modules", "data")
            .compile()
            .unwrap_err(),
        &["would hide the list"],
    );
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn wrong_variables_folders_and_empty_objects_are_named() {
    let project = Project::new();
    for (name, value) in [
        ("MAX_JOBS", "0"),
        ("KERNELSMITH_CACHE", "maybe"),
        ("KERNELSMITH_CACHE_SIZE", "big"),
        ("KERNELSMITH_COMPILER_WRAPPER", "/nowhere"),
    ] {
        assert_has(
            project
                .kernels()
                .env(name, value)
                .add(&saxpy())
                .compile()
                .unwrap_err(),
            &[name, value],
        );
    }
    assert_has(
        project
            .kernels()
            .add(saxpy().include("inc"))
            .compile()
            .unwrap_err(),
        &["the include directory inc does not exist"],
    );
    let error = project
        .kernels()
        .add(saxpy().clang("clang-19").flag("-fvisibility=hidden"))
        .compile()
        .unwrap_err();
    assert_has(error, &["the loader could not find the kernel `saxpy`"]);
    project.write("f.c", "int f(void) { return 1; }");
    for minimize in [true, false] {
        let error = project
            .kernels()
            .add(
                AmdgpuBuild::new("f")
                    .file("f.c")
                    .arch("gfx90a")
                    .minimize(minimize),
            )
            .compile();
        assert_has(error.unwrap_err(), &["the object has no kernel"]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_compile_error_reads_well_from_main_and_still_lists_what_to_watch() {
    let project = Project::new();
    project
        .write("k/k.c", "#include \"k.h\"\n")
        .write("k/k.h", "int f(void) { return tile; }\n");
    project.make_crate(
        &[],
        r#"AmdgpuBuild::new("k").file("k/k.c").archs(["gfx90a", "gfx1100"]).compile()?;"#,
        "fn main() {}",
    );
    let text = fails(&mut project.cargo("build"));
    assert_has(
        &text,
        &[
            "Error: could not compile k/k.c for gfx90a (clang-22 exited with status 1)\n",
            "command: cd '",
            "rerun-if-changed=k/k.h",
        ],
    );
    assert_eq!(text.matches("undeclared identifier 'tile'").count(), 1);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_killed_compiler_is_named_and_finished_work_is_kept() {
    let mut project = Project::new();
    for index in 1..=6 {
        project.write(
            format!("k/{index}.c"),
            format!("[[clang::amdgpu_kernel]] void k{index}() {{}}"),
        );
    }
    let spy = project.spy("spy", &on_path("clang-22"));
    let clang = project.script(
        "clang",
        &format!(
            "case \"$*\" in *k/4.c) [ -e fatal ] && kill -9 $$ ;; esac\nexec '{}' \"$@\"",
            spy.display()
        ),
    );
    let build = AmdgpuBuild::new("k")
        .files(["k/*.c"])
        .arch("gfx90a")
        .clang(clang)
        .clone();
    let error = project
        .env("MAX_JOBS", "1")
        .write("fatal", "")
        .kernels()
        .add(&build)
        .compile()
        .unwrap_err();
    assert_has(
        error,
        &[
            "could not compile k/4.c for gfx90a (clang was killed by signal 9 (SIGKILL))",
            "command: ",
            "fewer jobs",
        ],
    );
    assert_eq!(
        project.take_calls("-emit-llvm").len(),
        3,
        "no step starts after a failure"
    );
    project.remove("fatal");
    project.kernels().add(&build).compile().unwrap();
    assert_eq!(project.take_calls("-emit-llvm").len(), 3);
}
