//! What a build script says about how the work is run, as opposed to what is made.

use std::path::PathBuf;

use super::build_env::BuildEnv;
use crate::Result;

/// What a program can set. Each has an environment variable too.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub verbose: bool,
    pub no_progress: bool,
    pub compiler_wrapper: Option<PathBuf>,
}

impl Options {
    /// These options, after `KERNELSMITH_VERBOSE` has had its say.
    pub fn with_variables(&self, env: &BuildEnv) -> Result<Self> {
        let mut options = self.clone();
        if let Some(verbose) = env.var_switch("KERNELSMITH_VERBOSE")? {
            options.verbose = verbose;
        }
        Ok(options)
    }
}

/// What the crate's author knows of a step before it has ever run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct JobLimits {
    pub jobs: Option<usize>,
    /// In bytes.
    pub memory: u64,
}
