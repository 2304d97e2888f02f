//! The `kernelsmith` command: a thin layer over the library.

mod amdgpu;
mod ascend;
mod cache;
mod doctor;
mod host_file;
mod inspect;
mod scratch;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

/// Compile and inspect AMD, NVIDIA and Ascend device code.
#[derive(Parser)]
#[command(name = "kernelsmith", version)]
enum Command {
    /// Show each toolchain that a build would use, or what to install
    Doctor,
    /// List the architectures and kernels in code objects
    Inspect(inspect::Args),
    /// Show, trim or clear the cache
    Cache(cache::Args),
    /// Build AMD code objects, with the flags of IREE's amdgpu_device_binaries.py
    Amdgpu(Box<amdgpu::Args>),
    /// Build an Ascend C operator, with the flags of CANN's ascendc_compile_kernel.py
    Ascend(Box<ascend::Args>),
}

/// Runs the command with the arguments of the process.
pub fn main() -> ExitCode {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    if args.get(1).is_some_and(|command| command == "ascend") {
        args = args.into_iter().map(ascend::long_form).collect();
    }
    let result = match Command::parse_from(args) {
        Command::Doctor => doctor::run(),
        Command::Inspect(args) => inspect::run(&args),
        Command::Cache(args) => cache::run(&args),
        Command::Amdgpu(args) => amdgpu::run(*args),
        Command::Ascend(args) => ascend::run(*args),
    };
    // A reader such as `head` may close the pipe, where `println!` would panic.
    match result {
        Ok(text) => _ = writeln!(std::io::stdout(), "{}", text.trim_end()),
        Err(error) => {
            _ = writeln!(std::io::stderr(), "error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
