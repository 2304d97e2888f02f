//! Tests of the feature `amdgpu`.
#![cfg(feature = "amdgpu")]

#[path = "../support/mod.rs"]
mod support;

mod iree;
