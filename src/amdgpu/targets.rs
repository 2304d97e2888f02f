//! The targets to build, checked against the compiler.

use super::archs::{FAMILIES, Selection, choose};
use super::elf_flags;
use crate::env::BuildEnv;
use crate::pipeline::archs::ArchRequest;
use crate::toolchain::llvm::Toolchain;
use crate::util::text;
use crate::{Error, Result};

/// `gfx90a` for `gfx90a:xnack+`.
pub(super) fn processor(target: &str) -> &str {
    target.split(':').next().unwrap_or(target)
}

pub(super) fn resolve(
    env: &BuildEnv,
    archs: &ArchRequest,
    fold: bool,
    toolchain: &Toolchain,
) -> Result<Vec<String>> {
    let has = |name: &str| toolchain.processors.iter().any(|known| known == name);
    let Selection { targets, left_out } = choose(archs, fold, has)?;
    let compiler = toolchain.name();
    if let Some(unknown) = targets
        .iter()
        .map(|target| processor(target))
        .find(|name| !has(name))
    {
        let origin = &archs.origin;
        if elf_flags::is_processor(unknown) {
            return Err(Error::input(format!(
                "{origin} asks for `{unknown}`, which {compiler} cannot build"
            ))
            .help("use another LLVM, or leave this target out"));
        }
        let families = FAMILIES.iter().flat_map(|(names, _)| names.split(' '));
        let known = toolchain
            .processors
            .iter()
            .map(String::as_str)
            .chain(families)
            .chain(["all", "default"]);
        return Err(Error::input(format!(
            "{origin}: `{unknown}` is no AMD target or family that {compiler} knows"
        ))
        .help(format!(
            "the nearest are {}",
            text::nearest(unknown, known).join(", ")
        )));
    }
    if targets.is_empty() {
        return Err(Error::input(format!(
            "{compiler} can build none of {}",
            left_out.join(", ")
        ))
        .help("use LLVM 19 or later"));
    }
    if !left_out.is_empty() {
        env.warn(format!(
            "{compiler} cannot build {}; left out",
            left_out.join(", ")
        ));
    }
    Ok(targets)
}
