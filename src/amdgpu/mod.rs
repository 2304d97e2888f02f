//! AMD code objects from C, OpenCL C and HIP, with clang and lld.

mod archs;
#[cfg(feature = "bindgen")]
mod bindings;
mod bitcode;
mod builder;
mod bundle;
mod bzl;
mod device_libs;
mod metadata;
mod plan;
#[cfg(feature = "python-pass")]
mod python;
pub(crate) mod reader;
pub(crate) mod toolchain;

pub use builder::AmdgpuBuild;

const TRIPLE: &str = "amdgcn-amd-amdhsa";
