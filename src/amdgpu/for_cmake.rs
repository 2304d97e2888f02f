//! What an [`AmdgpuBuild`](super::AmdgpuBuild) would compile a library with, for a CMake project that enables HIP.

use std::path::PathBuf;

use super::hip::{self, HipLibraries};
use super::plan::tools;
use super::{AmdgpuOutput, backend, requested_archs, targets};
use crate::Result;
use crate::engine::Session;
use crate::env::{BuildEnv, EnvPrefix};
use crate::library::link::search::Sdk;
use crate::pipeline::Request;
use crate::pipeline::archs::ArchRequest;
use crate::toolchain::llvm::Toolchain;
use crate::toolchain::rocm::DeviceLibs;
use crate::toolchain::settings::{DeviceLibsSetting, ToolSettings};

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
/// `prebuilt_archs` are those of the project's prebuilt folder, if it has one.
pub(crate) fn find(
    session: &Session<'_>,
    clang: Option<&str>,
    needs_targets: bool,
    prebuilt_archs: Option<&[String]>,
) -> Result<Rocm> {
    // The variables that name an `AmdgpuBuild`'s architectures serve here too.
    let env_prefix = EnvPrefix::default();
    let variables = backend::arch_variables(&env_prefix);
    let mut request = Request::default();
    if let Some(archs) = prebuilt_archs {
        request.prebuilt = Some(PathBuf::new());
        request.default_archs = archs.to_vec();
    }
    let mut archs = ArchRequest::choose(session.env, &request, &variables, &[]);
    let settings = ToolSettings {
        clang: clang.map(PathBuf::from),
        ..ToolSettings::default()
    };
    let (toolchain, hip) = tools::find(
        session,
        &settings,
        &env_prefix,
        AmdgpuOutput::StaticLib,
        false,
    )?;
    let Some((root, _)) = hip.headers.clone() else {
        return Err(hip.no_headers());
    };
    let libs = DeviceLibs::find(session, &DeviceLibsSetting::Search, &toolchain)?;
    let targets = if needs_targets {
        Some(choose_targets(session.env, &mut archs, &toolchain))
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
        has_default_targets: archs.texts.is_empty(),
    })
}

/// Where ROCm's libraries are. The user of a prebuilt runtime may have them and no compiler.
pub(crate) fn library_dirs(env: &BuildEnv) -> Vec<PathBuf> {
    let roots = hip::roots(env, &ToolSettings::default(), None);
    HipLibraries::below(&roots).library_dirs().to_vec()
}

fn choose_targets(
    env: &BuildEnv,
    archs: &mut ArchRequest,
    toolchain: &Toolchain,
) -> Result<Vec<String>> {
    requested_archs::expand_native(env, toolchain, archs)?;
    targets::resolve(env, archs, false, toolchain)
}
