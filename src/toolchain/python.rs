//! The one search for a Python interpreter.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::env::BuildEnv;

/// Where a builder looks. Each follows the habits of its own ecosystem.
pub(crate) struct PythonSearch {
    /// Environment variables that name the program.
    pub variables: &'static [&'static str],
    /// Environment variables that name a directory to search before `PATH`.
    pub environments: &'static [&'static str],
    pub programs: &'static [&'static str],
}

impl PythonSearch {
    /// The Python that the user named, and the setter or environment variable that named it.
    pub fn named(
        &self,
        env: &BuildEnv,
        setting: Option<&Path>,
    ) -> Result<Option<(PathBuf, &'static str)>> {
        match setting {
            Some(program) => Ok(Some((env.named_program(program, "python()")?, "python()"))),
            None => env.program_from_vars(self.variables),
        }
    }

    /// The Python of the active environment, or else the first on `PATH`.
    pub fn search(&self, env: &BuildEnv) -> Option<PathBuf> {
        let mut dirs = Vec::new();
        for root in self
            .environments
            .iter()
            .filter_map(|name| env.var_path(name))
        {
            dirs.extend([root.join("bin"), root.join("Scripts"), root]);
        }
        dirs.extend(env.var_paths("PATH"));
        dirs.chunks(1).find_map(|dir| {
            self.programs
                .iter()
                .find_map(|name| env.program_in(dir, name))
        })
    }
}
