//! Tests of the feature `cmake`.
#![cfg(feature = "cmake")]

#[path = "../support/mod.rs"]
mod support;
