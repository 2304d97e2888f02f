//! What a [`CudaExt`] would compile with, for a CMake project that enables CUDA.

use std::path::{Path, PathBuf};

use super::archs;
use super::toolkit::Installation;
use super::toolkit::settings::ToolkitSettings;
use super::toolkit_archs::{ToolkitArchs, portable_warning};
use super::{CudaExt, CudaOutput, targets};
use crate::embedded::cuda::Arch;
use crate::engine::Session;
use crate::pipeline::Context;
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
    /// Present if nobody named them and there is no GPU.
    pub default_ptx: Option<DefaultPtx>,
}

pub(crate) struct DefaultPtx {
    /// Such as `compute_75`.
    pub arch: String,
    /// To be shown if the project has no default of its own.
    pub warning: String,
}

/// Architectures are chosen only if needed, since that may ask the GPU or fail.
/// `prebuilt_archs` are those of the project's prebuilt folder, if it has one.
pub(crate) fn find(
    session: &Session<'_>,
    name: &str,
    nvcc: Option<&str>,
    needs_archs: bool,
    prebuilt_archs: Option<&[String]>,
) -> Result<Cuda> {
    // CMake compiles host code too, as for a library.
    let settings = ToolkitSettings {
        nvcc: nvcc.map(Path::new),
        is_library: true,
        ..ToolkitSettings::default()
    };
    let found = Installation::find_with(&settings, session)?;

    // The project gets the architectures that a library of its name would.
    let mut build = CudaExt::new(name);
    build.output(CudaOutput::StaticLib);
    if let Some(archs) = prebuilt_archs {
        build.prebuilt("").default_archs(archs);
    }
    let cx = pipeline::backend::context(session, &build)?;
    let mut archs = None;
    let mut default_ptx = None;
    if needs_archs {
        default_ptx = portable_default(&build, &cx, &found.archs);
        archs = Some(match &default_ptx {
            Some(default) => Ok(vec![cmake_name(&default.arch)]),
            None => chosen_archs(&build, &cx, &found.archs),
        });
    }
    Ok(Cuda {
        nvcc: found.nvcc.program.clone(),
        identity: found.nvcc.identity().into(),
        host_compiler: found
            .compiler_to_name()
            .map(|compiler| compiler.program.clone()),
        root: found.root,
        library_dirs: found.library_dirs,
        major: found.version.0,
        target_dir: found.platform.target_dir,
        archs,
        default_ptx,
    })
}

fn chosen_archs(
    build: &CudaExt,
    cx: &Context<'_>,
    available: &ToolkitArchs,
) -> Result<Vec<String>> {
    let names = targets::choose(build, cx, available)?.arch_names();
    Ok(names.iter().map(|name| cmake_name(name)).collect())
}

/// The PTX that is built when no variable or flag names an architecture, and there is no GPU.
fn portable_default(
    build: &CudaExt,
    cx: &Context<'_>,
    available: &ToolkitArchs,
) -> Option<DefaultPtx> {
    let flags = cx
        .env
        .var(&build.variable("EXTRA_CUDAFLAGS"))
        .unwrap_or_default();
    let is_in_flags = flags.contains("sm_") || flags.contains("compute_");
    if is_in_flags || !archs::resolve(build, cx, available).ok()?.is_empty() {
        return None;
    }
    let arch = Arch::plain(*available.numbers.first()?).ptx();
    Some(DefaultPtx {
        arch: arch.to_string(),
        warning: portable_warning(build, arch),
    })
}

/// `80-real` for `sm_80`, and `80-virtual` for `compute_80`.
fn cmake_name(arch: &str) -> String {
    match arch.strip_prefix("sm_") {
        Some(number) => format!("{number}-real"),
        None => format!("{}-virtual", arch.trim_start_matches("compute_")),
    }
}
