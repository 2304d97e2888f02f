//! The shared cache's server, and when a build stops asking it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::remote::{Client, Failure, Patience, Upload};
use crate::util::lock;

pub(super) const PATIENCE: Patience = Patience {
    wait: Duration::from_secs(10),
    bytes_per_second: 100 << 10,
};
/// What a request takes beyond this counts towards [`MAX_DELAY`].
const PROMPT: Patience = Patience {
    wait: Duration::from_secs(2),
    ..PATIENCE
};
/// A server may answer just in time, and still hold up a build of many steps for long.
const MAX_DELAY: Duration = Duration::from_secs(60);
/// A connection breaks now and then, so one failure does not end the reads or the writes.
const MAX_FAILURES: usize = 3;

pub(super) struct Server {
    client: Client,
    health: Mutex<Health>,
}

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

#[derive(Default)]
struct Health {
    is_too_slow: bool,
    delay: Duration,
    /// By [`Access`].
    failures: [usize; 2],
    /// For the user.
    problems: BTreeSet<String>,
}

impl Server {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            health: Mutex::default(),
        }
    }

    /// `Some(None)` if the server has no such file, or none that can be used. `None` if it did not say.
    pub fn read(&self, name: &str, limit: u64) -> Option<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let result = self.ask(Access::Read, || {
            self.client.get(name, limit, &mut |piece| {
                bytes.extend_from_slice(piece);
                Ok(())
            })?;
            Ok(bytes.len() as u64)
        })?;
        match result {
            Ok(()) => Some(Some(bytes)),
            Err(failure) if is_about_one_file(Access::Read, &failure) => Some(None),
            Err(_) => None,
        }
    }

    /// Returns whether a file with this digest is at `to` afterwards.
    pub fn download(&self, name: &str, size: u64, digest: &str, to: &Path) -> bool {
        let result = self.ask(Access::Read, || {
            self.client.download(name, size, digest, to, &|_| {})?;
            Ok(size)
        });
        result == Some(Ok(()))
    }

    /// Returns whether the server took it.
    pub fn write(&self, name: &str, upload: Upload<'_>) -> bool {
        let result = self.ask(Access::Write, || {
            self.client.put(name, upload)?;
            Ok(upload.size()?)
        });
        result == Some(Ok(()))
    }

    pub fn report_damage(&self) {
        let problem = self.describe(Access::Read, &Failure::WrongHash);
        lock(&self.health).problems.insert(problem);
    }

    pub fn problems(&self) -> BTreeSet<String> {
        lock(&self.health).problems.clone()
    }

    /// `None` if we have given up. `request` returns the number of bytes that it moved.
    fn ask(
        &self,
        access: Access,
        request: impl FnOnce() -> Result<u64, Failure>,
    ) -> Option<Result<(), Failure>> {
        let health = lock(&self.health);
        if health.is_too_slow || health.failures[access as usize] >= MAX_FAILURES {
            return None;
        }
        drop(health);

        let started = Instant::now();
        let result = request();
        let expected = PROMPT.allows(*result.as_ref().unwrap_or(&0));

        let mut health = lock(&self.health);
        health.delay += started.elapsed().saturating_sub(expected);
        if health.delay > MAX_DELAY || result == Err(Failure::TooSlow) {
            health.is_too_slow = true;
            let problem = self.describe(access, &Failure::TooSlow);
            health.problems.insert(problem);
        }
        if let Err(failure) = &result {
            if !is_about_one_file(access, failure) {
                health.failures[access as usize] += 1;
            }
            let is_miss = matches!((access, failure.status()), (Access::Read, Some(404 | 410)));
            if !is_miss {
                health.problems.insert(self.describe(access, failure));
            }
        }
        Some(result.map(drop))
    }

    fn describe(&self, access: Access, failure: &Failure) -> String {
        let action = match access {
            Access::Read => "read from",
            Access::Write => "write to",
        };
        let cause = match failure {
            // Whatever their sizes, such files make one warning.
            Failure::TooLarge(_) | Failure::WrongHash => "it sent a damaged file".into(),
            other => other.to_string(),
        };
        let help = match (access, failure.status()) {
            (_, Some(401 | 403)) => "check KERNELSMITH_REMOTE_CACHE_TOKEN",
            (Access::Write, Some(413)) => "raise the server's limit on uploads",
            (Access::Write, _) => "check the server, or unset KERNELSMITH_REMOTE_CACHE_WRITE",
            (Access::Read, _) => "check the server, or unset KERNELSMITH_REMOTE_CACHE",
        };
        let url = &self.client.base;
        format!("could not {action} the shared cache {url}: {cause}; {help}")
    }
}

/// Whether the next file may well fare better.
fn is_about_one_file(access: Access, failure: &Failure) -> bool {
    match access {
        // S3 answers 403 for a missing file to those who may not list the bucket.
        Access::Read => {
            matches!(failure, Failure::TooLarge(_) | Failure::WrongHash)
                || matches!(failure.status(), Some(403 | 404 | 410))
        }
        Access::Write => failure.status() == Some(413),
    }
}
