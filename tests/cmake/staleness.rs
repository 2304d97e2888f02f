//! After any change, the build gives what a clean one would, and does no more than that takes.

use crate::support::*;
use crate::*;

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_removed_define_and_a_changed_default_take_effect_and_keep_other_objects() {
    let mut project = project_with("plain");
    spy_on_compiles(&mut project);
    assert_eq!(answer(builder(&project).define("FEATURE", "ON")), "142");
    assert_eq!(project.take_calls("base.c").len(), 1);
    assert_eq!(answer(&mut builder(&project)), "42");
    edit(
        &project,
        "native/CMakeLists.txt",
        "answer\" OFF",
        "answer\" ON",
    );
    assert_eq!(answer(&mut builder(&project)), "142");
    assert_eq!(project.take_calls("base.c").len(), 0);
}

/// cmake-rs 97.
#[test]
#[ignore = "needs CMake, Ninja and clang"]
fn defines_survive_a_change_of_compiler() {
    let mut project = project_with("plain");
    let compiler_of = |project: &Project| {
        let runtime = builder(project)
            .define("FEATURE", "ON")
            .build_target("tool")
            .compile()
            .unwrap();
        assert_eq!(
            succeeds(&mut project.command(runtime.target_file("tool").unwrap())),
            "142"
        );
        assert_eq!(
            cached(&runtime, "CMAKE_INSTALL_PREFIX").as_deref(),
            runtime.install_dir().to_str()
        );
        succeeds(
            project
                .command("readelf")
                .args(["-p", ".comment"])
                .arg(runtime.target_file("plain").unwrap()),
        )
    };
    assert_has(compiler_of(project.env("CC", "gcc")), &["GCC"]);
    assert_has(
        compiler_of(project.env("CC", "clang-22")),
        &["clang version 22"],
    );

    // Replaced under the same name, as by an upgrade.
    let wrapper = project.spy("mycc", &on_path("gcc"));
    assert_has(compiler_of(project.env("CC", wrapper)), &["GCC"]);
    project.spy("mycc", &on_path("clang-19"));
    assert_has(compiler_of(&project), &["clang version 19"]);
}

#[test]
#[ignore = "needs CMake, Ninja and make"]
fn another_generator_and_a_moved_ninja_work() {
    let mut project = project_with("plain");
    let first = project.spy("first/ninja", &on_path("ninja"));
    assert_eq!(answer(&mut builder(project.env("NINJA", &first))), "42");
    std::fs::remove_file(first).unwrap();
    let second = project.spy("second/ninja", &on_path("ninja"));
    assert_eq!(answer(&mut builder(project.env("NINJA", second))), "42");
    assert!(!project.take_calls("second/ninja").is_empty());

    project.env("CMAKE_GENERATOR", "Unix Makefiles");
    assert_eq!(answer(&mut builder(&project)), "42");
    assert_eq!(
        cached(
            &builder(&project).link_target("plain").compile().unwrap(),
            "CMAKE_GENERATOR"
        )
        .unwrap(),
        "Unix Makefiles"
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_failed_configure_is_neither_kept_nor_skipped() {
    let project = project_with("plain");
    assert_eq!(answer(&mut builder(&project)), "42");
    for _ in 0..2 {
        let error = builder(&project)
            .define("BROKEN", "ON")
            .define("FEATURE", "ON")
            .compile()
            .unwrap_err();
        assert_has(error, &["BROKEN is set"]);
    }
    assert_eq!(answer(&mut builder(&project)), "42");
}

/// cmake-rs 252 and 13.
#[test]
#[ignore = "needs CMake and Ninja"]
fn each_spelling_of_the_source_folder_is_the_same_project() {
    let mut project = project_with("plain");
    spy_on_compiles(&mut project);
    let cmake = project.spy("cmake", &on_path("cmake"));
    project.env("CMAKE", cmake);
    assert_eq!(answer(&mut builder(&project)), "42");
    assert_eq!(project.take_calls("cmake -S").len(), 1);
    for spelling in ["native/CMakeLists.txt", "native/", "./native/src/.."] {
        assert_eq!(
            answer(&mut builder_of(&project, &project.path(spelling))),
            "42"
        );
        let calls = project.take_calls("");
        assert!(
            !calls
                .iter()
                .any(|call| call.starts_with("wrapper") || call.contains(" -S ")),
            "{calls:#?}"
        );
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn what_configuring_reads_on_the_side_counts_too() {
    let mut project = Project::new();
    let code = "file(GLOB found RELATIVE ${CMAKE_SOURCE_DIR} *.in)\nfile(READ \"${BLOB}\" blob)\n\
                set(SEEN \"${found} $ENV{FLAVOUR} ${blob}\" CACHE STRING \"\")\nadd_custom_target(nothing)";
    project
        .write("native/CMakeLists.txt", format!("{NO_LANGUAGE}{code}"))
        .write("native/a.in", "")
        .write("blob", "1");
    let seen = |project: &Project| {
        let runtime = builder(project)
            .define_paths("BLOB", [project.path("blob")])
            .build_target("nothing")
            .compile();
        cached(&runtime.unwrap(), "SEEN").unwrap()
    };
    assert_eq!(seen(project.env("FLAVOUR", "mild")), "a.in mild 1");
    assert_eq!(seen(project.env("FLAVOUR", "hot")), "a.in hot 1");
    assert_eq!(seen(project.write("native/b.in", "")), "a.in;b.in hot 1");
    assert_eq!(seen(project.write("blob", "2")), "a.in;b.in hot 2");
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn builds_share_a_moved_folder_one_at_a_time() {
    let mut project = project_with("plain");
    let shared = project.home.path().join("shared builds");
    project.write(shared.join("notes.txt"), "mine");
    spy_on_compiles(project.env("KERNELSMITH_CMAKE_BUILD_DIR", &shared));
    std::thread::scope(|threads| {
        for out in ["one", "two", "three"] {
            let mut builder = builder(&project);
            builder
                .out_dir(project.home.path().join(out))
                .link_target("plain");
            let shared = &shared;
            threads.spawn(move || {
                assert!(builder.compile().unwrap().libraries()[0].starts_with(shared))
            });
        }
    });
    assert_eq!(project.take_calls("base.c").len(), 1);
    assert_eq!(read(shared.join("notes.txt")), "mine");

    let library = |builder: &mut CMakeRuntime| {
        builder
            .link_target("plain")
            .compile()
            .unwrap()
            .libraries()
            .to_vec()
    };
    assert_ne!(
        library(&mut builder(&project)),
        library(builder(&project).define("FEATURE", "ON"))
    );
}

#[test]
#[ignore = "needs CMake, Ninja and make"]
fn an_older_file_and_a_header_that_hides_another_are_compiled() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let mut project = project_with("plain");
        spy_on_compiles(project.env("CMAKE_GENERATOR", generator));
        project
            .write("older.h", "#define BASE 22")
            .write("native/table.txt", "checked in");
        let regenerate = "add_custom_command(OUTPUT ${CMAKE_SOURCE_DIR}/table.txt COMMAND false)\n\
                          add_custom_target(regenerate DEPENDS table.txt)\n";
        project.write(
            "native/CMakeLists.txt",
            read(project.path("native/CMakeLists.txt")) + regenerate,
        );
        assert_eq!(answer(&mut builder(&project)), "42");
        std::fs::rename(project.path("older.h"), project.path("native/src/base.h")).unwrap();
        assert_eq!(answer(&mut builder(&project)), "44");
        project.write("native/include/config.h", "#define FEATURE 1");
        assert_eq!(answer(&mut builder(&project)), "144");
        project.remove("native/include/config.h");
        assert_eq!(answer(&mut builder(&project)), "44");

        assert_eq!(read(project.path("native/table.txt")), "checked in");
        project.take_calls("");
        project
            .write("native/src/base.h", "#define BASE 23")
            .write("native/other/answer.c", "");
        assert_eq!(answer(&mut builder(&project)), "46");
        assert_eq!(project.take_calls("wrapper").len(), 1, "{generator}");
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_file_that_configuring_writes_and_reads_is_no_change() {
    let mut project = Project::new();
    let code = "file(WRITE ${CMAKE_SOURCE_DIR}/made.cmake \"set(X 1)\")\ninclude(made.cmake)";
    project
        .write("native/CMakeLists.txt", format!("{NO_LANGUAGE}{code}"))
        .write("native/made.cmake", "set(X 1)");
    let cmake = project.spy("cmake", &on_path("cmake"));
    project.env("CMAKE", cmake);
    (0..2).for_each(|_| _ = builder(&project).compile().unwrap());
    assert_eq!(project.take_calls("cmake -S").len(), 1);
}
