//! Cargo reruns the script after each change, and never without one.

use crate::support::*;
use crate::*;

/// Rewrites a header among the sources on every build, as for a version stamp. This is cmake-rs 248.
const RESTLESS: &str = "add_custom_target(stamp COMMAND ${CMAKE_COMMAND} -E touch ${CMAKE_SOURCE_DIR}/src/stamp.h)\n\
                        add_dependencies(plain stamp)\n";

fn assert_follows_edits(project: &mut Project, folder: &str, generator: &str) {
    copy_tree(&fixture("cmake/plain"), &project.path(folder));
    let (list, header) = (format!("{folder}/CMakeLists.txt"), format!("{folder}/src/base.h"));
    let outside = project.home.path().join("outside.h");
    project.write(&list, read(project.path(&list)) + RESTLESS).write(&outside, "#define OUTSIDE 21");
    project.write(&header, format!("#include \"stamp.h\"\n#include {outside:?}\n#define BASE OUTSIDE"));
    project.env("CMAKE_GENERATOR", generator);
    let build = format!(r#"CMakeRuntime::new("rt", {folder:?}).link_target("plain").compile()?;"#);
    project.make_crate(&[], &build, CALLS_PLAIN);
    let assert_answers = |answer: &str| {
        assert_has(succeeds(&mut project.cargo("run")), &[answer]);
        assert!(!project.build_reruns_script());
    };
    assert_answers("answer 42");
    project.write(&outside, "#define OUTSIDE 22");
    assert_answers("answer 44");
    edit(project, &header, "BASE OUTSIDE", "BASE (OUTSIDE + 1)");
    assert_answers("answer 46");
    edit(project, &list, "PLAIN_SCALE=2", "PLAIN_SCALE=3");
    assert_answers("answer 69");
    project.write("src/main.rs", format!("{CALLS_PLAIN}\n"));
    assert!(!project.build_reruns_script());
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_project_in_a_folder_of_its_own() {
    let mut project = Project::new();
    project.write("native/.git/index", "");
    assert_follows_edits(&mut project, "native", "Ninja");
    project.write("native/.git/index", "changed by `git status`");
    assert!(!project.build_reruns_script());
    project.write("native/include/new.h", "");
    assert!(project.build_reruns_script());
}

#[test]
#[ignore = "needs CMake and make"]
fn a_project_in_the_packages_root() {
    assert_follows_edits(&mut Project::new(), ".", "Unix Makefiles");
}
