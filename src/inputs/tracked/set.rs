//! All that one result depends on.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::observation::{Change, Observation};
use super::observer::Observer;
use crate::util::fs::RealPath;
use crate::util::{fs, os};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct InputSet {
    /// They are checked in this order.
    pub observations: Vec<Observation>,
}

impl InputSet {
    pub fn push(&mut self, observation: Observation) {
        self.observations.push(observation);
    }

    pub fn extend(&mut self, other: Self) {
        self.observations.extend(other.observations);
    }

    /// Records that a file has this digest.
    pub fn push_contents(&mut self, file: PathBuf, digest: String) {
        self.push(Observation::Contents(file, digest));
    }

    /// The files whose contents count, with their digests.
    pub fn digests(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.observations.iter().filter_map(|seen| match seen {
            Observation::Contents(path, digest) => Some((path.as_path(), digest.as_str())),
            _ => None,
        })
    }

    pub fn files(&self) -> Vec<&Path> {
        self.digests().map(|(path, _)| path).collect()
    }

    /// Each way in which the world differs from what was observed. Nothing is checked before the
    /// iterator gets to it.
    pub fn changes(&self, observer: Observer<'_>) -> impl Iterator<Item = Change> {
        let observations = self.observations.iter();
        observations.flat_map(move |seen| seen.changes(observer))
    }

    pub fn first_change(&self, observer: Observer<'_>) -> Option<Change> {
        self.changes(observer).next()
    }

    /// The first input that was written or removed at `start` or later, by [`os::changed_at`].
    ///
    /// A tool that began at `start` may have seen either version of it. Ask this after the
    /// observations were made, so that their digests are known to be of the bytes that it saw.
    pub fn changed_since(&self, observer: Observer<'_>, start: u128) -> Option<&Path> {
        let mut paths = self.files();
        for observation in &self.observations {
            if let Observation::File(path) = observation {
                paths.push(path);
            }
        }
        // Only we write in the build directory, and an earlier step may end within the same tick.
        paths.retain(|path| !path.starts_with(observer.roots.build_dir()));
        if let Some(path) = paths.iter().find(|path| !is_older(path, start)) {
            return Some(path);
        }
        // An old file takes a new place when a directory on its way is renamed, or a link is repointed.
        let mut checked: HashSet<&Path> = observer.roots.build_dir().ancestors().collect();
        checked.extend(observer.roots.package().ancestors());
        for path in paths {
            // Paths share their ancestors, and each is looked at once.
            for above in path.ancestors().take_while(|above| checked.insert(above)) {
                if was_swapped(observer, above, start) {
                    return Some(path);
                }
            }
        }
        None
    }

    /// Has Cargo rerun the build script when any of this changes.
    pub fn watch(&self, observer: Observer<'_>) {
        let env = observer.env;
        for observation in &self.observations {
            match observation {
                Observation::Contents(path, ..) | Observation::File(path) => env.watch(path),
                Observation::Missing(path) | Observation::Listing(path, _) => {
                    if is_quiet(observer, path) {
                        env.watch(fs::tidy(path));
                    }
                }
                Observation::Alias { path, .. } if observer.roots.contains(path) => env.watch(path),
                Observation::Names(dir, _) if is_worth_watching(observer, dir) => env.watch(dir),
                Observation::Alias { .. } | Observation::Names(..) => {}
                // A tool that only tests for a directory may well be about to write in it.
                Observation::Directory(_) | Observation::Root { .. } => {}
                // Reading a variable has watched it. A tree may hold what its build writes, so its owner decides.
                Observation::Env { .. } | Observation::Tree { .. } => {}
            }
        }
    }
}

/// A symlink counts both as itself and as its target.
fn is_older(path: &Path, time: u128) -> bool {
    let is_old = |metadata: &Metadata| os::changed_at(metadata) < time;
    let Ok(own) = path.symlink_metadata() else {
        return false;
    };
    if !is_old(&own) {
        return false;
    }
    !own.is_symlink() || path.metadata().is_ok_and(|target| is_old(&target))
}

/// Whether `path` may have led somewhere else at `start`.
fn was_swapped(observer: Observer<'_>, path: &Path, start: u128) -> bool {
    let is_new = |path: &Path| {
        path.symlink_metadata()
            .is_ok_and(|metadata| os::changed_at(&metadata) >= start)
    };
    if path.is_symlink() {
        return fs::links_to(path).iter().any(|link| is_new(link));
    }
    // A rename changes both the path and the directory that holds it.
    if !is_new(path) || !path.parent().is_some_and(is_new) {
        return false;
    }
    // A rename moves only the time of change, and a new entry moves both times. The two can come
    // together, but outside the package that is too common to count: think of the home directory.
    let was_renamed = |metadata: Metadata| {
        os::changed_at(&metadata) != os::nanos_since_epoch(metadata.modified())
    };
    observer.roots.contains(path) || path.metadata().is_ok_and(was_renamed)
}

/// The system's directories change with every package that is installed, and a toolkit's are
/// watched with the tool. For a missing directory Cargo must watch the one above it.
fn is_worth_watching(observer: Observer<'_>, dir: &Path) -> bool {
    if observer.roots.contains(dir) {
        return dir.is_dir() || is_quiet(observer, dir);
    }
    !observer.roots.is_in_tool(dir) && dir.real_path().is_ok_and(|real| !real.starts_with("/usr"))
}

/// Whether a directory at or above `path` is worth watching. Cargo scans all below it, and one such
/// as `/tmp`, the home directory or a virtual environment never rests.
fn is_quiet(observer: Observer<'_>, path: &Path) -> bool {
    if !observer.roots.contains(path) || path.iter().any(|part| part == "site-packages") {
        return false;
    }
    // For a missing `../x`, that would be the directory around the package.
    let nearest_existing = path.ancestors().find(|above| above.exists());
    !nearest_existing.is_some_and(|dir| dir.ends_with(".."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inputs::testing::Sandbox;
    use crate::inputs::tracked::search::observe_header_search;

    const FILES: [&str; 3] = ["src/k.c", "late/a.h", "list/one"];

    /// What a compile with `-Iearly -Ilate` and a script would record.
    fn observed(sandbox: &Sandbox) -> InputSet {
        let observer = sandbox.observer();
        let read = [sandbox.path("src/k.c"), sandbox.path("late/a.h")];
        let mut set = InputSet::default();
        for file in &read {
            set.push_contents(file.clone(), observer.files.digest(file).unwrap());
        }
        set.push(Observation::Missing(sandbox.path("absent")));
        set.push(Observation::Listing(
            sandbox.path("list"),
            vec!["one".into()],
        ));
        let dirs = [sandbox.path("early"), sandbox.path("late")];
        let search = observe_header_search(observer, &dirs, &read.into(), u128::MAX);
        set.observations.extend(search.ok().unwrap().observations);
        set
    }

    #[test]
    fn each_kind_of_change_is_seen_and_others_are_not() {
        for (file, text, expected) in [
            ("late/a.h", "edited", Some("late/a.h changed")),
            ("early/a.h", "", Some("a file came or went below early")),
            ("src/a.h", "", Some("a file came or went below src")),
            ("absent", "", Some("absent appeared")),
            ("list/two", "", Some("list changed")),
            ("elsewhere/a.h", "", None),
            ("list/one", "edited", None),
            ("late/a.h", "late/a.h", None),
        ] {
            let sandbox = Sandbox::with(&FILES);
            let set = observed(&sandbox);
            sandbox.write(file, text);
            let files = crate::inputs::FileCache::default();
            let change = set.first_change(Observer {
                files: &files,
                ..sandbox.observer()
            });
            assert_eq!(
                change
                    .map(|change| change.describe(&sandbox.roots))
                    .as_deref(),
                expected
            );
        }
    }

    #[test]
    fn a_file_written_or_removed_after_the_start_is_a_race() {
        let sandbox = Sandbox::with(&FILES);
        let (set, observer, header) = (
            observed(&sandbox),
            sandbox.observer(),
            sandbox.path("late/a.h"),
        );
        assert!(set.changed_since(observer, 0).is_some());
        assert_eq!(set.changed_since(observer, u128::MAX), None);
        std::fs::remove_file(&header).unwrap();
        assert_eq!(
            set.changed_since(observer, u128::MAX),
            Some(header.as_path())
        );
    }
}
