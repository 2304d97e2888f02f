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
    for target in &targets {
        if !has(processor(target)) {
            return Err(unknown(processor(target), &archs.origin, toolchain));
        }
    }
    let compiler = toolchain.name();
    let left_out = left_out.join(", ");
    if targets.is_empty() {
        let headline = format!("{compiler} can build none of {left_out}");
        return Err(Error::input(headline).help("use LLVM 19 or later"));
    }
    if !left_out.is_empty() {
        env.warn(format!("{compiler} cannot build {left_out}; left out"));
    }
    Ok(targets)
}

/// The error for a processor that the compiler lacks. It is either a real one or a typing mistake.
fn unknown(name: &str, origin: &str, toolchain: &Toolchain) -> Error {
    let compiler = toolchain.name();
    if elf_flags::is_processor(name) {
        let headline = format!("{origin} asks for `{name}`, which {compiler} cannot build");
        return Error::input(headline).help("use another LLVM, or leave this target out");
    }
    let mut known: Vec<_> = toolchain.processors.iter().map(String::as_str).collect();
    for (names, _) in FAMILIES {
        known.extend(names.split(' '));
    }
    known.extend(["all", "default"]);
    let nearest = text::nearest(name, known).join(", ");
    let headline = format!("{origin}: `{name}` is no AMD target or family that {compiler} knows");
    Error::input(headline).help(format!("the nearest are {nearest}"))
}
