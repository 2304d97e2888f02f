//! Giving a project that asks for CUDA or HIP the toolchain that the kernel builders would use.

use std::path::PathBuf;

use super::arguments::Answer;
use super::tree::Tree;
use crate::Result;

/// The file in which `needs.cmake` notes each language that the project asked for.
const NEEDS: &str = "needs";

pub(in crate::cmake) fn needs_file(tree: &Tree<'_>) -> PathBuf {
    tree.home.join(NEEDS)
}

pub(in crate::cmake) fn last_needs(tree: &Tree<'_>) -> String {
    std::fs::read_to_string(needs_file(tree)).unwrap_or_default()
}

pub(in crate::cmake) fn answer(tree: &Tree<'_>, needs: &str) -> Result<Answer> {
    let mut answer = Answer {
        arguments: tree.arguments.clone(),
        identity: String::new(),
        roots: Vec::new(),
        missing: None,
    };
    // Without a builder's feature there is no toolchain to agree on, and so no cause to stop CMake.
    let mut languages = Vec::new();
    if !cfg!(feature = "cuda") {
        languages.push("CUDA");
    }
    if !cfg!(feature = "amdgpu") {
        languages.push("HIP");
    }
    for line in needs.lines() {
        let [language, chosen, compiler] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        languages.push(language);
        #[cfg(not(any(feature = "amdgpu", feature = "cuda")))]
        let _ = (chosen, compiler);
        #[cfg(feature = "cuda")]
        if language == "CUDA" {
            super::toolchains::add_cuda(tree, chosen, compiler, &mut answer)?;
        }
        #[cfg(feature = "amdgpu")]
        if language == "HIP" {
            super::toolchains::add_hip(tree, chosen, compiler, &mut answer)?;
        }
    }
    answer
        .arguments
        .set("KERNELSMITH_ANSWERED", &languages.join(";"));
    Ok(answer)
}
