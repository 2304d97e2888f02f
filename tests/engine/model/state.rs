//! What a build sees, as a value that an edit changes and a revert brings back.

use std::collections::BTreeMap;
use std::path::Path;

/// Reached by a relative `include`.
pub const COMMON: &str = "../common";
/// Reached by an absolute `-isystem` that has `..` in it. gcc reports such headers by their real paths.
pub const SYSTEM: &str = "../common/system";
/// In the order in which `#include "…"` searches them. `env` is searched only while CPATH is set.
pub const FOLDERS: [&str; 6] = ["k", "first", "second", COMMON, "env", SYSTEM];
/// Where each of `h0.h` to `h4.h` always exists.
pub const HOMES: [&str; 5] = ["second", "second", "second", COMMON, SYSTEM];

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub code: String,
    /// How many lines of comment come before the code.
    pub comments: usize,
}

impl File {
    pub fn text(&self) -> String {
        "// A comment.\n".repeat(self.comments) + &self.code
    }
}

/// By their paths from the package's root.
pub type Files = BTreeMap<String, File>;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// Which of the two is built.
    pub checkout: usize,
    /// The package, and what lies beside it in this checkout.
    pub files: Files,
    /// What lies beside the package in the other checkout.
    pub other_outside: Files,
    pub define: u32,
    /// One bit for each of the vendor's two.
    pub archs: usize,
    pub cpath: bool,
    /// The release in each of two directories.
    pub kits: [usize; 2],
    /// The directory to which the link leads.
    pub kit: usize,
    pub release: bool,
    /// Whether headers are written as links to links to old files.
    pub links: bool,
}

impl State {
    pub fn new() -> Self {
        Self {
            archs: 1,
            kits: [0, 1],
            ..Self::default()
        }
    }

    pub fn write(&mut self, path: String, code: String) {
        let comments = self.files.get(&path).map_or(0, |file| file.comments);
        self.files.insert(path, File { code, comments });
    }

    pub fn sources(&self) -> Vec<String> {
        let paths = self.files.keys().filter(|path| !path.ends_with(".h"));
        paths.cloned().collect()
    }

    /// Puts other files beside the package, and returns those that were there.
    pub fn replace_outside(&mut self, outside: Files) -> Files {
        let mut old = self.files.clone();
        old.retain(|path, _| path.starts_with(COMMON));
        self.files.retain(|path, _| !path.starts_with(COMMON));
        self.files.extend(outside);
        old
    }

    pub fn switch_checkout(&mut self) {
        self.checkout ^= 1;
        self.other_outside = self.replace_outside(self.other_outside.clone());
    }

    fn settings(&self) -> String {
        format!("{} {} {}\n", self.define, self.cpath, self.kits[self.kit])
    }

    /// All that a module of these sources could depend on. Unlike [`Self::signature`] it holds every
    /// header, so that what counts as stale does not rest on our idea of the search.
    pub fn everything_for(&self, sources: &[String]) -> String {
        let mut everything = format!("{} {}", self.archs, self.settings());
        for (path, file) in &self.files {
            if path.ends_with(".h") || sources.contains(path) {
                everything += &format!("{path} {:?}\n", file.code);
            }
        }
        everything
    }

    /// All that may make a source compile: its code, the settings, and each file named like a header
    /// that it reads. The checkout at `root` is no part of it, unless the source reads from [`SYSTEM`].
    pub fn signature(&self, source: &str, arch: &str, root: &Path) -> String {
        let mut signature = format!("{source} {arch} {}", self.settings());
        let mut unread = vec![source.to_owned()];
        while let Some(path) = unread.pop() {
            let code = &self.files[&path].code;
            signature += code;
            // The compiler names it by an absolute path, which another checkout does not share.
            if folder_of(&path) == SYSTEM {
                signature += root.join(&path).canonicalize().unwrap().to_str().unwrap();
            }
            for name in code.split('"').filter(|part| part.ends_with(".h")) {
                let namesakes = self.namesakes(name);
                signature += &namesakes.join(" ");
                // A header is looked for beside its includer, and never beside the source as well.
                let beside = namesakes
                    .iter()
                    .find(|other| folder_of(other) == folder_of(&path));
                let on_path = namesakes.iter().find(|other| folder_of(other) != "k");
                unread.extend(beside.or(on_path).cloned());
            }
        }
        signature
    }

    fn namesakes(&self, name: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for folder in FOLDERS {
            let path = format!("{folder}/{name}");
            if self.files.contains_key(&path) && (self.cpath || folder != "env") {
                paths.push(path);
            }
        }
        paths
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').unwrap().0
}
