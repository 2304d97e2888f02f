//! Telling a project's files apart, and when they were written.

use std::path::{Path, PathBuf};

use super::state::Times;
use crate::env::{BuildEnv, is_shared};
use crate::inputs::DirSnapshot;
use crate::util::fs::RealPath;
use crate::util::{fs, os};
use crate::{Error, Result};

const SOURCE_EXTENSIONS: [&str; 10] = ["c", "cc", "cpp", "cxx", "cu", "hip", "m", "mm", "s", "S"];

pub(super) fn is_translation_unit(file: &Path) -> bool {
    file.extension()
        .is_some_and(|end| SOURCE_EXTENSIONS.iter().any(|own| end == *own))
}

/// Whether a file is Cargo's or rustc's, where the package is part of the project.
pub(super) fn is_rust_file(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "rs")
        || file.ends_with("Cargo.toml")
        || file.ends_with("Cargo.lock")
}

/// Whether `dir` is the Cargo package's directory, or one above it.
pub(super) fn holds_package(env: &BuildEnv, dir: &Path) -> bool {
    env.root().real_path().unwrap_or_default().starts_with(dir)
}

/// Whether anything at all may change below a directory, so that it cannot be watched as a whole.
pub(super) fn is_volatile(env: &BuildEnv, dir: &Path) -> bool {
    is_shared(dir) || holds_package(env, dir) || !env.can_watch(dir)
}

/// 0 for a file that is missing.
pub(super) fn written_at(file: &Path) -> u128 {
    os::nanos_since_epoch(file.metadata().and_then(|metadata| metadata.modified()))
}

/// The files of the source directory and of `other_dirs`, less the package's own Rust.
pub(super) fn times(sources: &DirSnapshot, other_dirs: &[PathBuf]) -> Times {
    let others = crate::inputs::files_below(other_dirs);
    let mut times = Times::new();
    for (file, time) in sources.files.iter().chain(&others) {
        if !is_rust_file(file) && file.to_str().is_some() {
            let nanos = time.map_or(0, |time| os::nanos_since_epoch(Ok(time)));
            times.insert(file.clone(), nanos);
        }
    }
    times
}

/// The time by the file system's clock. An input that changes from now on may be read in either version.
pub(super) fn now(dir: &Path) -> Result<u128> {
    let file = dir.join("clock");
    let read_clock = || -> Result<u128> {
        fs::write(&file, fs::unique_name())?;
        let metadata = file.metadata().map_err(Error::io("read", &file))?;
        Ok(os::changed_at(&metadata))
    };
    // The clock moves in ticks. Wait for the next, so that what has just been written counts as older.
    let first = read_clock()?;
    for _ in 0..20 {
        let now = read_clock()?;
        if now != first {
            return Ok(now);
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Ok(first)
}
