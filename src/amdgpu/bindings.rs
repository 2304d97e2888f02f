//! Bindings for a header that the host and an AMD device share.

use std::path::PathBuf;

use super::AmdgpuBuild;
use crate::Kernels;
use crate::Result;
use crate::bindings::{Bindings, device};

impl AmdgpuBuild {
    /// Writes `OUT_DIR/kernelsmith/NAME.bindings.rs` for the types and constants of a header that the kernels use.
    ///
    /// Takes a header or a [`Bindings`], and returns the file's path. It is an error when clang lays a struct out
    /// differently from Rust for one of the architectures.
    pub fn bindings(&self, bindings: impl Into<Bindings>) -> Result<PathBuf> {
        Kernels::new(&self.request.name).amdgpu_bindings(self, bindings)
    }
}

impl Kernels {
    /// [`AmdgpuBuild::bindings`], with the variables and directories that were set here.
    pub fn amdgpu_bindings(
        &self,
        builder: &AmdgpuBuild,
        bindings: impl Into<Bindings>,
    ) -> Result<PathBuf> {
        device::bind(self, builder, &bindings.into(), None, |cx| {
            builder.gpu.system_include_dirs(cx.env)
        })
    }
}
