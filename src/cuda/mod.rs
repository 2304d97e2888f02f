//! NVIDIA code, with nvcc.

// The settings, and what a prebuilt folder needs.
mod arch_choice;
mod arch_flags;
mod archs;
mod arg_layouts;
mod backend;
mod builder;
mod cfgs;
mod language;
mod libraries;
mod properties;
mod query;
mod stored_facts;
mod toolkit_info;

pub use builder::{CudaExt, CudaOutput};
pub use toolkit_info::Toolkit;

// Compiling.
#[cfg(feature = "cuda")]
mod ccbin;
#[cfg_attr(not(feature = "cuda"), path = "no_compiler.rs")]
mod compiler;
#[cfg(feature = "cuda")]
mod cutlass;
#[cfg(feature = "cuda")]
mod dry_run;
#[cfg(feature = "cuda")]
mod escape;
#[cfg(feature = "cuda")]
mod lto;
#[cfg(feature = "cuda")]
pub(crate) mod merge;
#[cfg(feature = "cuda")]
mod messages;
#[cfg(feature = "cuda")]
mod plan;
#[cfg(feature = "cuda")]
pub(crate) mod reader;
#[cfg(feature = "cuda")]
mod scanners;
#[cfg(feature = "cuda")]
mod stages;
#[cfg(feature = "cuda")]
mod targets;
#[cfg(feature = "cuda")]
mod toolkit;
#[cfg(feature = "cuda")]
mod toolkit_archs;
#[cfg(feature = "cuda")]
mod variables;

#[cfg(all(feature = "bindgen", feature = "cuda"))]
mod bindings;
#[cfg(feature = "cli")]
pub(crate) mod doctor;
#[cfg(feature = "cmake")]
pub(crate) mod for_cmake;
