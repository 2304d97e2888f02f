//! Starting a program with this build's environment.

use std::path::Path;
use std::process::Command;

use super::build_env::{BuildEnv, TOKEN_VARIABLE, variable_name};
use super::tools::{NEVER_PASSED, Variables, is_unkeyed};
use crate::util::lock;
use crate::util::text::is_listed;

/// Whether a variable is one of ours or of Cargo's, which are not meant for a compiler.
pub(crate) fn is_never_passed(name: &str) -> bool {
    is_listed(NEVER_PASSED, name)
}

/// A `cc::Build` whose programs do not get the shared cache's token from this process.
pub(crate) fn without_token(mut build: cc::Build) -> cc::Build {
    // `cc` can only set a variable, and not remove one.
    build.env(TOKEN_VARIABLE, "");
    build
}

impl BuildEnv {
    /// A command that gets only the unkeyed environment variables.
    pub fn tool_command(&self, program: &Path) -> Command {
        let mut command = self.command(program);
        command.env_clear();
        // Listed once, since a build script is not optimised and starts many tools.
        let unkeyed = self.unkeyed.get_or_init(|| {
            self.names()
                .filter(|name| is_unkeyed(name))
                .map(Into::into)
                .collect()
        });
        for name in unkeyed {
            if let Some(value) = self.untracked(name) {
                command.env(name, value);
            }
        }
        command
    }

    /// Whether a tool would inherit the variable, even if empty.
    pub fn passes_on(&self, name: &str) -> bool {
        self.vars.contains_key(&variable_name(name.into()))
    }

    pub fn was_read(&self, name: &str) -> bool {
        lock(&self.read).contains(name)
    }

    #[cfg(any(feature = "ascend", feature = "python-pass"))]
    pub fn home(&self) -> Option<std::path::PathBuf> {
        self.var_path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    /// What the program set with `env` and we did not read, and which is thus meant for the tools.
    pub fn variables_for_tools(&self) -> Variables {
        let mut variables = Variables::new();
        for name in &self.overridden {
            if is_unkeyed(name) || is_never_passed(name) || self.was_read(name) {
                continue;
            }
            if let Some(value) = self.cargo_var(name) {
                variables.insert(name.clone(), value.into());
            }
        }
        variables
    }
}
