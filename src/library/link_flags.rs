//! The user's flags for the linker, and the libraries that they name.

use std::path::{Path, PathBuf};

use super::platform::Platform;
use crate::Result;
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::env::is_shared;
use crate::pipeline::Context;
use crate::toolchain::flags;
use crate::toolchain::flags::Kind;
use crate::util::fs;
use crate::util::text;

/// A vendor's installed libraries.
pub(crate) trait Sdk {
    fn library_dirs(&self) -> &[PathBuf];

    /// A library of the vendor's that lies in none of those directories.
    fn find_elsewhere(&self, _session: &Session<'_>, _file_name: &str) -> Option<PathBuf> {
        None
    }
}

pub(crate) struct LinkFlags<'a> {
    env: &'a BuildEnv,
    platform: Platform,
    pub words: Vec<String>,
}

impl<'a> LinkFlags<'a> {
    pub fn new(env: &'a BuildEnv, words: Vec<String>) -> Self {
        Self {
            env,
            platform: Platform::of(env, true),
            words,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        flags::values(&self.words, Kind::Library).into_iter().chain(
            self.words
                .iter()
                .filter_map(|word| word.strip_suffix(".lib")),
        )
    }

    /// The directories of `-L`. They are watched, since a library in them may change.
    pub fn own_dirs(&self) -> Vec<PathBuf> {
        flags::values(&self.words, Kind::LibraryDir)
            .into_iter()
            .map(|dir| self.env.absolute(dir))
            .inspect(|dir| self.env.watch(dir))
            .collect()
    }

    /// The directories in which a linker finds the toolkit's libraries that the flags name.
    ///
    /// A library in a system directory, or with only a versioned name, gets a link in a directory of ours.
    pub fn toolkit_dirs(&self, cx: &Context<'_>, toolkit: &dyn Sdk) -> Result<Vec<PathBuf>> {
        let stubs = toolkit.library_dirs().iter().map(|dir| dir.join("stubs"));
        let toolkits: Vec<_> = toolkit
            .library_dirs()
            .iter()
            .cloned()
            .chain(stubs)
            .collect();
        let (own, links) = (self.own_dirs(), cx.work_dir.join("libraries"));
        let _ = std::fs::remove_dir_all(&links);
        let mut dirs = Vec::new();
        for name in self.names() {
            let (mut files, plain_name) = (self.find(name, &toolkits), format!("lib{name}.so"));
            if files.is_empty() && self.find(name, &own).is_empty() {
                files.extend(versioned(&plain_name, &toolkits));
                if files.is_empty() {
                    files.extend(toolkit.find_elsewhere(cx.session, &plain_name));
                }
            }
            for file in files {
                let is_versioned = fs::file_name(&file).starts_with(&format!("{plain_name}."));
                match file.parent() {
                    Some(dir) if !is_versioned && !would_hide_others(dir) => {
                        dirs.push(dir.to_owned())
                    }
                    _ => {
                        let link = if is_versioned {
                            plain_name.clone()
                        } else {
                            fs::file_name(&file)
                        };
                        fs::link(&file, &links.join(link))?;
                        self.env.watch(&file);
                        dirs.push(links.clone());
                    }
                }
            }
        }
        Ok(text::unique(dirs))
    }

    /// Where the linker must search. The libraries there are watched.
    pub fn search_dirs(&self, cx: &Context<'_>, toolkit: &dyn Sdk) -> Result<Vec<PathBuf>> {
        let dirs = [self.own_dirs(), self.toolkit_dirs(cx, toolkit)?].concat();
        for file in self.files_in(&dirs).iter() {
            self.env.watch(file);
        }
        Ok(dirs)
    }

    pub fn files_in(&self, dirs: &[PathBuf]) -> Vec<PathBuf> {
        self.names()
            .flat_map(|name| self.find(name, dirs))
            .collect()
    }

    /// The files of a library in the first of `dirs` that has any.
    pub fn find(&self, name: &str, dirs: &[PathBuf]) -> Vec<PathBuf> {
        let file_names = match name.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None => vec![format!("lib{name}.so"), self.platform.static_library(name)],
        };
        let present = |dir: &PathBuf| {
            file_names
                .iter()
                .map(|name| dir.join(name))
                .filter(|file| file.is_file())
                .collect()
        };
        dirs.iter()
            .map(present)
            .find(|files: &Vec<_>| !files.is_empty())
            .unwrap_or_default()
    }
}

/// Wheels have `libcublas.so.13` and no `libcublas.so`.
fn versioned(plain_name: &str, dirs: &[PathBuf]) -> Option<PathBuf> {
    let mut files = dirs.iter().flat_map(|dir| fs::entries(dir));
    files.find(|file| fs::file_name(file).starts_with(&format!("{plain_name}.")) && file.is_file())
}

/// Whether a directory has the system's libraries too, as `/usr/lib` and conda's `lib` do. On the
/// search path, they would hide those that Cargo's linker goes with.
pub(crate) fn would_hide_others(dir: &Path) -> bool {
    is_shared(dir) || dir.join("libstdc++.so.6").exists()
}
