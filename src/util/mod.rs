//! Plumbing that knows nothing of builds: files, processes, text and hashes.

pub(crate) mod archive;
#[cfg(feature = "_build")]
pub(crate) mod decompress;
pub(crate) mod fs;
#[cfg(test)]
pub(crate) mod fuzz;
pub(crate) mod globs;
mod hash;
pub(crate) mod lfs;
pub(crate) mod os;
#[cfg(any(feature = "cmake", feature = "bindgen", feature = "python-pass"))]
pub(crate) mod panics;
#[cfg(any(feature = "_build", feature = "remote"))]
pub(crate) mod parallel;
#[cfg(feature = "_build")]
pub(crate) mod process;
pub(crate) mod record;
pub(crate) mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use hash::{digest, digest_file, is_digest};

/// Every value under our locks stays whole between statements, so a poisoned lock is safe to take.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
