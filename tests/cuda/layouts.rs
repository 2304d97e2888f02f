//! Where plain nvcc compiles and links, so do we.

use std::fs;
use std::path::{Path, PathBuf};

use kernelsmith::CudaOutput;

use crate::support::os::symlink;
use crate::support::*;
use crate::*;

const SOURCE: &str =
    "__global__ void k() {}\nextern \"C\" int answer() { k<<<1, 1>>>(); return 42; }\n";
const BUILD: &str =
    r#"CudaExt::new("ops").files(["k/*"]).arch("80").output(CudaOutput::StaticLib).compile()?;"#;
const MAIN: &str = r#"unsafe extern "C" { fn answer() -> i32; } fn main() { print!("answer {}", unsafe { answer() }); }"#;

fn link_entries(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        let _ = symlink(entry.path(), to.join(entry.file_name()));
    }
}

/// A toolkit with a real nvcc and these directories of the wheels, as Nix splits one up.
pub fn prefix(project: &Project, name: &str, dirs: &[&str]) -> PathBuf {
    let root = project.home.path().join(name);
    fs::create_dir_all(root.join("bin")).unwrap();
    fs::copy(light_cuda().join("bin/nvcc"), root.join("bin/nvcc")).unwrap();
    for dir in ["bin", "nvvm"].iter().chain(dirs) {
        link_entries(&light_cuda().join(dir), &root.join(dir));
    }
    root
}

#[test]
#[ignore = "needs nvcc 13"]
fn each_layout_that_plain_nvcc_links_in_gives_a_program() {
    let mut project = bare_project();
    project.write("k/a.cu", SOURCE).write(
        "main.c",
        "int answer(void); int main(void) { return answer() != 42; }",
    );
    project.make_crate(&[], BUILD, MAIN);
    let [lib, include] = ["lib", "include"].map(|dir| light_cuda().join(dir).display().to_string());

    let (bare, no_libraries) = (
        prefix(&project, "bare", &[]),
        prefix(&project, "headers", &["include"]),
    );
    let joined = project.home.path().join("joined");
    link_entries(&bare.join("bin"), &joined.join("bin"));
    for (name, dir) in [("nvvm", "nvvm"), ("include", "include"), ("lib64", "lib")] {
        symlink(light_cuda().join(dir), joined.join(name)).unwrap();
    }
    let wrapper = project.script(
        "wrapped/bin/nvcc",
        &format!(
            "exec '{}/bin/nvcc' -I{include} -L{lib} \"$@\"",
            bare.display()
        ),
    );
    let wrapped = wrapper.ancestors().nth(2).unwrap().to_owned();

    for (root, variable, value) in [
        (&joined, "LIBRARY_PATH", String::new()),
        (&no_libraries, "LIBRARY_PATH", lib.clone()),
        (&bare, "NVCC_APPEND_FLAGS", format!("-I{include} -L{lib}")),
        (&wrapped, "LIBRARY_PATH", String::new()),
    ] {
        project.env("CUDA_HOME", root).env(variable, value);
        nvcc(&project, root, "k/a.cu main.c -o ../plain");
        assert_has(succeeds(&mut project.cargo("run")), &["answer 42"]);
        project.env(variable, "");
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_library_with_only_a_versioned_name_links() {
    let project = project();
    assert!(!light_cuda().join("lib/libcudart.so").exists());
    let built = build(
        &project,
        ext(CudaOutput::SharedLib, &["saxpy.cu"], "80")
            .link_flag("-Wl,--no-as-needed")
            .link_flag("-lcudart"),
    );
    assert_has(
        succeeds(
            project
                .command("readelf")
                .arg("-d")
                .arg(built.library().unwrap()),
        ),
        &["libcudart.so.13"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_shared_library_gets_the_drivers_stub_only_if_it_calls_the_driver() {
    let mut project = bare_project();
    let root = prefix(&project, "kit", &["include", "lib"]);
    project
        .write("stub.c", "int cuInit(unsigned flags) { return 34; }")
        .write(root.join("lib/stubs/keep"), "");
    succeeds(
        project
            .command("cc")
            .args(["-shared", "-Wl,-soname,libcuda.so.1", "stub.c", "-o"])
            .arg(root.join("lib/stubs/libcuda.so")),
    );
    project.write(
        "init.cpp",
        "#include <cuda.h>\nint init() { return cuInit(0); }",
    );
    project.env("CUDA_HOME", root);
    for (file, needs_driver) in [("init.cpp", true), ("saxpy.cu", false)] {
        let built = build(&project, &ext(CudaOutput::SharedLib, &[file], "80"));
        let needed = succeeds(
            project
                .command("readelf")
                .arg("-d")
                .arg(built.library().unwrap()),
        );
        assert_eq!(needed.contains("libcuda.so.1"), needs_driver, "{needed}");
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_users_host_compiler_and_a_packagers_flags_hold() {
    let mut project = project();
    project.write("k/a.cu", "__global__ void k() {}").write(
        "k/b.cpp",
        "#ifndef __NVCC__\n#error\n#endif\nextern \"C\" int answer() { return 42; }",
    );
    project.write(
        "k/c.cpp",
        "#ifdef __NVCC__\n__host__ __device__\n#endif\nint shared() { return 1; }",
    );
    let chosen = project.spy("g++", &on_path("g++"));
    let other = project.script(
        "other-c++",
        "case \"$*\" in *.cu*) exit 1;; esac\nexec g++ \"$@\"",
    );
    project
        .env("NVCC_PREPEND_FLAGS", format!("-ccbin {}", chosen.display()))
        .env("CXX", other)
        .env("CXXFLAGS", "-flto=auto");
    project.make_crate(&[], BUILD, MAIN);
    let output = succeeds(&mut project.cargo("run"));
    assert!(
        output.contains("answer 42") && !output.contains("warning"),
        "{output}"
    );
    assert!(!project.take_calls("a.cu").is_empty());
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_shared_runtime_is_found_with_a_build_dir_of_its_own() {
    let project = project();
    project.write("k/a.cu", SOURCE).make_crate(
        &[],
        &BUILD.replace(".compile", ".shared_runtime(true).compile"),
        MAIN,
    );
    let mut cargo = project.cargo("run");
    cargo
        .env("CARGO_BUILD_BUILD_DIR", shared_target())
        .env("CARGO_TARGET_DIR", project.home.path().join("target"));
    let (success, output) = outcome(&mut cargo);
    fs::remove_file(shared_target().join("debug/deps/libcudart.so.13")).unwrap();
    assert!(success && output.contains("answer 42"), "{output}");
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_newer_nvvm_wheel_is_named() {
    let mut project = bare_project();
    let root = prefix(&project, "site/nvidia/cu13", &["include"]);
    project.write(
        project
            .home
            .path()
            .join("site/nvidia_nvvm-13.5.1.dist-info/RECORD"),
        "",
    );
    project.env("CUDA_HOME", root);
    assert_has(
        refusal(&project, &saxpy("80")),
        &["nvidia-nvvm is release 13.5", "nvidia-nvvm==13.0.*"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_static_runtime_wins_in_either_order() {
    let project = project();
    project
        .write("k/a.cu", SOURCE)
        .write("b.cu", "__global__ void other() {}");
    let shared = BUILD
        .replace("\"ops", "\"other")
        .replace("k/*", "b.cu")
        .replace(".compile", ".shared_runtime(true).compile");
    for script in [format!("{BUILD}{shared}"), format!("{shared}{BUILD}")] {
        let main = format!("use {} as _; {MAIN}", project.name.replace('-', "_"));
        let program = project
            .write("src/lib.rs", "")
            .make_crate(&[], &script, &main)
            .build_program();
        let needed = succeeds(project.command("readelf").arg("-d").arg(program));
        assert!(!needed.contains("libcudart"), "{needed}");
    }
}
