//! The flags of gcc, clang, nvcc and linkers.

mod parser;
#[cfg(feature = "_build")]
mod queries;

pub(crate) use parser::*;
#[cfg(feature = "_build")]
pub(crate) use queries::*;
