//! What a build says and does when its prebuilt folder does not match.

use super::folder::Folder;
use super::manifest::{FIRST_PROVEN_VERSION, Manifest};
use super::mode::{Mode, is_dependency_copy};
use super::paths::ManifestPaths;
use super::{inputs, variables};
use crate::env::{BuildEnv, Variables};
use crate::{Error, ErrorKind, Result};

pub(crate) const RENEW: &str =
    "run `KERNELSMITH_PREBUILT=update cargo build` where the toolchain is installed";

/// Says why a build compiles though it has a prebuilt folder.
pub(crate) fn warn_of_compile(env: &BuildEnv, mismatch: &Error) {
    let mut warning = format!("{}; compiling instead", mismatch.headline());
    // A failed download has a remedy of its own, and its folder is not out of date.
    if !mismatch.has_help() {
        warning += ". Run `KERNELSMITH_PREBUILT=update cargo build` to renew it";
    }
    env.warn(warning);
}

impl Folder {
    /// A mismatch fails a check. Any other build gets it as a value, and goes on to compile.
    pub fn mismatch(&self, env: &BuildEnv, change: &str) -> Result<Error> {
        let error = self.does_not_match(env, change);
        if self.mode == Mode::Check {
            return Err(error.help(RENEW));
        }
        Ok(error)
    }

    fn does_not_match(&self, env: &BuildEnv, change: &str) -> Error {
        let shown = env.show(&self.manifest_path);
        let headline = format!("the prebuilt {shown} does not match: {change}");
        Error::new(ErrorKind::Prebuilt, headline)
    }

    /// The mismatch of a manifest that is not there.
    pub fn describe_absence(&self) -> String {
        let mut targets = Vec::new();
        for other in &self.others {
            targets.extend(other.target.as_deref());
        }
        if targets.is_empty() {
            return "it does not exist".into();
        }
        format!(
            "it does not exist, and the folder serves only the TARGET {}",
            targets.join(", ")
        )
    }

    /// Another value fails a check, and no other build. People set `CPATH` or `CFLAGS` for their whole machine, and a
    /// folder must give them the same code whether or not they could compile.
    pub fn compare_variables(
        &self,
        env: &BuildEnv,
        manifest: &Manifest,
        in_arguments: impl FnOnce() -> Variables,
    ) -> Result<()> {
        // Cargo shows no warning of a dependency's, and would rerun its script for each variable that we read.
        if manifest.version < FIRST_PROVEN_VERSION || is_dependency_copy(env.root()) {
            return Ok(());
        }
        let current = variables::current(env, manifest.variables.keys(), &in_arguments());
        let Some(change) = variables::describe_change(&manifest.variables, &current) else {
            return Ok(());
        };
        if self.mode == Mode::Check {
            let help = format!("unset the variable, and if this error stays, {RENEW}");
            return Err(self.does_not_match(env, &change).help(help));
        }
        self.warn_of_use(env, &change);
        Ok(())
    }

    /// Tells a user whose variable has no effect how to have it obeyed.
    pub fn warn_of_use(&self, env: &BuildEnv, objection: &str) {
        let shown = env.show(&self.manifest_path);
        env.warn(format!(
            "the prebuilt {shown} is used, though {objection}. Set KERNELSMITH_PREBUILT=ignore to compile"
        ));
    }

    /// Says that the folder serves after all. See [`Mode::falls_back_after`].
    pub fn warn_of_fallback(&self, env: &BuildEnv, cause: &Error) {
        let shown = env.show(&self.manifest_path);
        let cause = cause.headline();
        env.warn(format!(
            "the prebuilt {shown} is used, though KERNELSMITH_PREBUILT is `ignore`: {cause}"
        ));
    }

    /// Tells an author of each other host target whose sources have changed since its own update.
    ///
    /// That is no error, since each target may be renewed on a machine of its own.
    pub fn warn_of_other_targets(&self, paths: &ManifestPaths<'_>) {
        for other in &self.others {
            let (Some(target), Some(manifest)) = (&other.target, &other.manifest) else {
                continue;
            };
            if other.target == self.target {
                continue;
            }
            if let Some(file) = inputs::changed_in_package(paths, manifest) {
                paths.env.warn(format!(
                    "the prebuilt {} is out of date, since {file} changed: run the update for {target} too",
                    paths.env.show(&other.manifest_path)
                ));
            }
        }
    }
}
