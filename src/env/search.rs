//! Looking for programs, and remembering where, for the error when there is none.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::build_env::BuildEnv;
use crate::{Error, ErrorKind, Result};

impl BuildEnv {
    /// A program in one of these directories. Symlinks are not resolved, since `ccache` and `lld`
    /// act on the name by which they are called.
    pub fn program_in(&self, dirs: &[PathBuf], name: &str) -> Option<PathBuf> {
        executable(name.as_ref(), std::env::join_paths(dirs).ok(), self.root())
    }

    pub fn program_on_path(&self, name: &str) -> Option<PathBuf> {
        self.program_in(&self.path_dirs(), name)
    }

    /// A program on PATH that the build then uses, so that another PATH must rerun the script.
    pub fn tool_on_path(&self, name: &str) -> Option<PathBuf> {
        self.watch_variable("PATH");
        self.program_on_path(name)
    }

    /// Has Cargo watch PATH, unless the user gave the program's own path: to its `setter`, or else
    /// in the first of `variables` that is set.
    pub fn watch_path_if_searched(&self, setter: Option<&Path>, variables: &[&str]) {
        let in_variable = variables
            .iter()
            .find_map(|name| self.untracked(name))
            .map(Path::new);
        let is_searched = match setter.or(in_variable) {
            Some(name) => name.components().count() == 1,
            None => true,
        };
        if is_searched {
            self.watch_variable("PATH");
        }
    }

    /// A program that the user named through `origin`, by path or by a name on PATH.
    pub fn named_program(&self, name: impl AsRef<Path>, origin: &str) -> Result<PathBuf> {
        let name = name.as_ref();
        let is_bare_name = name.components().count() == 1 && !name.is_absolute();
        let problem = if is_bare_name {
            if let Some(program) = self.tool_on_path(&name.to_string_lossy()) {
                return Ok(program);
            }
            "is not on PATH"
        } else {
            let path = self.absolute(name);
            match executable(&path, None, self.root()) {
                Some(program) => return Ok(program),
                None if path.exists() => "is not a program",
                None => "does not exist",
            }
        };
        let message = format!("{origin} names `{}`, which {problem}", name.display());
        let help = format!("correct {origin}, or leave it out to have the tool searched for");
        Err(Error::input(message).help(help))
    }

    /// The program named by the first of these variables that is set, and that variable.
    pub fn program_from_vars<'a>(&self, names: &[&'a str]) -> Result<Option<(PathBuf, &'a str)>> {
        for &variable in names {
            if let Some(name) = self.var_os(variable) {
                return Ok(Some((self.named_program(name, variable)?, variable)));
            }
        }
        Ok(None)
    }
}

/// The places where a toolchain was looked for.
#[derive(Debug, Default)]
pub(crate) struct Search {
    places: Vec<String>,
}

impl Search {
    pub fn looked(&mut self, place: impl Into<String>) {
        let place = place.into();
        if !self.places.contains(&place) {
            self.places.push(place);
        }
    }

    /// The error that `skip_if_missing` turns into a warning.
    pub fn not_found(&self, what: &str, install: &str) -> Error {
        let headline = format!("could not find {what}");
        Error::new(ErrorKind::ToolchainMissing, headline)
            .detail(format!("looked in:\n  {}", self.places.join("\n  ")))
            .help(install)
    }
}

pub(super) fn executable(
    name: &Path,
    search_path: Option<OsString>,
    dir: &Path,
) -> Option<PathBuf> {
    which::which_in(name, search_path, dir).ok()
}
