//! nvcc 13.0 with the headers of `fixtures/cuda/light-headers`, which compiles a small kernel five times as fast.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use super::{Project, copy_tree, files_below, fixture, required, succeeds};

/// The wheels' own name for the toolkit's directory.
const TOOLKIT: &str = "nvidia/cu13";

/// The toolkit for a test whose subject is not NVIDIA's headers. Its programs and libraries are the real ones.
///
/// A source that calls math functions or intrinsics, or includes `cuda_fp16.h` or CUB, needs `KERNELSMITH_TEST_CUDA13`.
pub fn light_cuda() -> PathBuf {
    static DIR: LazyLock<PathBuf> = LazyLock::new(|| {
        let real = required("KERNELSMITH_TEST_CUDA13");
        let headers = fixture("cuda/light-headers");
        let name = format!("light-cuda-{:x}", identity(&real, &headers));
        let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        if !dir.exists() {
            install(&real, &headers, &dir);
        }
        dir
    });
    DIR.join(TOOLKIT)
}

/// Names that toolkit for a crate that depends on cudarc, which Cargo compiles again whenever `CUDA_HOME` changes.
pub fn use_beside_cudarc(project: &mut Project) -> &mut Project {
    project
        .env("CUDA_HOME", "")
        .env("CUDA_PATH", "")
        .env("KERNELSMITH_NVCC", light_cuda().join("bin/nvcc"))
}

/// The copy outlives a run, so its name changes with what it is made of.
fn identity(real: &Path, headers: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    let nvcc = real.join("bin/nvcc");
    nvcc.hash(&mut hasher);
    nvcc.metadata().unwrap().modified().ok().hash(&mut hasher);
    for header in files_below(headers) {
        fs::read(header).unwrap().hash(&mut hasher);
    }
    hasher.finish()
}

fn install(real: &Path, headers: &Path, dir: &Path) {
    let partial = tempfile::tempdir_in(dir.parent().unwrap()).unwrap();
    let toolkit = partial.path().join(TOOLKIT);
    fs::create_dir_all(toolkit.parent().unwrap()).unwrap();
    // By another process, or a fork in another test could keep a program open and so busy.
    succeeds(Command::new("cp").arg("-RL").arg(real).arg(&toolkit));
    copy_tree(headers, &toolkit.join("include"));
    // A build remembers nothing about a file that was written within the last tick of the clock.
    std::thread::sleep(Duration::from_millis(100));
    // The rename fails if another suite has made the same copy meanwhile.
    let renamed = fs::rename(partial.path(), dir);
    assert!(dir.exists(), "{renamed:?}");
}
