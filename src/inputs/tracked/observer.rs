//! What it takes to make an observation, or to check one.

use super::file_cache::FileCache;
use crate::env::BuildEnv;
use crate::inputs::roots::PathRoots;

/// One build's view of the environment and the file system.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observer<'a> {
    pub env: &'a BuildEnv,
    pub roots: &'a PathRoots,
    pub files: &'a FileCache,
}
