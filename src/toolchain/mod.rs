//! Finding the tools that more than one builder uses, and understanding their flags.

pub(crate) mod flag_inputs;
pub(crate) mod flags;
#[cfg(feature = "_build")]
pub(crate) mod harmless;
#[cfg(feature = "amdgpu")]
pub(crate) mod llvm;
#[cfg(feature = "_build")]
pub(crate) mod preprocess;
#[cfg(feature = "_build")]
pub(crate) mod python;
#[cfg(feature = "_build")]
pub(crate) mod real_commands;
#[cfg(feature = "amdgpu")]
pub(crate) mod rocm;
#[cfg(any(feature = "amdgpu", feature = "prebuilt"))]
pub(crate) mod settings;
#[cfg(feature = "_build")]
pub(crate) mod tracking;
