//! Getting one commit from its server or from a mirror.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use super::repository::Repository;
use crate::env::BuildEnv;
use crate::env::network::{MIRROR_VARIABLE, Mirror};
use crate::pipeline::git_headers::GitHeaders;
use crate::util::{process, text};
use crate::{Error, ErrorKind, Result};

/// git gives up on an HTTP server that sends nothing for this long, unless the user's variables say otherwise.
const PATIENCE: Duration = Duration::from_secs(60);
/// Not every ref, since a forge has one for each pull request.
const BRANCHES_AND_TAGS: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];

/// Makes a repository in `dir` that holds the commit. git checks each object against its hash.
pub(super) fn commit<'a>(
    env: &'a BuildEnv,
    headers: &GitHeaders,
    dir: &Path,
) -> Result<Repository<'a>> {
    let name = repository_name(&headers.url);
    let mirror = env.mirror()?;
    let source: OsString = match &mirror {
        Some(Mirror::Url(base)) => format!("{base}/{name}.git").into(),
        // git tries the name with and without `.git`.
        Some(Mirror::Dir(dir)) => dir.join(name).into(),
        None => headers.url.clone().into(),
    };
    let why_offline = env.why_offline();
    let repository = Repository::create(env, dir, &headers.commit)?;
    let fetch = |depth: &[&str], wanted: &[&str]| {
        let mut git = repository.git();
        if why_offline.is_some() {
            // Only git knows what a URL stands for, since the user's `insteadOf` may lead to a directory.
            git.env("GIT_ALLOW_PROTOCOL", "file");
        }
        git.args(["-c", "http.lowSpeedLimit=1", "-c"]);
        git.arg(format!("http.lowSpeedTime={}", PATIENCE.as_secs()));
        git.args(["fetch", "--quiet", "--no-tags"]).args(depth);
        process::run(git.arg("--").arg(&source).args(wanted))
    };

    let started = Instant::now();
    let mut finished = fetch(&["--depth=1"], &[&headers.commit])?;
    // Some servers, such as those of static files, give only whole branches and tags. They say so at once.
    if !finished.status.success() && started.elapsed() < PATIENCE {
        finished = fetch(&[], &BRANCHES_AND_TAGS)?;
    }
    if repository.has(&headers.commit) {
        return Ok(repository);
    }

    let commit = &headers.commit;
    let shown_source = without_password(&source.to_string_lossy());
    if finished.status.success() {
        let headline = format!("git_headers(): {shown_source} has no commit {commit}");
        return Err(Error::input(headline).help("check the hash, or bring the mirror up to date"));
    }
    let headline = format!("could not fetch the commit {commit} from {shown_source}");
    let mut error = Error::new(ErrorKind::ToolFailed, headline);
    if let Some(reason) = why_offline {
        error = error.detail(format!("The network was not used, since {reason}."));
    }
    let output = finished
        .output
        .replace(&*source.to_string_lossy(), &shown_source);
    let url = without_password(&headers.url);
    Err(error.detail(text::first_lines(&output, 10)).help(format!(
        "where there is a network, run `git clone --mirror {url} {name}.git`. \
         Put `{name}.git` in a directory here, and set {MIRROR_VARIABLE} to that directory"
    )))
}

/// `cutlass`, for `https://github.com/NVIDIA/cutlass.git`.
fn repository_name(url: &str) -> &str {
    let path = url.trim_end_matches(['/', '\\']);
    let last_part = path.rsplit(['/', '\\', ':']).next().unwrap_or(path);
    last_part.strip_suffix(".git").unwrap_or(last_part)
}

/// A token may stand in place of the user's name too, so both go.
fn without_password(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rfind('@') {
        Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
        None => url.to_owned(),
    }
}
