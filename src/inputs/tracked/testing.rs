//! A package in a temporary directory, for unit tests.

use std::path::PathBuf;

use super::file_cache::FileCache;
use super::observer::Observer;
use crate::env::BuildEnv;
use crate::inputs::roots::PathRoots;
use crate::util::fs;

pub(crate) struct Sandbox {
    pub env: BuildEnv,
    pub roots: PathRoots,
    files: FileCache,
    dir: tempfile::TempDir,
}

impl Sandbox {
    /// Each file holds its own name. The build directory is `build`.
    pub fn with(names: &[&str]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let env = BuildEnv::new([("KERNELSMITH_CACHE", "off")], Some(dir.path())).unwrap();
        let roots = PathRoots::new(&env, &dir.path().join("build"));
        let sandbox = Self {
            env,
            roots,
            files: FileCache::default(),
            dir,
        };
        for name in names {
            sandbox.write(name, name);
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(&self.path(name), text).unwrap();
    }

    pub fn observer(&self) -> Observer<'_> {
        Observer {
            env: &self.env,
            roots: &self.roots,
            files: &self.files,
        }
    }
}
