//! The setting `git_headers`. `compile/git/` fetches what it names.

use std::path::{Path, PathBuf};

use crate::util::digest;
use crate::{Error, Result};

/// Below the build directory. It holds one checkout for each setting.
pub(crate) const CHECKOUTS: &str = ".git-headers";

/// Include directories from one commit of a repository.
#[derive(Clone, Debug)]
pub(crate) struct GitHeaders {
    pub url: String,
    /// In lower case.
    pub commit: String,
    /// Relative to the repository's top, with `/` between their parts. The top itself is empty.
    pub dirs: Vec<String>,
}

impl GitHeaders {
    pub fn new(url: &str, commit: &str, dirs: Vec<String>) -> Self {
        let mut tidy_dirs = Vec::new();
        for dir in dirs {
            let mut parts: Vec<_> = dir.split(['/', '\\']).collect();
            parts.retain(|part| !part.is_empty() && *part != ".");
            tidy_dirs.push(parts.join("/"));
        }
        Self {
            url: url.to_owned(),
            commit: commit.to_ascii_lowercase(),
            dirs: tidy_dirs,
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.url.trim().is_empty() {
            return Err(Error::input("git_headers() has no URL")
                .help("give the one that `git clone` takes"));
        }
        let commit = &self.commit;
        // SHA-1, or SHA-256.
        let has_full_length = commit.len() == 40 || commit.len() == 64;
        if !has_full_length || !commit.chars().all(|c| c.is_ascii_hexdigit()) {
            let headline = format!("git_headers(): `{commit:.80}` is not a full commit hash");
            return Err(Error::input(headline).help(
                "a tag or a branch can move, so give the 40 digits that `git ls-remote URL NAME` prints",
            ));
        }
        if self.dirs.is_empty() {
            return Err(Error::input("git_headers() names no directory")
                .help("name one such as `include`, or `.` for the whole repository"));
        }
        for dir in &self.dirs {
            if !dir.is_empty() && !is_plain_path(dir) {
                let headline = format!("git_headers(): {dir:?} is not inside the repository");
                return Err(Error::input(headline).help("name it from the top, without `..`"));
            }
        }
        Ok(())
    }

    /// All that decides the files. The URL does not, so a repository may move.
    pub fn setting(&self) -> String {
        format!("{} ./{}", self.commit, self.dirs.join(" ./"))
    }

    pub fn key(&self) -> String {
        digest(format!("git headers {}\n{}", self.commit, self.dirs.join("\n")).as_bytes())
    }

    /// Where the files lie once they are fetched.
    pub fn checkout(&self, build_dir: &Path) -> PathBuf {
        // Short, since Windows limits the length of a path.
        build_dir.join(CHECKOUTS).join(&self.key()[..16])
    }
}

/// Whether a path with `/` stays below the directory that it is joined to, and fits on one line.
pub(crate) fn is_plain_path(path: &str) -> bool {
    let is_special = |c: char| c.is_control() || (cfg!(windows) && matches!(c, '\\' | ':'));
    let mut parts = path.split('/');
    !path.contains(is_special) && parts.all(|part| !matches!(part, "" | "." | ".."))
}
