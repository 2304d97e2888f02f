//! Compile GPU kernels and CMake projects from `build.rs`, and embed the results.
//!
//! **New here? Read [getting started](manual::getting_started).** The rest of the [`manual`] has
//! guides, troubleshooting and reference pages.
//!
//! The crate has two sides, so list it twice:
//!
//! ```toml
//! [build-dependencies]
//! kernelsmith = "0.1"
//!
//! [dependencies]
//! kernelsmith = { version = "0.1", default-features = false } # no_std, no dependencies
//! ```
//!
//! # At build time
//!
//! In `build.rs`, give a builder its sources and call `compile`.
//!
//! | Builder | Feature | Compiles |
//! |---|---|---|
//! | [`CudaExt`] | `cuda` | CUDA, into fatbins, cubins, PTX or libraries |
//! | [`AmdgpuBuild`] | `amdgpu` | C, OpenCL C and HIP for AMD GPUs |
//! | [`AscendKernel`] | `ascend` | Ascend C operators and kernels |
//! | [`CMakeRuntime`] | `cmake` | A CMake project, which it also links |
//!
//! [`Kernels`] runs several kernel builders at once. A build returns [`Artifacts`], whose types end
//! in `Info`, or an [`Error`].
//!
//! ```no_run
//! # #[cfg(all(feature = "amdgpu", feature = "cuda"))]
//! # mod build {
//! use kernelsmith::{AmdgpuBuild, CudaExt, Kernels};
//!
//! fn main() -> kernelsmith::Result<()> {
//!     Kernels::new("gpu")
//!         .add(AmdgpuBuild::new("blit").files(["amd/*.c"]).archs(["gfx90a", "gfx110X-all"]))
//!         .add(CudaExt::new("ops").file("cuda/saxpy.cu").archs(["8.0", "9.0+PTX"]))
//!         .compile()?;
//!     Ok(())
//! }
//! # }
//! # fn main() {}
//! ```
//!
//! # At run time
//!
//! These types need no feature. [`include_kernels!`] declares a static [`Module`] for each thing
//! that was built, here `BLIT` and `SAXPY`. [`Module::select`] picks the best [`CodeObject`] for a
//! device. That has the bytes to load, and describes each [`Kernel`] and its [`Arg`]s.
//!
//! # Features
//!
//! The four builders are on by default, as is `decompress`, which reads compressed bundles and
//! fatbins. These are optional:
//!
//! - `bindgen` generates Rust bindings for C headers, with [`Bindings`].
//! - `python-pass` runs LLVM passes that are written in Python, with [`PythonPass`].
//! - `cli` builds the command `kernelsmith`.
//! - `prebuilt` alone gives a `CudaExt` and an `AmdgpuBuild` that only read prebuilt folders.

#![cfg_attr(docsrs, feature(doc_cfg))]
// The overview links to every builder, whichever features are on.
#![cfg_attr(not(feature = "python-pass"), allow(rustdoc::broken_intra_doc_links))]
#![cfg_attr(not(any(feature = "_core", test)), no_std)]
// The shared layers serve all builders, so some of them lie unused when a builder is left out.
#![cfg_attr(
    not(all(feature = "cli", feature = "bindgen", feature = "python-pass")),
    allow(dead_code, unused_imports, unused_macros)
)]

mod embedded;
pub use embedded::launch;
pub use embedded::*;

macro_rules! with_feature {
    ($feature:literal: $($item:item)*) => { $(#[cfg(feature = $feature)] $item)* };
}

with_feature! { "_core":
    pub use pipeline::{Builder, Kernels};
    pub use product::{ArgInfo, Artifacts, Budget, KernelInfo, ModuleInfo, ObjectInfo};
    pub use error::{Error, ErrorKind, Result};
}
#[cfg(any(feature = "amdgpu", feature = "prebuilt"))]
pub use amdgpu::{AmdgpuBuild, AmdgpuOutput};

#[cfg(any(feature = "amdgpu", feature = "cuda"))]
mod debug_info;
#[cfg(feature = "_core")]
mod engine;
#[cfg(feature = "_core")]
mod env;
#[cfg(feature = "_core")]
mod error;
#[cfg(feature = "_core")]
mod inputs;
#[cfg(feature = "_core")]
mod launchers;
#[cfg(any(feature = "amdgpu", feature = "cuda", feature = "prebuilt"))]
mod library;
#[cfg(feature = "_core")]
mod pipeline;
#[cfg(feature = "_core")]
mod prebuilt;
#[cfg(feature = "_core")]
mod product;
#[cfg(feature = "_core")]
mod toolchain;
#[cfg(feature = "_core")]
mod util;

#[cfg(feature = "bindgen")]
mod bindings;

#[cfg(any(feature = "amdgpu", feature = "prebuilt"))]
mod amdgpu;
#[cfg(feature = "ascend")]
pub mod ascend;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cmake")]
pub mod cmake;
#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub mod cuda;
#[cfg(feature = "python-pass")]
mod python_pass;

with_feature! { "ascend": pub use ascend::AscendKernel; }
with_feature! { "bindgen": pub use bindings::Bindings; }
with_feature! { "cli": #[doc(hidden)] pub use cli::main as __cli_main; }
with_feature! { "cmake": pub use crate::cmake::CMakeRuntime; }
#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub use cuda::{CudaExt, CudaOutput};
#[cfg(any(feature = "amdgpu", feature = "cuda", feature = "prebuilt"))]
pub use launchers::Launchers;
with_feature! { "python-pass": pub use python_pass::PythonPass; }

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
