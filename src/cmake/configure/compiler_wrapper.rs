//! Compiling without a compiler wrapper such as sccache where it fails and the compiler alone does not.
//!
//! The build tool starts each compile, so a script of ours stands in the compiler wrapper's place.

use std::path::PathBuf;

use super::arguments::{Arguments, cmake_path};
use super::tree::Tree;
use crate::util::{fs, os, text};
use crate::{Error, Result};

/// Holds the name of a compiler wrapper that failed, and then what it printed.
const LOG: &str = "wrapper.log";

/// The script for a cache variable such as `CMAKE_C_COMPILER_LAUNCHER`.
fn script_for(tree: &Tree<'_>, key: &str) -> PathBuf {
    tree.home.join(key.to_ascii_lowercase())
}

/// Every program that may stand in front of a compiler in the generated commands.
pub(in crate::cmake) fn programs(tree: &Tree<'_>) -> Vec<PathBuf> {
    let mut programs = tree.arguments.wrappers();
    for key in &tree.arguments.optional_wrappers {
        programs.push(script_for(tree, key));
    }
    programs
}

/// Replaces each compiler wrapper that a compile may do without. Windows has no shell for the script.
pub(super) fn add_fallbacks(tree: &Tree<'_>, arguments: &mut Arguments) -> Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    let log = text::quote(tree.home.join(LOG));
    for key in &tree.arguments.optional_wrappers {
        let wrapper = text::quote(arguments.get(key).unwrap_or_default());
        // If the compiler alone fails too, the fault is the source's, and nothing is logged.
        let code = format!(
            r#"#!/bin/sh
if output=$({wrapper} "$@" 2>&1); then
    [ -z "$output" ] || printf '%s\n' "$output"
    exit 0
fi
"$@" || exit
printf '%s\n' {wrapper} "$output" >{log}
"#
        );
        let script = script_for(tree, key);
        fs::write(&script, code)?;
        os::make_executable(&script).map_err(Error::io("write", &script))?;
        arguments.set(key, &cmake_path(&script)?);
    }
    Ok(())
}

/// Warns if a compiler wrapper failed during the build that has just ended.
pub(in crate::cmake) fn warn_of_failure(tree: &Tree<'_>) {
    let log = tree.home.join(LOG);
    let said = fs::read_text(&log, 1 << 20).unwrap_or_default();
    let _ = std::fs::remove_file(log);
    if let Some((wrapper, output)) = said.split_once('\n') {
        tree.session.env.warn(format!(
            "{wrapper} failed where the compiler alone did not, so it was left out; \
             set KERNELSMITH_COMPILER_WRAPPER=off to skip it:\n{}",
            text::first_lines(output, 5)
        ));
    }
}
