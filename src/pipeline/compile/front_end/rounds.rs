//! Running the compiler until no job has a question left.

use super::job::Job;
use super::vendor::DebugCompiler;
use crate::Result;
use crate::engine::{Engine, Graph};
use crate::pipeline::compile::instances;
use crate::pipeline::compiler::Described;
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;

pub(super) struct Rounds<'a> {
    pub cx: &'a Context<'a>,
    pub request: &'a Request,
    /// Whether the first round stands in for the compile, and so reports the user's errors.
    pub is_check: bool,
    /// Otherwise no question about a type is asked.
    pub wants_types: bool,
}

impl Rounds<'_> {
    /// The steps and their outcomes are added to `described`.
    pub fn finish(
        &self,
        compiler: &impl DebugCompiler,
        jobs: &mut [Job<'_>],
        described: &mut Described,
    ) -> Result<()> {
        let Self { cx, request, .. } = *self;
        loop {
            let mut open: Vec<_> = jobs.iter_mut().filter(|job| !job.is_done).collect();
            if open.is_empty() {
                return Ok(());
            }
            let instance_help = instances::help(cx, request)?;
            let mut graph = Graph::default();
            for job in &open {
                let mut step = job.step(cx, request, compiler, self.is_check, &mut graph)?;
                instances::add_help(&mut step, instance_help.as_deref());
                graph.steps.push(step);
            }
            let outcomes = Engine::new(cx.session).run(&graph)?;
            for (job, outcome) in open.iter_mut().zip(&outcomes) {
                job.refuse_failed_check(cx, outcome, self.is_check)?;
                job.take(cx, outcome, self.wants_types, self.is_check)?;
            }
            described.graph.extend(graph);
            described.outcomes.extend(outcomes);
        }
    }
}
