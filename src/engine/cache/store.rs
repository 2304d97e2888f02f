//! The per-user store of results. Every read is checked, and every failure is only a miss.
//!
//! Below `DIR/v3`: `blobs/XX/DIGEST` is an output, `entries/XX/KEY/DIGEST` is one result for a key,
//! `notes/XX/KEY` is a tool's answer or a timing, and `locks/KEY` says that a build is running that step.
//! Files appear by rename, blobs before the entry that names them. A file's mtime is its last use.

use std::cmp::Reverse;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use super::shared::Shared;
use super::trim;
use crate::Result;
use crate::env::BuildEnv;
use crate::env::cache_settings::{CacheSettings, LAYOUT};
use crate::util::record::Writer;
use crate::util::{digest, digest_file, fs, is_digest, record};

/// One command can have many results, as its headers change. The least recently used of more than this go.
const MAX_ENTRIES_PER_KEY: usize = 64;

#[derive(Debug)]
pub(crate) struct Cache {
    dir: PathBuf,
    limit: u64,
    /// The bytes that this build has written since it last checked the limit.
    added: AtomicU64,
    /// The first failure to write.
    write_error: OnceLock<String>,
    /// Is asked for what this cache lacks.
    shared: Option<Shared>,
}

/// Who runs a step, when several builds share the cache.
pub(in crate::engine) enum Claim {
    Ours {
        _released_on_drop: Option<File>,
    },
    /// Another build is running it.
    Busy,
}

impl Cache {
    pub fn new(dir: &Path, limit: u64) -> Self {
        Self {
            dir: dir.join(LAYOUT),
            limit,
            added: AtomicU64::new(0),
            write_error: OnceLock::new(),
            shared: None,
        }
    }

    /// The user's cache, unless it is off or has no directory. Nothing is written yet.
    pub(in crate::engine) fn open(env: &BuildEnv) -> Result<Option<Self>> {
        let settings = CacheSettings::read(env)?;
        let Some(dir) = settings.dir_in_use(env) else {
            return Ok(None);
        };
        let mut cache = Self::new(dir, settings.limit);
        cache.shared = Shared::open(env)?;
        Ok(Some(cache))
    }

    /// Whether a look-up may wait for a server.
    pub(in crate::engine) fn has_server(&self) -> bool {
        self.shared.is_some()
    }

    /// Uploads to the shared cache, trims if that is due, and says so if a cache could not be used.
    pub fn finish(&self, env: &BuildEnv) {
        // First, since a trim may remove what is to be uploaded.
        if let Some(shared) = &self.shared {
            shared.finish(env);
        }
        self.trim_if_due();
        if let Some(write_error) = self.write_error.get() {
            let dir = self.dir.display();
            env.warn(format!(
                "could not write to the kernel cache {dir}: {write_error}; \
                 set KERNELSMITH_CACHE_DIR, or KERNELSMITH_CACHE=off"
            ));
        }
    }

    /// The bytes that the cache takes on disk, with the layouts of other releases.
    #[cfg(feature = "cli")]
    pub fn size(&self) -> u64 {
        trim::size(&self.dir)
    }

    /// Removes the least recently used files until at most `target` bytes are left, and returns how many are.
    #[cfg(feature = "cli")]
    pub fn trim(&self, target: u64) -> u64 {
        trim::trim(&self.dir, target)
    }

    fn trim_if_due(&self) {
        if !self.dir.is_dir() {
            return;
        }
        let tag = self.dir.join(trim::TAG_FILE);
        if !tag.exists() {
            self.write(&tag, trim::TAG.as_bytes());
        }
        let added = self.added.swap(0, Ordering::Relaxed);
        trim::trim_if_due(&self.dir, self.limit, added);
    }

    fn path(&self, kind: &str, name: &str) -> PathBuf {
        let prefix = name.get(..2).unwrap_or(name);
        self.dir.join(kind).join(prefix).join(name)
    }

    /// Returns whether it worked. The first failure is kept for [`Self::finish`].
    fn write(&self, path: &Path, bytes: &[u8]) -> bool {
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

    /// The intact entries of a key, the last used first. The server is asked only once those of this cache run out.
    pub fn entries(&self, key: &str) -> impl Iterator<Item = String> {
        let own = by_last_use(&self.path("entries", key))
            .into_iter()
            .filter_map(|path| String::from_utf8(read_checked(&path)?).ok());
        own.chain(self.shared.iter().flat_map(|shared| shared.entries(key)))
    }

    /// Adds what is not there yet, and marks the rest as used. `outputs` are digests and the files that have them.
    pub fn store(&self, key: &str, entry: &str, outputs: &[(&str, &Path)]) {
        for (name, file) in outputs {
            // An entry is of no use without all of its outputs.
            if !self.store_blob(name, file) {
                return;
            }
        }
        self.mark_used(key, entry, outputs.iter().map(|(name, _)| *name));
    }

    /// Returns whether the cache has the blob afterwards.
    fn store_blob(&self, name: &str, file: &Path) -> bool {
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

    /// Makes an entry the last used of its key, and writes it if it is missing or damaged.
    ///
    /// `blobs` are the digests of all its outputs, which this cache has.
    pub fn mark_used<'b>(&self, key: &str, entry: &str, blobs: impl Iterator<Item = &'b str>) {
        if let Some(shared) = &self.shared {
            let files = blobs.map(|name| (name.to_owned(), self.path("blobs", name)));
            shared.offer(key, entry, files.collect());
        }
        let dir = self.path("entries", key);
        let path = dir.join(digest(entry.as_bytes()));
        if read_checked(&path).is_some() {
            touch(&path);
        } else if self.write(&path, entry.as_bytes()) {
            for old in by_last_use(&dir).iter().skip(MAX_ENTRIES_PER_KEY) {
                let _ = std::fs::remove_file(old);
            }
        }
    }

    /// Copies a blob to `to`. With a link, a trim could remove an output, or an edit damage the cache.
    pub fn fetch(&self, name: &str, to: &Path) -> Option<()> {
        // The name comes from an entry, which may come from a server.
        if !is_digest(name) {
            return None;
        }
        let blob = self.path("blobs", name);
        if let Some(bytes) = read_checked(&blob) {
            fs::write(to, bytes).ok()?;
            touch(&blob);
            return Some(());
        }
        // Straight to its place, so that the shared cache serves even if this one cannot be written.
        self.shared.as_ref()?.download(name, to)?;
        self.store_blob(name, to);
        Some(())
    }

    /// The text that [`Self::set_note`] stored under this key.
    pub fn note(&self, key: &str) -> Option<String> {
        let path = self.path("notes", key);
        let text = std::fs::read_to_string(&path).ok()?;
        let mut note = None;
        record::read(&text, |fields| {
            // A note is not named by its digest, so it holds its key to show that it is the right file.
            note = match fields {
                [stored_key, rest @ ..] if *stored_key == key => Some(rest.join("\t")),
                _ => None,
            };
            Some(())
        })?;
        touch(&path);
        note
    }

    pub fn set_note(&self, key: &str, text: &str) {
        let mut writer = Writer::default();
        writer.line(&[key, text]);
        self.write(&self.path("notes", key), writer.seal().as_bytes());
    }

    /// Tells other builds that we run this step. It only saves work, so without locks every build goes ahead.
    pub(in crate::engine) fn claim(&self, key: &str) -> Claim {
        let file = fs::open_lock_file(&self.dir.join("locks").join(key)).ok();
        match file.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => Claim::Busy,
            _ => Claim::Ours {
                _released_on_drop: file,
            },
        }
    }
}

/// Notes are also written after the last step has run, and by builds that run none.
impl Drop for Cache {
    fn drop(&mut self) {
        if *self.added.get_mut() > 0 {
            self.trim_if_due();
        }
    }
}

/// The bytes of a file that is named by their digest, or `None` if it is missing or damaged.
fn read_checked(path: &Path) -> Option<Vec<u8>> {
    let bytes = std::fs::read(path).ok()?;
    if path.file_name()? != digest(&bytes).as_str() {
        return None;
    }
    Some(bytes)
}

/// Marks a file as used. In a read-only cache this does nothing.
fn touch(path: &Path) {
    if let Ok(file) = File::options().write(true).open(path) {
        let _ = file.set_modified(SystemTime::now());
    }
}

/// The entries in a key's directory, the last used first.
fn by_last_use(dir: &Path) -> Vec<PathBuf> {
    let mut paths = fs::entries(dir);
    paths.retain(|path| is_digest(&fs::file_name(path)));
    paths.sort_by_cached_key(|path| Reverse(trim::modified_at(path)));
    paths
}

#[cfg(test)]
mod tests {

    use std::time::Duration;

    use super::*;

    #[test]
    fn the_least_recently_used_go_first_and_other_files_stay() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path(), 3 * 4096 + 2048);
        let keys = ["a", "b", "c", "d"].map(|name| digest(name.as_bytes()));
        for (age, key) in [40, 30, 20].into_iter().zip(&keys) {
            cache.set_note(key, "note");
            let file = File::open(cache.path("notes", key)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        let foreign = cache.dir.join("notes/mine.txt");
        std::fs::write(&foreign, "kept").unwrap();
        cache.trim_if_due();
        assert_eq!(cache.size(), 3 * 4096);

        assert!(cache.note(&keys[0]).is_some());
        cache.set_note(&keys[3], "note");
        cache.trim_if_due();
        assert_eq!(
            keys.map(|key| cache.note(&key).is_some()),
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
            Cache::new(dir.path(), limit).set_note(&digest(&[build]), "note");
            assert!(Cache::new(dir.path(), limit).size() <= limit, "{build}");
        }
        assert!(Cache::new(dir.path(), limit).size() > limit / 2);
    }

    #[test]
    fn the_layouts_of_other_releases_count_and_another_programs_files_do_not() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path(), 3 * 4096);
        let key = digest(b"key");
        cache.set_note(&key, "note");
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
        assert!(cache.note(&key).is_some());
    }
}
