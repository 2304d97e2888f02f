//! What differs between operating systems.

mod bytes;
#[cfg(feature = "cmake")]
mod modes;
#[cfg(feature = "_build")]
mod system;

pub(crate) use bytes::find_bytes;
#[cfg(feature = "cmake")]
pub(crate) use modes::*;
#[cfg(feature = "_build")]
pub(crate) use system::*;
