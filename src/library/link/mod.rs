//! Link lines: reading them, finding the libraries that they name, and handing those to Cargo.

pub(crate) mod cargo;
#[cfg(feature = "_build")]
pub(crate) mod driver;
mod dynamic_section;
pub(crate) mod flags;
pub(crate) mod item;
mod keep;
mod loader;
pub(crate) mod parser;
pub(crate) mod search;
