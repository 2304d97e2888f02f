//! `kernelsmith doctor`.

use super::scratch::Scratch;
use crate::Result;
use crate::engine::Session;
use crate::pipeline::Setup;

type Check = fn(&Session<'_>) -> Result<String>;

const CHECKS: &[(&str, Check)] = &[
    ("AmdgpuBuild", crate::amdgpu::doctor::doctor),
    ("CudaExt", crate::cuda::doctor::doctor),
    ("AscendKernel", crate::ascend::doctor),
    ("CMakeRuntime", crate::cmake::doctor),
    #[cfg(feature = "python-pass")]
    ("Python passes", crate::python_pass::doctor),
];

/// Few machines have every toolchain, so a missing one is reported and is no failure.
pub(super) fn run() -> Result<String> {
    let (scratch, setup) = (Scratch::new(), Setup::default());
    setup.run_in(&setup.env()?, &scratch.0, |session| {
        let section = |(name, check): &(&str, Check)| {
            let (state, text) = check(session).map_or_else(
                |error| ("not usable", error.to_string()),
                |text| ("ready", text),
            );
            let lines = text
                .lines()
                .filter(|line| !line.is_empty())
                .map(|line| format!("  {line}\n"));
            format!("{name}: {state}\n{}", lines.collect::<String>())
        };
        Ok(CHECKS.iter().map(section).collect::<Vec<_>>().join("\n"))
    })
}
