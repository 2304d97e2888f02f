//! clang, lld and llvm-objcopy for AMD GPUs.

mod dirs;
pub(crate) mod install;
mod search;

pub(crate) use search::{Found, TRIPLE, Toolchain};
