//! Telling Cargo what a builder made: `cfg`s for the crate, and what to link.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::Result;
use crate::env::BuildEnv;
use crate::product::{Part, Product};
use crate::util::{fs, lock};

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
    for dir in &product.cargo_link.dirs {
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
    for library in &product.cargo_link.libraries {
        if !is_refused_repeat(library, dir) {
            env.directive("rustc-link-lib", library);
        }
    }
    for argument in &product.cargo_link.arguments {
        env.directive("rustc-link-arg", argument);
    }
    Ok(())
}

/// rustc refuses a library with a modifier that is named twice, as by two builders of one script.
fn is_refused_repeat(library: &str, dir: &Path) -> bool {
    static LINKED: Mutex<Vec<(PathBuf, String)>> = Mutex::new(Vec::new());
    if !library.contains(':') {
        return false;
    }
    let build_dir = dir.parent().unwrap_or(dir);
    let mention = (build_dir.to_owned(), library.to_owned());
    let mut linked = lock(&LINKED);
    if linked.contains(&mention) {
        return true;
    }
    linked.push(mention);
    false
}
