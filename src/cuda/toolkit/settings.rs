//! The few settings of a build that choose its toolkit and its host compiler.

use std::path::Path;

use crate::cuda::CudaExt;
use crate::env::EnvPrefix;

/// With the default, the environment alone chooses.
#[derive(Debug, Default)]
pub(in crate::cuda) struct ToolkitSettings<'a> {
    pub nvcc: Option<&'a Path>,
    pub cuda_root: Option<&'a Path>,
    /// The interpreter among whose wheels nvcc is looked for.
    pub python: Option<&'a Path>,
    pub env_prefix: EnvPrefix,
    /// The flags for nvcc, which may name a host compiler.
    pub flags: &'a [String],
    /// A library has host code, which is compiled for Cargo's target.
    pub is_library: bool,
}

impl<'a> ToolkitSettings<'a> {
    pub fn of(build: &'a CudaExt) -> Self {
        Self {
            nvcc: build.nvcc.as_deref(),
            cuda_root: build.cuda_root.as_deref(),
            python: build.gpu.python.as_deref(),
            env_prefix: build.gpu.env_prefix.clone(),
            flags: &build.request.flags,
            is_library: build.output.is_library(),
        }
    }
}
