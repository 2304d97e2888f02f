//! A build script, compiled for Windows, with the Windows builds of the tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::*;

const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// `fixtures/platforms/build.rs` as a program for Linux, and as one for Windows.
fn scripts() -> &'static [PathBuf; 2] {
    static SCRIPTS: OnceLock<[PathBuf; 2]> = OnceLock::new();
    SCRIPTS.get_or_init(|| {
        let project = Project::new();
        let manifest = format!("[package]\nname = \"script\"\nedition = \"2024\"\n[dependencies]\nkernelsmith.path = {REPO:?}\n");
        project.write("Cargo.toml", manifest).write("Cargo.lock", fs::read(Path::new(REPO).join("Cargo.lock")).unwrap());
        project.write("src/main.rs", fs::read(fixture("platforms/build.rs")).unwrap());
        succeeds(&mut project.cargo("build"));
        succeeds(&mut project.cargo(&format!("build --target {WINDOWS}")));
        [shared_target().join("debug/script"), shared_target().join(WINDOWS).join("debug/script.exe")]
    })
}

fn project() -> Project {
    let mut project = Project::new();
    project.env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13"));
    project.write("include/sub/n.h", "#define N 1111\n")
        .write("k/a.c", "#include \"sub/n.h\"\n[[clang::amdgpu_kernel]] void in_c(int *p) { *p = N; }\n")
        .write("k/a.cu", "#include \"sub/n.h\"\nextern \"C\" __global__ void in_cuda(int *p, long n) { *p = N + n; }\n\
            namespace ns { enum class Mode : char { A }; struct alignas(16) Job { Mode mode; long n; };\n\
            extern \"C\" __global__ void with_struct(const Job *job) {} }\n");
    project
}

fn in_wine(path: &Path) -> String {
    format!("Z:{}", path.to_str().unwrap().replace('/', "\\"))
}

/// The script as Cargo would run it on Windows.
fn on_windows(project: &Project, case: &str) -> Command {
    let mut wine = Command::new("wine");
    fs::create_dir_all(project.out()).unwrap();
    wine.arg(&scripts()[1])
        .current_dir(&project.root)
        .env("CASE", case)
        .envs([
            ("TARGET", WINDOWS),
            ("HOST", WINDOWS),
            ("OPT_LEVEL", "2"),
            ("NUM_JOBS", "2"),
        ]);
    let paths = [
        ("CARGO_MANIFEST_DIR", project.root.clone()),
        ("OUT_DIR", project.out()),
        (
            "KERNELSMITH_CACHE_DIR",
            project.home.path().join("wine-cache"),
        ),
    ];
    wine.envs(paths.map(|(name, path)| (name, in_wine(&path))));
    wine
}

fn on_linux(project: &Project, case: &str) -> Command {
    let mut command = project.as_build_script(&scripts()[0]);
    command.env("CASE", case);
    command
}

#[test]
#[ignore = "needs Wine and the Windows tools"]
fn kernels_build_follow_a_header_and_come_from_the_cache() {
    let project = project();
    project.write("more/extra.h", "");
    let build = || {
        let flags = format!(r#""-I{}" -include extra.h"#, in_wine(&project.path("more")));
        succeeds(on_windows(&project, "kernels").env("KERNELSMITH_EXTRA_CUDAFLAGS", flags))
    };
    let objects = || {
        ["amd/amdgcn-amd-amdhsa--gfx942.so", "cuda/a.fatbin"]
            .map(|file| fs::read(project.out().join("kernelsmith").join(file)).unwrap())
    };
    let output = build();
    assert!(
        !output.contains("warning") && !output.contains(r"\\?\"),
        "{output}"
    );
    assert_has(
        fs::read_to_string(project.out().join("kernelsmith/all.launchers.rs")).unwrap(),
        &[
            "fn in_c(",
            "fn in_cuda(",
            "    n: i32",
            "job: &DevicePointer<NsJob>",
            "align(16)",
            "const N: i32 = 1111",
            "offset_of!(NsJob, n) == 4",
        ],
    );
    let first = objects();

    fs::remove_dir_all(project.out()).unwrap();
    assert_has(build(), &["\n0 steps ran"]);
    assert_eq!(objects(), first);
    project.write("include/sub/n.h", "#define N 2222\n");
    build();
    assert!(objects().iter().zip(&first).all(|(now, then)| now != then));
}

#[test]
#[ignore = "needs Wine, the Windows tools, clang 22 and nvcc 13"]
fn a_prebuilt_folder_serves_the_other_system() {
    type System = fn(&Project, &str) -> Command;
    let pairs: [(System, System); 2] = [(on_linux, on_windows), (on_windows, on_linux)];
    for (maker, user) in pairs {
        let project = project();
        succeeds(maker(&project, "prebuilt").env("KERNELSMITH_PREBUILT", "update"));
        let _ = fs::remove_dir_all(project.out());
        assert_has(
            succeeds(user(&project, "prebuilt").env("KERNELSMITH_PREBUILT", "check")),
            &["0 steps ran"],
        );
        project.write("include/sub/n.h", "#define N 2222\n");
        assert_has(
            fails(user(&project, "prebuilt").env("KERNELSMITH_PREBUILT", "check")),
            &["n.h"],
        );
    }
}

#[test]
#[ignore = "needs Wine and the Windows tools"]
fn a_library_of_many_files_is_archived() {
    let project = project();
    for number in 0..40 {
        project.write(
            format!("many/{}{number}.c", "n".repeat(38)),
            format!("int f{number}(void) {{ return 0; }}\n"),
        );
    }
    // Their objects' paths together pass the length from which a response file is used.
    let out = project.out().join("o".repeat(60));
    fs::create_dir_all(&out).unwrap();
    let output = succeeds(on_windows(&project, "library").env("OUT_DIR", in_wine(&out)));
    assert!(!output.contains("warning"), "{output}");
    assert_has(
        succeeds(
            project
                .command("llvm-nm-22")
                .arg(out.join("kernelsmith/ops/ops.lib")),
        ),
        &["T f0", "T f39"],
    );
}

#[test]
#[ignore = "needs Wine and the Windows tools"]
fn host_functions_get_their_types_from_the_device_compiler() {
    let project = project();
    project.write("host/b.c", "long in_c(const char *text, ...) { return 0; }");
    project.write(
        "host/a.cu",
        r#"typedef struct Hidden *Handle;
        namespace ns { struct alignas(16) Job { Job *next; long n; }; }
        struct Owner { int *p; ~Owner() {} };
        struct Small { int a; };
        extern "C" __global__ void kernel(int *p) {}
        extern "C" ns::Job run(ns::Job job, Handle handle, float *data) { return job; }
        extern "C" void takes_owner(Owner owner) {}
        extern "C" void gives_nothing(void *any) {}
        extern "C" Small gives_small() { return {1}; }"#,
    );
    succeeds(&mut on_windows(&project, "host-functions"));
    let code = fs::read_to_string(project.out().join("kernelsmith/all.host_functions.rs")).unwrap();
    assert_has(
        &code,
        &[
            "pub fn in_c(arg0: *const ::core::ffi::c_char, ...) -> i32;",
            "pub fn run(arg0: NsJob, arg1: __Mapped0, arg2: *mut f32) -> NsJob;",
            "pub fn gives_nothing(arg0: *mut ::core::ffi::c_void);",
            "pub next: *mut NsJob",
            "align(16)",
            "`takes_owner` has no declaration, since it takes or returns a class",
            "`gives_small` has no declaration",
        ],
    );
    assert!(!code.contains("`kernel`"), "{code}");
}

#[test]
#[ignore = "needs Wine"]
fn ascend_says_that_it_has_no_toolkit() {
    let project = project();
    assert_has(
        succeeds(&mut on_windows(project.write("k/a.cpp", ""), "ascend")),
        &["skipped `npu`"],
    );
}

#[test]
#[ignore = "needs Wine and the Windows tools"]
fn a_cmake_dll_lies_where_cargo_looks() {
    let project = project();
    project
        .write(
            "native/a.c",
            "__declspec(dllexport) int plain(void) { return 42; }\n",
        )
        .write(
            "native/CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(plain SHARED a.c)\n\
         set_target_properties(plain PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)\n\
         target_link_options(plain PRIVATE /NOENTRY /MANIFEST:NO)\n",
        );
    for is_restored in [false, true] {
        let _ = fs::remove_dir_all(project.out());
        let mut script = on_windows(&project, "cmake");
        script
            .env("CC", "clang-cl")
            .env("LIB", required("KERNELSMITH_TEST_WINDOWS_LIBRARIES"))
            .env("KERNELSMITH_VERBOSE", "on");
        let output = succeeds(&mut script);
        assert_eq!(
            output.contains("comes from the cache"),
            is_restored,
            "{output}"
        );
        let searched = project.out().join("kernelsmith/cmake-rt/l");
        assert!(searched.join("plain.dll").is_file());
        assert_has(
            output.replace('/', "\\"),
            &[
                &format!("rustc-link-search=native={}", in_wine(&searched)),
                "dylib=plain",
            ],
        );
    }
}
