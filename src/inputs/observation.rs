//! One fact about the world that a result depends on, and the ways in which it can stop holding.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::dir_snapshot::DirSnapshot;
use super::observer::Observer;
use super::roots::PathRoots;
use crate::env::BuildEnv;
use crate::util::fs::RealPath;
use crate::util::{digest, fs, text};

const MAX_TEXT_SIZE: u64 = 256 << 20;

/// Every path is absolute. They are made portable only when stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Observation {
    /// A file was read, and had this digest.
    Contents(PathBuf, DigestKind, String),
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

/// How a file is hashed. Stored formats fix their kind, so none of these can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DigestKind {
    /// Its exact bytes.
    Bytes,
    /// The same for a checkout with CRLF or a byte order mark. Prebuilt manifests use it.
    AnyLineEnds,
    /// 16 digits, of the decoded text. Checked-in bindings use it.
    ShortText,
}

impl DigestKind {
    /// `None` when the file cannot be read.
    pub fn digest(self, observer: Observer<'_>, file: &Path) -> Option<String> {
        match self {
            Self::Bytes => observer.files.digest(file).ok(),
            Self::AnyLineEnds => Some(digest(&text::normalize_line_ends(&fs::read(file).ok()?))),
            Self::ShortText => {
                let text = fs::read_text(file, MAX_TEXT_SIZE).ok()?;
                Some(digest(text.as_bytes())[..16].to_owned())
            }
        }
    }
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

    pub fn tree(snapshot: &DirSnapshot, names: BTreeSet<String>) -> Self {
        Self::Tree {
            dir: snapshot.root.clone(),
            files: snapshot.relative_paths(&names),
            names,
        }
    }

    #[cfg(feature = "cmake")]
    pub fn listing(dir: &Path) -> Self {
        Self::Listing(dir.into(), listing(dir))
    }

    pub fn root((name, path): (&str, &Path)) -> Self {
        Self::Root {
            name: name.into(),
            path: path.into(),
        }
    }

    /// How this differs from the world of now.
    pub(super) fn changes(&self, observer: Observer<'_>) -> Vec<Change> {
        let (path, holds) = match self {
            Self::Contents(path, kind, recorded) => match kind.digest(observer, path) {
                Some(digest) => (path, digest == *recorded),
                None => return vec![Change::Removed(path.clone())],
            },
            Self::Missing(path) if path.exists() => return vec![Change::Appeared(path.clone())],
            Self::Missing(path) => (path, true),
            // A device or a socket counts as a file.
            Self::File(path) => (path, path.exists() && !path.is_dir()),
            Self::Directory(path) => (path, path.is_dir()),
            Self::Listing(dir, names) => (dir, dir.exists() && listing(dir) == *names),
            Self::Names(dir, digest) => {
                let tree = observer.files.tree(dir);
                if tree.is_some_and(|tree| tree.digest == *digest) {
                    return Vec::new();
                }
                return vec![Change::Names(dir.clone())];
            }
            Self::Alias { path, real } => (path, path.real_path().is_ok_and(|now| now == *real)),
            Self::Root { name, path } => {
                let has_moved = !observer.roots.iter().any(|root| root == (name, path));
                return Vec::from_iter(has_moved.then(|| Change::Moved(path.clone())));
            }
            Self::Env { name, .. } if *self == Self::env(observer.env, name) => return Vec::new(),
            Self::Env { name, .. } => return vec![Change::Env(name.clone())],
            Self::Tree { dir, names, files } => {
                let now = DirSnapshot::of(dir).relative_paths(names);
                let appeared = now
                    .difference(files)
                    .map(|file| Change::Appeared(dir.join(file)));
                let removed = files
                    .difference(&now)
                    .map(|file| Change::Removed(dir.join(file)));
                return appeared.chain(removed).collect();
            }
        };
        match holds {
            true => Vec::new(),
            false if path.exists() => vec![Change::Modified(path.clone())],
            false => vec![Change::Removed(path.clone())],
        }
    }
}

/// Line breaks are replaced, as they are by a tool that reports one listing on each line.
fn listing(dir: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::entries(dir) {
        names.push(fs::file_name(&entry).replace(['\n', '\r'], "\u{fffd}"));
    }
    names.sort();
    names
}
