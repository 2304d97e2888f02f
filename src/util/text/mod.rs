//! Reading, quoting and comparing text.

#[cfg(feature = "_build")]
mod for_tools;
mod typed;

#[cfg(feature = "_build")]
pub(crate) use for_tools::*;
pub(crate) use typed::*;
