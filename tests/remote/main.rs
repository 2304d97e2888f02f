//! Tests of the feature `remote`, against real nginx on loopback.
#![cfg(all(feature = "remote", feature = "cmake", unix))]

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/toolkit.rs"]
mod toolkit;

mod bad_servers;
mod downloads;
mod git_headers;
mod network;
mod runtimes;
mod sharing;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use kernelsmith::{AmdgpuBuild, Artifacts};
use support::nginx::{Nginx, forget_network_settings};
use support::*;

const URL: &str = "KERNELSMITH_REMOTE_CACHE";
const WRITE: &str = "KERNELSMITH_REMOTE_CACHE_WRITE";
const TOKEN: &str = "KERNELSMITH_REMOTE_CACHE_TOKEN";

/// A checkout with a home and a cache of its own. Its kernel stores `value`.
fn machine(url: &str, value: u32) -> Project {
    let mut project = Project::new();
    forget_network_settings(&mut project);
    let home = project.home.path().to_owned();
    project
        .env(URL, url)
        .env("HOME", home)
        .env("KERNELSMITH_CLANG", "clang-22");
    let source = "#include \"value.h\"\n[[clang::amdgpu_kernel]] void k(int *p) { *p = VALUE; }\n";
    project
        .write("k/a.c", source)
        .write("k/value.h", format!("#define VALUE {value}\n"));
    project
}

fn writer(url: &str, value: u32) -> Project {
    let mut project = machine(url, value);
    project.env(WRITE, "on");
    project
}

fn builder() -> AmdgpuBuild {
    AmdgpuBuild::new("k").file("k/a.c").arch("gfx90a").clone()
}

fn build(project: &Project) -> Artifacts {
    project.kernels().add(&builder()).compile().unwrap()
}

fn contents(built: &Artifacts) -> Vec<Vec<u8>> {
    let files = built.files();
    files.iter().map(|file| fs::read(file).unwrap()).collect()
}

/// The server's files whose names end in this.
fn files_on(server: &Nginx, extension: &str) -> Vec<PathBuf> {
    let mut files = files_below(&server.files());
    files.retain(|file| file.extension().unwrap() == extension);
    assert!(!files.is_empty());
    files
}

/// Runs the calling test again in a process of its own, as a build script, so that we see what it tells Cargo.
///
/// That test must start with `if is_build_script()`. A real script would have Cargo compile the crate again.
fn as_build_script(project: &Project, test: &str) -> Command {
    let mut command = project.as_build_script(std::env::current_exe().unwrap());
    command.args([test, "--exact", "--include-ignored", "--nocapture"]);
    command.env("HOST", "x86_64-unknown-linux-gnu");
    command
}

fn is_build_script() -> bool {
    variable("TARGET").is_some() && variable("OUT_DIR").is_some()
}

/// The work of such a script. It leaves the code in the package, as `object`.
fn build_script() {
    let built = builder().compile().unwrap();
    println!("steps run: {}.", built.steps_run());
    fs::copy(&built.files()[0], "object").unwrap();
}
