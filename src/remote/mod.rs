//! HTTP at build time. No server is trusted to answer, to be quick or to send what was asked for.

mod certificates;
mod client;
mod pinned;
mod proxy;
#[cfg(feature = "_build")]
mod upload;
mod url;

pub(crate) use pinned::{PinnedFile, download_all};
pub(crate) use url::Url;
#[cfg(feature = "_build")]
pub(crate) use {client::Client, client::Failure, client::Patience, upload::Upload};
