//! The libraries and programs of a build, and putting them back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cmake::file_api::{Model, fields};
use crate::cmake::link::shared::all_names;
use crate::engine::cache::Cache;
use crate::util::{digest_file, fs, os};
use crate::{Error, Result};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Output {
    File { digest: String, is_executable: bool },
    Link(PathBuf),
}

/// The files of these targets that exist, under each of their names.
///
/// Objects are left out: they are in the libraries, and would double the size of an entry.
pub(super) fn paths(model: &Model, targets: &[&Value]) -> BTreeSet<PathBuf> {
    let mut files = Vec::new();
    for target in targets
        .iter()
        .filter(|target| target["type"] != "OBJECT_LIBRARY")
    {
        for path in fields(&target["artifacts"], "path") {
            files.push(fs::tidy(&model.build_dir.join(path)));
        }
    }
    all_names(&files).into_iter().collect()
}

impl Output {
    pub fn read(path: &Path) -> Option<Self> {
        if let Ok(target) = std::fs::read_link(path) {
            return Some(Self::Link(target));
        }
        Some(Self::File {
            digest: digest_file(path).ok()?,
            is_executable: os::is_executable(path),
        })
    }

    pub fn restore(&self, cache: &Cache, path: &Path) -> Result<()> {
        match self {
            Self::Link(target) => fs::link(target, path),
            Self::File {
                digest,
                is_executable,
            } => {
                cache
                    .fetch(digest, path)
                    .ok_or_else(|| Error::input("a file is missing from the cache"))?;
                if *is_executable {
                    os::make_executable(path).map_err(Error::io("write", path))?;
                }
                Ok(())
            }
        }
    }
}
