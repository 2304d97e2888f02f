//! Stands in for the engine in a build with only the feature `prebuilt`, which runs no step and has no cache.

use std::path::Path;

use crate::Result;
use crate::env::cache_settings::CacheSettings;
use crate::env::{BuildEnv, Options};
use crate::inputs::PathRoots;

#[derive(Debug)]
pub(crate) struct Session<'a> {
    pub env: &'a BuildEnv,
    pub roots: PathRoots,
    pub options: Options,
}

impl<'a> Session<'a> {
    pub fn new(env: &'a BuildEnv, build_dir: &Path, options: &Options) -> Result<Self> {
        // A wrong variable is the same error with every set of features.
        let options = options.with_variables(env)?;
        CacheSettings::read(env)?.dir_in_use(env);
        Ok(Self {
            env,
            roots: PathRoots::new(env, build_dir),
            options,
        })
    }
}
