//! Keeping the cache within its limit. Only files with names that we give are ever counted or removed.
//!
//! Each function takes the directory of this release's layout, and covers the layouts beside it too.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::util::fs::{PARTIAL_SUFFIX, entries, file_name, files_below, open_lock_file};
use crate::util::is_digest;

/// Every release marks its layout with this file, and with this text in it.
pub(super) const TAG_FILE: &str = "CACHEDIR.TAG";
pub(super) const TAG: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# kernelsmith's cache. It is safe to delete.\n";
/// A file with a number of bytes on each line: the size after the last trim, then what each build
/// added. Their sum spares builds a walk of the cache.
const LEDGER: &str = "ledger";
/// At this length, a trim measures the cache and starts the ledger anew.
const MAX_LEDGER_LINES: usize = 1000;
/// A half-written file or a lock of this age was left behind.
const ABANDONED: Duration = Duration::from_secs(3600);

/// A file takes whole blocks, and most of ours are far smaller than one.
pub(super) fn size_on_disk(length: u64) -> u64 {
    length.next_multiple_of(4096)
}

pub(crate) fn modified_at(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

struct CacheFile {
    path: PathBuf,
    size: u64,
    last_used: SystemTime,
}

/// `added` is the number of bytes that this build has written.
pub(super) fn trim_if_due(dir: &Path, limit: u64, added: u64) {
    let is_within_limit =
        size_by_ledger(dir).is_some_and(|size| size.saturating_add(added) <= limit);
    // Only a trim starts a ledger, since its first line must count all that was there before.
    if added > 0
        && let Ok(mut ledger) = File::options().append(true).open(dir.join(LEDGER))
    {
        let _ = ledger.write_all(format!("{added}\n").as_bytes());
    }
    if is_within_limit {
        return;
    }
    let Ok(guard) = open_lock_file(&dir.join("trim.lock")) else {
        return;
    };
    // Another build is trimming.
    if matches!(guard.try_lock(), Err(TryLockError::WouldBlock)) {
        return;
    }
    if size(dir) > limit {
        // Going below the limit keeps the next few builds from trimming again.
        trim(dir, limit / 10 * 9);
    } else {
        // The ledger was missing or too high. This starts a new one, and removes what was abandoned.
        trim(dir, limit);
    }
}

/// The size of all layouts, or `None` if only a walk can tell.
fn size_by_ledger(dir: &Path) -> Option<u64> {
    // Another release enters what it adds in its own ledger, and not in ours.
    let ours_written_at = modified_at(&dir.join(LEDGER));
    for layout in layouts(dir) {
        if modified_at(&layout.join(LEDGER)) > ours_written_at {
            return None;
        }
    }
    let text = std::fs::read_to_string(dir.join(LEDGER)).ok()?;
    if text.lines().count() >= MAX_LEDGER_LINES {
        return None;
    }
    let mut size: u64 = 0;
    for line in text.lines() {
        size = size.checked_add(line.parse().ok()?)?;
    }
    Some(size)
}

/// `dir`, and the layouts of other releases beside it.
fn layouts(dir: &Path) -> Vec<PathBuf> {
    let mut layouts = vec![dir.to_owned()];
    for other in entries(dir.parent().unwrap_or(dir)) {
        let name = file_name(&other);
        let version = name.strip_prefix('v').unwrap_or_default();
        if other == dir || version.parse::<u32>().is_err() {
            continue;
        }
        // The user may have named a directory in which other programs keep a `v2/blobs` too.
        if std::fs::read_to_string(other.join(TAG_FILE)).is_ok_and(|text| text == TAG) {
            layouts.push(other);
        }
    }
    layouts
}

/// The bytes that the cache takes on disk.
pub(super) fn size(dir: &Path) -> u64 {
    let files = cache_files(&layouts(dir));
    files.iter().map(|file| file.size).sum()
}

/// Removes the least recently used files until at most `target` bytes are left, and returns how many are.
pub(super) fn trim(dir: &Path, target: u64) -> u64 {
    let layouts = layouts(dir);
    let mut files = cache_files(&layouts);
    files.sort_by_key(|file| file.last_used);
    let mut size = files.iter().map(|file| file.size).sum();
    for file in files {
        let is_abandoned = is_partial(&file.path) && is_old(file.last_used);
        if size <= target && !is_abandoned {
            continue;
        }
        if std::fs::remove_file(&file.path).is_ok() {
            size -= file.size;
            remove_empty_dirs_above(&file.path, &layouts);
        }
    }
    let is_clearing = target == 0;
    for layout in &layouts {
        remove_idle_locks(layout, is_clearing);
    }
    let _ = std::fs::write(dir.join(LEDGER), format!("{size}\n"));
    size
}

fn remove_empty_dirs_above(file: &Path, layouts: &[PathBuf]) {
    for above in file.ancestors().skip(1) {
        if layouts.iter().any(|layout| layout == above) || std::fs::remove_dir(above).is_err() {
            return;
        }
    }
}

/// Removes the lock files that no build holds: the old ones, or all if the cache is being cleared.
fn remove_idle_locks(layout: &Path, is_clearing: bool) {
    for path in entries(&layout.join("locks")) {
        if !is_digest(&file_name(&path)) {
            continue;
        }
        if !is_clearing && !modified_at(&path).is_some_and(is_old) {
            continue;
        }
        if let Ok(lock) = File::open(&path)
            && lock.try_lock().is_ok()
        {
            let _ = std::fs::remove_file(path);
        }
    }
}

fn cache_files(layouts: &[PathBuf]) -> Vec<CacheFile> {
    let mut paths = Vec::new();
    for layout in layouts {
        for kind in ["blobs", "entries", "notes"] {
            paths.extend(files_below(&layout.join(kind)));
        }
    }
    paths.retain(|path| is_digest(&file_name(path)) || is_partial(path));
    paths.into_iter().filter_map(cache_file).collect()
}

fn cache_file(path: PathBuf) -> Option<CacheFile> {
    let metadata = path.symlink_metadata().ok()?;
    Some(CacheFile {
        size: size_on_disk(metadata.len()),
        last_used: metadata.modified().ok()?,
        path,
    })
}

/// Whether this file was written to be renamed into place.
fn is_partial(path: &Path) -> bool {
    file_name(path).ends_with(PARTIAL_SUFFIX)
}

fn is_old(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age > ABANDONED)
}
