//! AMD code objects from C, OpenCL C and HIP, with clang and lld.

// The settings, and what a prebuilt folder needs.
mod archs;
mod backend;
mod builder;
mod bzl;
mod hip;

pub use builder::{AmdgpuBuild, AmdgpuOutput};

// Compiling.
#[cfg(feature = "amdgpu")]
mod bitcode;
#[cfg(feature = "amdgpu")]
mod bundle;
#[cfg(feature = "amdgpu")]
mod compiler;
#[cfg(feature = "amdgpu")]
mod cuda_headers;
#[cfg(feature = "amdgpu")]
mod debug_object;
#[cfg(feature = "amdgpu")]
mod elf_flags;
#[cfg(feature = "amdgpu")]
mod hip_install;
#[cfg(feature = "amdgpu")]
mod metadata;
#[cfg(feature = "amdgpu")]
mod plan;
#[cfg(feature = "amdgpu")]
pub(crate) mod reader;
#[cfg(feature = "amdgpu")]
mod relocatable;
#[cfg(feature = "amdgpu")]
mod requested_archs;
#[cfg(feature = "amdgpu")]
mod targets;

#[cfg(feature = "bindgen")]
mod bindings;
#[cfg(feature = "cli")]
pub(crate) mod doctor;
#[cfg(feature = "cmake")]
pub(crate) mod for_cmake;
#[cfg(feature = "python-pass")]
mod python;
