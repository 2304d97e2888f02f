//! The per-user store of results.

pub(super) mod entry;
pub(super) mod store;
mod trim;

pub(crate) use store::Cache;
