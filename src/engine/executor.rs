//! The engine's entry point.

use super::graph::Graph;
use super::schedule::scheduler;
use super::session::Session;
use super::step::Outcome;
use crate::Result;
use crate::env::cache_settings::CacheSettings;

pub(crate) struct Engine<'a> {
    session: &'a Session<'a>,
}

impl<'a> Engine<'a> {
    /// The caller holds the lock on the session's build directory.
    pub fn new(session: &'a Session<'a>) -> Self {
        Self { session }
    }

    /// Brings every output up to date, and returns an outcome for each step.
    ///
    /// After a failure no step starts, those that run are waited for, and finished work is kept.
    pub fn run(&self, graph: &Graph) -> Result<Vec<Outcome>> {
        let env = self.session.env;
        graph.write_staged()?;
        // What is here was left by a build that was killed.
        let _ = std::fs::remove_dir_all(self.session.scratch_root());
        let outcomes = scheduler::run(self.session, graph);
        if let Some(cache) = &self.session.cache {
            cache.finish(env);
        } else if !graph.steps.is_empty() && CacheSettings::read(env)?.enabled {
            env.warn(
                "there is no home directory for the kernel cache: set KERNELSMITH_CACHE_DIR, or \
                 KERNELSMITH_CACHE=off",
            );
        }
        outcomes
    }
}
