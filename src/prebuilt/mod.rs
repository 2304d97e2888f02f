//! Prebuilt folders: objects that a crate ships, with a manifest of the sources they stand for.

#[cfg_attr(not(feature = "remote"), path = "no_download.rs")]
mod download;
mod folder;
pub(crate) mod inputs;
pub(crate) mod manifest;
mod mismatch;
mod mode;
mod namesakes;
mod objects;
mod paths;
pub(crate) mod settings;
mod stored_file;
pub(crate) mod trial_link;
pub(crate) mod variables;

pub(crate) use folder::{Folder, refuse_url_without_folder};
pub(crate) use manifest::{CharSign, Manifest};
pub(crate) use mismatch::{RENEW, warn_of_compile};
pub(crate) use mode::Mode;
pub(crate) use objects::Unpacked;
pub(crate) use paths::ManifestPaths;

// Updating a folder.
#[cfg(feature = "_build")]
pub(crate) mod record;
#[cfg(feature = "_build")]
mod shipping;
#[cfg(feature = "_build")]
mod store;
