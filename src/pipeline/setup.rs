//! The surroundings of one build: its environment, its directory and its options.

use std::path::{Path, PathBuf};

use super::leftovers;
use crate::engine::Session;
use crate::env::{BuildEnv, Options, Overrides};
use crate::util::fs;
use crate::{Error, Result};

/// Ours, in `OUT_DIR`.
const DIR: &str = "kernelsmith";

#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    pub env: Overrides,
    pub root: Option<PathBuf>,
    pub options: Options,
}

impl Setup {
    pub fn env(&self) -> Result<BuildEnv> {
        BuildEnv::from_process(&self.env, self.root.as_deref())
    }

    /// Runs `work` with sole use of our directory, which is in `OUT_DIR` or else in `out_dir`. Then tells Cargo.
    pub fn run<T>(
        &self,
        out_dir: Option<&Path>,
        work: impl FnOnce(&Session<'_>) -> Result<T>,
    ) -> Result<T> {
        self.env()?.run(|env| {
            // `out_dir` is shared by all profiles, so under Cargo it only gets copies.
            let build_dir = match (env.cargo_out_dir(), out_dir) {
                (Some(out), _) => env.absolute(out).join(DIR),
                (None, Some(out)) => env.absolute(out).join(".kernelsmith"),
                (None, None) => {
                    return Err(Error::input(
                        "there is no directory to build in, since this is not a build script",
                    )
                    .help("call `out_dir`"));
                }
            };
            self.run_in(env, &build_dir, work)
        })
    }

    pub fn run_in<T>(
        &self,
        env: &BuildEnv,
        build_dir: &Path,
        work: impl FnOnce(&Session<'_>) -> Result<T>,
    ) -> Result<T> {
        fs::utf8(build_dir)?;
        let _sole_use = fs::lock_dir(build_dir)?;
        if env
            .cargo_out_dir()
            .is_some_and(|out| build_dir == env.absolute(out).join(DIR))
        {
            leftovers::set_aside(build_dir);
        }
        work(&Session::new(env, build_dir, &self.options)?)
    }
}
