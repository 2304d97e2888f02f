//! The steps of an AMD build.
//!
//! [`Planner`] holds what they are planned from. `modules` makes the steps of embedded code objects,
//! and `library` those of a HIP library. `front_end` makes the compiles that only tell the kernels' types.

mod bundling;
mod checks;
mod compile;
mod device_link;
mod front_end;
mod keep_lists;
mod library;
mod link;
mod modules;
mod planner;
mod sources;
pub(super) mod tools;

use super::AmdgpuBuild;
use crate::Result;
use crate::pipeline::compiler::Plan;
use crate::pipeline::compiler::{Described, Query};
use crate::pipeline::{self, Context};
use planner::Planner;

pub(super) fn plan(build: &AmdgpuBuild, cx: &Context<'_>) -> Result<Plan> {
    let planner = Planner::new(build, cx)?;
    if build.output.is_library() {
        planner.plan_library()
    } else {
        planner.plan_modules()
    }
}

pub(super) fn describe(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    query: &Query<'_>,
) -> Result<Described> {
    let planner = Planner::new(build, cx)?;
    let mut described =
        pipeline::compile::front_end::describe(cx, &build.request, &planner, query)?;
    described.planned.archs = planner.targets;
    Ok(described)
}
