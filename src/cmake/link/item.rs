//! One entry of a link line.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::cmake) enum Item {
    Archive {
        file: PathBuf,
        /// Whether every object of it is linked, needed or not.
        whole: bool,
    },
    Shared(PathBuf),
    /// A library for the linker to find, as `rustc-link-lib` takes it.
    Named(String),
    /// A directory, as `rustc-link-search` takes it.
    Search(String),
    /// Libraries that the linker goes through until nothing more is resolved.
    Group(Vec<Item>),
    /// Anything else, for `rustc-link-arg`.
    Argument(String),
}

impl Item {
    pub fn dylib(name: &str) -> Self {
        Self::Named(format!("dylib={name}"))
    }

    pub fn library_dir(dir: &Path) -> Self {
        Self::Search(format!("native={}", dir.display()))
    }

    pub fn framework(name: &str) -> Self {
        Self::Named(format!("framework={name}"))
    }

    pub fn framework_dir(dir: &Path) -> Self {
        Self::Search(format!("framework={}", dir.display()))
    }

    pub fn search_dir(&self) -> Option<&Path> {
        match self {
            Self::Search(dir) => dir.strip_prefix("native=").map(Path::new),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Archive { file, .. } | Self::Shared(file) => Some(file),
            _ => None,
        }
    }
}

/// An archive of one of these names would hide the system's library from Rust's own and from other crates.
const SYSTEM_NAMES: &str = "c m dl rt util pthread gcc gcc_s gcc_eh unwind atomic resolv stdc++ c++ c++abi gomp omp \
    log system objc iconv execinfo socket kernel32 ntdll user32 advapi32 userenv ws2_32 dbghelp bcrypt msvcrt libcmt \
    ucrt";

pub(in crate::cmake) fn is_system_name(name: &str) -> bool {
    SYSTEM_NAMES
        .split(' ')
        .any(|system| system.eq_ignore_ascii_case(name))
}
