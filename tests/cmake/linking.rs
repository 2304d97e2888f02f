//! Real crates that link what CMake built.

use crate::support::*;
use crate::*;

const LINKS_ALL: &str = r#"CMakeRuntime::new("rt", "native").link_target("everything").link_target("objects").compile()?;"#;
const CALLS_TOP: &str =
    r#"unsafe extern "C" { safe fn top() -> i32; } pub fn main() { println!("top {}", top()); }"#;

#[test]
#[ignore = "needs CMake, Ninja and lld"]
fn every_kind_of_dependency_links_into_a_program_and_through_a_library() {
    let project = project_with("linking");
    project.make_crate(&[], LINKS_ALL, CALLS_TOP);
    assert_links_with_both_linkers(&project, "top 1111111111");

    project.write("src/lib.rs", CALLS_TOP).write(
        "src/main.rs",
        format!("fn main() {{ {}::main() }}", project.name),
    );
    assert_links_with_both_linkers(&project, "top 1111111111");
}

/// Each library calls the next and the last calls the first, so GNU ld must search them again.
#[test]
#[ignore = "needs CMake, Ninja and lld"]
fn a_group_links_however_it_names_its_libraries() {
    let list = r#"
        cmake_minimum_required(VERSION 3.20)
        project(p C)
        add_library(a top.c back.c)
        add_library(b++ b.c)
        add_library(c1 c.c)
        add_library(d d.c)
        add_library(e SHARED e.c)
        add_library(ring ring.c)
        add_dependencies(ring a b++ c1 d e)
        target_link_directories(ring INTERFACE ${CMAKE_BINARY_DIR})
        target_link_libraries(ring INTERFACE
            -Wl,--start-group -la -lb++ -Wl,-Bstatic -lc1 -Wl,-Bdynamic -Wl,libd.a e -lm -Wl,--end-group)"#;
    let project = Project::new();
    project.write("native/CMakeLists.txt", list);
    for (file, code) in [
        ("ring.c", "int unused;"),
        ("top.c", "int b(void); int top(void) { return b() + 1; }"),
        ("b.c", "int c(void); int b(void) { return c() + 1; }"),
        ("c.c", "int d(void); int c(void) { return d() + 1; }"),
        ("d.c", "int back(void); int d(void) { return back() + 1; }"),
        ("back.c", "int e(void); int back(void) { return e() + 1; }"),
        ("e.c", "int e(void) { return 1; }"),
    ] {
        project.write(format!("native/{file}"), code);
    }
    let build = r#"CMakeRuntime::new("rt", "native").link_target("ring").compile()?;"#;
    project.make_crate(&[], build, CALLS_TOP);
    assert_links_with_both_linkers(&project, "top 6");

    project.write("src/lib.rs", CALLS_TOP).write(
        "src/main.rs",
        format!("fn main() {{ {}::main() }}", project.name),
    );
    assert_links_with_both_linkers(&project, "top 6");
}

/// cmake-rs 18. The second runtime's archive has the name of the first's.
#[test]
#[ignore = "needs CMake and Ninja"]
fn a_multi_config_generator_and_a_second_runtime_link() {
    let project = project_with("plain");
    let second =
        "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nadd_library(plain second.cpp)";
    project.write("second/CMakeLists.txt", second);
    project.write(
        "second/second.cpp",
        "#include <string>\nextern \"C\" int second() { return std::stoi(\"5\"); }",
    );
    let build = r#"
        let first = CMakeRuntime::new("first", "native").generator("Ninja Multi-Config").link_target("plain").compile()?;
        assert!(first.libraries()[0].ends_with("Debug/libplain.a"));
        CMakeRuntime::new("second", "second").link_target("plain").compile()?;"#;
    let main = r#"unsafe extern "C" { safe fn plain_answer() -> i32; safe fn second() -> i32; }
        fn main() { println!("sum {}", plain_answer() + second()); }"#;
    assert_has(
        succeeds(&mut project.make_crate(&[], build, main).cargo("run")),
        &["sum 47"],
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn dependants_get_include_folders_and_defines_through_links() {
    let project = project_with("plain");
    let sys = format!("{}_sys", project.name);
    let build = r#"
        let var = |name| std::env::var(name).unwrap();
        let found = std::env::split_paths(&var("DEP_PLAIN_INCLUDE")).filter(|dir| dir.join("plain.h").exists() || dir.join("config.h").exists()).count();
        println!("cargo::warning={found} folders with {}", var("DEP_PLAIN_DEFINES"));"#;
    project.make_crate(&[], build, &format!("use {sys} as _; {CALLS_PLAIN}"));
    let own = read(project.path("Cargo.toml"));
    project.write(
        "sys/Cargo.toml",
        own.replace(&project.name, &sys)
            .replace("\n[workspace]\n", "links = \"plain\"\n"),
    );
    project.write("sys/src/lib.rs", "").write(
        "sys/build.rs",
        r#"fn main() { kernelsmith::CMakeRuntime::new("rt", "../native").link_target("plain").compile().unwrap(); }"#,
    );
    edit(
        &project,
        "Cargo.toml",
        "[dependencies]\n",
        &format!("[dependencies]\n{sys} = {{ path = \"sys\" }}\n"),
    );
    assert_has(
        succeeds(&mut project.cargo("run")),
        &["1 folders with PLAIN_SCALE=2", "answer 42"],
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn the_small_example_runs_and_a_switch_links_its_variant() {
    let project = Project::new();
    project.make_example("cmake-runtime");
    let plain = succeeds(&mut project.cargo("run"));
    assert_has(&plain, &["vm 1.0.0: 3 3 * 4 4 * + sqrt = 5"]);
    assert!(
        !plain.contains("trace:") && !plain.contains("warning"),
        "{plain}"
    );
    assert_has(
        succeeds(project.cargo("run").env("VM_TRACE", "on")),
        &["trace: sqrt", "= 5"],
    );
}

#[test]
fn nothing_is_compiled_under_docs_rs() {
    let mut project = Project::new();
    let build = r#"
        let runtime = CMakeRuntime::new("rt", "absent").link_target("core").install_component("Data").compile()?;
        assert!(runtime.skipped());
        Kernels::new("data").embed("table", runtime.installed_file("*.txt")?).compile()?;"#;
    let main = r#"fn main() { println!("{} {} {}", cfg!(kernelsmith_built = "rt"), cfg!(kernelsmith_variant = "v"), cfg!(kernelsmith_skipped = "rt")); }"#;
    project
        .env("DOCS_RS", "1")
        .env("CMAKE", "/no/cmake")
        .make_crate(&[], build, main);
    let output = succeeds(&mut project.cargo("run"));
    assert!(
        output.contains("false false true") && !output.contains("warning"),
        "{output}"
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn flags_from_variables_reach_the_link_and_a_link_to_the_sources_is_followed() {
    let project = project_with("flags");
    copy_tree(&project.path("native"), &project.path("older"));
    edit(&project, "older/top.cpp", "return 20", "return 30");
    let point_at = |folder| succeeds(project.command("ln").args(["-sfn", folder, "current"]));
    point_at("native");
    let main = r#"unsafe extern "C" { safe fn top() -> i32; }
        fn main() { println!("top {} {}", top(), std::hint::black_box(0f64).cos()); }"#;
    project.make_crate(
        &[],
        r#"CMakeRuntime::new("rt", "current").link_target("top").compile()?;"#,
        main,
    );
    let output = succeeds(&mut project.cargo("run"));
    assert!(
        output.contains("top 21 1") && !output.contains("warning"),
        "{output}"
    );
    assert!(!project.build_reruns_script());
    point_at("older");
    assert_has(succeeds(&mut project.cargo("run")), &["top 31 1"]);
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_language_that_only_a_subfolder_enables_is_linked() {
    for (top, below, source) in [
        ("NONE", "C", "f.c"),
        ("CXX", "C", "f.c"),
        ("C", "CXX", "f.cpp"),
    ] {
        let project = Project::new();
        project.write(
            "native/CMakeLists.txt",
            NO_LANGUAGE.replace("NONE", top) + "add_subdirectory(z)",
        );
        let list = format!(
            "project(z {below})\nadd_library(z {source})\ntarget_compile_definitions(z PUBLIC Z)"
        );
        project
            .write("native/z/CMakeLists.txt", list)
            .write(format!("native/z/{source}"), "int f;");
        let runtime = builder(&project).link_target("z").compile().unwrap();
        assert_eq!(runtime.libraries(), [runtime.build_dir().join("z/libz.a")]);
        assert!(
            runtime.defines().any(|(name, _)| name == "Z"),
            "{runtime:?}"
        );
    }
}
