//! The steps of a CUDA build.

mod arch_sample;
mod compile;
mod device;
mod editors;
mod extern_variables;
mod front_end;
mod image;
mod library;
mod link_lines;
mod planner;

use std::collections::HashMap;
use std::path::PathBuf;

use super::cfgs::{CFG_AT_LEAST, CFG_FILE, CFG_VERSION};
use super::cutlass;
use super::python::Headers;
use super::toolkit::Installation;
use super::{CudaExt, CudaOutput, escape, targets, variables};
use crate::engine::Graph;
use crate::pipeline::signatures::{Described, Query};
use crate::pipeline::{self, Backend, Context, Plan, instances, module_names};
use crate::product::Product;
use crate::{Error, Result};
use planner::Planner;

pub(super) fn plan(build: &CudaExt, cx: &Context<'_>) -> Result<Plan> {
    with_planner(build, cx, |mut planner| {
        planner.stage_headers_for_editors();
        planner.stage_instances();
        let product = planner.empty_product();
        let read_back = if build.output.is_library() {
            planner.library(product)?
        } else {
            planner.modules(product)?
        };
        let extern_check = planner.extern_check()?;
        Ok(Plan {
            graph: planner.graph,
            read_back: Box::new(move |cx| {
                extern_check.run(cx)?;
                read_back(cx)
            }),
        })
    })
}

pub(super) fn describe(build: &CudaExt, cx: &Context<'_>, query: &Query<'_>) -> Result<Described> {
    with_planner(build, cx, |planner| {
        Ok(Described {
            planned: planner.empty_product(),
            ..pipeline::front_end::describe(cx, &build.request, &planner, query)?
        })
    })
}

/// Finds the toolkit, and chooses the architectures.
fn with_planner<T>(
    build: &CudaExt,
    cx: &Context<'_>,
    plan: impl FnOnce(Planner<'_>) -> Result<T>,
) -> Result<T> {
    build.module_names(cx)?;
    if build.device_link && build.output == CudaOutput::Ptx {
        return Err(Error::input(
            "device linking makes machine code, so it cannot give `CudaOutput::Ptx`",
        )
        .help("choose `CudaOutput::Fatbin` or `CudaOutput::Cubin`"));
    }
    let toolkit = Installation::find(build, cx.session)?;
    let selection = targets::choose(build, cx, &toolkit.offer)?;
    if cx.session.options.verbose {
        let (name, archs) = (&build.request.name, selection.arch_names().join(", "));
        cx.env.warn(format!(
            "`{name}` is built for {archs} (from {})",
            selection.origin
        ));
    }
    let dirs = [cx.env.root(), &cx.out_dir];
    cx.sources
        .iter()
        .map(PathBuf::as_path)
        .chain(dirs)
        .try_for_each(escape::check_path)?;
    let implicit_flags = [variables::PREPEND_FLAGS, variables::APPEND_FLAGS]
        .iter()
        .map(|name| cx.env.var_words(name))
        .collect::<Result<Vec<_>>>()?;
    let sources: Vec<_> = cx.sources.iter().map(PathBuf::as_path).collect();
    let mut planner = Planner {
        build,
        cx,
        toolkit: &toolkit,
        selection: &selection,
        headers: Headers::find(build, cx.env)?,
        implicit_flags: implicit_flags.concat(),
        graph: Graph::default(),
        instances: instances::plan(cx, &build.request, &sources)?,
        fatbinary: None,
        fatbinary_options: HashMap::new(),
    };
    planner.graph.library_dirs = cutlass::include_dirs(build, cx.env)?;
    plan(planner)
}

impl Planner<'_> {
    /// All that is known before anything is compiled.
    fn empty_product(&self) -> Product {
        Product {
            toolchain: self.toolkit.name.clone(),
            archs: self.selection.arch_names(),
            cfgs: self.cfgs(),
            ..Product::default()
        }
    }

    fn cfgs(&self) -> Vec<(String, String)> {
        let version @ (major, minor) = self.toolkit.version;
        let releases =
            (11..=major).flat_map(|major| (0..=minor.max(9)).map(move |minor| (major, minor)));
        let reached = releases
            .filter(|release| *release <= version)
            .map(|(major, minor)| format!("{major}.{minor}"));
        let files = self
            .selection
            .sources
            .iter()
            .filter(|source| !source.targets.is_empty());
        std::iter::once((CFG_VERSION.into(), format!("{major}.{minor}")))
            .chain(reached.map(|release| (CFG_AT_LEAST.into(), release)))
            .chain(files.map(|source| (CFG_FILE.into(), module_names::stem(&source.path))))
            .collect()
    }
}
