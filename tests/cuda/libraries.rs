//! Static libraries linked into Rust, and extensions loaded into Python.

use kernelsmith::{Budget, ErrorKind};

use crate::support::{assert_has, copy_tree};
use crate::*;

const MAIN: &str = r#"
unsafe extern "C" { safe fn describe(out: *mut u8, size: usize) -> usize; }
fn main() {
    let mut text = [0; 64];
    let size = describe(text.as_mut_ptr(), text.len());
    println!("{}", str::from_utf8(&text[..size]).unwrap());
}"#;

fn links_and_runs(toolkit: &Path, runtime: &str) -> Project {
    let project = project_with(toolkit);
    copy_tree(&fixture("cuda/library"), &project.path("native"));
    let builder = r#"CudaExt::new("ops").output(CudaOutput::StaticLib).files(["native/*.c*"]).arch("80+PTX")"#;
    for options in ["", ".device_link(true).shared_runtime(true)"] {
        project.make_crate(
            &[],
            &format!("{builder}{options}.require_kernel(\"scale\").compile()?;"),
            MAIN,
        );
        assert_has(
            succeeds(&mut project.cargo("run -q")),
            &[&format!("runtime {runtime}, answer 42")],
        );
    }
    assert!(!project.build_reruns_script());
    project
}

fn make_dependency(project: &Project, value: u32) {
    project.write(
        "deps/v.c",
        format!("int value(void) {{ return {value}; }}\n"),
    );
    succeeds(
        project
            .command("gcc")
            .args(["-c", "deps/v.c", "-o", "deps/v.o"]),
    );
    succeeds(
        project
            .command("ar")
            .args(["crsD", "deps/libv.a", "deps/v.o"]),
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn rust_calls_a_static_library_also_when_it_is_prebuilt() {
    let mut project = links_and_runs(&wheels(), "13000");
    project.write("native/answer.h", "#define ANSWER 43\n");
    project.build_rs(
        r#"CudaExt::new("ops").output(CudaOutput::StaticLib).files(["native/*.c*"]).arch("80+PTX").prebuilt("prebuilt").compile()?;"#,
    );
    assert_has(
        succeeds(
            project
                .cargo("run -q")
                .env("KERNELSMITH_PREBUILT", "update"),
        ),
        &["answer 43"],
    );
    project.clean();
    assert_has(
        succeeds(&mut project.env("CUDA_HOME", "nowhere").cargo("run -q")),
        &["runtime 13000, answer 43"],
    );
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn conda_rust_calls_a_static_library() {
    links_and_runs(&conda(), "12090");
}

#[test]
#[ignore = "needs nvcc 13 and apache-tvm-ffi"]
fn python_loads_an_extension_through_tvm_ffi() {
    let project = project_with(&wheels());
    let mut ext = CudaExt::new("ops");
    ext.output(CudaOutput::SharedLib)
        .file(fixture("cuda/extension.cu"))
        .arch("80")
        .tvm_ffi(true)
        .python_headers(true);
    let built = build(&project, &ext);
    let (library, object) = (
        built.library().unwrap(),
        &built.module("ops").unwrap().objects[0],
    );
    assert_eq!(
        (&*object.path, &*object.kernels[0].name),
        (library, "increment")
    );
    let script =
        "import sys, tvm_ffi; print('result', tvm_ffi.load_module(sys.argv[1]).runtime_plus(7))";
    assert_has(
        succeeds(project.command("python3").args(["-c", script]).arg(library)),
        &["result 13007"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_shared_library_is_reproducible_and_follows_what_it_links() {
    let mut project = project();
    project.write(
        "call.cpp",
        "extern \"C\" int value();\nextern \"C\" int call() { return value(); }\n",
    );
    let mut ext = ext(
        CudaOutput::SharedLib,
        &["saxpy.cu", "call.cpp"],
        "80 90+PTX",
    );
    ext.link_flag("-Ldeps")
        .link_flag("-lv")
        .shared_runtime(true);
    for (value, steps) in [(1, 3), (2, 1)] {
        make_dependency(&project, value);
        let built = build(&project, &ext);
        let script = "import ctypes, sys; print('result', ctypes.CDLL(sys.argv[1]).call())";
        assert_has(
            succeeds(
                project
                    .command("python3")
                    .args(["-c", script])
                    .args(built.library()),
            ),
            &[&format!("result {value}")],
        );
        assert_eq!(built.steps_run(), steps);
    }
    let built = build(&project, &ext);
    assert_has(
        cuobjdump("-lelf", built.library().unwrap()),
        &["sm_80.cubin", "sm_90.cubin"],
    );
    let fresh = project.env("KERNELSMITH_CACHE", "off").second_checkout();
    assert!(text_of(&build(&fresh, &ext)) == text_of(&built));
}

#[test]
#[ignore = "needs nvcc 13"]
fn budgets_apply_to_a_static_library() {
    let project = project();
    let mut ext = ext(CudaOutput::StaticLib, &["saxpy.cu"], "80");
    let error = project
        .kernels()
        .add(ext.budget("saxpy", Budget::new().registers(2)))
        .compile()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Budget);
    assert_has(error, &["`saxpy` takes", "on sm_80; its budget is 2"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn two_static_libraries_link_with_gnu_ld_and_follow_a_library_that_they_name() {
    let mut project = project();
    project.write(
        "a.cu",
        "extern \"C\" int value();\nextern \"C\" int a() { return value(); }\n",
    );
    project
        .write("b.cu", "extern \"C\" int b() { int version = 0; cudaRuntimeGetVersion(&version); return version; }\n");
    let build = r#"println!("cargo::rustc-link-arg=-fuse-ld=bfd");
        let library = |name: &str| CudaExt::new(name).output(CudaOutput::StaticLib).file(format!("{name}.cu")).arch("80").clone();
        library("a").link_flag("-Ldeps").link_flag("-lv").link_flag("-lcudadevrt").prebuilt("prebuilt").compile()?;
        library("b").compile()?;"#;
    let main = r#"unsafe extern "C" { safe fn a() -> i32; safe fn b() -> i32; } fn main() { println!("{} {}", a(), b()); }"#;
    project.make_crate(&[], build, main);
    for (mode, value) in [("update", 1), ("check", 1), ("check", 2)] {
        if value == 2 || mode == "update" {
            make_dependency(&project, value);
        }
        assert_has(
            succeeds(&mut project.env("KERNELSMITH_PREBUILT", mode).cargo("run -q")),
            &[&format!("{value} 13000")],
        );
    }
}
