//! How a manifest writes a path, so that it means the same in every checkout and profile.

use std::path::{Path, PathBuf};

use super::mode::is_dependency_copy;
use crate::env::BuildEnv;
use crate::inputs::PathRoots;
use crate::util::fs::{self, RealPath};

const GENERATED: &str = "$OUT/";
/// Followed by the index of an include directory that Cargo placed, such as a dependency's.
pub(super) const INCLUDED: &str = "$INCLUDE/";
/// Followed by an index into [`ManifestPaths::named_dirs`].
pub(super) const NAMED: &str = "$DIR/";

pub(crate) struct ManifestPaths<'a> {
    pub env: &'a BuildEnv,
    pub roots: &'a PathRoots,
    pub sources: &'a [PathBuf],
    pub includes: &'a [PathBuf],
    /// The directories that flags such as `-I` name, each once. Manifests refer to them by their order.
    pub dirs_in_flags: Vec<PathBuf>,
}

impl ManifestPaths<'_> {
    /// A path in the package, in `OUT_DIR` or in an include directory that Cargo placed, or one
    /// that leads out of the package through `..`.
    pub(super) fn portable(&self, path: &Path) -> Option<String> {
        let portable = self
            .roots
            .portable(path)
            .replace(std::path::MAIN_SEPARATOR, "/");
        if portable.starts_with(GENERATED) {
            return Some(portable);
        }
        if self.is_placed_by_cargo(path) {
            for (index, dir) in self.includes.iter().enumerate() {
                if let Ok(rest) = path.strip_prefix(dir)
                    && self.is_placed_by_cargo(dir)
                {
                    return Some(format!("{INCLUDED}{index}/{}", fs::with_slashes(rest)));
                }
            }
            return None;
        }
        let rest = portable.strip_prefix("./")?;
        Some(if rest.is_empty() { "." } else { rest }.into())
    }

    /// Every directory that the build script names: its includes, those of its sources, and those in its flags.
    pub(super) fn named_dirs(&self) -> Vec<&Path> {
        let mut dirs: Vec<_> = self.includes.iter().map(PathBuf::as_path).collect();
        dirs.extend(self.sources.iter().filter_map(|source| source.parent()));
        dirs.extend(self.dirs_in_flags.iter().map(PathBuf::as_path));
        dirs
    }

    /// A path by way of the first of [`Self::named_dirs`] that holds it and is `wanted`.
    pub(super) fn below_named_dir(
        &self,
        path: &Path,
        wanted: impl Fn(&Path) -> bool,
    ) -> Option<String> {
        for (index, dir) in self.named_dirs().into_iter().enumerate() {
            // gcc reports a system header by its real path.
            let real = dir.real_path().unwrap_or_else(|_| dir.to_owned());
            if let Ok(rest) = path.strip_prefix(dir).or_else(|_| path.strip_prefix(&real))
                && wanted(dir)
            {
                return Some(format!("{NAMED}{index}/{}", fs::with_slashes(rest)));
            }
        }
        None
    }

    pub fn resolve(&self, portable: &str) -> PathBuf {
        let path = self
            .resolve_included(portable)
            .or_else(|| self.resolve_named(portable))
            .unwrap_or_else(|| self.roots.resolve(portable));
        self.env.absolute(path)
    }

    fn resolve_included(&self, portable: &str) -> Option<PathBuf> {
        let (index, rest) = portable.strip_prefix(INCLUDED)?.split_once('/')?;
        Some(self.includes.get(index.parse::<usize>().ok()?)?.join(rest))
    }

    fn resolve_named(&self, portable: &str) -> Option<PathBuf> {
        let (index, rest) = portable.strip_prefix(NAMED)?.split_once('/')?;
        let index: usize = index.parse().ok()?;
        Some(self.named_dirs().get(index)?.join(rest))
    }

    /// Whether a path lies in a build directory or among downloaded crates, other than as a part of this package.
    pub(super) fn is_placed_by_cargo(&self, path: &Path) -> bool {
        if path.starts_with(self.roots.build_dir()) {
            return false;
        }
        // Cargo puts this file at the top of both. The package may itself lie below one.
        path.ancestors()
            .take_while(|above| *above != self.roots.package())
            .any(|above| above.join("CACHEDIR.TAG").exists())
    }

    /// Whether a file is missing only because the package was taken out of its project.
    pub(super) fn is_left_behind(&self, portable: &str) -> bool {
        let file = self.resolve(portable);
        if !leaves_package(portable) || file.is_file() {
            return false;
        }
        let has_its_dir = file.parent().is_some_and(Path::exists);
        self.is_published() || !has_its_dir
    }

    /// Whether this is a dependency's copy of the package, or one that `cargo package` made.
    pub fn is_published(&self) -> bool {
        let root = self.env.root();
        is_dependency_copy(root) || root.join("Cargo.toml.orig").exists()
    }

    /// Whether a path leads out of a package that was taken out of its project, and so to other crates' files.
    #[cfg(feature = "cmake")]
    pub fn is_above_published_package(&self, portable: &str) -> bool {
        // Cargo checks a git dependency out whole.
        let was_packaged = self.env.root().join("Cargo.toml.orig").exists();
        let is_gone = self.is_published() && !self.resolve(portable).exists();
        leaves_package(portable) && (was_packaged || is_gone)
    }
}

pub(super) fn leaves_package(portable: &str) -> bool {
    fs::without_climbs(Path::new(portable)).is_none()
}
