//! Running Python passes in the clang and lld steps of an AMD build.

use super::AmdgpuBuild;
use super::toolchain::Toolchain;
use crate::Result;
use crate::builder::Context;
use crate::engine::Graph;

pub(super) fn settings(_build: &AmdgpuBuild, _cx: &Context<'_>) -> Vec<(String, String)> {
    Vec::new()
}

pub(super) fn attach(_build: &AmdgpuBuild, _cx: &Context<'_>, _toolchain: &Toolchain, graph: Graph) -> Result<Graph> {
    Ok(graph)
}
