//! The builders that wrote the recorded prebuilt folders. Between them they use each setting of the release.

use std::path::PathBuf;

use kernelsmith::{AmdgpuBuild, CudaExt, CudaOutput};
#[cfg(feature = "cli")]
use kernelsmith::{AscendCore, AscendKernel, PythonPass};

/// A label, and calls that add a line to the manifest.
pub type Setting<B> = (&'static str, fn(&mut B) -> &mut B);

pub struct Case<B: 'static> {
    /// The name of the builder, and so of its manifest.
    pub name: &'static str,
    /// Calls that are never left out.
    pub base: fn(&mut B) -> &mut B,
    /// Without any one of these, the prebuilt folder does not match.
    pub settings: &'static [Setting<B>],
    /// The same holds for these environment variables.
    pub variables: &'static [(&'static str, &'static str)],
    /// Nor does it match after a change to one of these files. The paths start from the package.
    pub inputs: &'static [&'static str],
}

/// A directory beside the package. `out` is `OUT_DIR`.
fn beside_package(path: &str) -> PathBuf {
    package_dir().parent().unwrap().join(path)
}

fn package_dir() -> PathBuf {
    std::env::current_dir().unwrap()
}

pub const AMDGPU: &[Case<AmdgpuBuild>] = &[
    Case {
        name: "amd_plain",
        base: |build| {
            build
                .file("amd/fill.c")
                .default_archs(["gfx90a:xnack+", "gfx110X-all"])
        },
        settings: &[],
        variables: &[],
        inputs: &["amd/fill.c"],
    },
    Case {
        name: "amd_settings",
        base: |build| build.file("amd/fill.c").arch("gfx1100"),
        settings: &[
            ("files", |build| build.files(["amd/*.cl", "amd/*.hip"])),
            ("files_from_bzl", |build| {
                build.files_from_bzl("amd/sources.bzl", "SOURCES")
            }),
            ("define", |build| build.define("PLAIN", None)),
            ("define with a value", |build| {
                build.define("TEXT", "\"a\tb\\\\é\"")
            }),
            ("flag", |build| build.flag("-O2")),
            ("fold_to_generic", |build| build.fold_to_generic(true)),
            ("bundle", |build| build.bundle(true)),
            ("no_device_libs", |build| build.no_device_libs()),
            ("link_flag", |build| build.link_flag("--build-id=none")),
            ("export_symbol", |build| build.export_symbol("bias")),
        ],
        variables: &[],
        inputs: &["amd/fill.c", "amd/tile.cl", "amd/scale.hip", "amd/listed.c"],
    },
    Case {
        name: "amd_unminimized",
        base: |build| build.file("amd/fill.c").arch("gfx942"),
        settings: &[
            ("minimize", |build| build.minimize(false)),
            ("keep_intermediates", |build| build.keep_intermediates(true)),
        ],
        variables: &[],
        inputs: &["amd/fill.c"],
    },
    Case {
        name: "amd_headers",
        base: |build| build.file("amd/headers.c").arch("gfx942"),
        settings: &[
            ("source in OUT_DIR", |build| {
                build.file(beside_package("out/generated/made.c"))
            }),
            ("source in the workspace", |build| {
                build.file(beside_package("common/common.c"))
            }),
            ("include", |build| build.includes(["include", "fallback"])),
            ("include from OUT_DIR", |build| {
                build.include(beside_package("out/generated"))
            }),
            ("include from a dependency", |build| {
                build.include(beside_package("dependency/include"))
            }),
            ("include from above", |build| build.include("../common")),
            ("flag that searches", |build| build.flag("-Iflagged")),
            ("flag with the root", |build| {
                build.flag(format!("-I{}/rooted", package_dir().display()))
            }),
            ("flag with OUT_DIR", |build| {
                build.flag(format!("-I{}", beside_package("out/generated").display()))
            }),
            ("define with a path", |build| {
                build.define("DATA", "\"/usr/share/data\"")
            }),
        ],
        variables: &[],
        inputs: &[
            "amd/headers.c",
            "amd/beside.h",
            "include/params.h",
            "include/sub/nested.h",
            "flagged/deep/flagged.h",
            "rooted/rooted.h",
            "../common/common.c",
            "../common/common.h",
            "../dependency/include/dependency.h",
            "../out/generated/made.c",
            "../out/generated/made.h",
        ],
    },
    #[cfg(feature = "cli")]
    Case {
        name: "amd_python",
        base: |build| build.file("amd/fill.c").arch("gfx942"),
        settings: &[
            ("python_pass", |build| {
                build.python_pass(PythonPass::new("passes/count.py").env("LEAST", "1"))
            }),
            ("python_pass from above", |build| {
                build.python_pass(beside_package("common/idle.py"))
            }),
        ],
        variables: &[],
        inputs: &[
            "passes/count.py",
            "passes/limits.py",
            "passes/most.txt",
            "../common/idle.py",
        ],
    },
    #[cfg(feature = "cli")]
    Case {
        name: "amd_imports",
        base: |build| {
            build
                .file("amd/fill.c")
                .arch("gfx942")
                .objects(["imported/*.hsaco"])
        },
        settings: &[],
        variables: &[],
        inputs: &["amd/fill.c"],
    },
];

pub const CUDA: &[Case<CudaExt>] = &[
    Case {
        name: "cuda_fatbin",
        base: |build| {
            build
                .file("cuda/saxpy.cu")
                .default_archs(["8.0", "9.0+PTX"])
        },
        settings: &[],
        variables: &[],
        inputs: &["cuda/saxpy.cu"],
    },
    Case {
        name: "cuda_cubin",
        base: |build| {
            build
                .files(["cuda/saxpy.cu", "cuda/newHopper-v2.cu"])
                .archs(["sm_80", "sm_90a"])
        },
        settings: &[
            ("output", |build| build.output(CudaOutput::Cubin)),
            ("include", |build| build.include("include")),
            ("system_include", |build| build.system_include("flagged")),
            ("define", |build| build.define("LEVEL", "2")),
            ("flag", |build| build.flag("--use_fast_math")),
            ("file_flag", |build| {
                build.file_flag("saxpy.cu", "--maxrregcount=32")
            }),
            ("file_min_arch", |build| {
                build.file_min_arch("new*.cu", "9.0")
            }),
            ("split_compile", |build| build.split_compile(2)),
        ],
        variables: &[("KERNELSMITH_EXTRA_CUDAFLAGS", "-DONE '-DTWO=a b'")],
        inputs: &[
            "cuda/saxpy.cu",
            "cuda/newHopper-v2.cu",
            "include/params.h",
            "flagged/deep/flagged.h",
        ],
    },
    #[cfg(feature = "cli")]
    Case {
        name: "cuda_ptx",
        base: |build| {
            build
                .file("cuda/saxpy.cu")
                .arch("8.0")
                .objects(["imported/*.ptx"])
        },
        settings: &[
            ("output", |build| build.output(CudaOutput::Ptx)),
            ("env_prefix", |build| build.env_prefix("OPS")),
        ],
        variables: &[("OPS_EXTRA_CUDAFLAGS", "-DPREFIXED")],
        inputs: &["cuda/saxpy.cu"],
    },
    Case {
        name: "cuda_linked",
        base: |build| {
            build
                .files(["cuda/caller.cu", "cuda/callee.cu"])
                .arch("8.0")
        },
        settings: &[
            ("device_link", |build| build.device_link(true)),
            ("split_archs", |build| build.split_archs(false)),
        ],
        variables: &[],
        inputs: &["cuda/caller.cu", "cuda/callee.cu"],
    },
    Case {
        name: "cuda_static",
        base: |build| {
            build
                .output(CudaOutput::StaticLib)
                .file("cuda/saxpy.cu")
                .arch("8.0")
        },
        settings: &[
            ("host sources", |build| {
                build.files(["cuda/host_c.c", "cuda/host_cxx.cpp"])
            }),
            ("host_flag", |build| build.host_flag("-fno-common")),
            ("link_flag", |build| {
                build.link_flag("-Lnative").link_flag("-lm")
            }),
            ("cxx11_abi", |build| build.cxx11_abi(true)),
        ],
        variables: &[
            ("KERNELSMITH_EXTRA_CFLAGS", "-DHOST"),
            ("KERNELSMITH_EXTRA_LDFLAGS", "-l:libexact.so.1"),
            ("CARGO_CFG_TARGET_FEATURE", "sse2,crt-static"),
        ],
        inputs: &["cuda/saxpy.cu", "cuda/host_c.c", "cuda/host_cxx.cpp"],
    },
    Case {
        name: "cuda_shared_runtime",
        base: |build| {
            build
                .output(CudaOutput::StaticLib)
                .file("cuda/saxpy.cu")
                .arch("8.0")
        },
        settings: &[("shared_runtime", |build| build.shared_runtime(true))],
        variables: &[],
        inputs: &["cuda/saxpy.cu"],
    },
    Case {
        name: "cuda_extension",
        base: |build| {
            build
                .output(CudaOutput::SharedLib)
                .file("cuda/saxpy.cu")
                .arch("8.0")
        },
        settings: &[
            ("python_headers", |build| build.python_headers(true)),
            ("tvm_ffi", |build| build.tvm_ffi(true)),
            ("cxx11_abi", |build| build.cxx11_abi(false)),
            ("link_flag", |build| build.link_flag("-s")),
        ],
        variables: &[],
        inputs: &["cuda/saxpy.cu"],
    },
];

#[cfg(feature = "cli")]
pub const ASCEND: &[Case<AscendKernel>] = &[
    Case {
        name: "ascend_plain",
        base: |build| {
            build
                .file("ascend/plain/copy.cpp")
                .default_archs(["ascend910b", "ascend310p"])
        },
        settings: &[
            ("include", |build| build.include("ascend/include")),
            ("define", |build| build.define("LEVEL", "2")),
            ("flag", |build| build.flag("-DFLAGGED")),
        ],
        variables: &[],
        inputs: &["ascend/plain/copy.cpp", "ascend/include/tile.h"],
    },
    Case {
        name: "ascend_vector",
        base: one_plain_kernel,
        settings: &[
            ("core", |build| build.core(AscendCore::Vector)),
            ("asc_syntax", |build| build.asc_syntax(true)),
        ],
        variables: &[],
        inputs: &[],
    },
    Case {
        name: "ascend_cube",
        base: one_plain_kernel,
        settings: &[
            ("core", |build| build.core(AscendCore::Cube)),
            ("asc_syntax", |build| build.asc_syntax(false)),
        ],
        variables: &[],
        inputs: &[],
    },
    Case {
        name: "ascend_mixed",
        base: one_plain_kernel,
        settings: &[("core", |build| build.core(AscendCore::Mixed))],
        variables: &[],
        inputs: &[],
    },
    Case {
        name: "ascend_ai_core",
        base: one_plain_kernel,
        settings: &[("core", |build| build.core(AscendCore::AiCore))],
        variables: &[],
        inputs: &[],
    },
    Case {
        name: "ascend_operator",
        base: |build| operator_source(build).op("AddCustom", "ascend/autogen"),
        settings: &[],
        variables: &[("OP_LEVEL", "3")],
        inputs: &[
            "ascend/op_kernel/add_custom.cpp",
            "ascend/include/tile.h",
            "ascend/autogen/aic-ascend910b-ops-info.ini",
            "ascend/autogen/custom_compile_options.ini",
            "ascend/autogen/custom_opc_options.ini",
            "ascend/autogen/add_custom_source_files.ini",
        ],
    },
    Case {
        name: "ascend_settings",
        base: |build| {
            operator_source(build)
                .op("AddCustom", "ascend/single/ops.ini")
                .arch("ascend910b")
        },
        settings: &[
            ("source_map", |build| {
                build.source_map("ascend/single/map.ini")
            }),
            ("tiling_lib", |build| {
                build.tiling_lib("ascend/single/libtiling.so")
            }),
            ("ops_info_json", |build| {
                build.ops_info_json("ascend/single/ops.json")
            }),
            ("tiling_keys", |build| build.tiling_keys([10, 1])),
            ("debug_config", |build| build.debug_config("oom")),
            ("relocatable", |build| build.relocatable(true)),
            ("deterministic", |build| build.deterministic(true)),
            ("opc_flag", |build| {
                build.opc_flag("--kernel-template-input=A=1")
            }),
            ("keep_work", |build| build.keep_work(true)),
        ],
        variables: &[],
        inputs: &[
            "ascend/single/ops.ini",
            "ascend/single/map.ini",
            "ascend/single/libtiling.so",
            "ascend/single/ops.json",
        ],
    },
    Case {
        name: "ascend_adapter",
        base: |build| {
            operator_source(build)
                .op("AddCustom", "ascend/single/ops.ini")
                .arch("ascend910b")
        },
        settings: &[("adapter_only", |build| build.adapter_only(true))],
        variables: &[],
        inputs: &[
            "ascend/op_kernel/add_custom.cpp",
            "ascend/include/tile.h",
            "ascend/single/ops.ini",
        ],
    },
];

#[cfg(feature = "cli")]
fn one_plain_kernel(build: &mut AscendKernel) -> &mut AscendKernel {
    build
        .file("ascend/plain/copy.cpp")
        .include("ascend/include")
        .arch("ascend910b")
}

#[cfg(feature = "cli")]
fn operator_source(build: &mut AscendKernel) -> &mut AscendKernel {
    build
        .file("ascend/op_kernel/add_custom.cpp")
        .include("ascend/include")
}

/// What a test needs to know of a case, whatever its builder.
pub struct Summary {
    pub name: &'static str,
    pub settings: Vec<&'static str>,
    pub variables: &'static [(&'static str, &'static str)],
    pub inputs: &'static [&'static str],
}

pub fn summaries<B>(cases: &[Case<B>]) -> Vec<Summary> {
    let mut summaries = Vec::new();
    for case in cases {
        let settings = case.settings.iter().map(|(label, _)| *label).collect();
        summaries.push(Summary {
            name: case.name,
            settings,
            variables: case.variables,
            inputs: case.inputs,
        });
    }
    summaries
}

pub fn all() -> Vec<Summary> {
    let mut all = summaries(AMDGPU);
    all.extend(summaries(CUDA));
    #[cfg(feature = "cli")]
    all.extend(summaries(ASCEND));
    all
}
