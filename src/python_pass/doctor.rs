//! The Python part of `kernelsmith doctor`.

use super::interpreter::{Interpreter, PythonSetting};
use super::llvm::Llvm;
use crate::Result;
use crate::engine::Session;
use crate::env::EnvPrefix;
use crate::toolchain::llvm::Toolchain;
use crate::toolchain::settings::ToolSettings;

/// What a pass in an `AmdgpuBuild` would use, one line each.
pub(crate) fn doctor(session: &Session<'_>) -> Result<String> {
    let python = Interpreter::find(session, &PythonSetting::default())?;
    let toolchain = Toolchain::find(
        session,
        &ToolSettings::default(),
        &EnvPrefix::default(),
        false,
    )?;
    let (llvm, _) = Llvm::of_toolchain(session, &toolchain)?;
    Ok(format!(
        "Python: {}\nshared library: {}\nLLVM headers: {}",
        python.description,
        python.library.display(),
        llvm.include.display()
    ))
}
