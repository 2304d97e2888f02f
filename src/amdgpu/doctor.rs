//! The AMD part of `kernelsmith doctor`.

use std::path::Path;

use super::hip_install::Hip;
use crate::Result;
use crate::engine::Session;
use crate::env::EnvPrefix;
use crate::toolchain::llvm::{Found, Toolchain};
use crate::toolchain::rocm::DeviceLibs;
use crate::toolchain::settings::{DeviceLibsSetting, ToolSettings};
use crate::util::fs::{self, RealPath};

/// The LLVM that each ROCm release is built with. An older clang cannot read its device libraries.
const LLVM_OF_ROCM: [((u32, u32), u32); 3] = [((6, 2), 18), ((6, 4), 19), ((7, 0), 20)];

/// The tools that a build would use, one on each line.
pub(crate) fn doctor(session: &Session<'_>) -> Result<String> {
    let settings = ToolSettings::default();
    let toolchain = Toolchain::find(session, &settings, &EnvPrefix::default(), true)?;
    let mut lines = vec![
        describe_tool("clang", &toolchain.clang),
        describe_tool("lld", &toolchain.lld),
    ];
    if let Some(objcopy) = &toolchain.objcopy {
        lines.push(describe_tool("llvm-objcopy", objcopy));
    }

    let device_libs = match DeviceLibs::find(session, &DeviceLibsSetting::Search, &toolchain)? {
        Some(libs) => libs.dir.display().to_string(),
        None => "none (OpenCL's built-ins and HIP's math need ROCm 6.3 or later)".into(),
    };
    lines.push(format!("device libraries: {device_libs}"));

    let hip = Hip::find(session.env, &settings, Some(&toolchain.prefix));
    lines.extend(describe_hip(&hip, toolchain.major));
    Ok(lines.join("\n"))
}

fn describe_tool(name: &str, found: &Found) -> String {
    // llvm-objcopy's version is empty.
    let name = format!("{name} {}", found.version);
    let program = found.tool.program.display();
    format!("{}: {program} ({})", name.trim_end(), found.origin)
}

/// Where HIP's headers and runtime are, and then any way in which they fit neither each other nor clang.
fn describe_hip(hip: &Hip, clang_major: u32) -> Vec<String> {
    let headers = hip.headers.as_ref().map(|(root, _)| root.as_path());
    let runtime = hip.runtime().ok().and_then(|file| file.real_path().ok());
    let version = match hip.release() {
        Some((major, minor)) => format!(" {major}.{minor}"),
        None => String::new(),
    };
    let mut lines = vec![
        format!("HIP headers{version}: {}", path_or_none(headers)),
        format!("HIP runtime: {}", path_or_none(runtime.as_deref())),
    ];
    let Some(release) = hip.release() else {
        return lines;
    };
    if let Some((major, minor)) = runtime.as_deref().and_then(release_of_runtime)
        && (major, minor) != release
    {
        lines.push(format!(
            "mismatch: the headers are of HIP{version}, and the runtime is {major}.{minor}"
        ));
    }
    if let Some((_, llvm)) = LLVM_OF_ROCM.iter().rfind(|(rocm, _)| *rocm <= release)
        && clang_major < *llvm
    {
        lines.push(format!(
            "mismatch: HIP{version} needs clang {llvm} or later"
        ));
    }
    lines
}

fn path_or_none(path: Option<&Path>) -> String {
    match path {
        Some(path) => path.display().to_string(),
        None => "none (libraries need it)".into(),
    }
}

/// From a name such as `libamdhip64.so.6.3.42134`.
fn release_of_runtime(file: &Path) -> Option<(u32, u32)> {
    let name = fs::file_name(file);
    let mut numbers = name.split('.').filter_map(|part| part.parse().ok());
    let major = numbers.next()?;
    let minor = numbers.next()?;
    Some((major, minor))
}
