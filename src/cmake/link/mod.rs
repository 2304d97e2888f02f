//! Using the built targets from Rust: their link line, and the flags for their headers.

mod directives;
mod implied;
pub(super) mod line;
mod run_path;
pub(super) mod shared;
pub(super) mod usage;

pub(super) use directives::emit_directives;
pub(super) use directives::refuse_thin_archive;
