//! The files of the user's cache, and its limit. A build that only downloads keeps its objects here too.
//!
//! Files appear by rename, and a file's mtime is its last use. `engine/cache/store.rs` lists what they hold.

pub(crate) mod trim;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::env::BuildEnv;
use crate::env::cache_settings::LAYOUT;
use crate::util::{digest_file, fs};

#[derive(Debug)]
pub(crate) struct CacheDir {
    /// The directory of this release's layout.
    pub root: PathBuf,
    pub limit: u64,
    /// The bytes that this build has written since it last checked the limit.
    added: AtomicU64,
    /// The first failure to write.
    write_error: OnceLock<String>,
}

impl CacheDir {
    /// Nothing is written yet.
    pub fn new(dir: &Path, limit: u64) -> Self {
        Self {
            root: dir.join(LAYOUT),
            limit,
            added: AtomicU64::new(0),
            write_error: OnceLock::new(),
        }
    }

    /// Trims if that is due, and says so if a file could not be written.
    pub fn finish(&self, env: &BuildEnv) {
        self.trim_if_due();
        if let Some(write_error) = self.write_error.get() {
            let dir = self.root.display();
            env.warn(format!(
                "could not write to the kernel cache {dir}: {write_error}; \
                 set KERNELSMITH_CACHE_DIR, or KERNELSMITH_CACHE=off"
            ));
        }
    }

    /// The bytes that the cache takes on disk, with the layouts of other releases.
    #[cfg(feature = "cli")]
    pub fn size(&self) -> u64 {
        trim::size(&self.root)
    }

    /// Removes the least recently used files until at most `target` bytes are left, and returns how many are.
    #[cfg(feature = "cli")]
    pub fn trim(&self, target: u64) -> u64 {
        trim::trim(&self.root, target)
    }

    fn trim_if_due(&self) {
        if !self.root.is_dir() {
            return;
        }
        let tag = self.root.join(trim::TAG_FILE);
        if !tag.exists() {
            self.write(&tag, trim::TAG.as_bytes());
        }
        let added = self.added.swap(0, Ordering::Relaxed);
        trim::trim_if_due(&self.root, self.limit, added);
    }

    pub fn path(&self, kind: &str, name: &str) -> PathBuf {
        let prefix = name.get(..2).unwrap_or(name);
        self.root.join(kind).join(prefix).join(name)
    }

    /// Returns whether it worked. The first failure is kept for [`Self::finish`].
    pub fn write(&self, path: &Path, bytes: &[u8]) -> bool {
        self.publish(path, bytes.len() as u64, |partial| {
            std::fs::write(partial, bytes)
        })
    }

    /// As [`Self::write`], for a file of `length` bytes that `fill` writes.
    fn publish(&self, path: &Path, length: u64, fill: impl Fn(&Path) -> io::Result<()>) -> bool {
        let write = || fs::publish(path, &fill);
        // A second try, since another build's trim may remove the directory while it is still empty.
        let written = write().or_else(|_| write());
        let size = trim::size_on_disk(length);
        self.added.fetch_add(size, Ordering::Relaxed);
        if let Err(cause) = &written {
            let _ = self.write_error.set(cause.to_string());
        }
        written.is_ok()
    }

    /// Keeps a copy of a file whose digest is `name`. Returns whether the cache has it afterwards.
    pub fn store_blob(&self, name: &str, file: &Path) -> bool {
        let blob = self.path("blobs", name);
        let is_intact = digest_file(&blob).is_ok_and(|present| present == name);
        if is_intact {
            touch(&blob);
            return true;
        }
        let Ok(metadata) = file.metadata() else {
            return false;
        };
        // Not `fs::copy`, which would keep the output's permissions.
        self.publish(&blob, metadata.len(), |partial| {
            io::copy(&mut File::open(file)?, &mut File::create(partial)?).map(drop)
        })
    }
}

/// Notes are also written after the last step has run, and by builds that run none.
impl Drop for CacheDir {
    fn drop(&mut self) {
        if *self.added.get_mut() > 0 {
            self.trim_if_due();
        }
    }
}

/// Marks a file as used. In a read-only cache this does nothing.
pub(crate) fn touch(path: &Path) {
    if let Ok(file) = File::options().write(true).open(path) {
        let _ = file.set_modified(SystemTime::now());
    }
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::util::digest;

    #[test]
    fn the_least_recently_used_go_first_and_other_files_stay() {
        let dir = tempfile::tempdir().unwrap();
        let cache = CacheDir::new(dir.path(), 3 * 4096 + 2048);
        let keys = ["a", "b", "c", "d"].map(|name| digest(name.as_bytes()));
        for (age, key) in [40, 30, 20].into_iter().zip(&keys) {
            cache.write(&cache.path("notes", key), b"note");
            let file = File::open(cache.path("notes", key)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        let foreign = cache.root.join("notes/mine.txt");
        std::fs::write(&foreign, "kept").unwrap();
        cache.trim_if_due();
        assert_eq!(cache.size(), 3 * 4096);

        touch(&cache.path("notes", &keys[0]));
        cache.write(&cache.path("notes", &keys[3]), b"note");
        cache.trim_if_due();
        assert_eq!(
            keys.map(|key| cache.path("notes", &key).exists()),
            [true, false, true, true]
        );
        assert_eq!(cache.trim(0), 0);
        assert!(foreign.exists());
    }

    #[test]
    fn the_limit_holds_over_many_small_builds() {
        let dir = tempfile::tempdir().unwrap();
        let limit = 10 * 4096;
        for build in 0..40_u8 {
            let cache = CacheDir::new(dir.path(), limit);
            cache.write(&cache.path("notes", &digest(&[build])), b"note");
            drop(cache);
            assert!(CacheDir::new(dir.path(), limit).size() <= limit, "{build}");
        }
        assert!(CacheDir::new(dir.path(), limit).size() > limit / 2);
    }

    #[test]
    fn the_layouts_of_other_releases_count_and_another_programs_files_do_not() {
        let dir = tempfile::tempdir().unwrap();
        let cache = CacheDir::new(dir.path(), 3 * 4096);
        let key = digest(b"key");
        cache.write(&cache.path("notes", &key), b"note");
        cache.trim_if_due();

        let blobs =
            ["v1", "v2", "v9"].map(|layout| dir.path().join(layout).join("blobs").join(&key));
        for blob in &blobs {
            fs::write(blob, [0; 3 * 4096]).unwrap();
            let file = File::options().write(true).open(blob).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        for layout in ["v1", "v2"] {
            fs::write(&dir.path().join(layout).join(trim::TAG_FILE), trim::TAG).unwrap();
        }
        // As a build by that release would, after ours.
        let ledger = File::create(dir.path().join("v2/ledger")).unwrap();
        ledger
            .set_modified(SystemTime::now() + Duration::from_secs(1))
            .unwrap();
        assert_eq!(cache.size(), 7 * 4096);

        cache.trim_if_due();
        assert_eq!(blobs.map(|blob| blob.exists()), [false, false, true]);
        assert!(cache.path("notes", &key).exists());
    }
}
