//! The steps of one builder: planning them, running them, and reading what they made.

use std::path::PathBuf;

use super::instances;
use crate::Result;
use crate::engine::{Engine, Graph, Outcome, Session};
use crate::launchers::signatures::Signatures;
use crate::pipeline::backend::{Backend, cannot_compile};
use crate::pipeline::compiler::{Described, Query, ReadBack};
use crate::pipeline::context::Context;
use crate::product::{Product, cpp_names};

/// It is empty until [`Steps::plan`] or a run of the front end adds to it.
#[derive(Default)]
pub(in crate::pipeline) struct Steps {
    pub graph: Graph,
    /// One for each step that has run, in the same order.
    pub(super) outcomes: Vec<Outcome>,
    /// How many of the steps in [`Graph::ahead`] ran their tool.
    run_ahead: usize,
    read_back: Option<ReadBack>,
}

impl Steps {
    /// Finds the toolchain, and plans the compile.
    pub fn plan(&mut self, cx: &Context<'_>, backend: &dyn Backend) -> Result<()> {
        let plan = backend.compiler().ok_or_else(cannot_compile)?.plan(cx)?;
        self.graph = plan.graph;
        let instance_help = instances::help(cx, backend.request())?;
        for step in &mut self.graph.steps {
            step.limits = backend.request().limits;
            instances::add_help(step, instance_help.as_deref());
        }
        self.read_back = Some(plan.read_back);
        Ok(())
    }

    /// Runs the planned steps of several builders under one scheduler.
    pub fn run_all(session: &Session<'_>, all: Vec<&mut Self>) -> Result<()> {
        let mut graph = Graph::default();
        for steps in &all {
            graph.extend(steps.graph.clone());
            graph.steps.extend_from_slice(&steps.graph.ahead);
        }
        let mut outcomes = Engine::new(session).run(&graph)?.into_iter();
        for steps in all {
            steps.outcomes = outcomes.by_ref().take(steps.graph.steps.len()).collect();
            let ahead = outcomes.by_ref().take(steps.graph.ahead.len());
            steps.run_ahead = ahead.filter(|outcome| outcome.ran).count();
        }
        Ok(())
    }

    /// What the steps made, and the signatures if the builder needs them.
    pub fn read_back(
        &mut self,
        cx: &Context<'_>,
        backend: &dyn Backend,
        checked_in: Option<&Signatures>,
    ) -> Result<(Product, Option<Signatures>)> {
        let read_back = self.read_back.take().ok_or_else(cannot_compile)?;
        let mut product = read_back(cx, &self.outcomes)?;
        // These go into a prebuilt folder too, since a build that only reads one cannot demangle.
        cpp_names::add(product.objects_mut());

        let request = backend.request();
        if !request.describes_kernels() && !request.host_functions {
            return Ok((product, None));
        }
        let query = Query {
            is_check: false,
            stored: checked_in,
        };
        let mut described = self.describe(cx, backend, &query)?;
        described.add_to(cx, request, &mut product)?;
        Ok((product, Some(described.take_signatures(checked_in))))
    }

    /// Runs the front end in place of the compile. The product has its architectures and `cfg`s, and no code.
    pub fn check(
        &mut self,
        cx: &Context<'_>,
        backend: &dyn Backend,
        checked_in: Option<&Signatures>,
    ) -> Result<(Product, Signatures)> {
        let query = Query {
            is_check: true,
            stored: checked_in,
        };
        let mut described = self.describe(cx, backend, &query)?;
        let signatures = described.take_signatures(checked_in);
        Ok((described.planned, signatures))
    }

    /// The signatures of a prebuilt folder's code. A crate that ships one need not compile here, so no failure counts.
    pub fn confirm_signatures(
        &mut self,
        cx: &Context<'_>,
        backend: &dyn Backend,
        checked_in: Option<&Signatures>,
        product: &Product,
    ) -> Option<Signatures> {
        let query = Query {
            is_check: false,
            stored: checked_in,
        };
        let mut described = self.describe(cx, backend, &query).ok()?;
        if !described.failed.is_empty() {
            return None;
        }
        described.compare_with(product);
        Some(described.take_signatures(checked_in))
    }

    fn describe(
        &mut self,
        cx: &Context<'_>,
        backend: &dyn Backend,
        query: &Query<'_>,
    ) -> Result<Described> {
        let compiler = backend.compiler().ok_or_else(cannot_compile)?;
        let mut described = compiler.describe(cx, query)?;
        self.graph.extend(std::mem::take(&mut described.graph));
        self.outcomes.append(&mut described.outcomes);
        Ok(described)
    }

    /// How many steps ran their tool, as opposed to reusing a result.
    pub fn count_run(&self) -> usize {
        self.run_ahead + self.outcomes.iter().filter(|outcome| outcome.ran).count()
    }

    /// The files that the steps write, and the scratch directories that they keep.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.graph.outputs().map(PathBuf::from).collect();
        for (path, _) in &self.graph.staged {
            paths.push(path.clone());
        }
        for step in &self.graph.steps {
            paths.extend(step.kept_scratch().map(PathBuf::from));
        }
        paths
    }
}
