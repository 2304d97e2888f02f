//! The real IREE runtime, built once.

use crate::support::*;
use crate::{assert_links_with_both_linkers, cargo_program};

#[test]
#[ignore = "needs CMake, Ninja, libclang and IREE's sources"]
fn the_example_builds_binds_and_calls_iree() {
    let mut project = Project::new();
    let iree = project.home.path().join("iree");
    copy_tree(&required("KERNELSMITH_TEST_IREE"), &iree);
    let wrapper = project.spy("wrapper", &on_path("env"));
    project
        .env("IREE_SOURCE_DIR", &iree)
        .env("CMAKE_C_COMPILER_LAUNCHER", wrapper)
        .make_example("iree-runtime");
    let build_rs = std::fs::read_to_string(project.path("build.rs")).unwrap();
    assert!(build_rs.lines().count() < 55 && !build_rs.contains("rustc-link"));
    let sources = files_below(&iree);

    let output = succeeds(&mut project.cargo("run"));
    assert_has(
        &output,
        &["IREE 3.13.0.dev created the device `local-sync`"],
    );
    assert!(!output.contains("warning"), "{output}");
    assert!(project.take_calls(" -c ").len() > 200);
    assert!(
        files_below(&iree) == sources,
        "the build wrote among the sources"
    );
    assert!(!project.build_reruns_script());
    assert_links_with_both_linkers(&project, "`local-sync`");

    let file = iree.join("runtime/src/iree/runtime/instance.c");
    project.write(
        &file,
        std::fs::read_to_string(&file).unwrap() + "int edited_after_the_first_build;\n",
    );
    assert!(project.build_reruns_script());
    let compiles = project.take_calls(" -c ");
    assert!(
        matches!(&compiles[..], [only] if only.ends_with("instance.c")),
        "{compiles:#?}"
    );
    assert_has(
        succeeds(&mut project.command(cargo_program(&project))),
        &["`local-sync`"],
    );
}

#[test]
#[ignore = "needs CMake, Ninja, libclang and IREE's sources"]
fn irees_own_variables_reach_its_cache() {
    let mut project = Project::new();
    // This ends the build at its first compile.
    let stop = project.script(
        "stop",
        r#"case "$*" in *TryCompile*) exec "$@";; esac; exit 1"#,
    );
    let trees = project.home.path().join("trees");
    project
        .env("IREE_SOURCE_DIR", required("KERNELSMITH_TEST_IREE"))
        .env("IREE_RUNTIME_API_CMAKE_BUILD_DIR", &trees)
        .env("IREE_CMAKE_BUILD_TYPE", "MinSizeRel")
        .env("IREE_RUNTIME_BUILD_TRACY", "true")
        // Tracy's own sources are not in the published copy of IREE.
        .env("IREE_TRACING_PROVIDER", "console")
        .env("CMAKE_C_COMPILER_LAUNCHER", stop)
        .make_example("iree-runtime");
    assert_has(
        fails(&mut project.cargo("build")),
        &["could not build the CMake project `iree.tracy`"],
    );
    let tree = trees
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("b");
    for (name, value) in [
        ("CMAKE_BUILD_TYPE", "MinSizeRel"),
        ("IREE_ENABLE_RUNTIME_TRACING", "ON"),
    ] {
        assert_eq!(crate::cached_in(&tree, name).unwrap(), value);
    }
}
