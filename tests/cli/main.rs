//! The `kernelsmith` command, and the package as people install it.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

mod amdgpu;
mod commands;
mod installed;

/// The command with these blank-separated arguments.
fn kernelsmith(project: &support::Project, args: &str) -> std::process::Command {
    let mut command = project.command(env!("CARGO_BIN_EXE_kernelsmith"));
    command.args(args.split(' '));
    command
}
