//! What a build script can learn of the toolkit.

use std::path::{Path, PathBuf};

use crate::embedded::cuda::Arch;

/// The toolkit and the architectures that a [`CudaExt`](super::CudaExt) would use.
#[derive(Clone, Debug)]
pub struct Toolkit {
    pub(super) nvcc: PathBuf,
    pub(super) root: PathBuf,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) version: (u32, u32),
    pub(super) archs: Vec<Arch>,
    pub(super) arch_origin: String,
}

impl Toolkit {
    pub(super) fn nowhere() -> Self {
        Self {
            nvcc: PathBuf::new(),
            root: PathBuf::new(),
            include_dirs: Vec::new(),
            version: (0, 0),
            archs: Vec::new(),
            arch_origin: String::new(),
        }
    }

    /// The major and minor release, such as `(13, 0)`.
    pub fn version(&self) -> (u32, u32) {
        self.version
    }

    /// The compiler that is run.
    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    /// The directory that the toolkit is installed in.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The directories of its headers, other than `/usr/include`.
    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.include_dirs
    }

    /// The chosen architectures, oldest first, such as `sm_80` and `compute_90`.
    pub fn archs(&self) -> Vec<String> {
        self.archs.iter().map(Arch::to_string).collect()
    }

    /// Where the architectures came from, in words for a message, such as `CUDA_COMPUTE_CAP`.
    pub fn arch_origin(&self) -> &str {
        &self.arch_origin
    }

    /// The number of the oldest chosen architecture, such as 80.
    pub fn oldest_arch(&self) -> u32 {
        self.archs.first().map_or(0, |arch| arch.number)
    }
}
