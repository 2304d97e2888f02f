//! Ascend C operators and kernels, with CANN.

mod adapter;
mod builder;
mod dynamic;
mod flags;
mod folders;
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
pub(crate) use source_map::source_maps_in;
pub use variants::Variant;

use crate::Result;
use crate::engine::Engine;

/// Where a vendor tree keeps all that is about device code.
pub(crate) const TBE: &str = "op_impl/ai_core/tbe";

/// The CANN that a build would use, and its tools.
pub(crate) fn doctor(engine: &Engine<'_>) -> Result<String> {
    toolchain::Cann::find(engine.host(), None).map(|cann| cann.describe())
}
