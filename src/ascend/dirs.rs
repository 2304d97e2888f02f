//! What a compile may read. CANN's tools write no depfile, so it is whole directories, and what `#include` leads to.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::engine::Step;
use crate::inputs::IncludeFollower;
use crate::pipeline::{Context, Request};
use crate::toolchain::tracking;
use crate::util::fs;
use crate::util::fs::RealPath;
use crate::{Error, Result};

const MAX_FILES: usize = 20_000;
const MAX_SCAN_SIZE: u64 = 64 << 20;
/// Editors' leftovers, and files that are not C++. One that an `#include` names counts all the same.
const IGNORED_EXTENSIONS: &str =
    "swp swo swx bak orig rej tmp log rs toml lock md ini json manifest py pyc o a so";
const IGNORED_NAMES: [&str; 3] = ["target", "__pycache__", "4913"];

/// Keys a step on its source, on what its flags name and on the directories that it searches.
///
/// Of a directory in the toolkit, only what an `#include` leads to counts.
pub(super) fn key_on_dirs(
    cx: &Context<'_>,
    request: &Request,
    toolkit: &Path,
    step: &mut Step,
    source: &Path,
    flags: &[String],
) -> Result<()> {
    let earlier_inputs = step.inputs.files.len();
    tracking::track_flags(cx.env, step, flags);
    let named = step.inputs.files.split_off(earlier_inputs);
    step.inputs
        .search_dirs
        .extend(source.parent().map(Path::to_owned));
    let files = files_in_reach(
        cx,
        request,
        toolkit,
        source,
        named,
        &step.inputs.search_dirs,
    )?;
    step.inputs.files.extend(files);
    tracking::key_preprocessor_variables(cx.env, step);
    Ok(())
}

/// All that lies in the user's `search_dirs`, and all that `source` and the `named` files lead to.
pub(super) fn files_in_reach(
    cx: &Context<'_>,
    request: &Request,
    toolkit: &Path,
    source: &Path,
    named: Vec<PathBuf>,
    search_dirs: &[PathBuf],
) -> Result<BTreeSet<PathBuf>> {
    let mut ours = vec![cx.session.roots.build_dir().to_owned(), toolkit.to_owned()];
    for dir in request.out_dir.iter().chain(&request.prebuilt) {
        ours.push(cx.env.absolute(dir));
    }
    let mut walk = Walk {
        cx,
        ours,
        visited: HashSet::new(),
        files: BTreeSet::new(),
    };
    for dir in search_dirs {
        if !dir.starts_with(toolkit) || source.starts_with(dir) {
            walk.add(dir)
                .map_err(|error| error.about(cx.env.show(dir)))?;
        }
    }
    // The variables often name the system's directories, which are too large to take whole.
    let follower = IncludeFollower {
        search_dirs: &[search_dirs, &tracking::dirs_in_variables(cx.env)].concat(),
        takes_hidden_files: true,
        read: |file| fs::read_limited(file, MAX_SCAN_SIZE).unwrap_or_default(),
    };
    walk.files
        .extend(follower.reach([vec![source.to_owned()], named].concat()));
    Ok(walk.files)
}

struct Walk<'a> {
    cx: &'a Context<'a>,
    /// Directories that a build writes to, and the toolkit.
    ours: Vec<PathBuf>,
    /// Real paths, since links can form a cycle.
    visited: HashSet<PathBuf>,
    files: BTreeSet<PathBuf>,
}

impl Walk<'_> {
    fn add(&mut self, dir: &Path) -> Result<()> {
        if !dir.real_path().is_ok_and(|real| self.visited.insert(real)) {
            return Ok(());
        }
        for path in fs::entries(dir)
            .into_iter()
            .filter(|path| !is_ignored(path))
        {
            if path.is_file() {
                self.files.insert(path);
            } else if path.is_dir() && !self.is_built(&path) {
                self.add(&path)?;
            }
            if self.files.len() > MAX_FILES {
                return Err(Error::input(format!(
                    "the directory holds more than {MAX_FILES} files, which is the limit"
                ))
                .help("give the kernel's sources and headers directories of their own"));
            }
        }
        Ok(())
    }

    fn is_built(&self, dir: &Path) -> bool {
        self.ours.iter().any(|ours| ours == dir)
            || ["CACHEDIR.TAG", ".kernelsmith", "CMakeCache.txt"]
                .iter()
                .any(|mark| dir.join(mark).exists())
            || !self.cx.env.can_watch(dir)
    }
}

fn is_ignored(path: &Path) -> bool {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else {
        return true;
    };
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    name.starts_with(['.', '#'])
        || name.ends_with('~')
        || IGNORED_NAMES.contains(&name)
        || IGNORED_EXTENSIONS
            .split(' ')
            .any(|ignored| Some(ignored) == extension)
}
