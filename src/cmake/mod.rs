//! Building, linking and installing CMake projects. Start with [`CMakeRuntime`].

mod arguments;
mod builder;
mod compile;
mod compilers;
mod install;
mod jobs;
mod link;
mod link_line;
mod model;
mod platform;
mod runtime;
mod settings;
mod sources;
mod stamp;
mod tools;
mod tree;
mod usage;
mod version;

pub use builder::{CMakeRuntime, Variant};
pub use runtime::Runtime;
#[cfg(feature = "cli")]
pub(crate) use tools::doctor;
