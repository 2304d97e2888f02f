//! What happens when the machine changes around a build: its tools, its variables and its processes.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::toolkit::{make_old, repoint};

fn project() -> Project {
    let mut project = Project::new();
    project.env("KERNELSMITH_CLANG", on_path("clang-22"));
    project.write(
        "k/a.c",
        "#include \"value.h\"\n[[clang::amdgpu_kernel]] void k(int *p) { *p = VALUE; }\n",
    );
    project.write("k/value.h", "#define VALUE 1\n");
    project.make_crate(
        &[],
        r#"AmdgpuBuild::new("k").file("k/a.c").arch("gfx90a").compile()?;"#,
        "fn main() {}",
    );
    project
}

#[test]
#[ignore = "needs LLVM 22 and nvcc 13"]
fn no_shared_directory_is_watched_and_path_only_if_it_chose_the_compiler() {
    let mut project = project();
    project.write("k/b.cu", "__global__ void k() {}");
    project.env("CUDA_HOME", light_cuda()).env("NVCC", "");
    project.build_rs(
        r#"AmdgpuBuild::new("k").file("k/a.c").arch("gfx90a").compile()?;
        if std::env::var("ONLY_AMD").is_err() {
            CudaExt::new("b").file("k/b.cu").arch("80").output(CudaOutput::StaticLib).compile()?;
        }"#,
    );
    let script = project.build_script();
    let printed = succeeds(&mut project.as_build_script(&script));
    for path in printed
        .lines()
        .filter_map(|line| line.strip_prefix("cargo::rerun-if-changed="))
    {
        let is_system_dir = Path::new(path).is_dir()
            && ["/usr", "/etc", "/bin", "/lib"]
                .iter()
                .any(|dir| path.starts_with(dir));
        assert!(
            !is_system_dir || path.starts_with("/usr/lib/llvm-22/"),
            "{path}"
        );
    }
    // PATH chooses a library's host tools.
    project.env("ONLY_AMD", "1");
    let printed = succeeds(&mut project.as_build_script(&script));
    assert!(!printed.contains("rerun-if-env-changed=PATH\n"));
    let printed = succeeds(
        project
            .as_build_script(&script)
            .env("KERNELSMITH_CLANG", "clang-22"),
    );
    assert_has(printed, &["rerun-if-env-changed=PATH\n"]);
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn each_link_on_the_way_to_a_tool_or_a_header_is_watched() {
    let mut project = project();
    let sdk = project.home.path().join("sdk");
    for (name, text) in [("one.h", "#define VALUE 1"), ("two.h", "#define VALUE 2")] {
        make_old(
            &project
                .write(sdk.join("store").join(name), text)
                .path(sdk.join("store").join(name)),
        );
    }
    fs::create_dir(sdk.join("links")).unwrap();
    repoint(&sdk.join("links/value.h"), "../store/one.h");
    repoint(&project.path("k/value.h"), sdk.join("links/value.h"));
    repoint(&sdk.join("llvm"), "/usr/lib/llvm-22");
    let wrapper = format!("exec '{}/llvm/bin/clang' \"$@\"", sdk.display());
    project.env("KERNELSMITH_CLANG", project.script("clang", &wrapper));
    succeeds(&mut project.cargo("build"));
    assert!(!project.build_reruns_script());

    repoint(&sdk.join("links/value.h"), "../store/two.h");
    assert!(project.build_reruns_script());
    repoint(&sdk.join("llvm"), "/usr/lib/llvm-19");
    assert!(project.build_reruns_script());
    assert!(!project.build_reruns_script());
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_variable_reaches_the_compiler_only_if_it_is_keyed() {
    let mut project = project();
    let wrapper = "env >>../seen\nexec clang-22 $EXTRA \"$@\"";
    project
        .env("KERNELSMITH_CLANG", project.script("clang", wrapper))
        .env("KERNELSMITH_VERBOSE", "on");
    let script = project.build_script();
    succeeds(project.as_build_script(&script).env("UNRELATED", "1"));
    assert!(
        !fs::read_to_string(project.path("../seen"))
            .unwrap()
            .contains("UNRELATED")
    );
    let printed = succeeds(project.as_build_script(&script).env("EXTRA", "-DA"));
    assert_has(
        printed,
        &["the variable EXTRA changed", "rerun-if-env-changed=EXTRA"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_compiler_wrapper_that_fails_is_left_out() {
    let mut project = project();
    project.env(
        "KERNELSMITH_COMPILER_WRAPPER",
        project.script("wrapper", "echo no server; exit 2"),
    );
    assert_has(
        succeeds(&mut project.cargo("build")),
        &["failed where the compiler alone did not", "no server"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_compiler_wrappers_server_keeps_its_temporary_directory() {
    let mut project = Project::new();
    project.write("k/a.cu", "__global__ void k() {}");
    project.env("KERNELSMITH_NVCC", light_cuda().join("bin/nvcc"));
    project.env(
        "KERNELSMITH_COMPILER_WRAPPER",
        project.script(
            "wrapper",
            "printf %s \"${TMPDIR:-/tmp}\" >../seen\nexec \"$@\"",
        ),
    );
    project
        .kernels()
        .add(kernelsmith::CudaExt::new("k").file("k/a.cu").arch("80"))
        .compile()
        .unwrap();
    assert!(Path::new(&fs::read_to_string(project.path("../seen")).unwrap()).is_dir());
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_compiler_and_its_children_end_with_the_build_script() {
    let mut project = project();
    let script = project.build_script();
    let hang = "case \"$*\" in *-emit-llvm*) sleep 600 & echo $! >../pid.new; mv ../pid.new ../pid; wait ;; esac\nexec clang-22 \"$@\"";
    project.env("KERNELSMITH_CLANG", project.script("clang", hang));
    let mut child = project
        .as_build_script(&script)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let eventually = |holds: &dyn Fn() -> bool| {
        (0..600).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            holds()
        })
    };
    assert!(eventually(&|| project.path("../pid").exists()));
    child.kill().unwrap();
    child.wait().unwrap();
    let pid = fs::read_to_string(project.path("../pid")).unwrap();
    // A zombie's command line is empty.
    assert!(eventually(&|| fs::read(format!(
        "/proc/{}/cmdline",
        pid.trim()
    ))
    .unwrap_or_default()
    .is_empty()));
}
