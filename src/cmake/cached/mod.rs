//! Keeping what compilers and linkers made in the cache, for a tree that has just been configured.
//!
//! Whatever no tool reports on is run again and not predicted: the configure, the custom commands
//! and the install. The key is what the configure generated, and the tools. An entry adds the files
//! that the compilers and linkers read.

mod compilers;
mod entry;
mod generated;
mod inputs;
mod key;
mod outputs;
mod portable;
mod store;

pub(super) use compilers::asks_for_native;
pub(super) use inputs::{assembler_reads_file, files_named_in};
pub(super) use store::{Cached, Hit, Lookup};
