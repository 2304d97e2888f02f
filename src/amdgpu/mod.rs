//! AMD code objects from C, OpenCL C and HIP, with clang and lld.

mod archs;
mod backend;
#[cfg(all(feature = "bindgen", feature = "amdgpu"))]
mod bindings;
#[cfg(feature = "amdgpu")]
mod bitcode;
mod builder;
#[cfg(feature = "amdgpu")]
mod bundle;
mod bzl;
#[cfg(feature = "amdgpu")]
mod debug_object;
#[cfg(feature = "amdgpu")]
mod doctor;
#[cfg(feature = "amdgpu")]
mod elf_flags;
#[cfg(all(feature = "amdgpu", feature = "cmake"))]
pub(crate) mod for_cmake;
mod hip;
#[cfg(feature = "amdgpu")]
mod metadata;
#[cfg(feature = "amdgpu")]
mod plan;
#[cfg(feature = "python-pass")]
mod python;
#[cfg(feature = "amdgpu")]
pub(crate) mod reader;
#[cfg(feature = "amdgpu")]
mod wanted;

pub use builder::{AmdgpuBuild, AmdgpuOutput};

#[cfg(feature = "amdgpu")]
pub(crate) use doctor::doctor;
