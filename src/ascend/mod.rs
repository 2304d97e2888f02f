//! Ascend C operators and kernels, with CANN.

mod adapter;
mod backend;
mod builder;
mod dirs;
mod dynamic;
mod flags;
mod ini;
mod op_info;
mod opc;
mod opc_options;
mod operator;
mod plain;
pub(crate) mod reader;
mod side_files;
mod socs;
mod source_map;
mod toolchain;
mod variants;

pub use builder::AscendKernel;
pub use op_info::OpInfo;
#[cfg(feature = "cli")]
pub(crate) use side_files::source_maps_in;
pub(crate) use source_map::TBE;
pub use variants::Variant;

/// The CANN that a build would use, and its tools.
#[cfg(feature = "cli")]
pub(crate) fn doctor(session: &crate::engine::Session<'_>) -> crate::Result<String> {
    toolchain::Cann::find(session.env, None).map(|cann| cann.describe())
}
