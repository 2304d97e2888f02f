//! HTTP at build time. No server is trusted to answer, to be quick or to send what was asked for.

mod certificates;
mod client;
mod proxy;
#[cfg(feature = "_build")]
mod upload;
mod url;

pub(crate) use client::{Client, Failure, Patience};
#[cfg(feature = "_build")]
pub(crate) use upload::Upload;
pub(crate) use url::Url;
