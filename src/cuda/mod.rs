//! NVIDIA code, with nvcc.

mod arch_flags;
mod archs;
mod backend;
#[cfg(all(feature = "bindgen", feature = "cuda"))]
mod bindings;
mod builder;
#[cfg(feature = "cuda")]
mod ccbin;
mod cfgs;
#[cfg(feature = "cuda")]
mod cutlass;
#[cfg(feature = "cli")]
mod doctor;
mod dry_run;
#[cfg(feature = "cuda")]
mod escape;
#[cfg(all(feature = "cuda", feature = "cmake"))]
pub(crate) mod for_cmake;
mod merge;
#[cfg(feature = "cuda")]
mod messages;
#[cfg(feature = "cuda")]
mod plan;
mod properties;
#[cfg(feature = "cuda")]
mod python;
mod query;
#[cfg(feature = "cuda")]
pub(crate) mod reader;
#[cfg(feature = "cuda")]
mod scanners;
#[cfg(feature = "cuda")]
mod stages;
mod stored_facts;
mod targets;
#[cfg(feature = "cuda")]
mod toolkit;
mod variables;

pub use builder::{CudaExt, CudaOutput};
#[cfg(feature = "cli")]
pub(crate) use doctor::doctor;
pub use query::Toolkit;
