//! Downloading a set of files whose digests are known, with progress.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::client::{Client, Failure, Patience};
use super::url::Url;
use crate::Result;
use crate::env::{BuildEnv, Progress};
use crate::util::{lock, parallel};

/// More than a shared cache gets, since a user who has no toolchain can only wait.
const PATIENCE: Patience = Patience {
    wait: Duration::from_secs(20),
    bytes_per_second: 32 << 10,
};
const PARALLEL_DOWNLOADS: usize = 4;
/// The pauses before the second and the third try.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub(crate) struct PinnedFile<'a> {
    pub name: &'a str,
    pub digest: &'a str,
    /// For the progress line.
    pub size: Option<u64>,
    /// A transfer is cut off after this many bytes.
    pub limit: u64,
    pub to: PathBuf,
}

/// For each file, why it did not come. The files are of use only together, so none starts after one has failed.
pub(crate) fn download_all(
    env: &BuildEnv,
    base: &Url,
    files: &[PinnedFile<'_>],
    no_progress: bool,
) -> Result<Vec<Result<(), String>>> {
    let client = Client::new(env, base.clone(), PATIENCE);
    let meter = Mutex::new(Meter {
        progress: Progress::new(env, no_progress)?,
        started: Instant::now(),
        files_done: 0,
        files: files.len(),
        bytes_done: 0,
        bytes: files
            .iter()
            .try_fold(0, |sum: u64, file| sum.checked_add(file.size?)),
    });
    let first_failure = OnceLock::<String>::new();
    Ok(parallel::map(files, PARALLEL_DOWNLOADS, |file| {
        if let Some(cause) = first_failure.get() {
            return Err(cause.clone());
        }
        if let Err(failure) = download_with_retries(&client, file, &meter) {
            let _ = first_failure.set(failure.to_string());
            return Err(failure.to_string());
        }
        lock(&meter).files_done += 1;
        Ok(())
    }))
}

fn download_with_retries(
    client: &Client,
    file: &PinnedFile<'_>,
    meter: &Mutex<Meter>,
) -> Result<(), Failure> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let received = Cell::new(0);
        let result = client.download(file.name, file.limit, file.digest, &file.to, &|bytes| {
            received.set(received.get() + bytes);
            lock(meter).add(bytes, file.name);
        });
        match (&result, pauses.next()) {
            (Err(failure), Some(pause)) if may_pass(failure) => std::thread::sleep(pause),
            _ => return result,
        }
        lock(meter).bytes_done -= received.get();
    }
}

/// A broken connection or a busy server may do better soon. A slow one has had its time.
fn may_pass(failure: &Failure) -> bool {
    matches!(failure, Failure::Other(_)) || matches!(failure.status(), Some(429 | 500..))
}

struct Meter {
    progress: Progress,
    started: Instant,
    files_done: usize,
    files: usize,
    bytes_done: u64,
    /// `None` if a file's size is not known.
    bytes: Option<u64>,
}

impl Meter {
    fn add(&mut self, bytes: u64, name: &str) {
        self.bytes_done += bytes;
        let mut amount = format!("{:.1}", megabytes(self.bytes_done));
        let mut time_left = None;
        if let Some(total) = self.bytes {
            amount += &format!(" of {:.1}", megabytes(total));
            let left = total.saturating_sub(self.bytes_done) as f64 / self.bytes_done as f64;
            time_left =
                Duration::try_from_secs_f64(self.started.elapsed().as_secs_f64() * left).ok();
        }
        let action = format!("download {amount} MB, {name}");
        self.progress
            .show(self.files_done, self.files, &action, || time_left);
    }
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}
