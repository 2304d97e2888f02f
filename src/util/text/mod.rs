//! Reading, quoting and comparing text.

#[cfg(feature = "_build")]
mod for_tools;
#[cfg(feature = "_build")]
mod replace;
mod typed;

#[cfg(feature = "_build")]
pub(crate) use for_tools::*;
#[cfg(feature = "_build")]
pub(crate) use replace::*;
pub(crate) use typed::*;
