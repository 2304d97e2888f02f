//! Getting one commit from its server or from a mirror.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::repository::Repository;
use crate::env::BuildEnv;
use crate::env::network::{MIRROR_VARIABLE, Mirror};
use crate::pipeline::git_headers::GitHeaders;
use crate::util::{fs, text};
use crate::{Error, ErrorKind, Result};

/// A fetch is given up when it falls this far behind [`BYTES_PER_SECOND`]. A server may take a while to make its pack.
const PATIENCE: Duration = Duration::from_secs(120);
const BYTES_PER_SECOND: u64 = 32 << 10;
/// Not every ref, since a forge has one for each pull request.
const BRANCHES_AND_TAGS: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
/// `git clone --mirror` takes those too, and the commit may be on no branch.
const EVERY_REF: [&str; 1] = ["+refs/*:refs/*"];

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
        git.args(["fetch", "--quiet", "--no-tags"]).args(depth);
        run_while_it_progresses(git.arg("--").arg(&source).args(wanted), dir, PATIENCE)
    };

    let started = Instant::now();
    let mut failure = fetch(&["--depth=1"], &[&headers.commit])?;
    // Some servers, such as those of static files, give only whole branches and tags. They say so at once.
    if failure.is_some() && started.elapsed() < PATIENCE {
        failure = match mirror {
            Some(_) => fetch(&[], &EVERY_REF)?,
            None => fetch(&[], &BRANCHES_AND_TAGS)?,
        };
    }
    if repository.has(&headers.commit) {
        return Ok(repository);
    }

    let commit = &headers.commit;
    let shown_source = without_password(&source.to_string_lossy());
    let Some(mut output) = failure else {
        let headline = format!("git_headers(): {shown_source} has no commit {commit}");
        return Err(Error::input(headline).help("check the hash, or bring the mirror up to date"));
    };
    let headline = format!("could not fetch the commit {commit} from {shown_source}");
    let mut error = Error::new(ErrorKind::ToolFailed, headline);
    if let Some(reason) = why_offline {
        error = error.detail(format!("The network was not used, since {reason}."));
    }
    output = output.replace(&*source.to_string_lossy(), &shown_source);
    // git leaves the password out by itself, but not the query.
    if let Some((_, query)) = source.to_string_lossy().split_once('?') {
        output = output.replace(&format!("?{query}"), "");
    }
    let url = without_password(&headers.url);
    Err(error.detail(text::first_lines(&output, 10)).help(format!(
        "where there is a network, run `git clone --mirror {url} {name}.git`. \
         Put `{name}.git` in a directory here, and set {MIRROR_VARIABLE} to that directory"
    )))
}

/// Returns what went wrong, if anything did. git's own timeouts cover only a silent HTTP server, so we watch `dir` grow.
fn run_while_it_progresses(
    git: &mut Command,
    dir: &Path,
    patience: Duration,
) -> Result<Option<String>> {
    // A file and no pipe, which a helper of git's would hold open after git was killed.
    let log = dir.join("fetch.log");
    let file = File::create(&log).map_err(Error::io("write", &log))?;
    git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(file);
    let program = PathBuf::from(git.get_program());
    let mut child = git.spawn().map_err(Error::io("run", &program))?;

    let started = Instant::now();
    let mut allowed = patience;
    loop {
        match child.try_wait().map_err(Error::io("run", &program))? {
            Some(status) if status.success() => return Ok(None),
            Some(_) => return Ok(Some(text::decode(&fs::read(&log)?))),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
        if started.elapsed() > allowed {
            allowed =
                patience + Duration::from_secs(size_below(&dir.join("objects")) / BYTES_PER_SECOND);
        }
        if started.elapsed() > allowed {
            let _ = child.kill();
            let _ = child.wait();
            return Ok(Some("The server was too slow.".into()));
        }
    }
}

fn size_below(dir: &Path) -> u64 {
    let files = fs::files_below(dir);
    let sizes = files.iter().filter_map(|file| file.metadata().ok());
    sizes.map(|metadata| metadata.len()).sum()
}

/// `cutlass`, for `https://github.com/NVIDIA/cutlass.git`.
fn repository_name(url: &str) -> &str {
    let path = without_query(url).trim_end_matches(['/', '\\']);
    let path = path.strip_suffix("/.git").unwrap_or(path);
    let last_part = path.rsplit(['/', '\\', ':']).next().unwrap_or(path);
    last_part.strip_suffix(".git").unwrap_or(last_part)
}

fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or(url)
}

/// A token may also stand in place of the user's name, or in the query, so all three go.
fn without_password(url: &str) -> String {
    let url = without_query(url);
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rfind('@') {
        Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
        None => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_name_and_no_secret() {
        for url in ["https://me:secret@host/a/r.git?token=secret", "/a/r/.git/"] {
            assert_eq!(repository_name(url), "r");
            assert!(!without_password(url).contains("secret"));
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_fetch_from_a_silent_server_is_given_up() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let dir = tempfile::tempdir().unwrap();
        let mut git = Command::new("git");
        git.arg("ls-remote");
        git.arg(format!("git://{}/r", server.local_addr().unwrap()));
        let failure = run_while_it_progresses(&mut git, dir.path(), Duration::from_millis(300));
        assert_eq!(failure.unwrap().unwrap(), "The server was too slow.");
    }
}
