//! Where plain nvcc links a program that starts, so does a crate that depends on the library, with lld and GNU ld.

use std::path::Path;

use crate::support::os::symlink;
use crate::support::*;
use crate::*;

/// The library's build script takes its settings from a file, so that it is compiled once.
const BUILD: &str = r#"
    println!("cargo::rerun-if-changed=case.txt");
    let case = std::fs::read_to_string("case.txt").unwrap();
    let [name, flags, link_flags, prebuilt] = case.split('|').collect::<Vec<_>>()[..] else { panic!() };
    let mut ext = CudaExt::new(name);
    ext.file("k/case.cu").arch("80").output(CudaOutput::StaticLib).device_link(flags.contains("-rdc"));
    for flag in flags.split_whitespace() { ext.flag(flag); }
    for flag in link_flags.split_whitespace() { ext.link_flag(flag); }
    if !prebuilt.is_empty() { ext.prebuilt(prebuilt); }
    ext.compile()?;"#;
const LIB_RS: &str = r#"unsafe extern "C" { pub safe fn answer() -> i32; }"#;
const MAIN_RS: &str = r#"fn main() { println!("answer {}", library::answer()); }"#;
const MAIN_C: &str =
    "#include <stdio.h>\nint answer(void); int main(void) { printf(\"answer %d\\n\", answer()); }";

const OPENMP: &str =
    "int sum = 0;\n#pragma omp parallel num_threads(2) reduction(+ : sum)\nsum += 21;\nreturn sum;";
const THROWS: &str = "try { throw 42; } catch (int value) { return value; }";

/// Other people's libraries, made by this script.
const THIRD_PARTY: &str = r#"
    c() { name=$1; echo "$2" | gcc -fPIC -x c -c - -o $name.o; }
    archive() { c "$@"; ar crs lib$1.a $1.o; }
    shared() { file=$1 soname=$2; c shared "$3"; shift 3; gcc -shared shared.o -Wl,-soname,$soname -o $file "$@"; }
    mkdir -p deps wheel conda && cd deps
    archive inner 'int inner(void) { return 42; }'
    archive outer 'int inner(void); int value(void) { return inner(); }'
    archive plugin 'extern int registered; __attribute__((constructor)) static void f(void) { registered = 42; }'
    archive both 'int value(void) { return 42; }'
    shared libboth.so libboth.so 'int value(void) { return 1; }'
    shared libk.so libk.so 'int value(void) { return 42; }'
    shared libunder.so libunder.so 'int inner(void); int value(void) { return inner(); }'
    shared libbase.so.1 libbase.so.1 'int inner(void) { return 42; }'
    echo 'INPUT(libbase.so.1)' >libscript.so
    shared libsetter.so libsetter.so 'extern int registered; __attribute__((constructor)) static void f(void) { registered = 42; }'
    for dir in wheel conda; do
        cd ../$dir
        shared libhelper.so.1 libhelper.so.1 'int inner(void) { return 42; }'
        shared lib$dir.so.2 lib$dir.so.2 'int inner(void); int value(void) { return inner(); }' \
            -L. -l:libhelper.so.1 '-Wl,-rpath,$ORIGIN'
    done
    echo 'It must not be loaded.' >libstdc++.so.6
"#;
/// It needs the device runtime too.
const RELOCATABLE: &str = "__device__ int third(int x) { return x + 1; }
    __global__ void child() {}
    __global__ void theirs() { child<<<1, 1>>>(); }
    extern \"C\" int value() { theirs<<<1, 1>>>(); return 42; }";

#[derive(Clone, Copy)]
struct Case {
    builder: &'static str,
    flags: &'static str,
    link_flags: &'static str,
    /// How plain nvcc is told the same, where it needs more help.
    plain_link_flags: Option<&'static str>,
    device_code: &'static str,
    /// Of `answer`.
    body: &'static str,
}

const CASE: Case = Case {
    builder: "ops",
    flags: "",
    link_flags: "",
    plain_link_flags: None,
    device_code: "",
    body: "return value();",
};

const fn linking(link_flags: &'static str) -> Case {
    Case { link_flags, ..CASE }
}

const fn compiled_with(flags: &'static str, body: &'static str) -> Case {
    Case {
        flags,
        body,
        ..CASE
    }
}

const CALLS_THEIR_DEVICE_CODE: Case = Case {
    flags: "-rdc=true",
    device_code: "*p = third(*p);",
    ..linking("-Ldeps -lthird")
};

/// A library crate, and in `app` a package that depends on it, with one program for each linker.
fn crates(toolkit: &Path) -> Project {
    let mut project = project_with(toolkit);
    project.make_crate(&[], BUILD, "").remove("src/main.rs");
    let name = project.name.clone();
    let manifest = std::fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let workspace = manifest.replace("[workspace]", "[workspace]\nmembers = [\"app\"]");
    let app = format!(
        "[package]\nname = \"{name}-app\"\nedition = \"2024\"\n\
         [dependencies]\nlibrary = {{ path = \"..\", package = \"{name}\" }}\n"
    );
    let choose_linker = format!(
        "fn main() {{ println!(\"cargo::rerun-if-changed=build.rs\n\
         cargo::rustc-link-arg-bin={name}-bfd=-fuse-ld=bfd\"); }}"
    );
    project
        .write("Cargo.toml", workspace)
        .write("src/lib.rs", LIB_RS)
        .write("main.c", MAIN_C)
        .write("app/Cargo.toml", app)
        .write("app/build.rs", choose_linker)
        .write(format!("app/src/bin/{name}-lld.rs"), MAIN_RS)
        .write(format!("app/src/bin/{name}-bfd.rs"), MAIN_RS)
        .write("third.cu", RELOCATABLE);
    succeeds(project.command("sh").args(["-ec", THIRD_PARTY]));
    nvcc(
        &project,
        &wheels(),
        "-arch=sm_80 -rdc=true -Xcompiler=-fPIC -lib third.cu -o deps/libthird.a",
    );
    // The machine may not let a process trace itself.
    project.env("ASAN_OPTIONS", "detect_leaks=0");
    project
}

fn write_case(project: &Project, case: &Case, prebuilt: &str) {
    let Case {
        builder,
        flags,
        link_flags,
        device_code,
        body,
        ..
    } = case;
    let source = format!(
        "extern \"C\" {{ int value(); int registered; }}\nextern __device__ int third(int);\n\
         __global__ void k(int *p) {{ {device_code} }}\nextern \"C\" int answer() {{\n{body}\n}}\n"
    );
    project.write("k/case.cu", source).write(
        "case.txt",
        format!("{builder}|{flags}|{link_flags}|{prebuilt}"),
    );
}

#[track_caller]
fn assert_plain_nvcc_runs(project: &Project, toolkit: &Path, case: &Case) {
    let mut nvcc = project.command(toolkit.join("bin/nvcc"));
    nvcc.args(["-arch=sm_80", "k/case.cu", "main.c", "-o", "../plain"]);
    nvcc.args(case.flags.split_whitespace());
    nvcc.args(
        case.plain_link_flags
            .unwrap_or(case.link_flags)
            .split_whitespace(),
    );
    succeeds(nvcc.arg("-L").arg(toolkit.join("lib")));
    let mut program = project.command(project.home.path().join("plain"));
    assert_has(
        succeeds(program.env("LD_LIBRARY_PATH", "deps:wheel")),
        &["answer 42"],
    );
}

#[track_caller]
fn assert_dependant_runs(project: &Project) {
    let name = &project.name;
    for linker in ["lld", "bfd"] {
        let output =
            succeeds(&mut project.cargo(&format!("run -p {name}-app --bin {name}-{linker}")));
        assert!(
            output.contains("answer 42") && !output.contains("warning"),
            "{output}"
        );
    }
}

#[track_caller]
fn assert_agrees(project: &Project, toolkit: &Path, case: &Case) {
    println!(
        "`{}` with `{}` and `{}`",
        case.builder, case.flags, case.link_flags
    );
    write_case(project, case, "");
    assert_plain_nvcc_runs(project, toolkit, case);
    assert_dependant_runs(project);
}

fn readelf(project: &Project, options: &[&str], linker: &str) -> String {
    let program = project
        .target
        .join(format!("debug/{}-{linker}", project.name));
    succeeds(project.command("readelf").args(options).arg(program))
}

#[test]
#[ignore = "needs nvcc 13"]
fn flags_and_layouts_agree_with_plain_nvcc() {
    let toolkit = light_cuda();
    let mut project = crates(&toolkit);
    for case in [
        compiled_with("-Xcompiler=-fopenmp", OPENMP),
        compiled_with(
            "-Xcompiler=-fsanitize=address,--coverage",
            "return *new int(42);",
        ),
        // An archive needs one that comes before it.
        linking("-Ldeps -linner -louter"),
        linking("-L=wheel,deps -l=outer,inner"),
        linking("deps/inner.o deps/libouter.a"),
        // The first leaves a function to the second, and does not name it.
        linking("-Ldeps -lunder -l:libbase.so.1"),
        linking("-Ldeps -louter -lscript"),
        linking("-Ldeps -Xlinker=-Bstatic,-lboth,-Bdynamic"),
        Case {
            body: "return registered;",
            ..linking("-Xlinker=--whole-archive,deps/libplugin.a,--no-whole-archive")
        },
        Case {
            plain_link_flags: Some("-Lwheel -l:libwheel.so.2"),
            ..linking("-Lwheel -lwheel")
        },
        Case {
            builder: "k",
            ..linking("-Ldeps -lk")
        },
        Case {
            builder: "pthread",
            ..linking("deps/libk.so")
        },
        CALLS_THEIR_DEVICE_CODE,
        // Only their code is relocatable.
        linking("-Ldeps -lthird"),
    ] {
        assert_agrees(&project, &toolkit, &case);
    }
    assert_has(readelf(&project, &["-p", ".comment"], "lld"), &["LLD"]);
    assert!(!readelf(&project, &["-p", ".comment"], "bfd").contains("Linker: LLD"));

    project.env("NVCC_APPEND_FLAGS", "-Ldeps -lk");
    assert_agrees(&project, &toolkit, &CASE);
    project.env("NVCC_APPEND_FLAGS", "");

    write_case(&project, &linking("-lnccl_absent -s"), "");
    assert_has(
        fails(&mut project.cargo("build --workspace")),
        &[
            "`nccl_absent` was not found",
            "install NCCL",
            "`-s` is left out",
        ],
    );

    // A directory that has the system's libraries too must stay off the loader's path.
    write_case(
        &project,
        &Case {
            body: "return value() + *new int(0);",
            ..linking("conda/libconda.so.2")
        },
        "",
    );
    assert_dependant_runs(&project);

    for (link_flags, variable) in [("-Xcompiler=-static-libstdc++", ""), ("", "1")] {
        project.env("CXXSTDLIB_STATIC", variable);
        write_case(
            &project,
            &Case {
                body: THROWS,
                ..linking(link_flags)
            },
            "",
        );
        assert_dependant_runs(&project);
        for linker in ["lld", "bfd"] {
            assert!(!readelf(&project, &["-d"], linker).contains("libstdc++"));
        }
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_library_that_nothing_calls_stays_in_the_packages_own_program() {
    let toolkit = light_cuda();
    let project = crates(&toolkit);
    let case = Case {
        body: "return registered;",
        ..linking("-Ldeps -Xlinker=--no-as-needed -lsetter")
    };
    write_case(&project, &case, "");
    assert_plain_nvcc_runs(&project, &toolkit, &case);
    project.write("src/main.rs", MAIN_RS.replace("library", &project.name));
    assert_has(succeeds(&mut project.cargo("run")), &["answer 42"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_prebuilt_library_links_the_same_without_a_toolkit() {
    let mut project = crates(&light_cuda());
    let case = Case {
        builder: "wheel",
        flags: "-rdc=true -Xcompiler=-fopenmp",
        link_flags: "-Ldeps -lthird -Lwheel -lwheel",
        body: "int sum = 0;\n#pragma omp parallel num_threads(2)\nsum = value();\nreturn sum;",
        ..CALLS_THEIR_DEVICE_CODE
    };
    write_case(&project, &case, "prebuilt");
    succeeds(project.cargo("check").env("KERNELSMITH_PREBUILT", "update"));
    project.clean();
    project.env("CUDA_HOME", "nowhere");
    assert_dependant_runs(&project);

    // The folder holds the device code of that archive.
    succeeds(
        project
            .command("ar")
            .args(["r", "deps/libthird.a", "deps/inner.o"]),
    );
    assert_has(fails(&mut project.cargo("check")), &["libthird.a"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn device_code_is_optimized_when_it_is_linked() {
    // The wheels have nvlink's optimizer in the wrong place.
    let mut project = project();
    project
        .write("a.cu", "extern __device__ int next(int);\nextern \"C\" __global__ void k(int *p) { *p = next(*p); }")
        .write("b.cu", "__device__ int next(int x) { return x + 1; }");
    let mut plain = ext(CudaOutput::StaticLib, &["a.cu", "b.cu"], "80");
    assert_has(
        refusal(&project, plain.clone().flag("-dlto")),
        &["device_link(true)"],
    );
    plain.device_link(true);
    assert_has(
        refusal(&project, plain.clone().flag("-dlto")),
        &["nvvm/lib64/libnvvm.so"],
    );

    let root = crate::layouts::prefix(&project, "kit", &["include", "lib"]);
    std::fs::create_dir(root.join("nvvm/lib64")).unwrap();
    symlink(
        root.join("lib/libnvvm.so.4"),
        root.join("nvvm/lib64/libnvvm.so"),
    )
    .unwrap();
    project.env("CUDA_HOME", root);
    let has_call = |project: &Project, ext: &CudaExt| {
        let built = build(project, ext);
        let code = cuobjdump("-sass", &built.files()[0]);
        assert_has(&code, &["Function : k"]);
        // The last is the code that was linked.
        code.rsplit("Function : k").next().unwrap().contains("CALL")
    };
    assert!(has_call(&project, &plain));
    assert!(!has_call(&project, plain.clone().flag("-dlto")));
    plain.output(CudaOutput::Cubin);
    assert!(!has_call(
        &project,
        plain.clone().flag("-gencode=arch=compute_80,code=lto_80")
    ));
    assert!(!has_call(project.env("NVCC_APPEND_FLAGS", "-dlto"), &plain));
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_shared_library_loads_with_what_nvcc_would_link() {
    let project = project();
    succeeds(project.command("sh").args(["-ec", THIRD_PARTY]));
    let script = "import ctypes, sys; print('answer', ctypes.CDLL(sys.argv[1]).answer())";
    for case in [
        compiled_with("-Xcompiler=-fopenmp", OPENMP),
        linking("-Ldeps -linner -louter"),
        linking("-Lwheel -lwheel"),
    ] {
        write_case(&project, &case, "");
        let mut ext = ext(CudaOutput::SharedLib, &["k/case.cu"], "80");
        for flag in case.flags.split_whitespace() {
            ext.flag(flag);
        }
        for flag in case.link_flags.split_whitespace() {
            ext.link_flag(flag);
        }
        let built = build(&project, &ext);
        let mut python = project.command("python3");
        assert_has(
            succeeds(python.args(["-c", script]).args(built.library())),
            &["answer 42"],
        );
        assert_eq!(build(&project, &ext).steps_run(), 0);
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn what_is_missing_is_named_with_its_remedy() {
    let project = project();
    let mut library = ext(CudaOutput::StaticLib, &["saxpy.cu"], "80");
    // No machine has a library of this name, while some have a driver.
    library.link_flag("-lnccl_absent");
    assert_has(
        refusal(&project, library.output(CudaOutput::SharedLib)),
        &["install NCCL"],
    );

    project.write(
        "nested.cu",
        "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }",
    );
    let nested = ext(CudaOutput::StaticLib, &["nested.cu"], "80");
    assert_has(
        refusal(&project, &nested),
        &["from device code, set `device_link(true)`"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_hosts_tools_are_chosen_as_by_cmake_and_cc() {
    let mut project = project();
    project.write(
        "glue.c",
        "#if FROM_CPPFLAGS != 1\n#error\n#endif\nint glue;",
    );
    let library = ext(CudaOutput::StaticLib, &["saxpy.cu", "glue.c"], "80");
    let chosen = project.spy("for-cuda/g++", &on_path("g++"));
    project
        .env("CUDAHOSTCXX", format!("kache {}", chosen.display()))
        .env("CC_KNOWN_WRAPPER_CUSTOM", "mine")
        .env("CC", "mine ccache gcc")
        .env("CXX", "absent-c++")
        .env("CPPFLAGS", "-DFROM_CPPFLAGS=1");
    build(&project, &library);
    assert!(!project.take_calls("saxpy.cu").is_empty());
    assert_has(
        refusal(project.env("CPPFLAGS", "-DFROM_CPPFLAGS=2"), &library),
        &["#error"],
    );
}
