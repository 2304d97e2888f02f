//! What a compile may read. CANN's tools write no depfile, so it is whole directories, and what `#include` leads to.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::engine::Step;
use crate::inputs::mentions::header_names;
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
    let named = std::iter::once(source.to_owned())
        .chain(step.inputs.files.drain(earlier_inputs..))
        .collect();
    step.inputs
        .search_dirs
        .extend(source.parent().map(Path::to_owned));
    let is_users = |dir: &PathBuf| !dir.starts_with(toolkit) || source.starts_with(dir);
    let ours = request
        .out_dir
        .iter()
        .chain(&request.prebuilt)
        .map(|dir| cx.env.absolute(dir));
    let ours = ours
        .chain([cx.session.roots.build_dir().to_owned(), toolkit.to_owned()])
        .collect();
    let mut walk = Walk {
        cx,
        ours,
        visited: HashSet::new(),
        files: BTreeSet::new(),
    };
    for dir in step.inputs.search_dirs.iter().filter(|dir| is_users(dir)) {
        walk.add(dir)
            .map_err(|error| error.about(cx.env.show(dir)))?;
    }
    // The variables often name the system's directories, which are too large to take whole.
    tracking::key_preprocessor_variables(cx.env, step);
    walk.files.extend(included(named, &step.inputs.search_dirs));
    step.inputs.files.extend(walk.files);
    Ok(())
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

/// These files, and each that an `#include` in them could find, under whatever condition.
fn included(mut unread: Vec<PathBuf>, search_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(file) = unread.pop() {
        // By its real directory, since each `..` spells a file anew.
        let Some(real_dir) = file.parent().and_then(|dir| dir.real_path().ok()) else {
            continue;
        };
        // Once for each directory that leads to it, since an adapter gets a copy below each.
        let origin = search_dirs.iter().position(|dir| file.starts_with(dir));
        if !seen.insert((origin, real_dir.join(fs::file_name(&file)))) {
            continue;
        }
        let text = fs::read_limited(&file, MAX_SCAN_SIZE).unwrap_or_default();
        for name in header_names(&text) {
            let dirs = file
                .parent()
                .into_iter()
                .chain(search_dirs.iter().map(PathBuf::as_path));
            unread.extend(
                dirs.map(|dir| fs::tidy(&dir.join(&name)))
                    .filter(|path| path.is_file()),
            );
        }
        found.push(file);
    }
    found
}
