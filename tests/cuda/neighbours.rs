//! Two libraries in one program.

use crate::support::assert_has;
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
    each_library_has_its_own_kernel(&wheels());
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
