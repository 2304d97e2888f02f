//! Stands in for `compiler` without the feature `cuda`.

use std::path::{Path, PathBuf};

use super::archs::Available;
use super::builder::CudaExt;
use super::libraries::CudaLibraries;
use super::toolkit_info::Toolkit;
use crate::Result;
use crate::engine::Session;
use crate::library::link::flags::LinkFlags;
use crate::pipeline::Context;
use crate::pipeline::backend::cannot_compile;
use crate::product::{ObjectInfo, Product};

pub(super) fn find_toolkit(_: &CudaExt, _: &Session<'_>) -> Result<(Toolkit, Box<dyn Available>)> {
    Err(cannot_compile())
}

pub(super) fn library_dirs(
    _: &CudaExt,
    _: &Context<'_>,
    _: &Product,
    _: &LinkFlags,
) -> (CudaLibraries, Vec<PathBuf>) {
    Default::default()
}

/// With no reader, each offset that is in doubt counts as unknown.
pub(super) fn read_again(_: &Context<'_>, _: &Path) -> Vec<ObjectInfo> {
    Vec::new()
}
