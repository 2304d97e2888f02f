//! Where LLVM's tools may be: the places that the user named, ROCm, and PATH.

use std::path::{Path, PathBuf};

use crate::env::{BuildEnv, Search};
use crate::toolchain::settings::ROCM_VARIABLES;
use crate::toolchain::settings::ToolSettings;
use crate::util::fs::RealPath;
use crate::util::{fs, text};
use crate::{Error, Result};

const TOOL_DIR_VARIABLES: [&str; 10] = [
    "IREE_HAL_AMDGPU_DEVICE_TOOLCHAIN_LLVM_TOOLS_DIR",
    "IREE_HOST_BIN_DIR",
    "IREE_HOST_TOOLS",
    "IREE_HOST_TOOLS_DIR",
    "IREE_BINARY_DIR",
    "IREE_LLVM_BINARY_DIR",
    "IREE_LLVM_TOOLS_DIR",
    "IREE_LLVM_TOOL_DIR",
    "LLVM_TOOLS_BINARY_DIR",
    "LLVM_BINARY_DIR",
];
const BELOW_TOOL_DIR: [&str; 5] = ["", "bin", "llvm-project/bin", "llvm/bin", "lib/llvm/bin"];
const BELOW_ROCM: [&str; 3] = ["llvm/bin", "lib/llvm/bin", "bin"];

/// A directory that may hold tools, and how we came to it.
#[derive(Clone, Debug)]
struct ToolDir {
    dir: PathBuf,
    origin: String,
}

#[derive(Debug, Default)]
pub(super) struct Dirs {
    candidates: Vec<ToolDir>,
    pub rocm_roots: Vec<PathBuf>,
}

impl Dirs {
    pub fn new(env: &BuildEnv, settings: &ToolSettings) -> Result<Self> {
        let mut dirs = Self::default();
        for dir in &settings.tool_dirs {
            let start = dirs.candidates.len();
            dirs.add(
                &existing(env, dir, "tool_dir()")?,
                &BELOW_TOOL_DIR,
                "tool_dir()",
            );
            let mut names = dirs.candidates[start..]
                .iter()
                .flat_map(|place| fs::entries(&place.dir))
                .map(|file| fs::file_name(&file));
            if !names.any(|name| {
                ["clang", "lld", "objcopy"]
                    .iter()
                    .any(|tool| name.contains(tool))
            }) {
                return Err(Error::input(format!(
                    "tool_dir() names {}, which has no clang, lld or llvm-objcopy",
                    dir.display()
                )));
            }
        }
        for root in &settings.rocm_roots {
            dirs.add_rocm(existing(env, root, "rocm_path()")?, "rocm_path()");
        }
        for variable in TOOL_DIR_VARIABLES {
            for dir in env.var_paths(variable) {
                dirs.add(&existing(env, &dir, variable)?, &BELOW_TOOL_DIR, variable);
            }
        }
        for variable in ROCM_VARIABLES {
            for root in env.var_paths(variable) {
                dirs.add_rocm(existing(env, &root, variable)?, variable);
                if let Some(root) = root.parent().filter(|_| root.ends_with("hip")) {
                    dirs.add_rocm(root.into(), variable);
                }
            }
        }
        let hipcc = env
            .program_on_path("hipcc")
            .and_then(|hipcc| hipcc.real_path().ok());
        // Debian's is in /usr, which is no ROCm root.
        if let Some(root) = hipcc
            .as_deref()
            .and_then(|hipcc| hipcc.ancestors().nth(2))
            .filter(|root| *root != Path::new("/usr"))
        {
            dirs.add_rocm(root.into(), "hipcc on PATH");
        }
        dirs.add_rocm("/opt/rocm".into(), "ROCm's usual directory");
        Ok(dirs)
    }

    fn add(&mut self, root: &Path, below: &[&str], origin: &str) {
        self.candidates.extend(below.iter().map(|below| ToolDir {
            dir: fs::tidy(&root.join(below)),
            origin: origin.into(),
        }));
    }

    fn add_rocm(&mut self, root: PathBuf, origin: &str) {
        self.add(&root, &BELOW_ROCM, origin);
        self.rocm_roots.push(root);
    }

    /// Every program of one of these names, best first, with how it was found.
    ///
    /// In each place, and then on PATH, plain names come before Debian's `NAME-22`, of which the newest is first.
    pub fn candidates(
        &self,
        env: &BuildEnv,
        names: &[&str],
        search: &mut Search,
    ) -> Vec<(PathBuf, String)> {
        let named = self
            .candidates
            .iter()
            .map(|place| (vec![place.dir.clone()], place.origin.as_str()));
        let mut found = Vec::new();
        for (dirs, origin) in named.chain([(env.path_dirs(), "PATH")]) {
            for dir in dirs.iter() {
                search.looked(format!("{} ({origin})", dir.display()));
            }
            let all_names = names
                .iter()
                .map(|name| (*name).to_owned())
                .chain(suffixed(&dirs, names));
            found.extend(
                all_names
                    .filter_map(|name| Some((env.program_in(&dirs, &name)?, origin.to_owned()))),
            );
        }
        text::unique(found)
    }
}

/// A file stands for its directory.
fn existing(env: &BuildEnv, path: &Path, origin: &str) -> Result<PathBuf> {
    let dir = env.absolute(path);
    match dir.parent() {
        _ if dir.is_dir() => Ok(dir),
        Some(above) if dir.is_file() => Ok(above.into()),
        _ => Err(Error::input(format!(
            "{origin} names {}, which does not exist",
            path.display()
        ))
        .help(format!("correct {origin}, or leave it out"))),
    }
}

fn suffixed(dirs: &[PathBuf], names: &[&str]) -> Vec<String> {
    let entries = dirs
        .iter()
        .flat_map(|dir| std::fs::read_dir(dir).into_iter().flatten().flatten());
    let versioned = entries.filter_map(|entry| {
        let file = entry.file_name().into_string().ok()?;
        let version: u32 = names
            .iter()
            .find_map(|name| file.strip_prefix(name)?.strip_prefix('-')?.parse().ok())?;
        Some((std::cmp::Reverse(version), file))
    });
    versioned
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(|(_, file)| file)
        .collect()
}
