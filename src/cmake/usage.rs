//! How code that uses the linked targets is compiled.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::model::{fields, items, split_fragment};
use crate::host::{fs, text};

/// Flags that change what a header declares, and that clang takes too.
const LAYOUT_FLAGS: [&str; 6] =
    ["-fshort-enums", "-fshort-wchar", "-fpack-struct", "-funsigned-char", "-fsigned-char", "--sysroot="];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub includes: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub layout_flags: Vec<String>,
}

impl Usage {
    pub fn of(probe: &Value, build_dir: &Path) -> Self {
        let mut usage = Self::default();
        let Some(group) = items(&probe["compileGroups"]).next() else { return usage };
        usage.includes.extend(fields(&group["includes"], "path").map(PathBuf::from));
        usage.defines.extend(fields(&group["defines"], "define").map(String::from));
        usage.layout_flags.extend(group["sysroot"]["path"].as_str().map(|path| format!("--sysroot={path}")));

        // Projects also pass folders and macros as plain options, and the build type adds `NDEBUG`.
        let fragments = fields(&group["compileCommandFragments"], "fragment");
        let mut words = fragments.flat_map(|fragment| split_fragment(&fragment.replace("$$", "$"), cfg!(windows)));
        while let Some(word) = words.next() {
            let mut value_of = |options: &[&str]| {
                let joined = options.iter().find_map(|option| word.strip_prefix(option))?;
                if joined.is_empty() { words.next() } else { Some(joined.to_owned()) }
            };
            if let Some(folder) = value_of(&["-I", "/I", "-isystem"]) {
                usage.includes.push(build_dir.join(folder));
            } else if let Some(define) = value_of(&["-D", "/D"]) {
                usage.defines.push(define);
            } else if let Some(name) = value_of(&["-U"]) {
                usage.defines.retain(|define| define.split('=').next() != Some(&name));
            } else if let Some(header) = value_of(&["-include"]) {
                usage.layout_flags.extend(["-include".into(), header]);
            } else if let Some(folder) = value_of(&["-isysroot"]) {
                usage.layout_flags.extend(["-isysroot".into(), folder]);
            } else if LAYOUT_FLAGS.iter().any(|flag| word.starts_with(flag)) {
                usage.layout_flags.push(word);
            }
        }
        // A kernel builder refuses a folder that is not there, where CMake does not mind.
        usage.includes = text::unique(usage.includes.iter().filter(|path| path.is_dir()).map(|path| fs::tidy(path)));
        usage.defines = text::unique(usage.defines);
        usage
    }
}
