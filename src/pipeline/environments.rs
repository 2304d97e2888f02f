//! The environment that each builder of a `Kernels` runs in.

use std::path::Path;

use super::backend::Erased;
use crate::Result;
use crate::engine::Session;
use crate::env::{BuildEnv, Options};

/// Builders with the same variables share one environment, and so one session and one scheduler.
#[derive(Default)]
pub(super) struct Environments {
    distinct: Vec<BuildEnv>,
    /// For each builder, the index of its environment, which is also that of its session.
    pub of_builder: Vec<usize>,
}

impl Environments {
    pub fn new(shared: &BuildEnv, builders: &[Erased]) -> Self {
        let mut environments = Self::default();
        for builder in builders {
            let index = environments.add(shared.with_overrides(&builder.0.request().env));
            environments.of_builder.push(index);
        }
        environments
    }

    fn add(&mut self, env: BuildEnv) -> usize {
        for (index, known) in self.distinct.iter().enumerate() {
            if known.has_same_variables(&env) {
                return index;
            }
        }
        self.distinct.push(env);
        self.distinct.len() - 1
    }

    /// One for each environment.
    pub fn sessions(&self, build_dir: &Path, options: &Options) -> Result<Vec<Session<'_>>> {
        let mut sessions = Vec::new();
        for env in &self.distinct {
            sessions.push(Session::new(env, build_dir, options)?);
        }
        Ok(sessions)
    }
}
