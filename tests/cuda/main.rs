//! Tests of the feature `cuda`.
#![cfg(feature = "cuda")]

#[path = "../support/mod.rs"]
mod support;
