//! Rust bindings for C headers.

mod builder;
#[cfg(any(feature = "amdgpu", feature = "cuda"))]
mod c_names;
mod checked_in;
#[cfg(any(feature = "amdgpu", feature = "cuda"))]
pub(crate) mod device;
mod generate;
#[cfg(any(feature = "amdgpu", feature = "cuda"))]
mod layout;
mod macros;
mod options;
mod run;
mod write;

pub use builder::Bindings;
pub(crate) use builder::HeaderOptions;
