//! Tests of the feature `bindgen`.
#![cfg(feature = "bindgen")]

#[path = "../support/mod.rs"]
mod support;
