//! What a [`CudaExt`] would compile with, for a CMake project that enables CUDA.

use std::path::PathBuf;

use super::toolkit::Installation;
use super::{CudaExt, CudaOutput, targets};
use crate::engine::Session;
use crate::{Result, pipeline};

pub(crate) struct Cuda {
    pub nvcc: PathBuf,
    /// Stands for nvcc, its stages and its host compiler.
    pub identity: String,
    pub root: PathBuf,
    /// Unless nvcc finds it unaided.
    pub host_compiler: Option<PathBuf>,
    pub library_dirs: Vec<PathBuf>,
    pub major: u32,
    pub target_dir: Option<String>,
    /// As `CMAKE_CUDA_ARCHITECTURES` lists them.
    pub archs: Option<Result<Vec<String>>>,
}

/// Architectures are chosen only if needed, since a default comes with a warning about `name`.
pub(crate) fn find(
    session: &Session<'_>,
    name: &str,
    nvcc: Option<&str>,
    needs_archs: bool,
) -> Result<Cuda> {
    let mut build = CudaExt::new(name);
    build.output(CudaOutput::StaticLib);
    if let Some(nvcc) = nvcc {
        build.nvcc(nvcc);
    }
    let found = Installation::find(&build, session)?;
    let cx = pipeline::context(session, &build)?;
    let archs = needs_archs.then(|| {
        let selection = targets::choose(&build, &cx, &found.offer)?;
        Ok(selection
            .archs
            .iter()
            .map(|arch| in_cmakes_words(&arch.to_string()))
            .collect())
    });
    Ok(Cuda {
        nvcc: found.nvcc.program.clone(),
        identity: found.nvcc.identity().into(),
        root: found.root,
        host_compiler: found
            .ccbin
            .filter(|compiler| !compiler.is_known_to_nvcc)
            .map(|compiler| compiler.program),
        library_dirs: found.library_dirs,
        major: found.version.0,
        target_dir: found.platform.target_dir,
        archs,
    })
}

fn in_cmakes_words(arch: &str) -> String {
    match arch.strip_prefix("sm_") {
        Some(number) => format!("{number}-real"),
        None => format!("{}-virtual", arch.trim_start_matches("compute_")),
    }
}
