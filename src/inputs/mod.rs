//! The one answer to "has it changed?".
//!
//! Whatever a result depends on is recorded as an [`Observation`] in an [`InputSet`]. The cache,
//! prebuilt folders, checked-in bindings and CMake trees each store such a set in their own
//! format, and all ask it the same three questions: what has changed since, did anything change
//! during the run, and what must Cargo watch.

pub(crate) mod depfile;
mod dir_snapshot;
mod encoding;
mod file_cache;
mod headers;
mod mentions;
mod observation;
mod observer;
#[cfg(feature = "_build")]
mod preprocessed;
mod roots;
mod set;
#[cfg(test)]
pub(crate) mod testing;

pub(crate) use dir_snapshot::DirSnapshot;
pub(crate) use file_cache::{FileCache, FileState};
pub(crate) use headers::{HeaderSearch, UsersFiles, pragma_once_twins};
pub(crate) use mentions::{Mentions, embedded_names, header_names};
pub(crate) use observation::{Change, DigestKind, Observation};
pub(crate) use observer::Observer;
#[cfg(feature = "_build")]
pub(crate) use preprocessed::Preprocessed;
pub(crate) use roots::PathRoots;
pub(crate) use set::InputSet;
