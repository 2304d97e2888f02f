//! The steps of a CUDA build.

mod arch_sample;
mod code_file;
mod compile;
mod compression;
mod device_link;
mod editors;
mod extern_declarations;
mod extern_variables;
mod front_end;
mod host_functions;
mod library;
mod link_lines;
mod modules;
mod nvcc;
mod planner;
mod preprocessor;
mod resolved;

use super::CudaExt;
use crate::Result;
use crate::pipeline::Context;
use crate::pipeline::compile::front_end::{describe_host_functions, describe_kernels, steps_ahead};
use crate::pipeline::compiler::Plan;
use crate::pipeline::compiler::{Described, Query};
use host_functions::HostCompilers;
use planner::Planner;
use resolved::Resolved;

pub(super) fn plan(build: &CudaExt, cx: &Context<'_>) -> Result<Plan> {
    let resolved = Resolved::find(build, cx)?;
    let mut planner = Planner::new(build, cx, &resolved);
    planner.stage_headers_for_editors();
    planner.stage_instances();
    let product = resolved.empty_product();
    let read_back = if build.output.is_library() {
        planner.library(product)?
    } else {
        planner.modules(product)?
    };
    let extern_check = planner.extern_check()?;
    if build.request.host_functions {
        planner.graph.ahead = steps_ahead(cx, &build.request, &HostCompilers::new(&planner))?;
    }
    Ok(Plan {
        graph: planner.graph,
        read_back: Box::new(move |cx, outcomes| {
            extern_check.run(cx, outcomes)?;
            read_back(cx, outcomes)
        }),
    })
}

pub(super) fn describe(build: &CudaExt, cx: &Context<'_>, query: &Query<'_>) -> Result<Described> {
    let resolved = Resolved::find(build, cx)?;
    let planner = Planner::new(build, cx, &resolved);
    let mut described = describe_kernels(cx, &build.request, &planner, query)?;
    if build.request.host_functions {
        let compilers = HostCompilers::new(&planner);
        describe_host_functions(cx, &build.request, &compilers, query, &mut described)?;
    }
    Ok(Described {
        planned: resolved.empty_product(),
        ..described
    })
}
