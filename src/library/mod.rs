//! Host libraries with device code inside, for any vendor.
//!
//! A backend makes the objects of its own sources. The C and C++ files, the archive, the shared
//! library and the link lines are made here.

#[cfg(feature = "_build")]
mod conventions;
#[cfg(feature = "_build")]
pub(crate) mod host_debug_info;
#[cfg(feature = "_build")]
pub(crate) mod host_tools;
pub(crate) mod link;
#[cfg(feature = "_build")]
mod linking;
pub(crate) mod platform;
#[cfg(feature = "_build")]
pub(crate) mod python;
#[cfg(feature = "_build")]
pub(crate) mod steps;
