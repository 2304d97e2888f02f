//! The steps of an AMD build.
//!
//! [`Planner`] holds what they are planned from. `modules` makes the steps of embedded code objects,
//! and `library` those of a HIP library. `front_end` and `host_functions` make the compiles that only tell types.

mod bundling;
mod checks;
mod compile;
mod cuda_sources;
mod device_link;
mod front_end;
mod host_functions;
mod keep_lists;
mod library;
mod link;
mod modules;
mod planner;
mod sources;
pub(super) mod tools;

use super::AmdgpuBuild;
use crate::Result;
use crate::pipeline::Context;
use crate::pipeline::compile::front_end::{describe_host_functions, describe_kernels, steps_ahead};
use crate::pipeline::compiler::Plan;
use crate::pipeline::compiler::{Described, Query};
use host_functions::HostCompilers;
use planner::Planner;

pub(super) fn plan(build: &AmdgpuBuild, cx: &Context<'_>) -> Result<Plan> {
    let planner = Planner::new(build, cx)?;
    if !build.output.is_library() {
        return planner.plan_modules();
    }
    let mut plan = planner.plan_library()?;
    if build.request.host_functions {
        plan.graph.ahead = steps_ahead(cx, &build.request, &HostCompilers::new(&planner))?;
    }
    Ok(plan)
}

pub(super) fn describe(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    query: &Query<'_>,
) -> Result<Described> {
    let planner = Planner::new(build, cx)?;
    let mut described = describe_kernels(cx, &build.request, &planner, query)?;
    if build.request.host_functions {
        let compilers = HostCompilers::new(&planner);
        describe_host_functions(cx, &build.request, &compilers, query, &mut described)?;
    }
    described.planned.archs = planner.targets;
    Ok(described)
}
