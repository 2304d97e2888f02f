//! Builds on a machine that is short of something, or has something left set.

use crate::support::{assert_has, on_path};
use crate::*;

#[test]
#[ignore = "needs nvcc 13"]
fn a_missing_directory_for_temporary_files_does_no_harm() {
    let mut project = project();
    let missing = project.path("missing");
    project.env("TMPDIR", missing);
    let artifacts = build(&project, &saxpy("80"));
    assert_eq!(archs_of(&artifacts, "saxpy"), ["sm_80"]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_object_that_does_not_fit_in_memory_is_an_error_with_its_name() {
    let project = bare_project();
    let builder = r#"if std::env::var("IMPORT").is_ok() {
        CudaExt::new("ops").objects(["huge.fatbin"]).compile()?;
    }"#;
    let script = project
        .make_crate(&[], builder, "fn main() {}")
        .build_script();
    let sparse = std::fs::File::create(project.path("huge.fatbin")).unwrap();
    sparse.set_len(1_900_000_000).unwrap();
    let mut shell = project.as_build_script("sh");
    shell.args(["-c", "ulimit -v 1500000; IMPORT=1 exec \"$0\""]);
    assert_has(
        crate::support::fails(shell.arg(script)),
        &["not enough memory", "huge.fatbin"],
    );
}

#[test]
fn skipping_warns_in_a_release_build_only() {
    let mut project = bare_project();
    project.env("KERNELSMITH_SKIP", "1");
    let builder = r#"CudaExt::new("ops").file("saxpy.cu").compile()?;"#;
    let script = project
        .make_crate(&[], builder, "fn main() {}")
        .build_script();
    let printed = |profile| succeeds(project.as_build_script(&script).env("PROFILE", profile));
    assert_has(
        printed("release"),
        &["warning=this release build has no code for `ops`"],
    );
    assert!(!printed("debug").contains("warning"));
}

#[test]
#[ignore = "needs nvcc 13"]
fn another_host_tool_on_path_is_watched_and_used() {
    let mut project = project();
    project.write("k.cu", "__global__ void k() {}");
    let builder = r#"CudaExt::new("ops").file("k.cu").arch("80").compile()?;"#;
    let script = project
        .make_crate(&[], builder, "fn main() {}")
        .build_script();
    assert_has(
        succeeds(&mut project.as_build_script(script)),
        &["env-changed=PATH\n"],
    );

    let library = ext(CudaOutput::StaticLib, &["k.cu"], "80");
    build(&project, &library);
    let body = format!(
        "exec '{}' --defsym from_my_assembler=1 \"$@\"",
        on_path("as").display()
    );
    let dir = project.script("as", &body).with_file_name("");
    project.env(
        "PATH",
        format!("{}:{}", dir.display(), required("PATH").display()),
    );
    let bytes = std::fs::read(build(&project, &library).library().unwrap()).unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains("from_my_assembler"));
}
