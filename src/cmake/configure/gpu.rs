//! Giving a project that asks for CUDA or HIP the toolchain that the kernel builders would use.

use std::path::PathBuf;
use std::rc::Rc;

use super::arguments::GpuSetup;
use super::toolchains::Need;
use super::tree::Tree;
use crate::Result;
use crate::cmake::file_api::{Model, compile_fragments, items};
use crate::cuda::for_cmake::DefaultPtx;

/// The file in which `needs.cmake` notes each language that the project asked for.
const NEEDS: &str = "needs";
/// `needs.cmake` makes this file if the project named no CUDA architectures, and so got ours.
pub(super) const DEFAULTED: &str = "defaulted-CUDA";

pub(in crate::cmake) fn needs_file(tree: &Tree<'_>) -> PathBuf {
    tree.home.join(NEEDS)
}

pub(in crate::cmake) fn last_needs(tree: &Tree<'_>) -> String {
    std::fs::read_to_string(needs_file(tree)).unwrap_or_default()
}

/// The tree's arguments, with a toolchain for each language that the project has asked for so far.
pub(in crate::cmake) fn setup(tree: &Tree<'_>) -> Result<Rc<GpuSetup>> {
    let needs = last_needs(tree);
    if let Some(known) = tree.gpu_setups.borrow().get(&needs) {
        return Ok(Rc::clone(known));
    }
    let setup = Rc::new(find_toolchains(tree, &needs)?);
    tree.gpu_setups
        .borrow_mut()
        .insert(needs, Rc::clone(&setup));
    Ok(setup)
}

/// Whether the project asked for a toolchain that was not found.
pub(in crate::cmake) fn lacks_toolchain(tree: &Tree<'_>) -> bool {
    setup(tree).is_ok_and(|setup| setup.missing.is_some())
}

fn find_toolchains(tree: &Tree<'_>, needs: &str) -> Result<GpuSetup> {
    let mut setup = GpuSetup {
        arguments: tree.arguments.clone(),
        identity: String::new(),
        roots: Vec::new(),
        missing: None,
        default_ptx: None,
    };
    let mut languages = Vec::new();
    for line in needs.lines() {
        if let Some(need) = Need::parse(tree, line) {
            need.add_toolchain(&mut setup)?;
            languages.push(need.language);
        }
    }
    setup
        .arguments
        .set("KERNELSMITH_ANSWERED", &languages.join(";"));
    Ok(setup)
}

/// Warns if one of these targets is compiled to portable PTX because nobody named an architecture.
pub(in crate::cmake) fn warn_of_default(
    tree: &Tree<'_>,
    model: &Model,
    targets: &[String],
) -> Result<()> {
    if !tree.home.join(DEFAULTED).exists() {
        return Ok(());
    }
    let setup = setup(tree)?;
    let Some(DefaultPtx { arch, warning }) = &setup.default_ptx else {
        return Ok(());
    };
    // The project may have set other architectures after it enabled the language.
    let flag = format!("code=[{arch}]");
    for target in model.closure(targets)? {
        for group in items(&target["compileGroups"]) {
            if compile_fragments(group).any(|fragment| fragment.contains(&flag)) {
                tree.session.env.warn(warning);
            }
        }
    }
    Ok(())
}
