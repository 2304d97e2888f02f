//! Shipping kernels to people who have no toolchain: prebuilt folders, foreign objects and budgets.
#![cfg(all(feature = "amdgpu", feature = "cuda"))]

#[path = "../support/mod.rs"]
mod support;

mod budgets;
mod drift;
mod features;
mod folders;
mod foreign;
mod hsa_only;
mod lfs;
mod packaging;
mod systems;
