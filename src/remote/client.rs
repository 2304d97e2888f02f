//! Requests, with a bound on every wait and on every size.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use ureq::http::{HeaderValue, Request, Response, StatusCode, header, request};
use ureq::{Agent, Body, Proxy};

use super::certificates::tls_config;
use super::proxy::Proxies;
use super::url::Url;
use crate::env::{BuildEnv, CargoConfig};
use crate::util::{fs, lock};

const MAX_REDIRECTS: usize = 5;
const CHUNK_SIZE: usize = 128 << 10;
/// Connections that stay open for the next request.
const MAX_IDLE_CONNECTIONS: usize = 16;

/// How slow a server may be.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    /// The longest wait for a connection, for an answer or for the next byte.
    pub wait: Duration,
    /// The least speed of a transfer, once `wait` has passed.
    pub bytes_per_second: u64,
}

impl Patience {
    /// The longest that a transfer of this size may take.
    pub fn allows(&self, bytes: u64) -> Duration {
        self.wait + Duration::from_secs(bytes / self.bytes_per_second)
    }
}

/// Each reads as a clause about a server. None holds a token, or words of the server's choosing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("it answered with the status {0}")]
    Status(StatusCode),
    #[error("it was too slow")]
    TooSlow,
    #[error("it sent more than the {0} bytes that were expected")]
    TooLarge(u64),
    #[error("it sent a file with another hash")]
    WrongHash,
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Status(status) => Some(status.as_u16()),
            _ => None,
        }
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(_) => Self::TooSlow,
            ureq::Error::Io(cause) => Self::Other(cause.to_string()),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        // A body's reader wraps each of ureq's errors in one of these.
        ureq::Error::from(error).into()
    }
}

/// Completes a request that has its URL and its token, and sends it.
type Sender<'a> = &'a dyn Fn(&Agent, request::Builder) -> Result<Response<Body>, ureq::Error>;

/// Speaks to the files below one URL. The caller asks [`BuildEnv::why_offline`] first.
pub(crate) struct Client {
    pub base: Url,
    pub(super) patience: Patience,
    pub(super) authorization: Option<HeaderValue>,
    proxies: Proxies,
    certificate_files: Vec<PathBuf>,
    /// By whether the URL is `https`, and by the proxy. Each keeps its connections open.
    agents: Mutex<HashMap<(bool, Option<String>), Agent>>,
}

impl Client {
    pub fn new(env: &BuildEnv, base: Url, patience: Patience) -> Self {
        let cargo = CargoConfig::find(env);
        let mut certificate_files = Vec::new();
        certificate_files.extend(cargo.get("http.cainfo").map(PathBuf::from));
        certificate_files.extend(env.untracked("SSL_CERT_FILE").map(PathBuf::from));
        Self {
            base,
            patience,
            authorization: None,
            proxies: Proxies::read(env, &cargo),
            certificate_files,
            agents: Mutex::default(),
        }
    }

    /// Passes a file of at most `limit` bytes to `receive`, piece by piece.
    pub fn get(
        &self,
        name: &str,
        limit: u64,
        receive: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let response = self.request(name, &[301, 302, 303, 307, 308], &|agent, request| {
            agent.run(request.body(())?)
        })?;
        let body = response.into_body();
        if body.content_length().is_some_and(|length| length > limit) {
            return Err(Failure::TooLarge(limit));
        }
        let pieces = read_in_background(body)?;
        let mut received = 0;
        let started = Instant::now();
        loop {
            let left = self
                .patience
                .allows(received)
                .saturating_sub(started.elapsed());
            let piece = pieces.recv_timeout(left).map_err(|_| Failure::TooSlow)??;
            if piece.is_empty() {
                return Ok(());
            }
            received += piece.len() as u64;
            if received > limit {
                return Err(Failure::TooLarge(limit));
            }
            receive(&piece)?;
        }
    }

    /// Writes a file to `to`, where it appears only if it has this digest. `progress` hears of each piece's size.
    pub fn download(
        &self,
        name: &str,
        limit: u64,
        digest: &str,
        to: &Path,
        progress: &dyn Fn(u64),
    ) -> Result<(), Failure> {
        let fill = |partial: &Path| -> Result<(), Failure> {
            let mut file = File::create(partial)?;
            let mut hasher = blake3::Hasher::new();
            self.get(name, limit, &mut |piece| {
                hasher.update(piece);
                progress(piece.len() as u64);
                file.write_all(piece)
            })?;
            if hasher.finalize().to_hex().as_str() != digest {
                return Err(Failure::WrongHash);
            }
            Ok(())
        };
        let published = fs::publish(to, |partial| fill(partial).map_err(io::Error::other));
        published.map_err(|error| match error.downcast() {
            Ok(failure) => failure,
            Err(cause) => Failure::Other(format!("could not write {}: {cause}", to.display())),
        })
    }

    /// A successful response. We follow redirects ourselves, to choose the proxy and the token for each.
    ///
    /// `redirects` are the statuses to follow.
    pub(super) fn request(
        &self,
        name: &str,
        redirects: &[u16],
        send: Sender<'_>,
    ) -> Result<Response<Body>, Failure> {
        let mut url = self.base.file(name);
        for _ in 0..=MAX_REDIRECTS {
            let mut request = Request::builder().uri(url.uri());
            if let Some(value) = &self.authorization
                && url.has_origin_of(&self.base)
            {
                request = request.header(header::AUTHORIZATION, value);
            }
            let response = send(&self.agent(&url)?, request)?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            let location = response.headers().get(header::LOCATION).cloned();
            discard(response);
            let Some(location) = location.filter(|_| redirects.contains(&status.as_u16())) else {
                return Err(Failure::Status(status));
            };
            let next = location.to_str().ok().and_then(|text| url.follow(text));
            url = match next {
                Some(next) if next.is_https() || !url.is_https() => next,
                Some(_) => return Err(Failure::Other("it redirects to plain HTTP".into())),
                None => return Err(Failure::Other("it redirects to no valid URL".into())),
            };
        }
        Err(Failure::Other("it redirects too often".into()))
    }

    fn agent(&self, url: &Url) -> Result<Agent, Failure> {
        let proxy_text = self.proxies.for_url(url);
        let key = (url.is_https(), proxy_text.map(String::from));
        let mut agents = lock(&self.agents);
        if let Some(agent) = agents.get(&key) {
            return Ok(agent.clone());
        }
        let Ok(proxy) = proxy_text.map(Proxy::new).transpose() else {
            return Err(Failure::Other("the proxy's URL is not valid".into()));
        };
        let proxy_scheme = proxy.as_ref().and_then(|proxy| proxy.uri().scheme_str());
        let needs_tls = url.is_https() || proxy_scheme == Some("https");

        let wait = Some(self.patience.wait);
        let mut config = Agent::config_builder()
            .user_agent(concat!("kernelsmith/", env!("CARGO_PKG_VERSION")))
            // The same request, whether or not another crate turns on ureq's decompression.
            .accept_encoding("identity")
            .proxy(proxy)
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(MAX_IDLE_CONNECTIONS)
            .max_idle_connections_per_host(MAX_IDLE_CONNECTIONS)
            .timeout_resolve(wait)
            .timeout_connect(wait)
            .timeout_send_request(wait)
            .timeout_recv_response(wait)
            .timeout_per_read(wait)
            .timeout_per_write(wait);
        // Reading the system's certificates takes a build script a while.
        if needs_tls {
            config = config.tls_config(tls_config(&self.certificate_files));
        }
        let agent = config.build().new_agent();
        agents.insert(key, agent.clone());
        Ok(agent)
    }
}

/// The pieces of a body, and then an empty one.
///
/// A server that sends a byte now and then meets no timeout, and with endless trailers it can hold a single read for
/// ever. So only a thread that we can leave behind reads.
fn read_in_background(body: Body) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, receiver) = sync_channel(1);
    let mut reader = body.into_reader();
    std::thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; CHUNK_SIZE];
        loop {
            let piece = reader
                .read(&mut buffer)
                .map(|length| buffer[..length].to_vec());
            let is_last = !piece.as_ref().is_ok_and(|bytes| !bytes.is_empty());
            if sender.send(piece).is_err() || is_last {
                return;
            }
        }
    })?;
    Ok(receiver)
}

/// Reads a short body that has arrived, so that its connection can serve the next request.
pub(super) fn discard(response: Response<Body>) {
    let mut body = response.into_body();
    // With a length there are no trailers, so one read is one wait at most.
    if body.content_length().is_some() {
        let _ = body.as_reader().read(&mut [0; 4096]);
    }
}
