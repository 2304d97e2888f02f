//! A runtime's prebuilt folder. Manifests, objects and modes are those of [`crate::prebuilt`].
//!
//! Each configuration has a manifest of its own. Its files are unpacked into `cmake-NAME/u`, which has a build
//! directory `b` and an install prefix `i` as a real tree does. The author's build goes on from there too, and so
//! sees just what its users will.

mod archs;
mod collect;
mod contents;
mod folder;
mod limits;
mod pack;
mod settings;
mod sources;
mod system;
mod update;

pub(super) use folder::{Prebuilt, Verdict};
