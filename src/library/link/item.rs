//! One entry of a link line.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    Archive {
        file: PathBuf,
        /// Whether every object of it is linked, needed or not.
        whole: bool,
    },
    Shared(PathBuf),
    Object(PathBuf),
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

    #[cfg(feature = "cmake")]
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Archive { file, .. } | Self::Shared(file) => Some(file),
            _ => None,
        }
    }
}

/// A value of `rustc-link-lib`, taken apart.
#[derive(Debug)]
pub(crate) struct LibraryName<'a> {
    pub name: &'a str,
    pub is_static: bool,
    pub is_whole: bool,
    /// Whether `name` is that of the file.
    pub is_verbatim: bool,
}

impl<'a> LibraryName<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (kind, name) = text.split_once('=').unwrap_or(("dylib", text));
        Self {
            name,
            is_static: kind.starts_with("static"),
            is_whole: kind.contains("+whole-archive"),
            is_verbatim: kind.contains("+verbatim"),
        }
    }

    /// The `-l` with which a linker finds it.
    pub fn linker_option(&self) -> String {
        let name = self.name;
        if self.is_verbatim {
            format!("-l:{name}")
        } else if self.is_static {
            format!("-l:lib{name}.a")
        } else {
            format!("-l{name}")
        }
    }

    /// Whether rustc links it, or its own counterpart, into every program.
    pub fn is_c_runtime(&self) -> bool {
        const NAMES: &str = "c m dl rt util pthread gcc gcc_s gcc_s_asneeded gcc_eh unwind";
        NAMES.split(' ').any(|name| name == self.name) || self.name.starts_with("clang_rt.builtins")
    }

    pub fn is_cxx_runtime(&self) -> bool {
        matches!(self.name, "stdc++" | "c++" | "c++abi")
    }

    /// Whether all crates of a program must get the same one, which is that of Cargo's linker.
    pub fn is_left_to_linker(&self) -> bool {
        self.is_c_runtime() || self.is_cxx_runtime()
    }
}

/// An archive of one of these names would hide the system's library from Rust's own and from other crates.
const SYSTEM_NAMES: &str = "c m dl rt util pthread gcc gcc_s gcc_eh unwind atomic resolv stdc++ c++ c++abi gomp omp \
    log system objc iconv execinfo socket kernel32 ntdll user32 advapi32 userenv ws2_32 dbghelp bcrypt msvcrt libcmt \
    ucrt";

pub(crate) fn is_system_name(name: &str) -> bool {
    SYSTEM_NAMES
        .split(' ')
        .any(|system| system.eq_ignore_ascii_case(name))
}
