//! The one answer to "has it changed?".
//!
//! Whatever a result depends on is recorded as an [`Observation`] in an [`InputSet`]. The cache,
//! prebuilt folders, checked-in bindings and CMake trees each store such a set in their own
//! format, and all ask it the same three questions: what has changed since, did anything change
//! during the run, and what must Cargo watch.

#[cfg(feature = "_build")]
mod assembly;
pub(crate) mod depfile;
mod dir_snapshot;
mod dir_tree;
mod encoding;
mod file_cache;
mod file_state;
mod mentions;
mod observation;
mod observer;
#[cfg(feature = "_build")]
mod preprocessed;
mod roots;
mod search;
mod search_path;
mod set;
#[cfg(test)]
pub(crate) mod testing;
mod twins;
mod users_files;

pub(crate) use dir_snapshot::{DirSnapshot, files_below};
pub(crate) use file_cache::FileCache;
pub(crate) use file_state::FileState;
pub(crate) use mentions::{Mentions, embedded_names, header_names};
pub(crate) use observation::{Change, DigestKind, Observation};
pub(crate) use observer::Observer;
#[cfg(feature = "_build")]
pub(crate) use preprocessed::Preprocessed;
pub(crate) use roots::PathRoots;
pub(crate) use search::{Doubt, observe_header_search, observe_look_ups};
pub(crate) use search_path::SearchPath;
pub(crate) use set::InputSet;
pub(crate) use twins::pragma_once_twins;
pub(crate) use users_files::UsersFiles;
