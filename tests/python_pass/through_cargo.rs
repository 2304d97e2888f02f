//! Passes in real `cargo build`s.

use std::fs;

use super::*;

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn the_examples_passes_instrument_and_check() {
    let project = project();
    project.make_example("python-passes");
    let mut build = AmdgpuBuild::new("ops");
    build
        .files(["kernels/*.c"])
        .arch("gfx942")
        .export_symbol("entries");
    build
        .python_pass("passes/no_double.py")
        .python_pass("passes/count_entries.py");
    for llvm in LLVMS {
        let built = project
            .kernels()
            .add(build.clang(format!("clang-{llvm}")))
            .compile()
            .unwrap();
        assert_eq!(
            disassemble(&built.files()[0])
                .matches("_atomic_add_x2")
                .count(),
            2
        );
    }
    // Through a helper in another file.
    project.write(
        "kernels/helper.c",
        "float tenth(float x) { return x * 0.1; }",
    );
    project.write(
        "kernels/more.c",
        "float tenth(float);\n[[clang::amdgpu_kernel]] void slow(float *x) { *x = tenth(*x); }",
    );
    let error = project
        .kernels()
        .add(&build)
        .compile()
        .unwrap_err()
        .to_string();
    assert_has(&error, &["error: in tenth: the kernel slow uses double"]);
    assert_eq!(error.matches("uses double").count(), 1);
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn the_example_recompiles_after_an_edit_and_not_after_a_clean() {
    // With a cache of its own, so that the plugin is seen to be built.
    let mut project = Project::new();
    project
        .make_example("python-passes")
        .write("passes/greeting.py", "print('hello from a pass')");
    let counter = fs::read_to_string(project.path("passes/count_entries.py")).unwrap();
    project.write("passes/count_entries.py", counter + "import greeting\n");
    project.env(
        "KERNELSMITH_CLANG",
        project.spy("clang", &on_path("clang-22")),
    );
    project.env(
        "KERNELSMITH_PLUGIN_CXX",
        project.spy("c++", &on_path("clang++-22")),
    );
    let is_compile = |call: &&String| !call.contains("-###") && !call.contains(" -E ");
    let compiles = || {
        project
            .take_calls(" -MD ")
            .iter()
            .filter(is_compile)
            .count()
    };

    assert_has(
        succeeds(&mut project.cargo("run")),
        &["hello from a pass", "gfx942: ", "scale", "clear"],
    );
    assert_eq!(compiles(), 3);
    assert!(!project.build_reruns_script());
    let optional =
        "print('edited')\ntry: print(open('conf/more.txt').read())\nexcept FileNotFoundError: pass";
    project
        .write("passes/greeting.py", optional)
        .write("conf/other.txt", "");
    assert_has(succeeds(&mut project.cargo("build")), &["edited"]);
    assert_eq!(compiles(), 2);
    project.clean();
    assert_has(succeeds(&mut project.cargo("build")), &["edited"]);
    assert_eq!(compiles(), 0);
    project.write("conf/more.txt", "configured");
    assert_has(succeeds(&mut project.cargo("build")), &["configured"]);

    let kernels = fs::read_to_string(project.path("kernels/ops.c")).unwrap();
    project.write("kernels/ops.c", kernels.replace("0.1f;", "0.1;"));
    assert_has(
        fails(&mut project.cargo("build")),
        &["the kernel scale uses double"],
    );
}

#[test]
#[ignore = "needs LLVM 22 with headers, libpython and ccache"]
fn a_cc_build_runs_the_pass_also_behind_ccache() {
    let mut project = project();
    project.env("CCACHE_DIR", project.home.path().join("ccache"));
    // Set for Cargo, it would rebuild dependencies under the other tests.
    let body = r#"unsafe { std::env::set_var("CC", "ccache clang-22") };
        PythonPass::new("passes/pass.py").script("passes/idle.py").compile_cc(cc::Build::new().file("host.c"), "host")?;
        PythonPass::new("passes/idle.py").transform("k.ll", "k.bc")?;"#;
    let main = r#"unsafe extern "C" { safe fn answer() -> i32; }
        const BITCODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/k.bc"));
        fn main() { println!("answer {} {}", answer(), BITCODE.starts_with(b"BC")); }"#;
    project
        .make_crate(&["python-pass"], body, main)
        .write("host.c", "int answer(void) { return 1; }");
    project.write(
        "Cargo.toml",
        fs::read_to_string(project.path("Cargo.toml")).unwrap() + "cc = \"1\"\n",
    );
    let rewrite = "print('at', stage); Module(entity).function('answer').instructions[-1].set_operand(0, helper.VALUE)";
    project.write(
        "passes/pass.py",
        script(
            "OptimizerLastEP",
            "import sys; sys.path += ['lib']; import helper",
            rewrite,
        ),
    );
    let helper =
        "import os; VALUE = 42 + os.path.exists('conf/more') + os.path.exists('../absent')";
    project
        .write("lib/helper.py", helper)
        .write("conf/other", "")
        .write("passes/idle.py", script("PeepholeEP", "", "pass"));

    let said = [
        "answer 42 true",
        "at OptimizerLastEPCallback",
        "passes/idle.py never ran: ",
        "idle.py never ran on `host`",
    ];
    let output = succeeds(&mut project.cargo("run"));
    assert_has(&output, &said);
    assert!(!output.contains("pass.py never ran"), "{output}");
    assert!(!project.build_reruns_script());
    project.write("conf/more", "");
    assert_has(succeeds(&mut project.cargo("run")), &["answer 43"]);
    project.write("lib/helper.py", "VALUE = 1 / 0");
    assert_has(
        fails(&mut project.cargo("build")),
        &["ZeroDivisionError", "could not compile `host`"],
    );
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn compile_cc_reruns_after_a_header_changes_or_is_hidden() {
    let project = project();
    project
        .write("passes/idle.py", "def run(module):\n    pass\n")
        .write(
            "c/value.c",
            "#include \"near.h\"\n#include <far.h>\nint value(void) { return NEAR + FAR; }",
        )
        .write("c/near.h", "#define NEAR 1\n")
        .write("first/other.h", "")
        .write("second/far.h", "#define FAR 10\n");
    project.make_crate(
        &["python-pass"],
        r#"PythonPass::new("passes/idle.py").compile_cc(
            cc::Build::new().compiler("clang-22").includes(["first", "second"]).file("c/value.c"),
            "value",
        )?;"#,
        r#"unsafe extern "C" { safe fn value() -> i32; } fn main() { println!("is {}", value()); }"#,
    );
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write("Cargo.toml", manifest + "cc = \"1\"\n");
    let run = || succeeds(&mut project.cargo("run -q"));
    assert_has(run(), &["is 11"]);
    assert!(!project.build_reruns_script());
    project.write("c/near.h", "#define NEAR 2\n");
    assert_has(run(), &["is 12"]);
    project.write("first/far.h", "#define FAR 20\n");
    assert_has(run(), &["is 22"]);
}
