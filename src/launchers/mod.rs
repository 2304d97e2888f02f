//! Typed launchers: the signatures of kernels, their stored form, and the Rust that is generated from them.

mod cudarc;
mod encoding;
mod generate;
mod left_out;
mod names;
mod raw;
pub(crate) mod signatures;
mod structs;
pub(crate) mod types;

pub use generate::Launchers;
pub(crate) use generate::{Wanted, write};
pub(crate) use left_out::left_out_warning;
