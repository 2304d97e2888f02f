//! Rust bindings for C headers.

mod builder;
mod c_names;
mod checked_in;
pub(crate) mod device;
mod generate;
mod layout;
mod macros;
mod options;
mod run;
mod write;

pub use builder::Bindings;
pub(crate) use builder::HeaderOptions;
