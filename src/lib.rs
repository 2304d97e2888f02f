//! Compile GPU kernels from `build.rs`, embed them, and launch them through typed functions.
//!
//! ```no_run
//! // build.rs
//! # #[cfg(feature = "cuda")] {
//! use kernelsmith::{CudaExt, Launchers};
//!
//! CudaExt::new("gpu").file("cuda/ops.cu").launchers(Launchers::Cudarc).compile()?;
//! # }
//! # Ok::<(), kernelsmith::Error>(())
//! ```
//!
//! Each source becomes a type, with a method for each kernel. A missing argument, a wrong type or a
//! shared reference for an output does not compile.
//!
//! ```ignore
//! // The program, for `__global__ void saxpy(int n, float a, const float *x, float *y)`.
//! kernelsmith::include_launchers!("gpu");
//!
//! let ops = Ops::load(&context)?;
//! unsafe { ops.saxpy(&stream, config, n, 2.0, &x, &mut y) }?;
//! ```
//!
//! **New here? Read [getting started](manual::getting_started).** The rest of the [`manual`] has
//! guides, troubleshooting and reference pages.
//!
//! # At build time
//!
//! List the crate under `[build-dependencies]`. Give a builder its sources, and call `compile`. It
//! returns [`Artifacts`], whose types end in `Info`, or an [`Error`]. [`Kernels`] runs several kernel
//! builders at once.
//!
//! [`CudaExt`] compiles CUDA into fatbins, cubins, PTX or libraries.
//!
//! ```no_run
//! # #[cfg(feature = "cuda")] {
//! use kernelsmith::{CudaExt, CudaOutput};
//!
//! CudaExt::new("ops").files(["cuda/*.cu"]).output(CudaOutput::StaticLib).compile()?;
//! # }
//! # Ok::<(), kernelsmith::Error>(())
//! ```
//!
//! [`AmdgpuBuild`] compiles C, OpenCL C and HIP for AMD GPUs.
//!
//! ```no_run
//! # #[cfg(feature = "amdgpu")] {
//! use kernelsmith::{AmdgpuBuild, Launchers};
//!
//! AmdgpuBuild::new("blit").file("amd/blit.hip").arch("gfx942").launchers(Launchers::Raw).compile()?;
//! # }
//! # Ok::<(), kernelsmith::Error>(())
//! ```
//!
//! [`AscendKernel`] compiles Ascend C operators and kernels.
//!
//! ```no_run
//! # #[cfg(feature = "ascend")] {
//! kernelsmith::AscendKernel::new("add").file("npu/add.cpp").arch("ascend910b").compile()?;
//! # }
//! # Ok::<(), kernelsmith::Error>(())
//! ```
//!
//! [`CMakeRuntime`] builds a CMake project, and links it.
//!
//! ```no_run
//! # #[cfg(feature = "cmake")] {
//! kernelsmith::CMakeRuntime::new("runtime", "native").link_target("core").compile()?;
//! # }
//! # Ok::<(), kernelsmith::Error>(())
//! ```
//!
//! # At run time
//!
//! List the crate under `[dependencies]` too, with `default-features = false`. It is then `no_std`,
//! and has no dependencies.
//!
//! [`include_launchers!`] declares the typed functions, and [`include_host_functions!`] the `extern "C"`
//! functions of a library. [`include_kernels!`] declares a static [`Module`] for each thing that was built. [`Module::select`] picks the best [`CodeObject`] for a
//! device. That has the bytes to load, and describes each [`Kernel`] and its [`Arg`]s.
//!
//! # Features
//!
//! The four builders are on by default, as `cuda`, `amdgpu`, `ascend` and `cmake`. So is `decompress`,
//! which reads compressed bundles and fatbins. These are optional:
//!
//! - `bindgen` generates Rust bindings for C headers, with [`Bindings`].
//! - `python-pass` runs LLVM passes that are written in Python, with [`PythonPass`].
//! - `cli` builds the command `kernelsmith`.
//! - `prebuilt` alone gives a `CudaExt` and an `AmdgpuBuild` that only read prebuilt folders.
//! - `remote` speaks HTTP, to a cache that machines share and for prebuilt objects.
//! - `driver` is for the program, and not its build script. It loads the CUDA driver or HIP for `Launchers::Driver`.

#![cfg_attr(docsrs, feature(doc_cfg))]
// The overview links to every builder, whichever features are on.
#![cfg_attr(not(feature = "python-pass"), allow(rustdoc::broken_intra_doc_links))]
#![cfg_attr(not(any(feature = "_core", feature = "driver", test)), no_std)]

mod embedded;
pub use embedded::launch;
pub use embedded::*;

#[cfg(feature = "driver")]
pub mod driver;

// Settings, and reading prebuilt folders.
#[cfg(any(feature = "_build", feature = "remote"))]
mod cache_dir;
#[cfg(feature = "_core")]
#[cfg_attr(not(feature = "_build"), path = "engine/absent.rs")]
mod engine;
#[cfg(feature = "_core")]
mod env;
#[cfg(feature = "_core")]
mod error;
#[cfg(feature = "_core")]
mod inputs;
#[cfg(feature = "_core")]
mod launchers;
#[cfg(feature = "_core")]
mod library;
#[cfg(feature = "_core")]
mod pipeline;
#[cfg(feature = "_core")]
mod prebuilt;
#[cfg(feature = "_core")]
mod product;
#[cfg(feature = "remote")]
mod remote;
#[cfg(feature = "_core")]
mod toolchain;
#[cfg(feature = "_core")]
mod util;

#[cfg(feature = "_core")]
pub use {
    error::{Error, ErrorKind, Result},
    launchers::{Family, Launchers},
    pipeline::{Builder, Kernels},
    product::{ArgInfo, Artifacts, Budget, KernelInfo, ModuleInfo, ObjectInfo},
};

#[cfg(any(feature = "amdgpu", feature = "prebuilt"))]
mod amdgpu;
#[cfg(any(feature = "amdgpu", feature = "prebuilt"))]
pub use amdgpu::{AmdgpuBuild, AmdgpuOutput};

#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub mod cuda;
#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub use cuda::{CudaExt, CudaOutput};

#[cfg(feature = "_build")]
mod debug_info;

#[cfg(feature = "ascend")]
pub mod ascend;
#[cfg(feature = "ascend")]
pub use ascend::AscendKernel;

#[cfg(feature = "bindgen")]
mod bindings;
#[cfg(feature = "bindgen")]
pub use bindings::Bindings;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __cli_main;

#[cfg(feature = "cmake")]
pub mod cmake;
#[cfg(feature = "cmake")]
pub use crate::cmake::CMakeRuntime;

#[cfg(feature = "python-pass")]
mod python_pass;
#[cfg(feature = "python-pass")]
pub use python_pass::PythonPass;

#[cfg(all(
    any(doc, doctest),
    feature = "ascend",
    feature = "bindgen",
    feature = "cmake",
    feature = "cuda",
    feature = "python-pass"
))]
#[cfg_attr(docsrs, doc(auto_cfg = false))]
pub mod manual;
