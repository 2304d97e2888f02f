//! A build directory that lasts for one command.

use std::path::PathBuf;

use crate::pipeline::Kernels;
use crate::util::fs;

/// A build directory that lasts for one command, so that the output directory gets only the outputs.
/// The cache is what makes the next run quick.
pub(super) struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new() -> Self {
        Self(std::env::temp_dir().join(format!("kernelsmith-{}", fs::unique_name())))
    }

    /// Builds here, also when a build script has started the command.
    pub fn kernels(&self) -> Kernels {
        let mut kernels = Kernels::new("cli");
        kernels.out_dir(&self.0).env("OUT_DIR", "");
        kernels
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
