//! Where nvcc is.

use std::path::{Path, PathBuf};

use super::settings::ToolkitSettings;
use crate::env::{BuildEnv, Search};
use crate::library::python::Python;
use crate::util::fs;
use crate::{Error, ErrorKind, Result};

const ROOT_VARIABLES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];
/// Roots, where a final `*` stands for a version.
const USUAL_ROOTS: &[&str] = if cfg!(windows) {
    &[r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v*"]
} else {
    &[
        "/usr/local/cuda",
        "/opt/cuda",
        "/usr/local/cuda-*",
        "/usr/lib/cuda",
    ]
};
/// Below a root. conda on Windows has the second.
const PROGRAM_DIRS: [&str; 2] = ["bin", "Library/bin"];
const INSTALL: &str = "install the CUDA toolkit, as with `pip install \"cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]\"`, \
                       or set CUDA_HOME to its directory";

pub(super) struct FoundNvcc {
    pub program: PathBuf,
    /// How it was found, for messages.
    pub origin: String,
}

impl FoundNvcc {
    fn new(program: PathBuf, origin: &str) -> Self {
        Self {
            program,
            origin: origin.to_owned(),
        }
    }
}

impl Python {
    /// The directories that packages are imported from.
    pub fn package_dirs(&self) -> impl Iterator<Item = &Path> {
        self.values("path").map(Path::new)
    }
}

pub(super) fn find_nvcc(settings: &ToolkitSettings<'_>, env: &BuildEnv) -> Result<FoundNvcc> {
    match named_by_user(settings, env)? {
        Some(found) => Ok(found),
        None => search(settings, env),
    }
}

/// A setter wins over a variable, and a program over a toolkit's root.
fn named_by_user(settings: &ToolkitSettings<'_>, env: &BuildEnv) -> Result<Option<FoundNvcc>> {
    if let Some(name) = settings.nvcc {
        env.watch_path_if_searched(Some(name), &[]);
        let program = env.named_program(name, "nvcc()")?;
        return Ok(Some(FoundNvcc::new(program, "nvcc()")));
    }
    if let Some(root) = settings.cuda_root {
        return in_named_root(env, &env.absolute(root), "cuda_root()").map(Some);
    }
    let our_variable = settings.env_prefix.variable("NVCC");
    if let Some((program, variable)) = env.program_from_vars(&[&our_variable, "NVCC"])? {
        env.watch_path_if_searched(None, &[variable]);
        return Ok(Some(FoundNvcc::new(program, variable)));
    }
    for variable in ROOT_VARIABLES {
        if let Some(root) = env.var_path(variable) {
            return in_named_root(env, &root, variable).map(Some);
        }
    }
    Ok(None)
}

/// `origin` is the setter or variable that names the root.
fn in_named_root(env: &BuildEnv, root: &Path, origin: &str) -> Result<FoundNvcc> {
    if let Some(program) = in_root(env, root) {
        return Ok(FoundNvcc::new(program, origin));
    }
    // An image with only the runtime sets these variables too, and a crate may want to skip there.
    let kind = if root.is_dir() && ROOT_VARIABLES.contains(&origin) {
        ErrorKind::ToolchainMissing
    } else {
        ErrorKind::InvalidInput
    };
    let headline = format!("{origin} names {}, which holds no bin/nvcc", root.display());
    let help = format!("correct {origin}, or leave it out to have the toolkit searched for");
    Err(Error::new(kind, headline).help(help))
}

/// Looks on PATH, in the usual directories, and among Python's wheels.
fn search(settings: &ToolkitSettings<'_>, env: &BuildEnv) -> Result<FoundNvcc> {
    let mut search = Search::default();
    search.looked(format!(
        "{}, NVCC, {} (not set)",
        settings.env_prefix.variable("NVCC"),
        ROOT_VARIABLES.join(", ")
    ));

    search.looked("PATH");
    env.watch_path_if_searched(None, &[]);
    if let Some(program) = env.program_on_path("nvcc") {
        return Ok(FoundNvcc::new(program, "PATH"));
    }

    let mut usual = Vec::from_iter(env.var_path("CONDA_PREFIX"));
    usual.extend(USUAL_ROOTS.iter().map(PathBuf::from));
    for pattern in usual {
        if let Some(program) = in_newest_root(env, &pattern, &mut search) {
            return Ok(FoundNvcc::new(program, "the usual directories"));
        }
    }

    if let Some(python) = Python::find(env, settings.python)? {
        for dir in python.package_dirs().filter(|dir| dir.is_dir()) {
            if let Some(program) = in_newest_root(env, &dir.join("nvidia/cu*"), &mut search) {
                return Ok(FoundNvcc::new(program, "Python's wheels"));
            }
        }
    }
    Err(search.not_found("nvcc", INSTALL))
}

fn in_root(env: &BuildEnv, root: &Path) -> Option<PathBuf> {
    env.program_in(&PROGRAM_DIRS.map(|dir| root.join(dir)), "nvcc")
}

/// The nvcc of the newest root that matches a pattern and has one.
fn in_newest_root(env: &BuildEnv, pattern: &Path, search: &mut Search) -> Option<PathBuf> {
    search.looked(pattern.display().to_string());
    let roots = newest_first(pattern);
    roots.iter().find_map(|root| in_root(env, root))
}

/// The directories that match a pattern, in which a final `*` stands for a version.
fn newest_first(pattern: &Path) -> Vec<PathBuf> {
    let name = fs::file_name(pattern);
    let (Some(prefix), Some(dir)) = (name.strip_suffix('*'), pattern.parent()) else {
        return vec![pattern.into()];
    };
    let mut versioned = Vec::new();
    for root in fs::entries(dir) {
        if let Some(version) = version_after(prefix, &fs::file_name(&root)) {
            versioned.push((version, root));
        }
    }
    versioned.sort();
    versioned.into_iter().rev().map(|(_, root)| root).collect()
}

/// `[12, 9]` for `cuda-12.9` after `cuda-`.
fn version_after(prefix: &str, name: &str) -> Option<Vec<u32>> {
    let numbers = name.strip_prefix(prefix)?.split('.');
    numbers.map(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versioned_dirs_are_tried_newest_first() {
        let dir = tempfile::tempdir().unwrap();
        for name in ["v9.2", "v12.10", "v12.9", "vNext", "other"] {
            fs::create_dir(&dir.path().join(name)).unwrap();
        }
        let names: Vec<_> = newest_first(&dir.path().join("v*"))
            .iter()
            .map(|root| fs::file_name(root))
            .collect();
        assert_eq!(names, ["v12.10", "v12.9", "v9.2"]);
    }
}
