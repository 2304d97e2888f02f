//! Providing the files of `git_headers`.
//!
//! The cache holds them as one archive, which is checked, trimmed and cleared like any other result. A build
//! unpacks it in its own directory, so no trim and no other build can take a header from under a compiler.

mod archive;
mod fetch;
mod repository;

use std::path::Path;

use crate::engine::Session;
use crate::pipeline::git_headers::{CHECKOUTS, GitHeaders};
use crate::pipeline::{Context, Request};
use crate::util::{digest, fs, is_digest};
use crate::{Error, Result};

/// Makes `cx.git_includes` exist. Call it once the toolchain is found, so that a skipped build fetches nothing.
pub(crate) fn provide_headers(cx: &Context<'_>, request: &Request) -> Result<()> {
    let build_dir = cx.session.roots.build_dir();
    for headers in &request.git_headers {
        let checkout = headers.checkout(build_dir);
        if checkout.is_dir() {
            continue;
        }
        // The build directory is ours alone, so all in here is from a build that was killed. Its git may
        // still be running, which is why each build has a new name.
        let unfinished = build_dir.join(CHECKOUTS).join("unfinished");
        let _ = std::fs::remove_dir_all(&unfinished);
        let scratch = unfinished.join(fs::unique_name());
        fs::create_dir(&scratch)?;
        let result = check_out(cx.session, headers, &scratch, &checkout);
        let _ = std::fs::remove_dir_all(&unfinished);
        result?;
    }
    Ok(())
}

/// The checkout appears by rename, so it is whole or absent.
fn check_out(
    session: &Session<'_>,
    headers: &GitHeaders,
    scratch: &Path,
    checkout: &Path,
) -> Result<()> {
    let archive_file = scratch.join("archive");
    let bytes = match restore(session, headers, &archive_file) {
        Some(bytes) => bytes,
        None => {
            let repository = fetch::commit(session.env, headers, &scratch.join("repository"))?;
            let bytes = archive::pack(&repository.files(headers)?);
            session.verbose(format_args!("fetched the commit {}", headers.commit));
            if let Some(cache) = &session.cache {
                fs::write(&archive_file, &bytes)?;
                let name = digest(&bytes);
                cache.store(&headers.key(), &name, &[(&name, &archive_file)]);
            }
            bytes
        }
    };
    let files = archive::unpack(&bytes)
        .ok_or_else(|| Error::object("could not store the files of git_headers()"))?;
    let tree = scratch.join("tree");
    fs::create_dir(&tree)?;
    for (path, contents) in files {
        fs::write(&tree.join(path), contents)?;
    }
    std::fs::rename(&tree, checkout).map_err(Error::io("create", checkout))
}

/// The archive from the cache, where an entry is just the archive's digest.
fn restore(session: &Session<'_>, headers: &GitHeaders, file: &Path) -> Option<Vec<u8>> {
    let cache = session.cache.as_ref()?;
    let key = headers.key();
    for name in cache.entries(&key) {
        if is_digest(&name)
            && cache.fetch(&name, file).is_some()
            && let Ok(bytes) = fs::read(file)
            && archive::unpack(&bytes).is_some()
        {
            // This marks the entry as used.
            cache.store(&key, &name, &[(&name, file)]);
            return Some(bytes);
        }
    }
    None
}
