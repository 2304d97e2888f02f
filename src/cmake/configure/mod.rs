//! What CMake is told, and what it reads while it configures.

pub(super) mod arguments;
pub(super) mod choose;
pub(super) mod compiler_wrapper;
mod compilers;
mod cross;
pub(super) mod gpu;
pub(super) mod inputs;
pub(super) mod run;
mod toolchains;
mod trace;
pub(super) mod tree;
pub(super) mod variables;
