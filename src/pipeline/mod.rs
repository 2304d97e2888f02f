//! The way from a kernel builder to embedded bytes, which is the same for every vendor.
//!
//! [`Kernels`] makes a `Unit` of each builder. The unit takes a prebuilt folder, or has the
//! builder's [`Backend`] plan steps. The engine runs the steps of all units, each unit reads its
//! outputs back, and `Kernels` writes the Rust and the directives.

mod archs;
mod backend;
#[cfg(feature = "_build")]
mod char_sign;
mod context;
mod directives;
#[cfg(any(feature = "amdgpu", feature = "cuda"))]
pub(crate) mod front_end;
mod gpu_setters;
mod imports;
#[cfg(any(feature = "amdgpu", feature = "cuda"))]
pub(crate) mod instances;
mod kernels;
mod leftovers;
pub(crate) mod module_names;
mod one_runtime;
mod origin;
mod prebuilt;
#[cfg(any(feature = "amdgpu", feature = "cuda"))]
mod prose;
mod request;
mod setters;
mod setup;
pub(crate) mod signatures;
mod skip;
mod sources;
mod unit;

pub(crate) use archs::{ArchRequest, ArchVariables};
pub(crate) use backend::{Backend, Plan, ReadBack, cannot_compile, context};
pub use backend::{Builder, Erased};
pub(crate) use context::Context;
pub(crate) use gpu_setters::gpu_builder;
pub use kernels::Kernels;
pub(crate) use one_runtime::Runtime;
pub(crate) use prebuilt::preview;
pub(crate) use request::{Listed, Request};
pub(crate) use setters::kernel_builder;
pub(crate) use setup::Setup;
pub(crate) use skip::Skip;
