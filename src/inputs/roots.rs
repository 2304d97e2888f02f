//! The directories that move between builds, and portable paths, which are relative to them.
//!
//! Keys and stored observations hold only portable paths, so they stay true in another checkout
//! and in another profile.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::env::BuildEnv;
use crate::util::fs;

pub(super) const PACKAGE: &str = ".";
const BUILD_DIR: &str = "$BASE";
const OUT_DIR: &str = "$OUT";

/// The default has no roots, so that every portable path is absolute.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathRoots {
    package: PathBuf,
    build_dir: PathBuf,
    /// The package's own roots, with their names in portable paths. An inner one comes before the one around it.
    roots: Vec<(&'static str, PathBuf)>,
    /// Directories that are not the package's own, such as a toolkit's. They differ between steps.
    pub(super) foreign: Vec<(String, PathBuf)>,
    /// The names of `foreign`, by their directories.
    pub(super) by_dir: HashMap<OsString, String>,
}

impl PathRoots {
    pub fn new(env: &BuildEnv, build_dir: &Path) -> Self {
        let mut roots = vec![(BUILD_DIR, build_dir.to_owned())];
        if let Some(out_dir) = env.cargo_out_dir() {
            roots.push((OUT_DIR, out_dir.to_owned()));
        }
        roots.push((PACKAGE, env.root().to_owned()));
        Self {
            package: env.root().to_owned(),
            build_dir: build_dir.to_owned(),
            roots,
            foreign: Vec::new(),
            by_dir: HashMap::new(),
        }
    }

    pub fn package(&self) -> &Path {
        &self.package
    }

    /// The directory below which every step writes: `OUT_DIR/kernelsmith` under Cargo.
    pub fn build_dir(&self) -> &Path {
        &self.build_dir
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Path)> {
        let own = self.roots.iter().map(|(name, dir)| (*name, dir.as_path()));
        own.chain(self.foreign())
    }

    pub fn foreign(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.foreign
            .iter()
            .map(|(name, dir)| (name.as_str(), dir.as_path()))
    }

    /// As [`Self::split`], with the foreign roots too.
    pub fn split_any<'p>(&self, path: &'p Path) -> Option<(&str, &'p Path)> {
        if let Some(own) = self.split(path) {
            return Some(own);
        }
        path.ancestors().find_map(|dir| {
            let name = self.by_dir.get(dir.as_os_str())?;
            Some((name.as_str(), path.strip_prefix(dir).ok()?))
        })
    }

    /// The name of the innermost of the package's own roots that holds a path, and the rest of the path.
    pub fn split<'p>(&self, path: &'p Path) -> Option<(&'static str, &'p Path)> {
        self.roots
            .iter()
            .find_map(|(name, dir)| Some((*name, path.strip_prefix(dir).ok()?)))
    }

    /// `./src/k.c`, `$OUT/made.h`, or an absolute path.
    pub fn portable(&self, path: &Path) -> String {
        match self.split_any(path) {
            Some((root, rest)) => format!("{root}/{}", fs::with_slashes(rest)),
            None => path.display().to_string(),
        }
    }

    /// The absolute path for a portable one.
    pub fn resolve(&self, portable: &str) -> PathBuf {
        if let Some((root, rest)) = portable.split_once('/')
            && let Some((_, dir)) = self.iter().find(|(name, _)| *name == root)
        {
            // Windows would otherwise get both kinds of separator.
            return if cfg!(windows) {
                fs::tidy(&dir.join(rest))
            } else {
                dir.join(rest)
            };
        }
        portable.into()
    }
}
