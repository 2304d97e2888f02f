//! What all the steps of one AMD build are planned from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::amdgpu::builder::AmdgpuBuild;
use crate::amdgpu::hip::Hip;
use crate::engine::{Arg, Graph, Step};
use crate::pipeline::Context;
use crate::toolchain::llvm::{Found, Toolchain};
use crate::toolchain::rocm::DeviceLibs;

pub(super) struct Planner<'a> {
    pub build: &'a AmdgpuBuild,
    pub cx: &'a Context<'a>,
    pub toolchain: &'a Toolchain,
    /// One for each source.
    pub languages: Vec<Language>,
    pub libs: Option<DeviceLibs>,
    pub hip: &'a Hip,
    /// The flags of each source.
    pub flags: Vec<Vec<String>>,
    /// `OUT_DIR`, if a source or an include directory lies in it.
    pub generated_in: Option<&'a Path>,
    pub graph: Graph,
    pub kept: Vec<PathBuf>,
    /// Each source that has instances, and the code that asks for them.
    pub instances: BTreeMap<PathBuf, String>,
}

pub(super) fn step_of(action: String, found: &Found) -> Step {
    let mut step = Step::new(action, &found.tool);
    let variable = if cfg!(target_vendor = "apple") {
        "DYLD_LIBRARY_PATH"
    } else {
        "LD_LIBRARY_PATH"
    };
    step.action.unkeyed_env.extend(
        found
            .library_path
            .iter()
            .map(|dir| (variable.to_owned(), Arg::path(dir))),
    );
    step
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    C,
    OpenCl,
    Hip,
}
