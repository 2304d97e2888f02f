//! The directories that move between builds, and portable paths, which are relative to them.
//!
//! Keys and stored observations hold only portable paths, so they stay true in another checkout
//! and in another profile.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::env::BuildEnv;
use crate::util::os::find_bytes;
use crate::util::text::replace_bytes;

const PACKAGE: &str = ".";
const BUILD_DIR: &str = "$BASE";
const OUT_DIR: &str = "$OUT";

#[derive(Clone, Debug)]
pub(crate) struct PathRoots {
    package: PathBuf,
    build_dir: PathBuf,
    /// By their names in portable paths. An inner one comes before the one around it.
    roots: Vec<(&'static str, PathBuf)>,
    /// Directories that are not the package's own, such as a toolkit's. They differ between steps.
    foreign: Vec<(String, PathBuf)>,
    by_dir: HashMap<OsString, String>,
}

impl PathRoots {
    /// The prefix for the roots of a tool.
    pub const TOOL: &str = "TOOL";

    pub fn new(env: &BuildEnv, build_dir: &Path) -> Self {
        let mut roots = vec![(BUILD_DIR, build_dir.to_owned())];
        roots.extend(env.cargo_out_dir().map(|dir| (OUT_DIR, dir.to_owned())));
        roots.push((PACKAGE, env.root().to_owned()));
        Self {
            package: env.root().to_owned(),
            build_dir: build_dir.to_owned(),
            roots,
            foreign: Vec::new(),
            by_dir: HashMap::new(),
        }
    }

    /// No roots, so that every portable path is absolute.
    pub fn none() -> Self {
        Self {
            package: PathBuf::new(),
            build_dir: PathBuf::new(),
            roots: Vec::new(),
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

    /// Adds a root for each of `dirs` that no other root holds. They are named by their order.
    ///
    /// An inner directory gets no name of its own, so that its portable path shows the nesting.
    pub fn with_foreign(&self, prefix: &str, dirs: &[PathBuf]) -> Self {
        let mut roots = self.clone();
        let all: HashSet<&Path> = dirs.iter().map(PathBuf::as_path).collect();
        let mut taken = HashSet::new();
        for dir in dirs {
            let is_inner = dir.ancestors().skip(1).any(|above| all.contains(above));
            let is_known = self.split_any(dir).is_some();
            if !is_inner && !is_known && dir.parent().is_some() && taken.insert(dir) {
                roots
                    .foreign
                    .push((format!("${prefix}{}", taken.len()), dir.clone()));
            }
        }
        roots.by_dir = roots
            .foreign
            .iter()
            .map(|(name, dir)| (dir.into(), name.clone()))
            .collect();
        roots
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

    /// Whether a path belongs to the package or its build, and not to the system or a toolkit.
    pub fn contains(&self, path: &Path) -> bool {
        self.split(path).is_some()
    }

    /// Whether a path lies in the installation of the step's tool.
    pub fn is_in_tool(&self, path: &Path) -> bool {
        self.split_any(path)
            .is_some_and(|(root, _)| root[1..].starts_with(Self::TOOL))
    }

    /// `./src/k.c`, `$OUT/made.h`, or an absolute path.
    pub fn portable(&self, path: &Path) -> String {
        match self.split_any(path) {
            Some((root, rest)) => format!("{root}/{}", crate::util::fs::with_slashes(rest)),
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
                crate::util::fs::tidy(&dir.join(rest))
            } else {
                dir.join(rest)
            };
        }
        portable.into()
    }

    /// A path without its root, for messages.
    pub fn display_name(&self, path: &Path) -> String {
        let rest = self.split(path).map_or(path, |(_, rest)| rest);
        if rest.as_os_str().is_empty() {
            return path.display().to_string();
        }
        crate::util::fs::with_slashes(rest)
    }

    /// A text with the name of each root in place of its path, for a key.
    pub fn without_paths(&self, text: &[u8]) -> Vec<u8> {
        let mut text = text.to_vec();
        for (name, dir) in self.iter() {
            let path = dir.as_os_str().as_encoded_bytes();
            if find_bytes(&text, path).is_some() {
                // No argument and no path can hold a NUL.
                text = replace_bytes(&text, path, format!("\0{name}\0").as_bytes());
            }
        }
        text
    }

    /// A path for a tool that runs in the package's directory. Relative paths keep the checkout's
    /// location out of the tool's output.
    pub fn for_tool(&self, path: &Path) -> String {
        let Some((PACKAGE, rest)) = self.split(path) else {
            return path.display().to_string();
        };
        match rest.display().to_string() {
            rest if rest.is_empty() => ".".into(),
            // Such a name would be taken for an option, a response file or a path in the sysroot.
            rest if rest.starts_with(['-', '@', '=']) => format!("./{rest}"),
            rest => rest,
        }
    }
}
