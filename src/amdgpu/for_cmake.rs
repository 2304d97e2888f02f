//! What an [`AmdgpuBuild`] would compile a library with, for a CMake project that enables HIP.

use std::path::PathBuf;

use super::plan::find_tools;
use super::{AmdgpuBuild, AmdgpuOutput, archs, wanted};
use crate::engine::Session;
use crate::toolchain::rocm::DeviceLibs;
use crate::{Result, pipeline};

pub(crate) struct Rocm {
    pub clang: PathBuf,
    pub clang_major: u32,
    /// Stands for clang and lld.
    pub identity: String,
    pub root: PathBuf,
    pub device_libs: Vec<PathBuf>,
    pub targets: Option<Result<Vec<String>>>,
    /// Whether nobody named them.
    pub has_default_targets: bool,
}

/// Targets are chosen only if needed, since choosing may give a warning.
pub(crate) fn find(
    session: &Session<'_>,
    name: &str,
    clang: Option<&str>,
    needs_targets: bool,
) -> Result<Rocm> {
    let mut build = AmdgpuBuild::new(name);
    build.output(AmdgpuOutput::StaticLib);
    if let Some(clang) = clang {
        build.clang(clang);
    }
    let mut cx = pipeline::context(session, &build)?;
    let (toolchain, hip) = find_tools(&build, &cx)?;
    let Some((root, _)) = hip.headers.clone() else {
        return Err(hip.no_headers());
    };
    let libs = DeviceLibs::find(session.env, &build.device_libs, &toolchain)?;
    let targets = needs_targets.then(|| {
        cx.archs = wanted::request(&build, &cx, &toolchain)?;
        archs::resolve(&cx, false, &toolchain)
    });
    let (clang, lld) = (&toolchain.clang.tool, &toolchain.lld.tool);
    Ok(Rocm {
        clang: clang.program.clone(),
        clang_major: toolchain.major,
        identity: format!("{} {}", clang.identity(), lld.identity()),
        root,
        device_libs: libs.iter().flat_map(DeviceLibs::all_files).collect(),
        targets,
        has_default_targets: cx.archs.texts.is_empty(),
    })
}
