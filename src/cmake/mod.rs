//! Building, linking and installing CMake projects. Start with [`CMakeRuntime`].

// A build goes through these files in order:
//
// - `compile.rs` checks the builder, and makes the main configuration and each variant.
// - `configuration.rs` chooses CMake's arguments for one of those, and opens its tree, unless `prebuilt/` has it.
// - `update.rs` asks `decide.rs` what the tree needs, and runs `configure/`, then `cached/` or `build/`.
// - `link/` turns CMake's link line into Cargo directives.

#[cfg(feature = "bindgen")]
mod bindings;
mod build;
mod builder;
mod built;
mod cached;
mod compile;
mod configuration;
mod configure;
mod copies;
mod decide;
mod dependants;
#[cfg(feature = "cli")]
mod doctor;
mod file_api;
mod git;
mod link;
mod mirror;
mod platform;
mod prebuilt;
mod runtime;
mod settings;
mod sources;
mod state;
mod tools;
mod update;
mod version;

pub use builder::{CMakeRuntime, Variant};
#[cfg(feature = "cli")]
pub(crate) use doctor::doctor;
pub use runtime::Runtime;
