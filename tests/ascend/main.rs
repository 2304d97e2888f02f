//! Tests of the feature `ascend`.
#![cfg(feature = "ascend")]

#[path = "../support/mod.rs"]
mod support;
