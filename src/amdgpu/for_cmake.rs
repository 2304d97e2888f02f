//! What an [`AmdgpuBuild`] would compile a library with, for a CMake project that enables HIP.

use std::path::PathBuf;

use super::plan::tools;
use super::{AmdgpuBuild, AmdgpuOutput, requested_archs, targets};
use crate::engine::Session;
use crate::pipeline::Context;
use crate::toolchain::llvm::Toolchain;
use crate::toolchain::rocm::DeviceLibs;
use crate::toolchain::settings::{DeviceLibsSetting, ToolSettings};
use crate::{Result, pipeline};

pub(crate) struct Rocm {
    pub clang: PathBuf,
    pub clang_major: u32,
    /// Changes when clang or lld does.
    pub identity: String,
    /// The directory above HIP's `include`.
    pub root: PathBuf,
    pub device_libs: Vec<PathBuf>,
    /// `None` unless they were asked for.
    pub targets: Option<Result<Vec<String>>>,
    /// Whether no variable names the targets.
    pub has_default_targets: bool,
}

/// Targets are chosen only if needed, since choosing may give a warning.
pub(crate) fn find(
    session: &Session<'_>,
    name: &str,
    clang: Option<&str>,
    needs_targets: bool,
) -> Result<Rocm> {
    // The variables that name an `AmdgpuBuild`'s architectures serve here too.
    let mut cx = pipeline::backend::context(session, &AmdgpuBuild::new(name))?;
    let settings = ToolSettings {
        clang: clang.map(PathBuf::from),
        ..ToolSettings::default()
    };
    let (toolchain, hip) = tools::find(session, &settings, AmdgpuOutput::StaticLib, false)?;
    let Some((root, _)) = hip.headers.clone() else {
        return Err(hip.no_headers());
    };
    let libs = DeviceLibs::find(session.env, &DeviceLibsSetting::Search, &toolchain)?;
    let targets = if needs_targets {
        Some(choose_targets(&mut cx, &toolchain))
    } else {
        None
    };
    let clang = &toolchain.clang.tool;
    let lld = &toolchain.lld.tool;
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

fn choose_targets(cx: &mut Context<'_>, toolchain: &Toolchain) -> Result<Vec<String>> {
    requested_archs::expand_native(cx.env, toolchain, &mut cx.archs)?;
    targets::resolve(cx, false, toolchain)
}
