//! The recorded package's `build.rs`.
//!
//! Directives go to the standard output, and bindgen reads the environment of its process, so each build needs a
//! process of its own. This test binary serves as that, which spares a nested Cargo build.

// Tests, unlike the library, read their variables directly.
#![allow(clippy::disallowed_methods)]

use std::path::Path;

use kernelsmith::{AmdgpuBuild, Artifacts, CudaExt, Result};
#[cfg(feature = "cli")]
use kernelsmith::{AscendKernel, Bindings, CMakeRuntime};

use crate::cases::{self, Case};

/// The test to run for a build.
pub const ENTRY_POINT: &str = "build_script::runs_the_named_case";
/// The environment variable that names what to build.
pub const CASE: &str = "RELEASED_CASE";
/// The environment variable that names a setting to leave out, or one of the two values below.
pub const CHANGE: &str = "RELEASED_CHANGE";
pub const ADD_DEFINE: &str = "+define";
pub const NO_PREBUILT: &str = "-prebuilt";

/// Prints `result: LINE` for each line of the result, or `error: KIND: MESSAGE`.
#[test]
fn runs_the_named_case() {
    let Ok(name) = std::env::var(CASE) else {
        // The test runner names none, and a name that is no case must not pass for a build.
        assert!(run("unknown", "").unwrap().is_none());
        return;
    };
    match run(&name, &std::env::var(CHANGE).unwrap_or_default()) {
        Ok(result) => {
            for line in result.expect("there is no such case").lines() {
                println!("result: {line}");
            }
        }
        Err(error) => println!("error: {:?}: {error}", error.kind()),
    }
}

/// The builders share their methods' names, but no trait.
macro_rules! run_case {
    ($builder:ident, $case:expr, $change:expr) => {{
        let mut builder = configure($builder::new($case.name), $case, $change);
        if $change == ADD_DEFINE {
            builder.define("ADDED", None);
        }
        match $change {
            NO_PREBUILT => describe(&builder.compile()?),
            _ => describe(&builder.prebuilt("prebuilt").compile()?),
        }
    }};
}

fn run(name: &str, change: &str) -> Result<Option<String>> {
    if let Some(case) = cases::AMDGPU.iter().find(|case| case.name == name) {
        return Ok(Some(run_case!(AmdgpuBuild, case, change)));
    }
    if let Some(case) = cases::CUDA.iter().find(|case| case.name == name) {
        return Ok(Some(run_case!(CudaExt, case, change)));
    }
    #[cfg(feature = "cli")]
    if let Some(case) = cases::ASCEND.iter().find(|case| case.name == name) {
        return Ok(Some(run_case!(AscendKernel, case, change)));
    }
    match name {
        #[cfg(feature = "cli")]
        "amd_bindings" => amd_bindings().map(Some),
        #[cfg(feature = "cli")]
        "cuda_bindings" => cuda_bindings().map(Some),
        #[cfg(feature = "cli")]
        "runtime_bindings" => runtime_bindings().map(Some),
        _ => Ok(None),
    }
}

fn configure<B>(mut builder: B, case: &Case<B>, left_out: &str) -> B {
    (case.base)(&mut builder);
    for (label, apply) in case.settings {
        if *label != left_out {
            apply(&mut builder);
        }
    }
    builder
}

#[cfg(feature = "cli")]
fn amd_bindings() -> Result<String> {
    let mut build = configure(AmdgpuBuild::new("amd"), &cases::AMDGPU[0], "");
    build
        .include("include")
        .define("LEVEL", "2")
        .prebuilt("prebuilt");
    Ok(show(&build.bindings(
        Bindings::new("params.h").checked_in("bindings/amd.rs"),
    )?))
}

#[cfg(feature = "cli")]
fn cuda_bindings() -> Result<String> {
    let mut build = configure(CudaExt::new("cuda"), &cases::CUDA[0], "");
    build.include("include").prebuilt("prebuilt");
    Ok(show(
        &build.bindings(
            Bindings::new("params.h")
                .derive("Eq")
                .checked_in("bindings/cuda.rs"),
        )?,
    ))
}

#[cfg(feature = "cli")]
fn runtime_bindings() -> Result<String> {
    let runtime = CMakeRuntime::new("rt", "runtime")
        .link_target("rt_core")
        .compile()?;
    let mut bindings = Bindings::new("runtime/include/rt.h");
    bindings
        .allowlist("(rt|RT)_.*")
        .blocklist("rt_hidden")
        .opaque("rt_state");
    bindings
        .rust_enum("rt_kind")
        .newtype_enum("rt_status")
        .flags_enum("rt_flags");
    Ok(show(
        &runtime.bindings(bindings.checked_in("bindings/rt.rs"))?,
    ))
}

fn show(path: &Path) -> String {
    path.display().to_string()
}

/// Names each field, since `Debug` would also print those that are added later.
fn describe(artifacts: &Artifacts) -> String {
    let mut lines = vec![
        format!("steps run {}", artifacts.steps_run()),
        format!("skipped {}", artifacts.skipped()),
        format!("toolchain {:?}", artifacts.toolchain()),
        format!("archs {:?}", artifacts.archs()),
        format!("library {:?}", artifacts.library()),
    ];
    for file in artifacts.files() {
        lines.push(format!("file {}", show(&file)));
        lines.push(format!(
            "  hash {:016x}",
            fnv1a(&std::fs::read(file).unwrap())
        ));
    }
    for module in artifacts.modules() {
        lines.push(format!("module {}", module.name));
        for object in &module.objects {
            lines.push(format!(
                "  object {} {:?} {}",
                object.arch,
                object.format,
                show(&object.path)
            ));
            for kernel in &object.kernels {
                lines.push(format!("    kernel {}", kernel.name));
                let used = kernel.resources;
                let numbers = [
                    used.registers,
                    used.scalar_registers,
                    used.shared_memory,
                    used.stack,
                    used.spills,
                    used.max_threads,
                ];
                lines.push(format!(
                    "      resources {} {numbers:?} {}",
                    kernel.arg_buffer_size, used.dynamic_stack
                ));
                for arg in &kernel.args {
                    lines.push(format!(
                        "      arg {:?} {} {} {:?}",
                        arg.name, arg.offset, arg.size, arg.kind
                    ));
                }
            }
        }
    }
    lines.join("\n")
}

/// A hash that no release of Rust or of a crate can change.
fn fnv1a(bytes: &[u8]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for byte in bytes {
        hash = (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    }
    hash
}
