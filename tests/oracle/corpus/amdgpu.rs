//! The packages that clang builds.

use kernelsmith::{AmdgpuBuild, AmdgpuOutput};

use super::{ASKS_FOR_HEADERS, MAKES_AN_ARCHIVE};
use crate::compare::is_never_stale;
use crate::package::Package;
use crate::support::required;

fn builder() -> AmdgpuBuild {
    let mut build = AmdgpuBuild::new("k");
    build.arch("gfx90a").clang("clang-22");
    build
}

#[test]
#[ignore = "needs LLVM 22, strace and mount namespaces"]
fn mounts_c_module_with_every_kind_of_search_path() {
    const SOURCE: &str = r#"
#include <stdint.h>
#include "beside.h"
#include "quoted.h"
#include <long.h>
#include <nested/next.h>
#include <common.h>
#include <after.h>
#include <prefixed.h>
#include <listed.h>
static const char embedded[] = {
#embed "embedded.txt"
};
[[clang::amdgpu_kernel]] void k(int32_t *p) {
    p[0] = 12345 + BESIDE + QUOTED + LONG + NEXT + COMMON + AFTER + PREFIXED + LISTED;
    p[1] = FORCED + MACROS + OPTION + CONFIGURED + embedded[p[2]];
}
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.c", SOURCE),
            ("k/beside.h", "#define BESIDE 12345\n"),
            ("k/embedded.txt", "12345"),
            ("quoted/quoted.h", "#define QUOTED 12345\n"),
            ("one/nested/next.h", "#include_next <nested/next.h>\n"),
            ("two/long.h", "#define LONG 12345\n"),
            ("../common/common.h", "#define COMMON 12345\n"),
            ("../common/nested/next.h", "#define NEXT 12345\n"),
            ("after/after.h", "#define AFTER 12345\n"),
            ("prefix/below/prefixed.h", "#define PREFIXED 12345\n"),
            ("listed/listed.h", "#define LISTED 12345\n"),
            ("two/forced.h", "#define FORCED 12345\n"),
            ("two/macros.h", "#define MACROS 12345\n"),
            ("options/outer.rsp", "-Ilisted @options/inner.rsp\n"),
            ("options/inner.rsp", "-DOPTION=12345\n"),
            ("options/clang.cfg", "-DCONFIGURED=12345\n"),
        ],
        setup: "",
        build: |root| {
            builder()
                .file("k/k.c")
                .flags([
                    "-Iabsent",
                    "--include-directory=one",
                    "--include-directory=two",
                ])
                .flags(["-iquote", "quoted", "-idirafter", "after"])
                .flags(["-isystem", &format!("{}/../common", root.display())])
                .flags(["-iprefix", "prefix/", "-iwithprefix", "below"])
                .flags(["-include", "forced.h", "-imacros", "macros.h"])
                .flags(["@options/outer.rsp", "--config=options/clang.cfg"])
                .compile()
        },
        must_be_cached: true,
    });
}

#[test]
#[ignore = "needs LLVM 22, strace and mount namespaces"]
fn mounts_c_module_that_asks_for_headers() {
    const SOURCE: &str = r#"
#include <asks.h>
[[clang::amdgpu_kernel]] void k(int *p) {
    p[0] = ASKED;
#if __has_embed("data.txt")
    p[1] = 1;
#endif
}
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.c", SOURCE),
            ("include/asks.h", ASKS_FOR_HEADERS),
            ("../common/unused.h", ""),
        ],
        setup: "",
        build: |_| {
            builder()
                .file("k/k.c")
                .includes(["include", "../common"])
                .compile()
        },
        must_be_cached: true,
    });
}

#[test]
#[ignore = "needs LLVM 22, strace and mount namespaces"]
fn mounts_c_module_whose_assembler_reads_files() {
    const SOURCE: &str = r#"
__asm__(".section .rodata\n.incbin \"k/data.bin\"\n.include \"k/more.s\"\n.text");
[[clang::amdgpu_kernel]] void k(int *p) { *p = 12345; }
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.c", SOURCE),
            ("k/data.bin", "12345"),
            ("k/more.s", ".long 12345\n"),
        ],
        setup: "",
        build: |_| {
            builder()
                .file("k/k.c")
                .minimize(false)
                .link_flag("--no-gc-sections")
                .compile()
        },
        must_be_cached: false,
    });
}

const WRAPPED_SOURCE: &str = "[[clang::amdgpu_kernel]] void k(int *p) { *p = WRAPPED; }\n";

#[test]
#[ignore = "needs LLVM 22, strace and mount namespaces"]
fn mounts_c_module_through_a_wrapper() {
    is_never_stale(&Package {
        files: &[
            ("k/k.c", WRAPPED_SOURCE),
            (
                "../bin/wrapper",
                "#!/bin/sh\nexec clang-22 -DWRAPPED=12345 \"$@\"\n",
            ),
        ],
        setup: "",
        build: |_| builder().file("k/k.c").clang("wrapper").compile(),
        must_be_cached: true,
    });
}

#[test]
#[ignore = "needs LLVM 22, strace and mount namespaces"]
fn mounts_c_module_through_a_wrapper_that_sources_files() {
    const WRAPPER: &str = r#"#!/bin/sh
. "${0%/*}/settings.sh"
[ ! -f "${0%/*}/local.sh" ] || . "${0%/*}/local.sh"
exec clang-22 "-DWRAPPED=$value" "$@"
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.c", WRAPPED_SOURCE),
            ("../bin/wrapper", WRAPPER),
            ("../bin/settings.sh", "value=12345\n"),
        ],
        setup: "",
        build: |_| builder().file("k/k.c").clang("wrapper").compile(),
        must_be_cached: false,
    });
}

#[test]
#[ignore = "needs LLVM 22, ROCm, strace and mount namespaces"]
fn mounts_rocm_opencl_module_with_a_sysroot_and_a_linker_script() {
    const SOURCE: &str = r#"
#include <rooted.h>
kernel void k(global float *p) { p[get_global_id(0)] = sin(*p) + ROOTED + 12345; }
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.cl", SOURCE),
            ("../sysroot/headers/rooted.h", "#define ROOTED 12345\n"),
            ("link/outer.ld", "INCLUDE inner.ld\nfrom_outer = 12345;\n"),
            ("link/second/inner.ld", "from_script = 12345;\n"),
            ("link/second/libthird.a", "from_library = 12345;\n"),
            ("link/first/unused.ld", ""),
        ],
        setup: "",
        build: |root| {
            let sysroot = root.with_file_name("sysroot");
            builder()
                .file("k/k.cl")
                .rocm_path(required("KERNELSMITH_TEST_ROCM"))
                .flags(["-isysroot", sysroot.to_str().unwrap()])
                .flag(format!("--sysroot={}", sysroot.display()))
                .flags(["-Iabsent", "-iwithsysroot", "/headers"])
                .minimize(false)
                .link_flag("-Llink/first")
                .link_flag("-Llink/second")
                .link_flag("link/outer.ld")
                .link_flag("-lthird")
                .compile()
        },
        must_be_cached: true,
    });
}

#[test]
#[ignore = "needs LLVM 22, ROCm, strace and mount namespaces"]
fn mounts_rocm_hip_module() {
    const SOURCE: &str = r#"
#include <hip/hip_runtime.h>
#include <value.h>
extern "C" __global__ void k(int *p) {
    p[threadIdx.x] = VALUE + 12345;
#if __has_include(<rccl.h>)
    p[1] = 1;
#endif
}
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.hip", SOURCE),
            ("include/value.h", "#define VALUE 12345\n"),
        ],
        setup: "",
        build: |_| {
            builder()
                .file("k/k.hip")
                .include("include")
                .rocm_path(required("KERNELSMITH_TEST_ROCM"))
                .compile()
        },
        must_be_cached: true,
    });
}

/// A static library has the same compiles, and `cuda.rs` has one for the archive.
#[test]
#[ignore = "needs LLVM 22, ROCm, strace and mount namespaces"]
fn mounts_rocm_hip_shared_library() {
    const SOURCE: &str = r#"
#include <hip/hip_runtime.h>
#ifdef __HIP_DEVICE_COMPILE__
#include <for_device.h>
#else
#include <for_host.h>
#endif
extern "C" const char third[];
__global__ void k(int *p) { *p = VALUE; }
extern "C" void launch(int *p) { k<<<VALUE, third[*p]>>>(p); }
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.hip", SOURCE),
            ("include/for_device.h", "#define VALUE 12345\n"),
            ("include/for_host.h", "#define VALUE 12345\n"),
            ("link/first/unused.ld", ""),
            ("link/second/unused.ld", ""),
        ],
        setup: MAKES_AN_ARCHIVE,
        build: |_| {
            builder()
                .file("k/k.hip")
                .include("include")
                .rocm_path(required("KERNELSMITH_TEST_ROCM"))
                .output(AmdgpuOutput::SharedLib)
                .link_flag("-Llink/first")
                .link_flag("-Llink/second")
                .link_flag("-lthird")
                .compile()
        },
        must_be_cached: true,
    });
}
