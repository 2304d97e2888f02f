//! However a project reads its input, a change shows: in its tree, after a clean, and in another checkout.

use std::fs;

use crate::support::*;
use crate::*;

const MAIN: &str =
    "#include <stdio.h>\n#include \"value.h\"\nint main(void) { printf(\"%d\", VALUE); }\n";
const TOOL: &str =
    "add_executable(tool main.c)\ntarget_include_directories(tool PRIVATE ${CMAKE_BINARY_DIR})\n";
const WRITE_VALUE: &str = "file(CONFIGURE OUTPUT value.h CONTENT \"#define VALUE ${value}\")\n";
/// Gives 2 if `maybe.h` is found.
const ASKS: &str =
    "#if __has_include(<maybe.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n";

/// A project whose program prints `VALUE`. Its `../..` is the directory around the package.
fn project(code: &str) -> Project {
    let mut project = Project::new();
    spy_on_compiles(&mut project);
    project
        .write("native/CMakeLists.txt", format!("{WITH_C}{code}\n{TOOL}"))
        .write("native/main.c", MAIN);
    project
}

/// The same, for code that sets `value`.
fn configuring(code: &str) -> Project {
    project(&format!("{code}\n{WRITE_VALUE}"))
}

#[track_caller]
fn value(project: &Project) -> String {
    answer(
        builder(project)
            .define("CMAKE_C_COMPILER_WORKS", "ON")
            .cache(true),
    )
}

#[track_caller]
fn value_after_clean(project: &Project) -> String {
    fs::remove_dir_all(project.out()).unwrap();
    value(project)
}

/// The value is 1 before `change` and 2 after it.
#[track_caller]
fn assert_follows(project: &mut Project, change: impl FnOnce(&mut Project)) {
    assert_eq!(value(project), "1");
    change(project);
    assert_eq!(value(project), "2", "in the tree");
    assert_eq!(value_after_clean(project), "2", "after a clean");
}

/// As `assert_follows`, for what no build tool sees.
#[track_caller]
fn assert_clean_cures(project: &mut Project, change: impl FnOnce(&mut Project)) {
    assert_eq!(value(project), "1");
    change(project);
    value(project);
    assert_eq!(value_after_clean(project), "2");
}

fn write(file: &'static str, text: &'static str) -> impl FnOnce(&mut Project) {
    move |project| _ = project.write(file, text)
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn files_that_a_configure_reads() {
    for (code, file) in [
        ("file(READ .hidden/v value)", "native/.hidden/v"),
        ("file(STRINGS ../../v value)", "../v"),
        (
            "execute_process(COMMAND cat ${CMAKE_SOURCE_DIR}/../v OUTPUT_VARIABLE value)",
            "v",
        ),
        (
            "execute_process(COMMAND sh -c \"cat v\" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE value)",
            "native/v",
        ),
    ] {
        let mut project = configuring(code);
        project.write(file, "1");
        assert_follows(&mut project, write(file, "2"));
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn files_that_a_configure_looks_for() {
    for (code, file) in [
        (
            "if(EXISTS ${CMAKE_SOURCE_DIR}/new)\nset(value 2)\nendif()",
            "native/new",
        ),
        (
            "if(EXISTS ${CMAKE_SOURCE_DIR}/../../new)\nset(value 2)\nendif()",
            "../new",
        ),
        ("include(../../new.cmake OPTIONAL)", "../new.cmake"),
    ] {
        let mut project = configuring(&format!("set(value 1)\n{code}"));
        assert_follows(&mut project, write(file, "set(value 2)"));
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_header_that_a_check_reads() {
    for (dir, header) in [(".", "native/c.h"), ("../../sdk", "../sdk/c.h")] {
        let mut project = configuring(&format!(
            "include(CheckSymbolExists)\nset(CMAKE_REQUIRED_INCLUDES ${{CMAKE_SOURCE_DIR}}/{dir})\n\
             check_symbol_exists(NEW c.h HAS)\nmath(EXPR value \"1 + 0${{HAS}}\")"
        ));
        project.write(header, "");
        assert_follows(&mut project, write(header, "#define NEW 1\n"));
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_variable_that_names_another_package() {
    for variable in ["Foo_ROOT", "Foo_DIR", "CMAKE_PREFIX_PATH"] {
        let mut project = configuring("find_package(Foo REQUIRED)");
        project
            .write("../one/FooConfig.cmake", "set(value 1)")
            .write("../two/FooConfig.cmake", "set(value 2)");
        let [one, two] = ["one", "two"].map(|name| project.home.path().join(name));
        assert_follows(project.env(variable, one), |project| {
            _ = project.env(variable, two)
        });
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_package_that_is_installed_later() {
    let mut project = configuring("set(value 1)\nfind_package(Foo QUIET)");
    let prefix = project.home.path().join("prefix");
    let install = write("../prefix/lib/cmake/Foo/FooConfig.cmake", "set(value 2)");
    assert_follows(project.env("CMAKE_PREFIX_PATH", prefix), install);
}

fn git(project: &Project, args: &str) {
    let mut git = project.command("git");
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.org"]);
    succeeds(git.args(args.split(' ')));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_commit_and_a_tag_rerun_the_script() {
    let project = Project::new();
    let code = "find_program(GIT git)\nadd_library(plain a.c)\n\
        execute_process(COMMAND ${GIT} rev-list --count HEAD WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE commits)\n\
        execute_process(COMMAND ${GIT} -C ${CMAKE_SOURCE_DIR} tag OUTPUT_VARIABLE tag)\n\
        file(READ ../../outside outside)\nfind_package(Foo QUIET)\n\
        string(REPLACE \"\\n\" \"\" value \"${commits}${tag}${outside}${foo}\")\nadd_compile_definitions(VALUE=${value})";
    project
        .write("native/CMakeLists.txt", format!("{WITH_C}{code}"))
        .write("native/a.c", "int plain_answer(void) { return VALUE; }")
        .write("../outside", "0")
        .write("../foo/FooConfig.cmake", "set(foo 9)");
    let build = r#"CMakeRuntime::new("rt", "native").link_target("plain").compile()?;"#;
    project.make_crate(&[], build, CALLS_PLAIN);
    git(&project, "init -q");
    git(&project, "commit -q --allow-empty -m one");
    assert_has(succeeds(&mut project.cargo("run")), &["answer 10\n"]);
    assert!(!project.build_reruns_script());
    git(&project, "commit -q --allow-empty -m two");
    assert_has(succeeds(&mut project.cargo("run")), &["answer 20\n"]);
    git(&project, "tag 7");
    assert_has(succeeds(&mut project.cargo("run")), &["answer 270\n"]);
    project.write("../outside", "1");
    assert_has(succeeds(&mut project.cargo("run")), &["answer 271\n"]);
    let mut cargo = project.cargo("run");
    cargo.env("Foo_ROOT", project.home.path().join("foo"));
    assert_has(succeeds(&mut cargo), &["answer 2719\n"]);
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_header_that_appears() {
    for (dir, header) in [
        ("inc", "native/inc/maybe.h"),
        ("../../sdk", "../sdk/maybe.h"),
    ] {
        let mut project = project(&format!("include_directories({dir})"));
        project.write("native/value.h", ASKS);
        assert_follows(&mut project, write(header, ""));
        project.remove(header);
        assert_eq!(value(&project), "1");
    }
    let mut project = project("");
    project
        .write("native/value.h", ASKS)
        .write("../system/other.h", "");
    let system = project.home.path().join("system");
    assert_clean_cures(project.env("CPATH", system), write("../system/maybe.h", ""));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_header_that_appears_in_a_copy_of_the_sources() {
    let project = project("include_directories(.)");
    project.write("native/value.h", ASKS);
    let value = || answer(builder(&project).copy_source(true).cache(true));
    assert_eq!(value(), "1");
    project.write("native/maybe.h", "");
    assert_eq!(value(), "2");
    fs::remove_dir_all(project.out()).unwrap();
    assert_eq!(value(), "2");
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_header_that_is_no_longer_generated() {
    for code in [
        "configure_file(one.h value.h)",
        "add_custom_command(OUTPUT value.h COMMAND cp ${CMAKE_SOURCE_DIR}/one.h value.h)\nset(made value.h)",
    ] {
        let code = format!("if(NOT DEFINED ENV{{PLAIN}})\n{code}\nendif()");
        let mut project = project(&code);
        edit(
            &project,
            "native/CMakeLists.txt",
            "main.c)",
            "main.c ${made})",
        );
        edit(
            &project,
            "native/CMakeLists.txt",
            "BINARY_DIR})",
            "BINARY_DIR} last)",
        );
        project
            .write("native/one.h", "#define VALUE 1\n")
            .write("native/last/value.h", "#define VALUE 2\n");
        assert_follows(&mut project, |project| _ = project.env("PLAIN", "1"));
    }
}

#[test]
#[ignore = "needs CMake, Ninja and make"]
fn files_that_a_custom_command_reads_without_declaring_them() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let mut project = project(
            "add_custom_command(OUTPUT value.h COMMAND sh ${CMAKE_SOURCE_DIR}/make.sh)\nadd_library(made OBJECT value.h main.c)",
        );
        edit(
            &project,
            "native/CMakeLists.txt",
            "main.c)\ntarget_",
            "main.c value.h)\ntarget_",
        );
        project
            .env("CMAKE_GENERATOR", generator)
            .write("native/make.sh", "cp \"${0%/*}/../../hidden\" value.h")
            .write("../hidden", "#define VALUE 1\n");
        assert_clean_cures(&mut project, write("../hidden", "#define VALUE 2\n"));

        project
            .write("../hidden", "#define VALUE 1\n")
            .take_calls("");
        assert_eq!(value_after_clean(&project), "1");
        assert_eq!(
            project.take_calls("main.c").is_empty(),
            generator == "Ninja"
        );
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn files_that_a_link_or_an_assembler_reads() {
    let mut embeds =
        project("add_compile_definitions(\"DATA=\\\"${CMAKE_SOURCE_DIR}/../../data\\\"\")");
    let header = r#"asm(".data\ndata: .incbin \"" DATA "\"\n.text"); extern char data[];"#;
    embeds
        .write(
            "native/value.h",
            format!("{header}\n#define VALUE (data[0] - '0')\n"),
        )
        .write("../data", "1");
    assert_clean_cures(&mut embeds, write("../data", "2"));

    let mut links =
        project("link_directories(${CMAKE_SOURCE_DIR}/../../sdk)\nlink_libraries(outside)");
    links.write(
        "native/value.h",
        "int outside(void);\n#define VALUE outside()\n",
    );
    let archive = |project: &mut Project, number: u32| {
        project.write(
            "../sdk/a.c",
            format!("int outside(void) {{ return {number}; }}"),
        );
        let script = "cd ../sdk && cc -c a.c && ar rc liboutside.a a.o";
        succeeds(project.command("sh").args(["-c", script]));
    };
    archive(&mut links, 1);
    assert_clean_cures(&mut links, |project| archive(project, 2));

    // The same archive, behind a linker script.
    links.write("../sdk/libscript.so", "INPUT(liboutside.a)");
    edit(&links, "native/CMakeLists.txt", "(outside)", "(script)");
    assert_eq!(value_after_clean(&links), "2");
    archive(&mut links, 3);
    assert_eq!(value_after_clean(&links), "3");
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn files_that_an_install_or_a_step_after_the_link_reads() {
    for code in [
        "install(CODE \"file(COPY \\\"${CMAKE_SOURCE_DIR}/../../data\\\" DESTINATION \\\"\\$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}\\\")\")",
        "add_custom_command(TARGET tool POST_BUILD COMMAND cp ${CMAKE_SOURCE_DIR}/../../data data)\n\
         install(FILES ${CMAKE_BINARY_DIR}/data DESTINATION .)",
    ] {
        let project = configuring("set(value 1)");
        let list = read(project.path("native/CMakeLists.txt"));
        project.write("native/CMakeLists.txt", list + code);
        for text in ["1", "2"] {
            project.write("../data", text);
            let runtime = builder(&project).cache(true).compile().unwrap();
            assert_eq!(read(runtime.installed_file("data").unwrap()), text);
            fs::remove_dir_all(project.out()).unwrap();
        }
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn what_native_means() {
    let mut project = project("add_compile_options(-march=native)");
    // The driver's answer differs while the driver stays the same, as on another processor.
    let body = r#"for word; do shift; [ "$word" = -march=native ] && word=$(cat "$0.cpu"); set -- "$@" "$word"; done
        exec cc "$@""#;
    let compiler = project.script("mycc", body);
    project
        .env("CC", compiler)
        .write("native/value.h", "#define VALUE CPU\n")
        .write("../tools/mycc.cpu", "-DCPU=1");
    assert_clean_cures(&mut project, write("../tools/mycc.cpu", "-DCPU=2"));
}

#[test]
#[ignore = "needs CMake, Ninja and make"]
fn each_checkout_gets_its_own_files_from_outside_the_package() {
    let climbs = "#include \"../../lib/value.h\"\n";
    for (code, header, generator) in [
        ("include_directories(../../lib)", None, "Ninja"),
        (
            "include_directories(SYSTEM ${CMAKE_SOURCE_DIR}/../../lib)",
            None,
            "Ninja",
        ),
        (
            "add_compile_options(\"-I${CMAKE_SOURCE_DIR}/../../lib\")",
            None,
            "Unix Makefiles",
        ),
        ("", Some(climbs), "Ninja"),
        (
            "add_library(rt ../../lib/a.c)\nlink_libraries(rt)",
            Some("int a(void);\n#define VALUE a()\n"),
            "Ninja",
        ),
    ] {
        let mut first = project(code);
        first.env("CMAKE_GENERATOR", generator);
        if let Some(text) = header {
            first.write("native/value.h", text);
        }
        let second = first.second_checkout();
        for (checkout, number) in [(&first, "1"), (&second, "2"), (&second, "3")] {
            checkout
                .write("../lib/value.h", format!("#define VALUE {number}\n"))
                .write(
                    "../lib/a.c",
                    format!("int a(void) {{ return {number}; }}\n"),
                );
            assert_eq!(value(checkout), number, "{code}");
        }
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_relative_path_in_an_included_module() {
    let mut project = configuring("include(cmake/v.cmake)");
    project
        .write("native/cmake/v.cmake", "file(STRINGS ../../v value)")
        .write("../v", "1");
    assert_follows(&mut project, write("../v", "2"));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_search_that_failed() {
    let mut project = configuring(
        "set(value 1)\nfind_path(X x.h HINTS ${CMAKE_SOURCE_DIR}/../../deps)\nif(X)\nset(value 2)\nendif()",
    );
    assert_follows(&mut project, write("../deps/x.h", ""));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_copied_header_that_another_replaces() {
    let mut project =
        project("file(READ choice dir)\nfile(COPY ${dir}/ DESTINATION ${CMAKE_BINARY_DIR})");
    project
        .write("native/choice", "one")
        .write("native/one/value.h", "#define VALUE 1\n")
        .write(
            "native/two/value.h",
            "#define VALUE 2 // Older than the objects.\n",
        );
    let older = fs::File::open(project.path("native/two/value.h")).unwrap();
    older
        .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30))
        .unwrap();
    assert_follows(&mut project, write("native/choice", "two"));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_new_header_beside_a_source_that_lies_outside() {
    let mut project = project(
        "add_library(part ../../lib/part.c)\ntarget_include_directories(part PRIVATE .)\nlink_libraries(part)",
    );
    project
        .write("native/value.h", "int part(void);\n#define VALUE part()\n")
        .write("native/v.h", "#define V 1\n")
        .write(
            "../lib/part.c",
            "#include \"v.h\"\nint part(void) { return V; }\n",
        );
    assert_follows(&mut project, write("../lib/v.h", "#define V 2\n"));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_compiler_wrapper_of_the_projects_own() {
    for code in [
        "set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_SOURCE_DIR}/wrap.sh)",
        r#"set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "\"${CMAKE_SOURCE_DIR}/wrap.sh\"")"#,
    ] {
        let mut project = project(code);
        project
            .write("native/value.h", "")
            .write("native/wrap.sh", "#!/bin/sh\nexec \"$@\" -DVALUE=1\n");
        os::set_mode(&project.path("native/wrap.sh"), None);
        let edit = write("native/wrap.sh", "#!/bin/sh\nexec \"$@\" -DVALUE=2\n");
        assert_clean_cures(&mut project, edit);
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_file_that_the_assembler_includes_after_a_tab() {
    let mut project = project(
        "enable_language(ASM)\nadd_library(part part.S)\ntarget_include_directories(part PRIVATE .)\nlink_libraries(part)",
    );
    project
        .write("native/value.h", "extern int part;\n#define VALUE part\n")
        .write(
            "native/part.S",
            ".include\t\"v.inc\"\n.data\n.globl part\npart: .long V\n",
        )
        .write("native/v.inc", ".set V, 1\n");
    assert_clean_cures(&mut project, write("native/v.inc", ".set V, 2\n"));
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_custom_command_that_edits_a_library_or_reads_objects() {
    let library = "add_library(rt a.c)\ninstall(TARGETS rt DESTINATION .)";
    let edits = "add_custom_target(hide ALL COMMAND ${CMAKE_OBJCOPY} \
                 --localize-symbols=${CMAKE_SOURCE_DIR}/hidden.txt $<TARGET_FILE:rt>)";
    let reads = "add_custom_target(list ALL COMMAND nm $<TARGET_OBJECTS:rt> | sort >listed.txt DEPENDS rt)\n\
                 install(FILES ${CMAKE_BINARY_DIR}/listed.txt DESTINATION .)";
    for code in [edits, reads] {
        let project = Project::new();
        project
            .write(
                "native/CMakeLists.txt",
                format!("{WITH_C}{library}\n{code}\n"),
            )
            .write(
                "native/a.c",
                "int f(void) { return 1; }\nint g(void) { return 2; }\n",
            );
        let mut symbols = String::new();
        for hidden in ["f\ng\n", "g\n"] {
            let _ = fs::remove_dir_all(project.out());
            project.write("native/hidden.txt", hidden);
            builder(&project).cache(true).compile().unwrap();
            symbols = if code == edits {
                succeeds(project.command("nm").arg(project.out().join("librt.a")))
            } else {
                read(project.out().join("listed.txt"))
            };
        }
        assert_has(symbols, &["T f"]);
    }
}
