//! Stands in for the shared cache in a build without the feature `remote`.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::env::BuildEnv;
use crate::env::cache_settings::REMOTE_VARIABLE;

#[derive(Debug)]
pub(super) enum Shared {}

impl Shared {
    pub fn open(env: &BuildEnv) -> Result<Option<Self>> {
        // It is not watched, so that setting it for other crates does not rebuild this one.
        if env.untracked(REMOTE_VARIABLE).is_some() {
            env.warn(format!(
                "{REMOTE_VARIABLE} is ignored: turn on kernelsmith's feature `remote` \
                 in the `[build-dependencies]` of any crate in this build"
            ));
        }
        Ok(None)
    }

    pub fn entries(&self, _key: &str) -> Vec<String> {
        match *self {}
    }

    pub fn download(&self, _digest: &str, _to: &Path) -> Option<()> {
        match *self {}
    }

    pub fn offer(&self, _key: &str, _text: &str, _blobs: Vec<(String, PathBuf)>) {
        match *self {}
    }

    pub fn finish(&self, _env: &BuildEnv) {
        match *self {}
    }
}
