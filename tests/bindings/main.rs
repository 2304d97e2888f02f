//! Tests of the feature `bindgen`.
//!
//! bindgen reads the variables of its process, so each test starts this program again to run `build_script`.
#![cfg(feature = "bindgen")]

#[path = "../support/mod.rs"]
mod support;

mod build_script;
mod device;
mod macro_fields;
mod manual;
mod runtime;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::*;

fn script(project: &Project) -> Command {
    let mut command = project.as_build_script(std::env::current_exe().unwrap());
    command.args("--exact build_script::main --ignored --nocapture --quiet".split(' '));
    command
}

#[track_caller]
fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap()
}

fn generated(project: &Project) -> PathBuf {
    project.out().join("kernelsmith/k.bindings.rs")
}

/// Has rustc compile the bindings, and with them their assertions and these constant expressions.
#[track_caller]
fn assert_in_rust(project: &Project, conditions: &[&str]) {
    let assertions: String = conditions
        .iter()
        .map(|text| format!("const _: () = assert!({text});\n"))
        .collect();
    let file = project.home.path().join("check.rs");
    project.write(
        &file,
        format!(
            "#![no_std]\ninclude!({:?});\n{assertions}",
            generated(project)
        ),
    );
    let mut rustc = project.command(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.args([
        "--edition=2024",
        "--crate-type=lib",
        "--emit=metadata",
        "-Dwarnings",
        "-Anonstandard_style",
    ]);
    succeeds(
        rustc
            .arg("-Aunnecessary_transmutes")
            .arg("--out-dir")
            .arg(project.home.path())
            .arg(file),
    );
}
