//! Two libraries in one program.

use crate::support::{assert_has, fails};
use crate::*;

/// The runtime finds a kernel by the address of its host stub, so two kernels need two stubs.
const COMPARE_STUBS: &str = r#"#include <stdio.h>
void *stub_of_one(void), *stub_of_two(void);
int main(void) { puts(stub_of_one() == stub_of_two() ? "one kernel" : "two kernels"); }
"#;

/// Builds two libraries that each have a `stamp<int>`, and returns what the program above prints.
fn kernels_in_one_program(toolkit: &Path, output: CudaOutput, device_link: bool) -> String {
    let project = project_with(toolkit);
    let mut link = project.write("main.c", COMPARE_STUBS).command("c++");
    link.args(["-o", "main", "-x", "c", "main.c", "-x", "none"]);
    for (name, value) in [("one", 1), ("two", 2)] {
        let source = format!(
            "template <class T> __global__ void stamp(T *out) {{ *out = {value}; }}
            extern \"C\" void *stub_of_{name}() {{ return (void *)stamp<int>; }}"
        );
        let file = format!("{name}.cu");
        project.write(&file, source);
        let mut library = CudaExt::new(name);
        library.file(file).arch("80").output(output);
        let artifacts = build(&project, library.device_link(device_link));
        let kept = project.path(artifacts.library().unwrap().file_name().unwrap());
        std::fs::copy(artifacts.library().unwrap(), &kept).unwrap();
        link.arg(kept);
    }
    link.arg(toolkit.join("lib/libcudart_static.a"));
    succeeds(link.args(["-ldl", "-lrt", "-lpthread"]));
    succeeds(&mut project.command(project.path("main")))
}

fn each_library_has_its_own_kernel(toolkit: &Path) {
    for (output, device_link) in [
        (CudaOutput::StaticLib, false),
        (CudaOutput::SharedLib, false),
        (CudaOutput::SharedLib, true),
    ] {
        let printed = kernels_in_one_program(toolkit, output, device_link);
        assert_eq!(printed.trim(), "two kernels", "{output:?} {device_link}");
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn templates_of_one_name_stay_apart() {
    each_library_has_its_own_kernel(&light_cuda());
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn conda_templates_of_one_name_stay_apart() {
    each_library_has_its_own_kernel(&conda());
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_template_that_another_file_defines_links_in_the_ways_that_the_manual_gives() {
    let project = project();
    project.write(
        "defines.cu",
        "template <class T> __global__ void stamp(T *out) { *out = 1; }
        template __global__ void stamp<int>(int *);",
    );
    project.write(
        "launches.cu",
        "template <class T> __global__ void stamp(T *out);
        void run(int *out) { stamp<<<1, 1>>>(out); }",
    );
    let ops = ext(CudaOutput::SharedLib, &["defines.cu", "launches.cu"], "80");
    assert_has(refusal(&project, &ops), &["stamp<int>"]);
    build(&project, ops.clone().device_link(true));
    build(
        &project,
        ops.clone().flag("-static-global-template-stub=false"),
    );
}

/// A crate with a static library whose function `NAME` tells if it runs on the runtime that it was built for.
fn crate_with_library(toolkit: &Path, name: &str, setters: &str, main: &str) -> Project {
    let project = project_with(toolkit);
    let source = format!(
        "extern \"C\" bool {name}() {{ int found; cudaRuntimeGetVersion(&found); return found == CUDART_VERSION; }}"
    );
    let builder = format!(
        r#"CudaExt::new("{name}").file("a.cu").arch("80").output(CudaOutput::StaticLib){setters}.compile()?;"#
    );
    project
        .write("a.cu", source)
        .make_crate(&[], &builder, main);
    project
}

#[test]
#[ignore = "needs nvcc 13, and nvcc 12.9 from conda"]
fn two_major_releases_of_the_runtime_fail_the_link_and_are_named() {
    let mut dependency = crate_with_library(
        &conda(),
        "theirs",
        r#".prebuilt("prebuilt")"#,
        "fn main() {}",
    );
    dependency.write(
        "src/lib.rs",
        r#"unsafe extern "C" { pub safe fn theirs() -> bool; }"#,
    );
    succeeds(
        &mut dependency
            .env("KERNELSMITH_PREBUILT", "update")
            .cargo("check"),
    );

    let main = r#"unsafe extern "C" { safe fn mine() -> bool; }
        fn main() { println!("{} {}", mine(), dependency::theirs()); }"#;
    let mut program = crate_with_library(&light_cuda(), "mine", "", main);
    let manifest = std::fs::read_to_string(program.path("Cargo.toml")).unwrap();
    let entry = format!(
        "\n[dependencies.dependency]\npackage = {:?}\npath = {:?}\n",
        dependency.name, dependency.root
    );
    program.write("Cargo.toml", manifest + &entry);
    for command in ["build", "rustc -- -Clink-arg=-fuse-ld=bfd"] {
        let output = fails(&mut program.cargo(command));
        // The linker's command names every library, so only its own words count.
        let (_, error) = output.split_once("some arguments are omitted").unwrap();
        assert_has(
            error,
            &[
                "two_CUDA_runtimes",
                "theirs-needs-CUDA-12.9",
                "mine-needs-CUDA-13.0",
            ],
        );
    }

    // The two cures that the manual gives.
    assert_has(
        succeeds(
            program
                .cargo("run -q")
                .env("KERNELSMITH_PREBUILT", "ignore"),
        ),
        &["true true"],
    );
    assert_has(
        succeeds(&mut program.env("CUDA_HOME", conda()).cargo("run -q")),
        &["true true"],
    );
}
