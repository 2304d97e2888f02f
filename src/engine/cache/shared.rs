//! The cache that machines share. It stands behind the user's own, which it fills and is filled from.
//!
//! The server holds `v3-KEY.index` for each key (see [`Index`]) and `v3-DIGEST.blob` for each output. They lie in
//! one directory, since some servers make no other for a PUT. Blobs are written before the index that names them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::index::{self, Index, SharedEntry};
use super::server::{PATIENCE, Server};
use crate::Result;
use crate::env::cache_settings::{LAYOUT, PARALLEL_REQUESTS, REMOTE_VARIABLE};
use crate::env::{BuildEnv, TOKEN_VARIABLE};
use crate::remote::{Client, Upload, Url};
use crate::util::{digest_file, lock, parallel};

/// A larger output is not shared, so no index can make a build wait for more.
const MAX_BLOB_SIZE: u64 = 4 << 30;

pub(super) struct Shared {
    server: Server,
    may_write: bool,
    /// What the server had for each key. A step looks several times, and the server is asked once.
    indexes: Mutex<HashMap<String, Arc<Index>>>,
    /// The size of each blob that those name.
    sizes: Mutex<HashMap<String, u64>>,
    /// The blobs that an index names and the server could not give.
    lost: Mutex<HashSet<String>>,
    /// By key, the results that this build made or used.
    offers: Mutex<BTreeMap<String, Vec<Offer>>>,
}

/// An entry of the user's cache, which the server may lack.
struct Offer {
    text: String,
    /// The digest of each output, and its file in the user's cache.
    blobs: Vec<(String, PathBuf)>,
}

impl Shared {
    /// `None` if the user has named no server, or is offline. Nothing is sent yet.
    pub fn open(env: &BuildEnv) -> Result<Option<Self>> {
        let Some(text) = env.var(REMOTE_VARIABLE) else {
            return Ok(None);
        };
        let base = Url::base(&text).map_err(|error| error.about(REMOTE_VARIABLE))?;
        let may_write = env.var_switch("KERNELSMITH_REMOTE_CACHE_WRITE")?;
        if env.why_offline().is_some() {
            return Ok(None);
        }
        let mut client = Client::new(env, base, PATIENCE);
        if let Some(token) = env.token()
            && let Err(reason) = client.set_token(&token)
        {
            env.warn(format!("{TOKEN_VARIABLE} is not sent, since {reason}"));
        }
        Ok(Some(Self {
            server: Server::new(client),
            may_write: may_write.unwrap_or(false),
            indexes: Mutex::default(),
            sizes: Mutex::default(),
            lost: Mutex::default(),
            offers: Mutex::default(),
        }))
    }

    /// The intact entries of a key, the newest first.
    pub fn entries(&self, key: &str) -> Vec<String> {
        let index = self.index(key);
        let entries = index.entries.iter();
        entries.map(|entry| entry.text.clone()).collect()
    }

    /// Downloads an output of one of [`Self::entries`].
    pub fn download(&self, digest: &str, to: &Path) -> Option<()> {
        let size = *lock(&self.sizes).get(digest)?;
        if size > MAX_BLOB_SIZE || lock(&self.lost).contains(digest) {
            return None;
        }
        if !self.server.download(&blob_name(digest), size, digest, to) {
            lock(&self.lost).insert(digest.into());
            return None;
        }
        Some(())
    }

    /// Keeps an entry in mind for [`Self::finish`], so that no step waits for an upload.
    pub fn offer(&self, key: &str, text: &str, blobs: Vec<(String, PathBuf)>) {
        if !self.may_write {
            return;
        }
        let mut offers = lock(&self.offers);
        let offers = offers.entry(key.into()).or_default();
        if !offers.iter().any(|offer| offer.text == text) {
            let text = text.into();
            offers.push(Offer { text, blobs });
        }
    }

    /// Uploads what the server lacks, and tells the user of any trouble with it.
    pub fn finish(&self, env: &BuildEnv) {
        let offers = Vec::from_iter(std::mem::take(&mut *lock(&self.offers)));
        let known = parallel::map(&offers, PARALLEL_REQUESTS, |(key, _)| self.index(key));
        let mut lacking = Vec::new();
        for ((key, mut offers), index) in offers.into_iter().zip(known) {
            offers.retain(|offer| !index.has(&offer.text) || self.has_lost_blob(offer));
            if !offers.is_empty() {
                lacking.push((key, offers));
            }
        }
        let uploaded = self.upload_blobs(lacking.iter().flat_map(|(_, offers)| offers));
        parallel::map(&lacking, PARALLEL_REQUESTS, |(key, offers)| {
            self.add_to_index(key, offers, &uploaded);
        });
        for problem in self.server.problems() {
            env.warn(problem);
        }
    }

    fn index(&self, key: &str) -> Arc<Index> {
        if let Some(index) = lock(&self.indexes).get(key) {
            return Arc::clone(index);
        }
        let index = Arc::new(self.read_index(key).unwrap_or_default());
        for entry in &index.entries {
            lock(&self.sizes).extend(entry.blobs.iter().cloned());
        }
        lock(&self.indexes).insert(key.into(), Arc::clone(&index));
        index
    }

    /// `None` if the server did not say. A missing or damaged index is an empty one.
    fn read_index(&self, key: &str) -> Option<Index> {
        let Some(bytes) = self.server.read(&index_name(key), index::MAX_SIZE)? else {
            return Some(Index::default());
        };
        let index = Index::parse(&bytes, key);
        if index.is_none() {
            self.server.report_damage();
        }
        Some(index.unwrap_or_default())
    }

    fn has_lost_blob(&self, offer: &Offer) -> bool {
        let lost = lock(&self.lost);
        offer.blobs.iter().any(|(digest, _)| lost.contains(digest))
    }

    /// Returns the size of each blob that the server took.
    fn upload_blobs<'o>(&self, offers: impl Iterator<Item = &'o Offer>) -> HashMap<String, u64> {
        // A compile and its last stage have the same output.
        let mut blobs: Vec<_> = offers.flat_map(|offer| &offer.blobs).collect();
        blobs.sort();
        blobs.dedup();
        let sizes = parallel::map(&blobs, PARALLEL_REQUESTS, |(digest, file)| {
            let size = file.metadata().ok()?.len();
            // A damaged file must not replace the server's sound one.
            if size > MAX_BLOB_SIZE || digest_file(file).ok()? != *digest {
                return None;
            }
            if !self.server.write(&blob_name(digest), Upload::File(file)) {
                return None;
            }
            lock(&self.lost).remove(digest);
            Some((digest.clone(), size))
        });
        sizes.into_iter().flatten().collect()
    }

    /// Of two builds that do this for one key at once, the later may drop the other's entry. That costs a compile.
    fn add_to_index(&self, key: &str, offers: &[Offer], uploaded: &HashMap<String, u64>) {
        let complete = offers.iter().filter_map(|offer| offer.with_sizes(uploaded));
        let complete: Vec<_> = complete.collect();
        if complete.is_empty() {
            return;
        }
        // Read again, since others may have added to it during this build.
        let Some(mut index) = self.read_index(key) else {
            return;
        };
        for entry in complete {
            index.add(entry);
        }
        let text = index.to_text(key);
        if text.len() as u64 <= index::MAX_SIZE
            && self
                .server
                .write(&index_name(key), Upload::Bytes(text.as_bytes()))
        {
            lock(&self.indexes).remove(key);
        }
    }
}

impl Offer {
    /// `None` unless the server has all its outputs.
    fn with_sizes(&self, uploaded: &HashMap<String, u64>) -> Option<SharedEntry> {
        let mut blobs = Vec::new();
        for (digest, _) in &self.blobs {
            blobs.push((digest.clone(), *uploaded.get(digest)?));
        }
        let text = self.text.clone();
        Some(SharedEntry { text, blobs })
    }
}

/// It holds the token.
impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared").finish_non_exhaustive()
    }
}

fn index_name(key: &str) -> String {
    format!("{LAYOUT}-{key}.index")
}

fn blob_name(digest: &str) -> String {
    format!("{LAYOUT}-{digest}.blob")
}
