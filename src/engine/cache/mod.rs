//! The per-user store of results, and the cache that machines share.

pub(super) mod entry;
#[cfg(feature = "remote")]
mod index;
#[cfg(feature = "remote")]
mod server;
#[cfg_attr(not(feature = "remote"), path = "no_shared.rs")]
mod shared;
pub(super) mod store;

pub(crate) use store::Cache;
