//! `cache(true)`.

use std::fs;

use crate::support::*;
use crate::*;

const LIST: &str = r#"
file(STRINGS .meta/version.rs version)
configure_file(made.h.in made/made.h)
add_library(plain a.c b.c)
target_include_directories(plain PUBLIC "${CMAKE_BINARY_DIR}/made")
add_executable(tool main.c)
target_link_libraries(tool plain)
install(TARGETS tool)
"#;

fn project() -> Project {
    let mut project = Project::new();
    spy_on_compiles(&mut project);
    project.write("native/CMakeLists.txt", format!("{WITH_C}{LIST}"))
        .write("native/.meta/version.rs", "40\n")
        .write("native/made.h.in", "#define VERSION @version@\n")
        .write("native/a.c", "#include \"made.h\"\nint b(void);\nint plain_answer(void) { return VERSION + b(); }\n")
        .write("native/b.c", "int b(void) { return 2; }\n")
        .write("native/main.c", "#include <stdio.h>\nint plain_answer(void);\nint main(void) { printf(\"%d\", plain_answer()); }\n");
    project
}

/// What the installed program prints, and how many files were compiled for it.
#[track_caller]
fn run(
    project: &Project,
    change: impl Fn(&mut CMakeRuntime) -> &mut CMakeRuntime,
) -> (String, usize) {
    let runtime = change(
        builder(project)
            .link_target("plain")
            .install_all(true)
            .cache(true),
    )
    .compile()
    .unwrap();
    assert!(runtime.include_dirs()[0].join("made.h").is_file() && runtime.libraries()[0].is_file());
    let printed = succeeds(&mut project.command(runtime.installed_file("bin/tool").unwrap()));
    (
        printed,
        project
            .take_calls(" -c ")
            .iter()
            .filter(|call| call.contains("/native/") || call.contains("/src/"))
            .count(),
    )
}

fn second_checkout(project: &Project) -> Project {
    let mut other = project.second_checkout();
    spy_on_compiles(&mut other);
    other
}

fn clean(project: &Project) {
    fs::remove_dir_all(project.out()).unwrap();
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn results_outlive_a_clean_and_edits_stay_incremental() {
    let project = project();
    assert_eq!(run(&project, |same| same), ("42".into(), 3));
    project.write("native/b.c", "int b(void) { return 3; }\n");
    assert_eq!(run(&project, |same| same), ("43".into(), 1));
    // CMake does not know that it read this.
    project.write("native/.meta/version.rs", "50\n");
    assert_eq!(run(&project, |same| same), ("53".into(), 1));
    // Only a tree's first build is stored.
    clean(&project);
    assert_eq!(run(&project, |same| same), ("53".into(), 3));
    clean(&project);
    assert_eq!(run(&project, |same| same), ("53".into(), 0));
    assert_eq!(
        run(&second_checkout(&project), |same| same),
        ("53".into(), 0)
    );
    project.write("native/b.c", "int b(void) { return 4; }\n");
    assert_eq!(run(&project, |same| same), ("54".into(), 3));
}

#[test]
#[ignore = "needs CMake, Ninja and make"]
fn a_restore_leaves_a_configured_tree() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let mut project = project();
        let cmake = project.spy("cmake", &on_path("cmake"));
        project
            .env("CMAKE", cmake)
            .env("CMAKE_GENERATOR", generator);
        run(&project, |same| same);
        clean(&project);
        // No compiler reads this, and it leaves the generated files as they are.
        edit(
            &project,
            "native/CMakeLists.txt",
            "add_library",
            "# A comment.\nadd_library",
        );
        assert_eq!(run(&project, |same| same), ("42".into(), 0), "{generator}");

        project.write("native/b.c", "int b(void) { return 3; }\n");
        let mut builder = builder(&project);
        builder.link_target("plain").install_all(true).cache(true);
        let tool = builder
            .compile()
            .unwrap()
            .installed_file("bin/tool")
            .unwrap();
        assert_eq!(succeeds(&mut project.command(tool)), "43");
        assert_eq!(project.take_calls("cmake -S").len(), 0);
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn the_file_macro_is_the_same_in_every_checkout() {
    let project = project();
    let main = "#include <stdio.h>\nint main(void) { printf(__FILE__); }\n";
    project.write("native/main.c", main);
    assert_eq!(run(&project, |same| same), ("native/main.c".into(), 3));
    let other = second_checkout(&project);
    assert_eq!(run(&other, |same| same), ("native/main.c".into(), 0));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_result_that_holds_a_path_stays_with_its_checkout() {
    let project = project();
    let define = "add_compile_definitions(\"HERE=\\\"${CMAKE_SOURCE_DIR}\\\"\")\nadd_library";
    edit(&project, "native/CMakeLists.txt", "add_library", define);
    let main = "#include <stdio.h>\nint main(void) { char here[] = HERE; fputs(here, stdout); }\n";
    project.write("native/main.c", main);
    run(&project, |same| same);
    let other = second_checkout(&project);
    assert_eq!(
        run(&other, |same| same).0,
        other.path("native").to_str().unwrap()
    );
    clean(&project);
    assert_eq!(run(&project, |same| same).1, 0);
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_build_script_says_why_it_misses_and_does_without_a_compiler_wrapper_that_fails() {
    let mut project = project();
    let wrapper = project.script("broken", "echo could not open input file; exit 2");
    project
        .env("KERNELSMITH_COMPILER_WRAPPER", wrapper)
        .env("KERNELSMITH_VERBOSE", "on");
    let build = r#"CMakeRuntime::new("rt", "native").link_target("plain").cache(true).compile()?;"#;
    let script = project.make_crate(&[], build, CALLS_PLAIN).build_script();
    let run_script = |project: &Project| {
        let _ = fs::remove_dir_all(project.out());
        succeeds(
            project
                .as_build_script(&script)
                .env("HOST", "x86_64-unknown-linux-gnu"),
        )
    };
    assert_has(run_script(&project), &["rerun-if-env-changed=CPPFLAGS\n"]);

    project.write("native/b.c", "int b(void) { return 3; }\n");
    let failure = "broken failed where the compiler alone did not";
    assert_has(
        run_script(&project),
        &[
            "since native/b.c changed",
            failure,
            "could not open input file",
        ],
    );
    project.env("KERNELSMITH_COMPILER_WRAPPER", "off");
    assert_has(run_script(&project), &["comes from the cache"]);
    project.write("native/.meta/version.rs", "50\n");
    assert_has(
        run_script(&project),
        &["since the generated made/made.h is not as"],
    );
    project.write("native/b.c", "int b(void) { return __TIME__[0]; }\n");
    assert_has(
        run_script(&project),
        &["is not cached, since native/b.c names __DATE__"],
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn damage_costs_a_rebuild() {
    let mut project = project();
    let cache = project.home.path().join("own-cache");
    project.env("KERNELSMITH_CACHE_DIR", &cache);
    run(&project, |same| same);
    for kind in ["blobs", "entries"] {
        for file in files_below(&cache.join("v3").join(kind)) {
            fs::write(file, "damaged").unwrap();
        }
        clean(&project);
        assert_eq!(run(&project, |same| same), ("42".into(), 3));
    }
}

#[test]
#[ignore = "needs CMake and make"]
fn make_starts_over_after_a_kill() {
    let mut project = project();
    // The object is cut short, and the build script dies before make can remove it.
    let killer = project.script("killer", r#"for word; do [ "$last" = -o ] && output=$word; last=$word; done
        case "$*" in *native/b.c*) if rm "$KILL_ONCE" 2>/dev/null; then : >"$output"; kill -9 0; fi;; esac
        exec "$@""#);
    let home = project.home.path().to_owned();
    project
        .env("KERNELSMITH_COMPILER_WRAPPER", killer)
        .env("KILL_ONCE", home.join("kill"));
    project.make_crate(&[], r#"CMakeRuntime::new("rt", "native").generator("Unix Makefiles").link_target("plain").cache(true).compile()?;"#, CALLS_PLAIN);
    let script = project.build_script();
    let start = || {
        let mut command = project.as_build_script(&script);
        os::in_own_group(&mut command);
        command
    };
    project.write(home.join("kill"), "");
    fails(start().env("KERNELSMITH_CACHE", "off"));
    assert_has(
        succeeds(start().env("KERNELSMITH_VERBOSE", "on")),
        &["its last build was killed"],
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_project_that_writes_its_sources_is_warned_of_or_copied() {
    let project = project();
    edit(
        &project,
        "native/CMakeLists.txt",
        "add_library",
        "configure_file(made.h.in \"${CMAKE_SOURCE_DIR}/left.txt\")\nadd_library",
    );
    let build = r#"CMakeRuntime::new("rt", "native").link_target("plain").cache(true).copy_source(true).compile()?.build_dir();"#;
    project.make_crate(&[], build, CALLS_PLAIN);
    assert_has(
        succeeds(&mut project.cargo("run")),
        &["answer 42", "does not restore all of build_dir()"],
    );
    assert!(!project.build_reruns_script() && !project.path("native/left.txt").exists());
    project.take_calls("");
    project.write("native/b.c", "int b(void) { return 3; }\n");
    assert_has(succeeds(&mut project.cargo("run")), &["answer 43"]);
    project.clean();
    assert_has(succeeds(&mut project.cargo("run")), &["answer 43"]);
    assert_eq!(project.take_calls(" -c ").len(), 3);
    project.clean();
    assert_has(succeeds(&mut project.cargo("run")), &["answer 43"]);
    assert_eq!(project.take_calls(" -c ").len(), 0);

    project.build_rs(&build.replace(".copy_source(true)", ""));
    assert_has(
        succeeds(&mut project.cargo("build")),
        &["left.txt changed", "copy_source(true)"],
    );
}

/// `scripts/test` gives the other tests the program that this script starts.
#[test]
#[ignore = "needs the wheels of CMake and Ninja"]
fn the_wheels_python_script_serves_as_cmake() {
    let mut project = project();
    project.env("CMAKE", on_path("ninja").with_file_name("cmake"));
    assert_eq!(run(&project, |builder| builder), ("42".into(), 3));
    assert_eq!(run(&project, |builder| builder), ("42".into(), 0));
    let other = second_checkout(&project);
    assert_eq!(run(&other, |builder| builder), ("42".into(), 0));
}
