//! The way from a kernel builder to embedded bytes, which is the same for every vendor.
//!
//! [`Kernels`] makes a `Unit` of each builder. The unit takes a prebuilt folder, or has the
//! builder's `Compiler` plan steps. The engine runs the steps of all units, each unit reads its
//! outputs back, and `Kernels` writes the Rust and the directives.
//!
//! All that needs a tool is in `compile`, `compiler` and `export`. A build with only the feature `prebuilt` has none
//! of them, and `no_compile.rs` answers in their place.

pub(crate) mod archs;
pub(crate) mod backend;
#[cfg_attr(not(feature = "_build"), path = "no_compile.rs")]
pub(crate) mod compile;
#[cfg(feature = "_build")]
pub(crate) mod compiler;
mod context;
mod directives;
mod environments;
#[cfg(feature = "_build")]
mod export;
pub(crate) mod git_headers;
mod gpu_setters;
pub(crate) mod gpu_settings;
mod kernels;
mod launch_settings;
mod leftovers;
pub(crate) mod module_names;
pub(crate) mod one_runtime;
pub(crate) mod prebuilt;
mod request;
mod setters;
mod setup;
mod signatures;
pub(crate) mod skip;
mod sources;
mod unit;

pub(crate) use backend::Backend;
pub use backend::{Builder, Erased};
pub(crate) use context::Context;
pub(crate) use gpu_setters::gpu_builder;
pub(crate) use gpu_settings::GpuSettings;
pub use kernels::Kernels;
pub(crate) use request::{Listed, Request};
pub(crate) use setters::kernel_builder;
pub(crate) use setup::Setup;
