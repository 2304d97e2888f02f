//! What `kernelsmith doctor` says of CUDA.

use super::toolkit::Installation;
use super::toolkit::settings::ToolkitSettings;
use crate::engine::Session;
use crate::{Error, ErrorKind, Result};

/// One line for each tool: its name, version and path, and how it was found.
pub(crate) fn doctor(session: &Session<'_>) -> Result<String> {
    let found = Installation::find_with(&ToolkitSettings::default(), session)?;
    let nvcc = format!(
        "{}: {} (from {})",
        found.name,
        found.nvcc.program.display(),
        found.origin
    );
    let compiler = found.host_compiler.ok_or_else(|| {
        Error::new(ErrorKind::ToolchainMissing, "nvcc has no host compiler")
            .detail(&nvcc)
            .help("install g++ or Visual Studio's C++ tools, or set NVCC_CCBIN")
    })?;
    let version = compiler.version(session);
    let version = version.lines().next().unwrap_or("host compiler");
    Ok(format!(
        "{nvcc}\n{version}: {} (from {})",
        compiler.program.display(),
        compiler.origin
    ))
}
