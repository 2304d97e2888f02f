//! What differs between operating systems.

mod bytes;
#[cfg(feature = "cmake")]
mod modes;
#[cfg(feature = "_build")]
mod system;
#[cfg(any(feature = "_build", feature = "remote"))]
mod terminal;

pub(crate) use bytes::find_bytes;
#[cfg(feature = "cmake")]
pub(crate) use modes::*;
#[cfg(feature = "_build")]
pub(crate) use system::*;
#[cfg(any(feature = "_build", feature = "remote"))]
pub(crate) use terminal::*;
