//! Recording what a tool read, and checking it later.

mod assembly;
pub(crate) mod depfile;
mod dir_tree;
mod encoding;
mod file_cache;
mod file_state;
mod includes;
mod observation;
mod observer;
mod paths;
mod preprocessed;
mod search;
mod search_path;
mod set;
#[cfg(feature = "cmake")]
mod source_trees;
#[cfg(test)]
pub(crate) mod testing;
mod twins;
mod users_files;

pub(crate) use file_cache::FileCache;
pub(crate) use file_state::FileState;
pub(crate) use includes::IncludeFollower;
pub(crate) use observation::Observation;
pub(crate) use observer::Observer;
pub(crate) use preprocessed::Preprocessed;
pub(crate) use search::{SearchUnproven, observe_header_search, observe_look_ups};
pub(crate) use search_path::SearchPath;
pub(crate) use set::InputSet;
pub(crate) use twins::pragma_once_twins;
pub(crate) use users_files::UsersFiles;
#[cfg(feature = "cmake")]
pub(crate) use {super::dir_snapshot::DirSnapshot, observation::Change};
