//! Where the parts of a toolkit lie. NVIDIA, Debian, conda and the wheels each have a layout of
//! their own, so it is read from nvcc's dry run.

use std::path::{Path, PathBuf};

use crate::cuda::dry_run::DryRun;
use crate::engine::Session;
use crate::library::platform::Platform;
use crate::util::fs::RealPath;
use crate::util::text;

pub(super) struct Layout {
    /// What `nvcc -E --dryrun` prints: the variables that `nvcc.profile` sets, and then the commands.
    dry_run: String,
    /// The directory of the real nvcc.
    bin_dir: PathBuf,
    /// The directory of the program that we call. It differs from `bin_dir` for a wrapper, and Debian
    /// spreads its toolkit over both.
    wrapper_dir: PathBuf,
}

impl Layout {
    pub fn ask(session: &Session<'_>, nvcc: &Path, dry_run: &DryRun) -> Self {
        let wrapper_dir = parent(nvcc).to_owned();
        let mut layout = Self {
            // This fails without a host compiler. So does the first compile, which then says why.
            dry_run: dry_run.stages(session, &["-E"]).unwrap_or_default(),
            bin_dir: wrapper_dir.clone(),
            wrapper_dir,
        };
        if let Some(dir) = layout.reported_bin_dir()
            && let Ok(real) = dir.real_path()
        {
            layout.bin_dir = real;
        }
        layout
    }

    /// The directory of the real nvcc as it was called, with no link followed.
    pub fn reported_bin_dir(&self) -> Option<&Path> {
        Some(Path::new(self.variable("_HERE_")?.trim()))
    }

    pub fn root(&self) -> &Path {
        parent(&self.bin_dir)
    }

    pub fn profile(&self) -> PathBuf {
        self.bin_dir.join("nvcc.profile")
    }

    /// Where the programs that nvcc runs may be. The first is nvcc's own directory.
    pub fn program_dirs(&self) -> Vec<PathBuf> {
        vec![
            self.bin_dir.clone(),
            self.root().join("nvvm/bin"),
            self.wrapper_dir.clone(),
        ]
    }

    pub fn include_dirs(&self) -> Vec<PathBuf> {
        let mut dirs = self.dirs_in("INCLUDES", "-I");
        dirs.extend(self.dirs_in("SYSTEM_INCLUDES", "-I"));
        if dirs.is_empty() {
            dirs.push(self.root().join("include"));
            dirs.push(self.root().join("include/cccl"));
        }
        // A variable or a wrapper script may add the directory of the runtime's headers.
        for command in self.dry_run.lines().filter(|line| line.contains(" -E ")) {
            for word in text::split_words(command, cfg!(windows)).unwrap_or_default() {
                let dir = Path::new(word.trim_start_matches("-I"));
                if dir.is_absolute() && dir.join("cuda_runtime.h").is_file() {
                    dirs.extend(dir.real_path().ok());
                }
            }
        }
        // As a system directory, this one would come before the C++ library's, and break `#include_next`.
        dirs.retain(|dir| dir.is_dir() && dir != Path::new("/usr/include"));
        text::unique(dirs)
    }

    /// Those for the target, best first.
    pub fn library_dirs(&self, platform: &Platform) -> Vec<PathBuf> {
        let usual = platform.library_dirs();
        let mut dirs: Vec<_> = usual.iter().map(|dir| self.root().join(dir)).collect();
        // The profile's own are for this machine's processor. A stub serves only for linking.
        if platform.shares_processor() {
            let declared = self.dirs_in("LIBRARIES", "-L").into_iter();
            dirs.extend(declared.filter(|dir| !dir.ends_with("stubs")));
        }
        let wrapper_root = parent(&self.wrapper_dir);
        dirs.extend(usual.iter().map(|dir| wrapper_root.join(dir)));
        dirs.retain(|dir| dir.is_dir());
        text::unique(dirs)
    }

    /// The value that the dry run last gives to a variable.
    fn variable(&self, name: &str) -> Option<&str> {
        let assignment = format!("#$ {name}=");
        let mut lines = self.dry_run.lines().rev();
        lines.find_map(|line| line.strip_prefix(&assignment))
    }

    /// The directories in a value such as `"-I/cuda/include" "-isystem" "/cuda/include/cccl"`.
    fn dirs_in(&self, variable: &str, option: &str) -> Vec<PathBuf> {
        let mut dirs = Vec::new();
        for word in self.variable(variable).unwrap_or_default().split('"') {
            let word = word.trim();
            let dir = Path::new(word.strip_prefix(option).unwrap_or(word));
            if dir.is_absolute() {
                dirs.extend(dir.real_path().ok());
            }
        }
        dirs
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
