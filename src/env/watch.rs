//! Which paths Cargo watches, so that the script reruns after any change and never without one.
//!
//! Cargo compares modification times, follows symlinks, scans all that lies below a watched
//! directory, and reruns on every build while a watched path is missing.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::util::fs;

/// Directories that many packages install into. Watching one would rebuild the crate, and all that
/// depends on it, after every installation. See [`is_shared`] for the rest.
const SHARED_DIRS: [&str; 7] = [
    "usr/local/bin",
    "usr/local/lib",
    "usr/local/include",
    "usr/lib/gcc",
    ".local/bin",
    ".cargo/bin",
    "homebrew/bin",
];

#[derive(Debug, Default)]
pub(crate) struct WatchList {
    root: PathBuf,
    out_dir: Option<PathBuf>,
    paths: HashSet<PathBuf>,
    /// Directories that change in every build. Nothing in or above them can be watched.
    volatile: Vec<PathBuf>,
    always_rerun: bool,
}

impl WatchList {
    pub(super) fn new(root: &Path, out_dir: Option<&Path>) -> Self {
        Self {
            root: root.to_owned(),
            out_dir: out_dir.map(Path::to_owned),
            volatile: out_dir.map(fs::resolved).into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, path: &Path) {
        self.paths.insert(self.root.join(path));
    }

    /// What Cargo must watch to see that a link was repointed. It sees the link's own time only when
    /// it scans a directory: the link itself, or the one around it.
    pub(super) fn dir_that_shows_link<'p>(&self, link: &'p Path) -> Option<&'p Path> {
        let dir = if link.is_dir() { link } else { link.parent()? };
        let real = fs::resolved(dir);
        let holds_package = fs::resolved(&self.root).starts_with(&real);
        if is_shared(&real) || holds_package {
            return None;
        }
        Some(dir)
    }

    /// Cargo prints every directive of a failed script, and hundreds would bury the error.
    pub(super) fn forget_system_headers(&mut self) {
        let is_system_header = |path: &Path| {
            (path.starts_with("/usr/include") || path.starts_with("/usr/lib"))
                && path.iter().any(|part| part == "include")
        };
        self.paths.retain(|path| !is_system_header(path));
    }

    pub fn always_rerun(&mut self) {
        self.always_rerun = true;
    }

    /// Marks a directory that every build writes to, such as the cache.
    pub fn never_watch(&mut self, dir: &Path) {
        self.volatile.push(fs::resolved(dir));
    }

    pub(super) fn can_watch(&self, dir: &Path) -> bool {
        let real = fs::resolved(dir);
        let holds_volatile = self.volatile.iter().any(|path| path.starts_with(&real));
        let holds_target_dir = dir.join("target/CACHEDIR.TAG").exists();
        !holds_volatile && !holds_target_dir
    }

    /// The symlinks on the way to a path that are worth watching.
    ///
    /// Cargo scans all that lies behind a link, so outside the package only the nearest count.
    pub(super) fn near_links(&self, path: &Path) -> Vec<PathBuf> {
        const LEVELS_OUTSIDE_PACKAGE: usize = 3;
        let mut links = Vec::new();
        for (levels_up, above) in path.ancestors().enumerate() {
            let holds_package = self.root.starts_with(above);
            let is_far = levels_up >= LEVELS_OUTSIDE_PACKAGE && !above.starts_with(&self.root);
            if holds_package || is_far {
                break;
            }
            if above.is_symlink() {
                // `links_to` also lists the links further up, which may be too far.
                let further_up = above.parent().map(fs::links_to).unwrap_or_default();
                let mut own = fs::links_to(above);
                own.retain(|link| !further_up.contains(link));
                links.extend(own);
            }
        }
        links
    }

    /// The paths for `rerun-if-changed`, relative to the package where they lie in it.
    pub(super) fn resolve(&self) -> BTreeSet<PathBuf> {
        let mut wanted = HashSet::new();
        let mut links = HashSet::new();
        for path in &self.paths {
            wanted.extend(self.watchable(path));
            if path.is_symlink() || path.is_dir() {
                links.extend(self.near_links(path));
            }
        }
        for link in &links {
            if let Some(dir) = self.dir_that_shows_link(link) {
                wanted.extend(self.watchable(dir));
            }
        }

        let mut paths = BTreeSet::new();
        for &path in &wanted {
            // A toolkit's hundreds of headers would bury the error of a failed build.
            let is_covered = !path.starts_with(&self.root)
                && path.ancestors().skip(1).any(|above| wanted.contains(above));
            if is_covered {
                continue;
            }
            match path.strip_prefix(&self.root) {
                Ok(relative) if path != self.root => paths.insert(relative.to_owned()),
                _ => paths.insert(path.to_owned()),
            };
        }
        if self.always_rerun
            && let Some(out_dir) = &self.out_dir
        {
            // Nothing creates this file, and Cargo reruns a script while a watched path is missing.
            paths.insert(out_dir.join("kernelsmith-always-rerun"));
        }
        paths
    }

    /// The path, or for a missing one the nearest directory above it, if that can stay unchanged.
    fn watchable<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let existing = path.ancestors().find(|above| above.exists())?;
        let mut volatile = self.volatile.iter().chain(&self.out_dir);
        if volatile.any(|dir| existing.starts_with(dir)) {
            return None;
        }
        if existing.is_dir() {
            // Cargo scans all below a directory, so one that others write to would rerun us for ever.
            let is_ours = existing.starts_with(&self.root);
            if !self.can_watch(existing) || (!is_ours && is_shared(existing)) {
                return None;
            }
        }
        Some(existing)
    }
}

/// Whether many packages install into a directory.
pub(crate) fn is_shared(dir: &Path) -> bool {
    // Such as `/` and `/opt`.
    if dir.components().count() <= 2 {
        return true;
    }
    // Such as `/usr/bin`.
    let is_system_dir = ["/usr", "/etc", "/var", "/lib"]
        .iter()
        .any(|top| dir.parent() == Some(top.as_ref()));
    // Such as `/usr/lib/x86_64-linux-gnu`.
    let is_multiarch = dir.starts_with("/usr") && fs::file_name(dir).contains("-linux-");
    is_system_dir || is_multiarch || SHARED_DIRS.iter().any(|end| dir.ends_with(end))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_can_stay_unchanged_are_watched() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path();
        for dir in ["inc", "ci/cache"] {
            fs::create_dir(&root.join(dir)).unwrap();
        }
        for file in ["k.c", "target/out/made.h", "cuda-13/bin/nvcc"] {
            fs::write(&root.join(file), "").unwrap();
        }
        std::os::unix::fs::symlink("cuda-13", root.join("cuda")).unwrap();
        std::os::unix::fs::symlink(".", root.join("up")).unwrap();
        let mut list = WatchList::new(root, Some(&root.join("target/out")));
        list.never_watch(&root.join("ci/cache"));
        for path in ". k.c inc/absent/too absent target/out/made.h ci up/inc".split(' ') {
            list.add(Path::new(path));
        }
        list.add_tool(&root.join("cuda/bin/nvcc"));
        let expected = [
            "cuda",
            "cuda/bin/nvcc",
            "cuda-13/bin",
            "inc",
            "k.c",
            "up/inc",
        ];
        assert_eq!(list.resolve(), expected.map(PathBuf::from).into());
    }
}
