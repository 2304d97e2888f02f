//! How many processes may run: Cargo's jobserver, and `MAX_JOBS`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use jobserver::{Acquired, Client, HelperThread};

use crate::env::BuildEnv;
use crate::{Error, Result};

/// Cargo gives a build script one job without a token. It belongs to the process, whichever thread builds.
static IMPLICIT_JOB_TAKEN: AtomicBool = AtomicBool::new(false);

/// Cargo's jobserver, in a build script.
pub(crate) fn jobserver(env: &BuildEnv) -> Option<&'static Client> {
    static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
    let is_build_script = env.cargo_out_dir().is_some();
    if !is_build_script || env.untracked("CARGO_MAKEFLAGS").is_none() {
        return None;
    }
    // SAFETY: Cargo opened these descriptors for the script, they are checked to be pipes, and we take them once.
    CLIENT
        .get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok())
        .as_ref()
}

/// The lesser of `MAX_JOBS` and Cargo's `-j`; with neither, the number of cores.
pub(crate) fn limit(env: &BuildEnv) -> Result<usize> {
    let limit = match (users_limit(env)?, cargos_limit(env)) {
        (Some(users), Some(cargos)) => users.min(cargos),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => std::thread::available_parallelism().map_or(1, Into::into),
    };
    Ok(limit)
}

fn users_limit(env: &BuildEnv) -> Result<Option<usize>> {
    let Some(text) = env.var("MAX_JOBS") else {
        return Ok(None);
    };
    match text.trim().parse() {
        Ok(jobs @ 1..) => Ok(Some(jobs)),
        _ => Err(Error::input(format!("MAX_JOBS is `{text}`"))
            .help("set it to a whole number of 1 or more")),
    }
}

fn cargos_limit(env: &BuildEnv) -> Option<usize> {
    match env.cargo_var("NUM_JOBS")?.parse() {
        Ok(jobs @ 1..) => Some(jobs),
        _ => None,
    }
}

/// The right to run one process.
pub(super) enum Token {
    /// The job that the build script itself was started with.
    Implicit,
    Granted {
        _returned_on_drop: Acquired,
    },
    NoJobserver,
}

impl Drop for Token {
    fn drop(&mut self) {
        if matches!(self, Self::Implicit) {
            IMPLICIT_JOB_TAKEN.store(false, Ordering::Release);
        }
    }
}

pub(super) struct Tokens {
    has_jobserver: bool,
    /// Waits for the jobserver, so that the scheduler need not.
    helper: Option<HelperThread>,
    /// We ask for one token at a time.
    is_request_open: bool,
    /// A token that has arrived, and that no step has taken yet.
    spare: Option<Token>,
}

impl Tokens {
    /// `deliver` is called on another thread with each token that was asked for; pass it to [`Self::receive`].
    pub fn new(env: &BuildEnv, deliver: impl Fn(Option<Acquired>) + Send + 'static) -> Self {
        let client = jobserver(env);
        let mut helper = None;
        if let Some(client) = client.cloned() {
            let spawned = client.into_helper_thread(move |token| deliver(token.ok()));
            helper = spawned.ok();
        }
        Self {
            has_jobserver: client.is_some(),
            helper,
            is_request_open: false,
            spare: None,
        }
    }

    /// A token if one is at hand. Otherwise one is asked for.
    pub fn take(&mut self) -> Option<Token> {
        if !self.has_jobserver {
            return Some(Token::NoJobserver);
        }
        if !IMPLICIT_JOB_TAKEN.swap(true, Ordering::Acquire) {
            return Some(Token::Implicit);
        }
        if let Some(token) = self.spare.take() {
            return Some(token);
        }
        if !self.is_request_open
            && let Some(helper) = &self.helper
        {
            self.is_request_open = true;
            helper.request_token();
        }
        None
    }

    /// `None` is a failure of the jobserver. The request then stays open, so that no more are made,
    /// and the implicit job does the rest.
    pub fn receive(&mut self, token: Option<Acquired>) {
        if let Some(token) = token {
            self.is_request_open = false;
            self.spare = Some(Token::Granted {
                _returned_on_drop: token,
            });
        }
    }

    /// Gives an unused token back to Cargo's other jobs.
    pub fn release_spare(&mut self) {
        self.spare = None;
    }
}
