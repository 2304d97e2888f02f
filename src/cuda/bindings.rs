//! Bindings for a header that the host and an NVIDIA device share.

use std::path::PathBuf;

use super::CudaExt;
use super::toolkit::Installation;
use crate::Kernels;
use crate::Result;
use crate::bindings::{Bindings, device};
use crate::pipeline::Context;

impl CudaExt {
    /// Writes `OUT_DIR/kernelsmith/NAME.bindings.rs` for the types and constants of a header that the kernels use.
    ///
    /// Takes a header or a [`Bindings`], and returns the file's path. It is an error when nvcc lays a struct out
    /// differently from Rust for one of the architectures.
    pub fn bindings(&self, bindings: impl Into<Bindings>) -> Result<PathBuf> {
        Kernels::new(&self.request.name).cuda_bindings(self, bindings)
    }
}

impl Kernels {
    /// [`CudaExt::bindings`], with the variables and directories that were set here.
    pub fn cuda_bindings(
        &self,
        builder: &CudaExt,
        bindings: impl Into<Bindings>,
    ) -> Result<PathBuf> {
        // The check compiles a file of its own, which the settings for single files do not name.
        let mut for_all_files = builder.clone();
        for_all_files.gpu.file_flags.clear();
        for_all_files.file_min_archs.clear();
        device::bind(
            self,
            &for_all_files,
            &bindings.into(),
            Some("cuda_runtime.h"),
            |cx| system_include_path(builder, cx),
        )
    }
}

/// The toolkit's directories, if there is one, and then the user's.
fn system_include_path(builder: &CudaExt, cx: &Context<'_>) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    if !cx.env.is_docs_rs()
        && let Ok(toolkit) = Installation::find(builder, cx.session)
    {
        dirs = toolkit.include_dirs;
    }
    dirs.extend(builder.gpu.system_include_dirs(cx.env));
    dirs
}
