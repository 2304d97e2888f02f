//! Finding LLVM and HIP, and starting a step that runs one of LLVM's tools.

use crate::Result;
use crate::amdgpu::AmdgpuOutput;
use crate::amdgpu::hip_install::Hip;
use crate::engine::{Arg, ResponseFile, Session, Step};
use crate::env::EnvPrefix;
use crate::library::steps::Library;
use crate::toolchain::llvm::{Found, Toolchain};
use crate::toolchain::settings::ToolSettings;

/// lld reads `-flavor gnu` before any response file, and on Windows reads that file by Microsoft's rules.
pub(super) const LLD_RESPONSE_FILE: ResponseFile = ResponseFile {
    option: "@",
    kept: 2,
    is_for_msvc: cfg!(windows),
};

/// The variable in which the system's loader looks for shared libraries.
const LIBRARY_PATH_VARIABLE: &str = if cfg!(target_vendor = "apple") {
    "DYLD_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// The LLVM and the HIP with which to make this kind of output.
pub(in crate::amdgpu) fn find(
    session: &Session<'_>,
    settings: &ToolSettings,
    env_prefix: &EnvPrefix,
    output: AmdgpuOutput,
    minimize: bool,
) -> Result<(Toolchain, Hip)> {
    let mut settings = settings.clone();
    if output.is_library() {
        // HIP 6's headers need a macro that clang 22 dropped. We can define it, but an older clang fits better.
        let release = Hip::find(session.env, &settings, None).release();
        if release.is_some_and(|(major, _)| major < 7) {
            settings.newest_clang = Some(21);
        }
    }
    // Only embedded code objects are minimized.
    let needs_objcopy = minimize && !output.is_library();
    let toolchain = Toolchain::find(session, &settings, env_prefix, needs_objcopy)?;
    // HIP may lie beside this clang, so the search for it comes last.
    let hip = Hip::find(session.env, &settings, Some(&toolchain.prefix));
    Ok((toolchain, hip))
}

/// A step that runs clang, lld or llvm-objcopy, with no arguments yet.
pub(super) fn llvm_step(label: String, program: &Found) -> Step {
    let mut step = Step::new(label, &program.tool);
    if let Some(dir) = &program.library_path {
        let variable = (LIBRARY_PATH_VARIABLE.to_owned(), Arg::path(dir));
        step.action.unkeyed_env.push(variable);
    }
    step
}

/// Tells clang which platform a library's host code is for, if that is not this machine's.
pub(super) fn add_host_target(step: &mut Step, library: &Library<'_>) {
    if library.platform.is_cross() {
        step.arg(format!("--target={}", library.platform.triple));
    }
}
