//! What a build made: the facts of its objects, their stored form, and the Rust that embeds them.

mod artifacts;
pub(crate) mod budget;
#[cfg(feature = "_build")]
pub(crate) mod cpp_names;
pub(crate) mod encoding;
mod facts;
mod ptx_constants;
pub(crate) mod rust;
pub(crate) mod symbols;
#[cfg(feature = "_build")]
pub(crate) mod writing;

pub use artifacts::Artifacts;
pub(crate) use artifacts::Part;
pub use budget::Budget;
pub use facts::{ArgInfo, KernelInfo, ModuleInfo, ObjectInfo};
pub(crate) use facts::{CargoLink, MAX_OBJECT_SIZE, Product};
