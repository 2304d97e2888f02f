//! Building, linking and installing CMake projects. Start with [`CMakeRuntime`].

mod arguments;
mod builder;
mod compile;
mod compilers;
mod copies;
mod globs;
mod implied;
mod install;
mod jobs;
mod link;
mod link_line;
mod model;
mod platform;
mod runtime;
mod settings;
mod snapshot;
mod sources;
mod stamp;
mod survey;
mod targets;
mod tools;
mod traffic;
mod tree;
mod usage;
mod version;

pub use builder::{CMakeRuntime, Variant};
pub use runtime::Runtime;
#[cfg(feature = "cli")]
pub(crate) use tools::doctor;
