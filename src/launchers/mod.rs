//! Typed launchers: the signatures of kernels, their stored form, and the Rust that is generated from them.
//!
//! [`signatures`] and [`types`] hold what the compiler said. `rust_types` turns the types of all builders into one
//! set of Rust types, which `definitions` writes. `module` decides each module's methods, and `cudarc`, `driver`
//! and `raw` write them. `twins` first joins the two vendors' modules of one file. `generate` puts the file together,
//! and `host_functions` writes that of a library.

mod constants;
mod cudarc;
mod definitions;
mod docs;
mod driver;
mod encoding;
mod family;
mod family_method;
mod generate;
mod host_functions;
mod layouts;
mod left_out;
mod method;
mod module;
mod names;
mod raw;
mod rust_types;
pub(crate) mod signatures;
mod templates;
mod twins;
pub(crate) mod types;
mod wanted;

pub use family::Family;
pub(crate) use generate::write;
pub(crate) use host_functions::write_host_functions;
pub(crate) use left_out::left_out_warning;
pub(crate) use twins::join_twins;
pub use wanted::Launchers;
pub(crate) use wanted::{Interface, Origin, Wanted};
