//! Tests of the feature `python-pass`.
#![cfg(feature = "python-pass")]

#[path = "../support/mod.rs"]
mod support;
