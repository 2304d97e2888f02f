//! The one answer to "has it changed?".
//!
//! Whatever a result depends on is recorded as an `Observation` in an `InputSet`. The cache and
//! CMake trees each store such a set in their own format, and both ask it the same three questions:
//! what has changed since, did anything change during the run, and what must Cargo watch.

// What a prebuilt folder is checked with.
mod dir_snapshot;
pub(crate) mod mentions;
mod roots;

pub(crate) use dir_snapshot::files_below;
pub(crate) use roots::PathRoots;

#[cfg(feature = "_build")]
mod tracked;
#[cfg(feature = "_build")]
pub(crate) use tracked::*;
