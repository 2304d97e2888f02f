//! Finding HIP's headers and its runtime library. Neither needs a compiler.

use std::path::{Path, PathBuf};

use crate::env::BuildEnv;
use crate::library::link::search::Sdk;
use crate::toolchain::settings::{ROCM_VARIABLES, ToolSettings};
use crate::util::fs::RealPath;
use crate::util::text;

pub(super) const RUNTIME: &str = "amdhip64";
const HEADER: &str = "include/hip/hip_runtime.h";
const PACKAGES: [(&str, &str); 14] = [
    ("hipblas", "ROCm's hipBLAS"),
    ("hipblaslt", "ROCm's hipBLASLt"),
    ("hipfft", "ROCm's hipFFT"),
    ("hiprand", "ROCm's hipRAND"),
    ("hiprtc", "ROCm's HIP runtime"),
    ("hipsolver", "ROCm's hipSOLVER"),
    ("hipsparse", "ROCm's hipSPARSE"),
    ("MIOpen", "ROCm's MIOpen"),
    ("rccl", "ROCm's RCCL"),
    ("rocblas", "ROCm's rocBLAS"),
    ("rocfft", "ROCm's rocFFT"),
    ("rocrand", "ROCm's rocRAND"),
    ("rocsolver", "ROCm's rocSOLVER"),
    ("rocsparse", "ROCm's rocSPARSE"),
];

/// The directories in which HIP may be installed, the likeliest first.
pub(super) fn roots(
    env: &BuildEnv,
    settings: &ToolSettings,
    clang_prefix: Option<&Path>,
) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for root in &settings.rocm_roots {
        roots.push(env.absolute(root));
    }
    for root in ROCM_VARIABLES.iter().flat_map(|name| env.var_paths(name)) {
        roots.push(root.clone());
        // Before ROCm 6, `HIP_PATH` named a directory inside the root.
        if root.ends_with("hip") {
            roots.extend(root.parent().map(Path::to_owned));
        }
    }
    roots.extend(root_of_hipcc(env));
    roots.push("/opt/rocm".into());
    roots.extend(env.var_path("CONDA_PREFIX"));
    if let Some(prefix) = clang_prefix {
        // ROCm's own clang is in `llvm` or `lib/llvm` below the root.
        roots.extend(prefix.ancestors().take(3).map(Path::to_owned));
    }
    roots.extend(["/usr/local", "/usr"].map(PathBuf::from));
    text::unique(roots)
}

/// The directory above the `bin` that holds the first hipcc on PATH. It is never run.
fn root_of_hipcc(env: &BuildEnv) -> Option<PathBuf> {
    for dir in env.path_dirs() {
        for name in ["hipcc", "hipcc.exe", "hipcc.bat"] {
            if let Ok(hipcc) = dir.join(name).real_path()
                && hipcc.is_file()
            {
                return Some(hipcc.parent()?.parent()?.to_owned());
            }
        }
    }
    None
}

pub(super) fn root_with_headers(roots: &[PathBuf]) -> Option<&PathBuf> {
    roots.iter().find(|root| root.join(HEADER).is_file())
}

/// The directories that hold HIP's runtime.
#[derive(Debug)]
pub(super) struct HipLibraries(Vec<PathBuf>);

impl HipLibraries {
    pub fn below(roots: &[PathBuf]) -> Self {
        let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
        let mut library_dirs = Vec::new();
        // The runtime beside the headers is the one that fits them.
        for root in root_with_headers(roots).into_iter().chain(roots) {
            let dirs = ["lib", "lib64", &multiarch].map(|below| root.join(below));
            library_dirs.extend(dirs.into_iter().filter(|dir| runtime_in(dir).is_some()));
        }
        Self(text::unique(library_dirs))
    }
}

impl Sdk for HipLibraries {
    fn library_dirs(&self) -> &[PathBuf] {
        &self.0
    }

    fn packages(&self) -> &'static [(&'static str, &'static str)] {
        &PACKAGES
    }
}

pub(super) fn runtime_in(dir: &Path) -> Option<PathBuf> {
    let names = [
        "libamdhip64.so",
        "libamdhip64.so.7",
        "libamdhip64.so.6",
        "libamdhip64.so.5",
        "amdhip64.lib",
    ];
    names
        .iter()
        .map(|name| dir.join(name))
        .find(|file| file.is_file())
}
