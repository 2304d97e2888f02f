//! The per-user store of results. Every read is checked, and every failure is only a miss.
//!
//! Below `DIR/v3`: `blobs/XX/DIGEST` is an output, `entries/XX/KEY/DIGEST` is one result for a key,
//! `notes/XX/KEY` is a tool's answer or a timing, and `locks/KEY` says that a build is running that step.
//! Files appear by rename, blobs before the entry that names them. A file's mtime is its last use.

use std::cmp::Reverse;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::shared::Shared;
use crate::Result;
use crate::cache_dir::trim::modified_at;
use crate::cache_dir::{CacheDir, touch};
use crate::env::BuildEnv;
use crate::env::cache_settings::CacheSettings;
use crate::util::record::Writer;
use crate::util::{digest, fs, is_digest, record};

/// One command can have many results, as its headers change. The least recently used of more than this go.
const MAX_ENTRIES_PER_KEY: usize = 64;

#[derive(Debug)]
pub(crate) struct Cache {
    dir: CacheDir,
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
            dir: CacheDir::new(dir, limit),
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
        self.dir.finish(env);
    }

    /// The intact entries of a key, the last used first. The server is asked only once those of this cache run out.
    pub fn entries(&self, key: &str) -> impl Iterator<Item = String> {
        let own = by_last_use(&self.dir.path("entries", key))
            .into_iter()
            .filter_map(|path| String::from_utf8(read_checked(&path)?).ok());
        own.chain(self.shared.iter().flat_map(|shared| shared.entries(key)))
    }

    /// Adds what is not there yet, and marks the rest as used. `outputs` are digests and the files that have them.
    pub fn store(&self, key: &str, entry: &str, outputs: &[(&str, &Path)]) {
        for (name, file) in outputs {
            // An entry is of no use without all of its outputs.
            if !self.dir.store_blob(name, file) {
                return;
            }
        }
        self.mark_used(key, entry, outputs.iter().map(|(name, _)| *name));
    }

    /// Makes an entry the last used of its key, and writes it if it is missing or damaged.
    ///
    /// `blobs` are the digests of all its outputs, which this cache has.
    pub fn mark_used<'b>(&self, key: &str, entry: &str, blobs: impl Iterator<Item = &'b str>) {
        if let Some(shared) = &self.shared {
            let files = blobs.map(|name| (name.to_owned(), self.dir.path("blobs", name)));
            shared.offer(key, entry, files.collect());
        }
        let dir = self.dir.path("entries", key);
        let path = dir.join(digest(entry.as_bytes()));
        if read_checked(&path).is_some() {
            touch(&path);
        } else if self.dir.write(&path, entry.as_bytes()) {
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
        let blob = self.dir.path("blobs", name);
        if let Some(bytes) = read_checked(&blob) {
            fs::write(to, bytes).ok()?;
            touch(&blob);
            return Some(());
        }
        // Straight to its place, so that the shared cache serves even if this one cannot be written.
        self.shared.as_ref()?.download(name, to)?;
        self.dir.store_blob(name, to);
        Some(())
    }

    /// The text that [`Self::set_note`] stored under this key.
    pub fn note(&self, key: &str) -> Option<String> {
        let path = self.dir.path("notes", key);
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
        self.dir
            .write(&self.dir.path("notes", key), writer.seal().as_bytes());
    }

    /// Tells other builds that we run this step. It only saves work, so without locks every build goes ahead.
    pub(in crate::engine) fn claim(&self, key: &str) -> Claim {
        let file = fs::open_lock_file(&self.dir.root.join("locks").join(key)).ok();
        match file.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => Claim::Busy,
            _ => Claim::Ours {
                _released_on_drop: file,
            },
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

/// The entries in a key's directory, the last used first.
fn by_last_use(dir: &Path) -> Vec<PathBuf> {
    let mut paths = fs::entries(dir);
    paths.retain(|path| is_digest(&fs::file_name(path)));
    paths.sort_by_cached_key(|path| Reverse(modified_at(path)));
    paths
}
