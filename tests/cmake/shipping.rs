//! What dependants get, and programs that run without Cargo.

use std::fs;

use crate::support::*;
use crate::*;

const LIST: &str = r#"
add_subdirectory(inner)
add_library(plain SHARED plain.c)
set_target_properties(plain PROPERTIES VERSION 1.2.3 SOVERSION 1)
target_include_directories(plain PUBLIC include more/deep)
target_link_libraries(plain PRIVATE inner)
install(TARGETS plain)
"#;

/// A program that depends on a -sys crate with two shared libraries.
fn dependant() -> Project {
    let project = Project::new();
    project.write("sys/native/CMakeLists.txt", format!("{WITH_C}{LIST}"))
        .write("sys/native/inner/CMakeLists.txt", "add_library(inner SHARED inner.c)")
        .write("sys/native/inner/inner.c", "int inner(void) { return 42; }")
        .write("sys/native/plain.c", "int inner(void);\nint plain_answer(void) { return inner(); }")
        .write("sys/native/include/plain.h", "#include <deep.h>\n")
        .write("sys/native/more/deep/deep.h", "#include \"../above.h\"\n")
        .write("sys/native/more/above.h", "typedef int above;\n")
        .write("sys/src/lib.rs", "")
        .write("sys/build.rs", r#"fn main() { kernelsmith::CMakeRuntime::new("rt", "native").link_target("plain").cache(true).compile().unwrap(); }"#)
        .write("sys/Cargo.toml", format!(
            "[package]\nname = \"{}-sys\"\nedition = \"2024\"\nlinks = \"rt\"\n[build-dependencies]\nkernelsmith = {{ path = {REPO:?} }}\n", project.name));
    // As a dependant of a crate that uses `cmake` does it.
    let build = r#"let var = |name| std::env::var(name).unwrap();
        let root = std::path::PathBuf::from(var("DEP_RT_ROOT"));
        assert!(root.join("include/plain.h").is_file() && root.join("lib").read_dir().unwrap().count() > 0);
        let cc = std::process::Command::new("cc").args(["-fsyntax-only", "user.c", "-I", &var("DEP_RT_INCLUDE")]).status();
        assert!(cc.unwrap().success());
        println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN");"#;
    project
        .write("user.c", "#include <plain.h>\nabove used;\n")
        .make_crate(&[], build, &format!("use sys as _; {CALLS_PLAIN}"));
    edit(
        &project,
        "Cargo.toml",
        "[dependencies]\n",
        &format!(
            "[dependencies]\nsys = {{ path = \"sys\", package = \"{}-sys\" }}\n",
            project.name
        ),
    );
    project
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_dependant_finds_shared_libraries_under_cargo_and_alone() {
    let mut project = dependant();
    let [trees, shipped, moved] =
        ["trees", "shipped", "moved"].map(|name| project.home.path().join(name));
    assert_has(succeeds(&mut project.cargo("run")), &["answer 42"]);
    project
        .env("KERNELSMITH_CMAKE_BUILD_DIR", &trees)
        .env("KERNELSMITH_CMAKE_SHIP_DIR", &shipped);
    assert_has(succeeds(&mut project.cargo("run")), &["answer 42"]);

    let library = shipped.join("libplain.so.1");
    let dynamic = succeeds(project.command("readelf").arg("-d").arg(&library));
    assert_has(dynamic, &["[$ORIGIN:$ORIGIN/inner]"]);
    fs::remove_file(&library).unwrap();
    assert!(project.build_reruns_script() && library.is_file());

    fs::copy(cargo_program(&project), shipped.join("program")).unwrap();
    fs::rename(shipped, &moved).unwrap();
    fs::remove_dir_all(trees).unwrap();
    assert_has(
        succeeds(
            project
                .command(moved.join("program"))
                .env_remove("LD_LIBRARY_PATH"),
        ),
        &["answer 42"],
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_packagers_flags_link_and_nothing_is_added_unasked() {
    let mut project = Project::new();
    let list = "add_library(plain a.c)\ntarget_link_options(plain INTERFACE \"LINKER:-rpath,$ORIGIN/x\")\n";
    project
        .write("native/CMakeLists.txt", format!("{WITH_C}{list}"))
        .write("native/a.c", "int plain_answer(void) { return 42; }");
    spy_on_compiles(&mut project);
    // Set for Cargo, it would rebuild dependencies under the other tests.
    let build = r#"unsafe { std::env::set_var("CFLAGS", "-O2 -flto=auto -fstack-protector-strong") };
        CMakeRuntime::new("rt", "native").link_target("plain").compile()?;"#;
    project.make_crate(&[], build, CALLS_PLAIN);
    assert_has(succeeds(&mut project.cargo("run")), &["answer 42"]);
    assert!(!project.take_calls("a.c")[0].contains(" -w "));
    assert_has(
        succeeds(
            project
                .command("readelf")
                .arg("-d")
                .arg(cargo_program(&project)),
        ),
        &["[$ORIGIN/x]"],
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn plugins_reach_out_dir_and_libraries_reach_cargos_new_layout() {
    let project = Project::new();
    let list = "add_library(plain SHARED a.c)\nadd_library(plugin MODULE a.c)\n\
        install(TARGETS plugin DESTINATION \"$ENV{OUT_DIR}/backends\")";
    project
        .write("native/CMakeLists.txt", format!("{WITH_C}{list}"))
        .write("native/a.c", "int plain_answer(void) { return 42; }");
    let build = r#"CMakeRuntime::new("rt", "native").link_target("plain").install_all(true).cache(true).compile()?;"#;
    let script = project.make_crate(&[], build, CALLS_PLAIN).build_script();

    // As Cargo runs a script with a `build-dir` and `-Zbuild-dir-new-layout`, and then after a clean.
    let triple = "x86_64-unknown-linux-gnu";
    for below in ["debug".to_owned(), format!("{triple}/debug")] {
        let home = project.home.path();
        let out_dir = home.join("build-dir").join(&below).join("build/p/0123/out");
        fs::create_dir_all(&out_dir).unwrap();
        let mut command = project.as_build_script(&script);
        command
            .env("OUT_DIR", &out_dir)
            .env("LD_LIBRARY_PATH", home.join("target/debug"));
        succeeds(command.env("KERNELSMITH_CMAKE_SHIP_DIR", home.join("shipped")));
        // Cargo watches the copy, and would rerun the script for ever if it were newer.
        let time = |file: &Path| file.metadata().unwrap().modified().unwrap();
        assert!(time(&home.join("shipped/libplain.so")) <= time(&script));
        assert!(out_dir.join("backends/libplugin.so").is_file());
        assert!(
            home.join("target")
                .join(below)
                .join("libplain.so")
                .is_file()
        );
    }
}
