//! `AmdgpuBuild`, with real LLVM.
#![cfg(feature = "amdgpu")]

#[path = "../support/mod.rs"]
mod support;

mod assembled;
mod bad_input;
mod compressed;
mod damaged;
mod embedding;
mod foreign;
mod iree;
mod llvm_23;
mod objects;
mod per_file;
mod rocm_hip;
mod shared_setters;
mod tables;
mod targets;
mod toolchains;

use kernelsmith::AmdgpuBuild;

/// One C kernel for one chip.
fn saxpy() -> AmdgpuBuild {
    AmdgpuBuild::new("math")
        .file(support::fixture("amdgpu/saxpy.c"))
        .default_archs(["gfx90a"])
        .clone()
}

/// C, OpenCL C and HIP in one module.
fn mixed() -> AmdgpuBuild {
    saxpy()
        .files(["amdgpu/reverse.cl", "amdgpu/scale.hip"].map(support::fixture))
        .clone()
}
