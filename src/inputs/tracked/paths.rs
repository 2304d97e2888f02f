//! Paths as keys, tools and messages get them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::inputs::roots::{PACKAGE, PathRoots};
use crate::util::text::RootNames;

impl PathRoots {
    /// The prefix for the roots of a tool.
    pub const TOOL: &str = "TOOL";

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
            let is_file_system_root = dir.parent().is_none();
            if is_inner || is_known || is_file_system_root || !taken.insert(dir) {
                continue;
            }
            let name = format!("${prefix}{}", taken.len());
            roots.by_dir.insert(dir.into(), name.clone());
            roots.foreign.push((name, dir.clone()));
        }
        roots
    }

    /// Whether a path belongs to the package or its build, and not to the system or a toolkit.
    pub fn contains(&self, path: &Path) -> bool {
        self.split(path).is_some()
    }

    /// Whether a path lies in the installation of the step's tool.
    pub fn is_in_tool(&self, path: &Path) -> bool {
        let Some((root, _)) = self.split_any(path) else {
            return false;
        };
        // Such a root is named as in `$TOOL1`.
        root.trim_start_matches('$').starts_with(Self::TOOL)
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
    pub fn without_paths<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let mut names = RootNames::default();
        for (name, dir) in self.iter() {
            names.add(name, dir);
        }
        names.apply(text)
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
