//! The Rust declarations of a library's `extern "C"` functions, for both vendors.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernelsmith::{AmdgpuBuild, AmdgpuOutput, Builder, CudaExt, CudaOutput, Kernels};

use crate::support::amd_rig::{Gpu, rocm_root};
use crate::support::light_cuda::light_cuda;
use crate::support::*;

const SOURCES: [&str; 3] = ["ops.cu", "plain.c", "extra.cpp"];
const DECLARED: &str = "aligned_difference apply combine counter_add counter_new doubled either_integer halve_f64 \
    halve_u8 is_exact launch node_value on_both reset reversed spread store_length store_new sum type_ volume walk";

fn project() -> Project {
    let mut project = Project::new();
    project
        .env("CUDA_HOME", light_cuda())
        .env("ROCM_PATH", rocm_root());
    copy_tree(&fixture("host-functions"), &project.root);
    project
}

fn cuda(files: &[&str]) -> CudaExt {
    let mut build = CudaExt::new("ops");
    build.files(files).arch("80").host_functions(true);
    build.output(CudaOutput::StaticLib).clone()
}

fn hip(files: &[&str]) -> AmdgpuBuild {
    let mut build = AmdgpuBuild::new("ops");
    build.files(files).arch("gfx942").host_functions(true);
    build.output(AmdgpuOutput::StaticLib).clone()
}

#[track_caller]
fn generate(mut kernels: Kernels, builder: &impl Builder) -> String {
    let artifacts = kernels.add(builder).compile().unwrap();
    fs::read_to_string(
        artifacts
            .generated_file()
            .with_extension("host_functions.rs"),
    )
    .unwrap()
}

#[track_caller]
fn refusal(project: &Project, builder: &impl Builder) -> String {
    let error = project.kernels().add(builder).compile().unwrap_err();
    error.to_string()
}

fn names_in(code: &str) -> String {
    let declarations = code.split("pub fn ").skip(1);
    let names: Vec<_> = declarations
        .filter_map(|rest| rest.split('(').next())
        .collect();
    names.join(" ")
}

/// rustc on the fixture's program, with these declarations.
fn rustc(project: &Project, code: &str) -> Command {
    let main = fs::read_to_string(project.path("main.rs")).unwrap();
    let include = r#"kernelsmith::include_host_functions!("ops");"#;
    project.write("program.rs", main.replace(include, code));
    let mut rustc = project.command("rustc");
    rustc.args(["--edition=2024", "-Dwarnings", "program.rs"]);
    rustc
}

fn link(project: &Project, code: &str, runtime_dir: &Path, runtime: &str) -> PathBuf {
    let mut rustc = rustc(project, code);
    rustc.arg("-L").arg(project.out().join("ops"));
    rustc.arg("-L").arg(runtime_dir);
    succeeds(rustc.args(["-lstatic=ops", runtime, "-lstdc++"]));
    project.path("program")
}

fn assert_declares_what_rust_can_call(code: &str) {
    assert_eq!(names_in(code), DECLARED);
    assert_has(
        code,
        &[
            "pub fn launch(data: *mut f32, count: i32, stream: __Mapped0) -> i32;",
            "pub fn reversed(arg0: ::core::ffi::c_char, large: Large) -> Large;",
            "pub fn store_length(store: *const Store) -> usize;",
            "`takes_owner` has no declaration, since its parameter 1 has no Rust form: `Owner`, which has a destructor",
            "`gap` has no Rust form: `Gap`, which Rust would pass in other registers",
            "`Empty`, which Rust would pass in other registers",
            "`Realigned`, which Rust would pass in other registers",
            "`either` has no Rust form: the union `Either`",
            "its result has no Rust form: the type `long double`",
        ],
    );
    assert_eq!(code.matches("has no declaration").count(), 6, "{code}");
}

fn assert_old_calls_do_not_compile(project: &Project, builder: &impl Builder) {
    let source = fs::read_to_string(project.path("ops.cu")).unwrap();
    let changed = source
        .replace(
            "launch(float *data, int count",
            "launch(float *data, size_t count, int more",
        )
        .replace("unsigned volume", "float volume");
    project.write("ops.cu", changed);
    let code = generate(project.kernels(), builder);
    assert_has(
        fails(rustc(project, &code).arg("--emit=metadata")),
        &[
            "takes 4 arguments but 3 arguments were supplied",
            "expected `f32`, found integer",
        ],
    );
}

#[test]
#[ignore = "needs nvcc 13 and ROCm"]
fn cuda_functions_get_their_arguments_and_a_changed_one_does_not_compile() {
    let project = project();
    let mut build = cuda(&SOURCES);
    build.map_type("cudaStream_t", "crate::Stream");
    let code = generate(project.kernels(), &build);
    assert_declares_what_rust_can_call(&code);
    let program = link(
        &project,
        &code,
        &light_cuda().join("lib"),
        "-lstatic=cudart_static",
    );
    assert_eq!(succeeds(&mut Command::new(program)), "intact on x86_64");

    let other = project.second_checkout();
    assert_eq!(
        other.kernels().add(&build).compile().unwrap().steps_run(),
        0
    );
    assert_old_calls_do_not_compile(&project, &build);
}

#[test]
#[ignore = "needs nvcc 13, clang 22 and ROCm"]
fn hip_functions_get_their_arguments_and_a_changed_one_does_not_compile() {
    let project = project();
    let mut build = hip(&SOURCES);
    build.map_type("hipStream_t", "crate::Stream");
    let code = generate(project.kernels(), &build);
    assert_declares_what_rust_can_call(&code);
    let program = link(&project, &code, &rocm_root().join("lib"), "-lamdhip64");
    let output = succeeds(&mut Gpu::new("gfx942").command(program));
    assert_eq!(output, "intact on x86_64");
    assert_old_calls_do_not_compile(&project, &build);
}

#[test]
#[ignore = "needs nvcc 13 and ROCm"]
fn a_build_that_compiles_nothing_has_the_same_declarations() {
    let project = project();
    project.write("new.cu", "extern \"C\" int on_hopper(int x) { return x; }");
    let mut plain = cuda(&["plain.c", "new.cu"]);
    plain.file_min_arch("new.cu", "9.0");
    let with = |name: &str, value: &str| project.kernels().env(name, value).clone();
    let expected = generate(project.kernels(), &plain);
    assert_has(&expected, &["fn on_hopper(x: i32)", "fn doubled(m: Mixed"]);
    assert_eq!(
        generate(with("KERNELSMITH_SKIP", "check"), &plain),
        expected
    );
    assert_eq!(names_in(&generate(with("DOCS_RS", "1"), &plain)), "");

    let signed = plain.clone().signatures("ops.signatures").clone();
    let prebuilt = plain.clone().prebuilt("prebuilt").clone();
    for build in [&signed, &prebuilt] {
        generate(with("KERNELSMITH_PREBUILT", "update"), build);
    }
    assert_eq!(generate(with("DOCS_RS", "1"), &signed), expected);
    assert_eq!(generate(with("CUDA_HOME", "nowhere"), &prebuilt), expected);

    // Only a field's pointer leads to this struct.
    let header = fs::read_to_string(project.path("types.h")).unwrap();
    project.write("types.h", header.replace("float x, y, z", "float x, y"));
    let checked = with("KERNELSMITH_PREBUILT", "check").add(&signed).compile();
    assert_has(checked.unwrap_err(), &["ops.signatures is out of date"]);

    project.write("plain.c", "int broken(void) { return missing; }");
    let checked = with("KERNELSMITH_SKIP", "check").add(&plain).compile();
    assert_has(checked.unwrap_err(), &["plain.c", "missing"]);
}

#[test]
#[ignore = "needs nvcc 13 and ROCm"]
fn a_check_takes_a_librarys_kernels_for_no_part_of_its_signatures() {
    let project = project();
    project.write(
        "k.cu",
        "struct Tile { int rows; };\n__global__ void k(Tile) {}\nextern \"C\" int run(int x) { return x; }",
    );
    let build = cuda(&["k.cu"]).signatures("ops.signatures").clone();
    let in_mode = |mode: &str| project.kernels().env("KERNELSMITH_PREBUILT", mode).clone();
    let expected = generate(in_mode("update"), &build);
    let only_checked = in_mode("check").env("KERNELSMITH_SKIP", "check").clone();
    assert_eq!(generate(only_checked, &build), expected);
}

#[test]
#[ignore = "needs nvcc 13 and ROCm"]
fn two_files_must_agree_on_a_function() {
    let project = project();
    project.write(
        "real.cu",
        "struct P { int a; float b; };\nextern \"C\" int run(P p, const float *x, cudaStream_t stream) { return p.a; }",
    );
    let build = cuda(&["real.cu", "other.c"]);
    let same = "typedef struct { int a; float b; } P;";
    let caller = "int call(void) { return run((P){1, 2}, 0, 0); }";
    for other in [
        format!("{same} int run(P p, const float *x) {{ return 0; }}"),
        format!("{same} float run(P, const float *, void *); {caller}"),
        format!("{same} int run(P, const double *, void *); {caller}"),
        format!(
            "typedef struct {{ float b; int a; }} P; int run(P, const float *, void *); {caller}"
        ),
    ] {
        project.write("other.c", other);
        assert_has(
            refusal(&project, &build),
            &[
                "real.cu and other.c declare `run` differently",
                "real.cu: fn(P { i32 at 0, f32 at 4 }, *const f32, *mut CUstream_st) -> i32",
            ],
        );
    }
    for fitting in ["int run(P, const float *, void *);", "int run();"] {
        project.write("other.c", format!("{same} {fitting} {caller}"));
        assert_eq!(names_in(&generate(project.kernels(), &build)), "call run");
    }

    let second = CudaExt::new("second")
        .file("second.c")
        .output(CudaOutput::StaticLib)
        .host_functions(true)
        .arch("80")
        .clone();
    project.write("second.c", "void call(void) {}");
    let both = project.kernels().add(&build).add(&second).compile();
    assert_has(
        both.unwrap_err(),
        &["`ops` and `second` declare `call` differently"],
    );
}

#[test]
#[ignore = "needs nvcc 13 and ROCm"]
fn two_files_must_agree_on_what_a_parameter_holds() {
    let project = project();
    let types = "struct In { int a; }; struct Out { struct In in; }; struct Far { int a; }; typedef int (*F)(int, void *);";
    let function = "int run(struct Out out, struct Far *far, F f)";
    project.write("real.c", format!("{types} {function} {{ return 0; }}"));
    let build = cuda(&["real.c", "other.c"]);
    let write_caller = |from: &str, to: &str| {
        let types = types.replace(from, to);
        let caller = "int call(struct Out out) { return run(out, 0, 0); }";
        project.write("other.c", format!("{types} {function}; {caller}"));
    };
    for (from, to) in [
        ("In { int", "In { float"),
        ("Far { int", "Far { double z; int"),
        ("(int, void", "(double, void"),
    ] {
        write_caller(from, to);
        assert_has(refusal(&project, &build), &["declare `run` differently"]);
    }
    for (from, to) in [
        ("Far { int a; }", "Far"),
        ("void *", "char *"),
        ("(int, void *)", "()"),
    ] {
        write_caller(from, to);
        assert_eq!(names_in(&generate(project.kernels(), &build)), "call run");
    }
}

#[test]
#[ignore = "needs nvcc 13, clang 22 and ROCm"]
fn unusual_functions_are_declared_or_left_out_with_the_reason() {
    let project = project();
    // As sppark's field elements, whose modulus is a template's argument.
    let field = "static const unsigned long Q[2] = {1, 2};
        template <const unsigned long M[]> struct mont { unsigned long v[4]; };
        typedef mont<Q> fr_t;
        struct Owner { int x; ~Owner() {} };
        extern \"C\" int first(fr_t s) { return s.v[0]; }
        extern \"C\" int owned(Owner o) { return o.x; }";
    let cloned =
        r#"__attribute__((target_clones("avx2", "default"))) int cloned(int a) { return a; }"#;
    let microsofts = r#"extern "C" __attribute__((ms_abi)) int microsofts(int a) { return a; }"#;
    project
        .write("field.cu", field)
        .write("cloned.c", cloned)
        .write("ms.hip", microsofts);

    let mut build = cuda(&["field.cu", "cloned.c"]);
    assert_has(
        generate(project.kernels(), &build),
        &["pub fn first(s: ", "cloned"],
    );
    assert_has(
        refusal(&project, build.map_type("Owner", "u32")),
        &["`Owner` cannot be mapped", "destructor"],
    );
    let mut build = hip(&["field.cu", "ms.hip"]);
    assert_has(
        generate(project.kernels(), build.map_type("fr_t", "[u64; 4]")),
        &[
            "pub fn first(s: __Mapped0)",
            "its calling convention is not C's",
        ],
    );
}

#[test]
#[ignore = "needs nvcc 13 and ROCm"]
fn flags_for_the_hosts_debug_info_change_no_declaration() {
    let project = project();
    let mut build = cuda(&["plain.c"]);
    let expected = generate(project.kernels(), &build);
    for flag in ["-flto", "-g0", "-gsplit-dwarf", "-gz", "-gdwarf-5", "-O0"] {
        build.host_flag(flag);
    }
    assert_eq!(generate(project.kernels(), &build), expected);
}

#[test]
#[ignore = "needs nvcc 13 and ROCm"]
fn settings_that_cannot_apply_are_refused() {
    let project = project();
    assert_has(
        refusal(&project, cuda(&["ops.cu"]).output(CudaOutput::Fatbin)),
        &["`ops` is no library"],
    );
    assert_has(
        refusal(&project, cuda(&["plain.c"]).map_type("Mixd", "u8")),
        &["no host function uses a type `Mixd`", "Mixed"],
    );
}

/// The CUDA runtime needs a real driver, so the call gets as far as its error.
#[test]
#[ignore = "needs nvcc 13"]
fn the_cuda_example_calls_its_host_function() {
    let mut project = Project::new();
    project
        .env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13"))
        .env("KERNELSMITH_CUDA_ARCH_LIST", "8.0")
        .env("KERNELSMITH_PREBUILT", "check")
        .env("CUDA_VISIBLE_DEVICES", "-1")
        .make_example("cuda-library");
    assert_has(
        fails(&mut project.cargo("run -q")),
        &["CUDA could not launch the kernel: "],
    );
}
