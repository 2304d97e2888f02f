//! The packages that nvcc and gcc build.

use kernelsmith::{CudaExt, CudaOutput};

use super::{ASKS_FOR_HEADERS, MAKES_AN_ARCHIVE};
use crate::compare::is_never_stale;
use crate::package::Package;
use crate::support::required;

fn builder() -> CudaExt {
    let mut build = CudaExt::new("k");
    build
        .arch("sm_80")
        .cuda_root(required("KERNELSMITH_TEST_CUDA13"));
    build
}

#[test]
#[ignore = "needs nvcc 13, strace and mount namespaces"]
fn mounts_cuda_module_with_unusual_flags() {
    const SOURCE: &str = r#"
#include "quoted.h"
#include <asks.h>
#include <common.h>
#include <after.h>
extern "C" __global__ void k(int *p) {
    *p = 12345 + QUOTED + ASKED + COMMON + AFTER + OPTION + FOR_GCC;
}
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.cu", SOURCE),
            ("quoted/quoted.h", "#define QUOTED 12345\n"),
            ("include/asks.h", ASKS_FOR_HEADERS),
            ("../common/common.h", "#define COMMON 12345\n"),
            ("after/after.h", "#define AFTER 12345\n"),
            ("options/nvcc.txt", "-DOPTION=12345\n"),
            ("options/gcc.rsp", "-DFOR_GCC=12345\n"),
        ],
        setup: "",
        build: |root| {
            builder()
                .file("k/k.cu")
                .flag("--include-path=absent,include")
                .flags(["-isystem", &format!("{}/../common", root.display())])
                .flag("-Xcompiler=-iquote,quoted,-idirafter,after,@options/gcc.rsp")
                .flags(["--options-file", "options/nvcc.txt"])
                .compile()
        },
        must_be_cached: true,
    });
}

#[test]
#[ignore = "needs nvcc 13, strace and mount namespaces"]
fn mounts_cuda_static_library() {
    const SOURCE: &str = r#"
#ifdef __CUDA_ARCH__
#include <for_device.h>
#else
#include <for_host.h>
#endif
__global__ void k(int *p) { *p = VALUE; }
extern "C" void launch(int *p) { k<<<VALUE, 1>>>(p); }
"#;
    is_never_stale(&Package {
        files: &[
            ("k/k.cu", SOURCE),
            ("include/for_device.h", "#define VALUE 12345\n"),
            ("include/for_host.h", "#define VALUE 12345\n"),
        ],
        setup: "",
        build: |_| {
            builder()
                .file("k/k.cu")
                .include("include")
                .output(CudaOutput::StaticLib)
                .compile()
        },
        must_be_cached: true,
    });
}

/// It has no CUDA file, which would add seconds to each build and nothing to the link.
#[test]
#[ignore = "needs nvcc 13, strace and mount namespaces"]
fn mounts_shared_library_of_c_with_linker_scripts() {
    const SOURCE: &str = r#"
#include <stdint.h>
#include <long.h>
#include <prefixed.h>
extern const char third[];
int32_t value(int i) { return third[i] + LONG + PREFIXED + 12345; }
"#;
    is_never_stale(&Package {
        files: &[
            ("k/host.c", SOURCE),
            ("one/unused.h", ""),
            ("two/long.h", "#define LONG 12345\n"),
            (
                "lib/gcc/target/version/below/prefixed.h",
                "#define PREFIXED 12345\n",
            ),
            ("link/first/unused.ld", ""),
            (
                "link/second/libscript.so",
                "INPUT(-lthird)\nfrom_script = 12345;\n",
            ),
            ("link/versions.map", "V12345 { global: *; };\n"),
            ("link/options.rsp", "--defsym=from_options=12345\n"),
        ],
        setup: MAKES_AN_ARCHIVE,
        build: |_| {
            builder()
                .file("k/host.c")
                .output(CudaOutput::SharedLib)
                .host_flag("--include-directory=one")
                .host_flag("--include-directory=two")
                // gcc climbs four directories from its prefix.
                .host_flag("-iprefixlib/gcc/target/version/")
                .host_flag("-iwithprefixbelow")
                .link_flag("-Llink/first")
                .link_flag("-Llink/second")
                .link_flag("-lscript")
                .link_flag("-Wl,--version-script=link/versions.map,@link/options.rsp")
                .compile()
        },
        must_be_cached: true,
    });
}

#[test]
#[ignore = "needs nvcc 13, strace and mount namespaces"]
fn mounts_static_library_of_c_whose_assembler_reads_a_file() {
    is_never_stale(&Package {
        files: &[
            (
                "k/host.c",
                r#"__asm__(".section .rodata\n.incbin \"k/data.bin\"\n.text");"#,
            ),
            ("k/data.bin", "12345"),
        ],
        setup: "",
        build: |_| {
            builder()
                .file("k/host.c")
                .output(CudaOutput::StaticLib)
                .compile()
        },
        must_be_cached: false,
    });
}

#[test]
#[ignore = "needs nvcc 13, strace and mount namespaces"]
fn mounts_cuda_module_through_a_wrapper_that_sources_a_file() {
    const WRAPPER: &str = r#"#!/bin/sh
. "${0%/*}/settings.sh"
exec "TOOLKIT/bin/nvcc" "-DWRAPPED=$value" "$@"
"#;
    is_never_stale(&Package {
        files: &[
            (
                "k/k.cu",
                r#"extern "C" __global__ void k(int *p) { *p = WRAPPED; }"#,
            ),
            ("../bin/nvcc", WRAPPER),
            ("../bin/settings.sh", "value=12345\n"),
        ],
        setup: r#"sed -i "s|TOOLKIT|$KERNELSMITH_TEST_CUDA13|" ../bin/nvcc"#,
        build: |root| {
            builder()
                .nvcc(root.join("../bin/nvcc"))
                .file("k/k.cu")
                .output(CudaOutput::Ptx)
                .compile()
        },
        must_be_cached: false,
    });
}
