//! Telling Cargo what a builder made: `cfg`s for the crate, and what to link.

use std::path::Path;

use crate::Result;
use crate::env::BuildEnv;
use crate::product::{Part, Product};
use crate::util::fs;

pub(super) const CFG_NAMES: [&str; 3] = [BUILT, SKIPPED, ARCH];
const BUILT: &str = "kernelsmith_built";
const SKIPPED: &str = "kernelsmith_skipped";
const ARCH: &str = "kernelsmith_arch";

/// `dir` holds the part's files.
pub(super) fn emit(env: &BuildEnv, part: &Part, dir: &Path) -> Result<()> {
    let product = &part.product;
    if part.skipped.is_some() {
        env.cfg(SKIPPED, &part.name);
    }
    if !product.files().is_empty() {
        env.cfg(BUILT, &part.name);
    }
    for arch in &product.archs {
        env.cfg(ARCH, arch);
    }
    for (name, value) in &product.cfgs {
        env.cfg(name, value);
    }
    if !product.link_libs.is_empty() {
        link(env, product, dir)?;
    }
    Ok(())
}

fn link(env: &BuildEnv, product: &Product, dir: &Path) -> Result<()> {
    env.directive("rustc-link-search", format!("native={}", dir.display()));
    for dir in &product.link_dirs {
        env.directive("rustc-link-search", format!("native={}", dir.display()));
    }
    // `cargo run` and `cargo test` must find each shared library, by its name with a version.
    if let Some(loader_dir) = env.separate_loader_dir() {
        for file in &product.other_files {
            let name = fs::file_name(file);
            if name.contains(".so.") {
                fs::copy(file, &loader_dir.join(name))?;
            }
        }
    }
    for library in &product.link_libs {
        env.directive("rustc-link-lib", library);
    }
    Ok(())
}
