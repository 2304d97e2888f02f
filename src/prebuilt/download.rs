//! Getting the objects that a prebuilt folder lacks: from the cache, a mirror or the author's URL.
//!
//! The manifest has each object's size and digest, so none of these is trusted.

use std::path::{Path, PathBuf};

use super::manifest::StoredFile;
use super::mode::Mode;
use super::stored_file::copy_unless_there;
use crate::cache_dir::{CacheDir, touch};
use crate::env::cache_settings::CacheSettings;
use crate::env::network::{MIRROR_VARIABLE, Mirror};
use crate::env::{BuildEnv, Options};
use crate::product::MAX_OBJECT_SIZE;
use crate::remote::{PinnedFile, Url, download_all};
use crate::{Error, ErrorKind, Result};

/// An object's name, and what the manifest says of it.
type Object<'a> = (String, &'a StoredFile);

pub(super) struct Download {
    url: Url,
    is_check: bool,
    is_skipped: bool,
    no_progress: bool,
}

enum Source {
    Server(Url),
    Dir(PathBuf),
}

impl Download {
    pub fn new(url: &str, mode: Mode, options: &Options, is_skipped: bool) -> Result<Self> {
        Ok(Self {
            url: Url::base(url).map_err(|error| error.about("prebuilt_url()"))?,
            is_check: mode == Mode::Check,
            is_skipped,
            no_progress: options.no_progress,
        })
    }

    /// Puts each object's file in `out_dir`, or says which are still missing. `folder` is the directory that lacks them.
    pub fn fetch(
        &self,
        env: &BuildEnv,
        objects: &[Object<'_>],
        folder: &Path,
        out_dir: &Path,
    ) -> Result<Option<Error>> {
        if objects.is_empty() {
            return Ok(None);
        }
        let settings = CacheSettings::read(env)?;
        let cache = settings
            .dir_in_use(env)
            .map(|dir| CacheDir::new(dir, settings.limit));

        // The author's own machine has every object, so a check would not notice one that was never uploaded.
        let must_ask = self.is_check && env.why_offline().is_none();
        let mut wanted = Vec::new();
        for object @ (_, file) in objects {
            if must_ask || !restore(file, cache.as_ref(), &out_dir.join(&file.path)) {
                wanted.push(object);
            }
        }
        if wanted.is_empty() {
            return Ok(None);
        }

        let source = self.source(env)?;
        let results = match &source {
            Source::Server(url) => self.download(env, url, &wanted, out_dir)?,
            Source::Dir(dir) => wanted
                .iter()
                .map(|object| copy_from(dir, object, out_dir))
                .collect(),
        };
        let mut missing = Vec::new();
        for ((name, file), result) in wanted.into_iter().zip(results) {
            match (result, &cache) {
                (Err(cause), _) => missing.push((name.as_str(), cause)),
                (Ok(()), Some(cache)) => keep(cache, file, &out_dir.join(&file.path)),
                (Ok(()), None) => {}
            }
        }
        if let Some(cache) = &cache {
            cache.finish(env);
        }
        Ok(self.describe(&source, &missing, folder))
    }

    /// A mirror replaces the author's server, since a packager wants no request to go there.
    fn source(&self, env: &BuildEnv) -> Result<Source> {
        Ok(match env.mirror()? {
            Some(Mirror::Url(text)) => {
                Source::Server(Url::base(&text).map_err(|error| error.about(MIRROR_VARIABLE))?)
            }
            Some(Mirror::Dir(dir)) => Source::Dir(dir),
            None => Source::Server(self.url.clone()),
        })
    }

    /// For each object, why it did not come.
    fn download(
        &self,
        env: &BuildEnv,
        url: &Url,
        objects: &[&Object<'_>],
        out_dir: &Path,
    ) -> Result<Vec<Result<(), String>>> {
        let mut refusal = env.why_offline();
        if self.is_skipped && !self.is_check {
            refusal = Some("this build needs no code");
        }
        if let Some(reason) = refusal {
            return Ok(vec![Err(reason.into()); objects.len()]);
        }
        let mut files = Vec::new();
        for (name, file) in objects {
            files.push(PinnedFile {
                name,
                digest: &file.digest,
                size: file.size,
                // Earlier releases recorded no size.
                limit: file.size.unwrap_or(MAX_OBJECT_SIZE),
                to: out_dir.join(&file.path),
            });
        }
        download_all(env, url, &files, self.no_progress)
    }

    /// Says which file to put where. `missing` has the name of each, and the reason.
    fn describe(
        &self,
        source: &Source,
        missing: &[(&str, String)],
        folder: &Path,
    ) -> Option<Error> {
        let (first, cause) = missing.first()?;
        let (asked, place) = match source {
            Source::Server(url) => {
                let place = format!(
                    "{}, or in a directory that {MIRROR_VARIABLE} names",
                    folder.display()
                );
                (url.to_string(), place)
            }
            Source::Dir(dir) => (dir.display().to_string(), dir.display().to_string()),
        };
        let mut help = format!("get these files, and put them in {place}:");
        if self.is_check {
            help = "upload the objects that the update wrote, so that users find them here:".into();
        }
        for (name, _) in missing {
            help += &format!("\n  {}", self.url.file(name));
        }
        let headline = format!("could not get the prebuilt object {first} from {asked}: {cause}");
        Some(Error::new(ErrorKind::Prebuilt, headline).help(help))
    }
}

/// Returns whether the file is at `destination` afterwards, from an earlier build or from the cache.
fn restore(file: &StoredFile, cache: Option<&CacheDir>, destination: &Path) -> bool {
    if file.is_at(destination) {
        return true;
    }
    let Some(cache) = cache else {
        return false;
    };
    let blob = cache.path("blobs", &file.digest);
    if !file.is_at(&blob) {
        return false;
    }
    touch(&blob);
    copy_unless_there(file, &blob, destination).is_ok()
}

fn keep(cache: &CacheDir, file: &StoredFile, fetched: &Path) {
    // One that is over the limit would push out all else, and then go too.
    if file.size.is_none_or(|size| size <= cache.limit) {
        cache.store_blob(&file.digest, fetched);
    }
}

fn copy_from(mirror: &Path, (name, file): &Object<'_>, out_dir: &Path) -> Result<(), String> {
    let path = mirror.join(name);
    if !path.exists() {
        return Err("it has no such file".into());
    }
    if !file.is_at(&path) {
        return Err("its file of that name has another hash".into());
    }
    copy_unless_there(file, &path, &out_dir.join(&file.path))
        .map_err(|error| error.headline().into())
}
