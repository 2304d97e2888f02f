//! One fact about the world that a result depends on, and the ways in which it can stop holding.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::observer::Observer;
use crate::env::BuildEnv;
use crate::inputs::dir_snapshot::DirSnapshot;
use crate::inputs::roots::PathRoots;
use crate::util::fs::RealPath;
use crate::util::{digest, fs};

/// Every path is absolute. They are made portable only when stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Observation {
    /// A file was read, and had this digest.
    Contents(PathBuf, String),
    /// Nothing was at this path.
    Missing(PathBuf),
    /// A file was at this path. Its contents do not matter.
    File(PathBuf),
    /// A directory was at this path. Its contents do not matter.
    Directory(PathBuf),
    /// A directory held exactly these names, which are sorted.
    Listing(PathBuf, Vec<String>),
    /// The names at any depth below a directory had this digest. See [`DirTree`](super::dir_tree::DirTree).
    Names(PathBuf, String),
    /// With its links and each `..` resolved, a path was this one.
    Alias { path: PathBuf, real: PathBuf },
    /// These files lay at any depth below a directory. See [`DirSnapshot::relative_paths`].
    Tree {
        dir: PathBuf,
        names: BTreeSet<String>,
        files: BTreeSet<String>,
    },
    /// An environment variable had a value of this digest. The value itself may be a secret.
    Env { name: String, digest: String },
    /// The result holds the absolute path of this [root](PathRoots), as debug info does.
    Root { name: String, path: PathBuf },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Modified(PathBuf),
    Appeared(PathBuf),
    Removed(PathBuf),
    /// A file was added or removed below this directory.
    Names(PathBuf),
    /// A root is no longer at this path.
    Moved(PathBuf),
    /// The environment variable of this name has another value.
    Env(String),
}

impl Change {
    pub fn describe(&self, roots: &PathRoots) -> String {
        match self {
            Self::Modified(path) => format!("{} changed", roots.display_name(path)),
            Self::Appeared(path) => format!("{} appeared", roots.display_name(path)),
            Self::Removed(path) => format!("{} is gone", roots.display_name(path)),
            Self::Names(dir) => format!("a file came or went below {}", roots.display_name(dir)),
            Self::Env(name) => format!("{name} changed"),
            Self::Moved(path) => format!("its output depends on the path {}", path.display()),
        }
    }
}

impl Observation {
    pub fn env(env: &BuildEnv, name: &str) -> Self {
        Self::Env {
            name: name.into(),
            digest: digest(format!("{:?}", env.var_os(name)).as_bytes()),
        }
    }

    /// Whether a file or a directory is at this path.
    pub fn presence(path: &Path) -> Self {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => Self::Directory(path.into()),
            Ok(_) => Self::File(path.into()),
            Err(_) => Self::Missing(path.into()),
        }
    }

    pub fn root((name, path): (&str, &Path)) -> Self {
        Self::Root {
            name: name.into(),
            path: path.into(),
        }
    }

    /// Each way in which this has stopped holding.
    pub(super) fn changes(&self, observer: Observer<'_>) -> Vec<Change> {
        match self {
            Self::Contents(path, recorded) => match observer.files.digest(path) {
                Ok(digest) => change_unless(digest == *recorded, path),
                Err(_) => vec![Change::Removed(path.clone())],
            },
            Self::Missing(path) if path.exists() => vec![Change::Appeared(path.clone())],
            Self::Missing(_) => Vec::new(),
            // A device or a socket counts as a file.
            Self::File(path) => change_unless(path.exists() && !path.is_dir(), path),
            Self::Directory(path) => change_unless(path.is_dir(), path),
            Self::Listing(dir, names) => {
                change_unless(dir.exists() && names_in(dir) == *names, dir)
            }
            Self::Names(dir, digest) => match observer.files.tree(dir) {
                Some(tree) if tree.digest == *digest => Vec::new(),
                _ => vec![Change::Names(dir.clone())],
            },
            Self::Alias { path, real } => {
                change_unless(path.real_path().is_ok_and(|now| now == *real), path)
            }
            Self::Root { name, path } => {
                if observer.roots.iter().any(|root| root == (name, path)) {
                    return Vec::new();
                }
                vec![Change::Moved(path.clone())]
            }
            Self::Env { name, .. } if *self == Self::env(observer.env, name) => Vec::new(),
            Self::Env { name, .. } => vec![Change::Env(name.clone())],
            Self::Tree { dir, names, files } => {
                let now = DirSnapshot::of(dir).relative_paths(names);
                let mut changes = Vec::new();
                for file in now.difference(files) {
                    changes.push(Change::Appeared(dir.join(file)));
                }
                for file in files.difference(&now) {
                    changes.push(Change::Removed(dir.join(file)));
                }
                changes
            }
        }
    }
}

impl DirSnapshot {
    /// The files that have one of these names, relative to the root. With no names, all that a
    /// project's glob could find.
    pub fn relative_paths(&self, names: &BTreeSet<String>) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for file in self.files.keys() {
            // The package's own Rust may lie among the project's files.
            let counts = if names.is_empty() {
                file.extension().is_none_or(|end| end != "rs")
            } else {
                names.contains(&fs::file_name(file))
            };
            if counts {
                let relative = file.strip_prefix(&self.root).unwrap_or(file);
                paths.insert(fs::with_slashes(relative));
            }
        }
        paths
    }
}

fn change_unless(still_holds: bool, path: &Path) -> Vec<Change> {
    if still_holds {
        Vec::new()
    } else if path.exists() {
        vec![Change::Modified(path.into())]
    } else {
        vec![Change::Removed(path.into())]
    }
}

/// The names of a directory's entries, sorted.
///
/// Line breaks are replaced, as they are by a tool that reports one listing on each line.
pub(super) fn names_in(dir: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::entries(dir) {
        names.push(fs::file_name(&entry).replace(['\n', '\r'], "\u{fffd}"));
    }
    names.sort();
    names
}
