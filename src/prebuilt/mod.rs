//! Prebuilt folders: objects that a crate ships, with a manifest of the sources they stand for.

mod folder;
pub(crate) mod inputs;
mod manifest;
mod mode;
mod namesakes;
mod paths;
pub(crate) mod settings;
pub(crate) mod shipping;
pub(crate) mod variables;

pub(crate) use folder::Folder;
pub(crate) use manifest::{CharSign, Manifest, VERSION};
pub(crate) use mode::{Mode, is_dependency_copy};
pub(crate) use paths::ManifestPaths;
