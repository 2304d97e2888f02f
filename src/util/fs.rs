//! File operations whose errors name the path, and whose writes appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Error, ErrorKind, Result};

/// Ends the name of every file that is still being written.
pub(crate) const PARTIAL_SUFFIX: &str = ".kernelsmith-partial";

/// Drops `.` and doubled separators. `..` stays, since it means something else after a symlink.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}

pub(crate) trait RealPath {
    /// Resolves links and `..`. On Windows it avoids the `\\?\` form, which compilers and CMake cannot use and which
    /// equals no other spelling.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        #[cfg(windows)]
        return dunce::canonicalize(self);
        #[cfg(not(windows))]
        fs::canonicalize(self)
    }
}

/// Resolves the links and each `..` in the part of a path that exists, and keeps the rest.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    for above in path.ancestors() {
        if let Ok(real) = above.real_path()
            && let Ok(rest) = path.strip_prefix(above)
        {
            return tidy(&real.join(rest));
        }
    }
    path.to_owned()
}

/// Resolves each `..` of a relative path by its text. `None` when one leads out.
pub(crate) fn without_climbs(path: &Path) -> Option<PathBuf> {
    path.components()
        .try_fold(PathBuf::new(), |mut place, part| match part {
            Component::ParentDir => place.pop().then_some(place),
            _ => Some(place.join(part)),
        })
}

/// Each symlink that is followed on the way to a path, including those in the targets of others.
pub(crate) fn links_to(path: &Path) -> Vec<PathBuf> {
    /// Ends a chain that loops.
    const MAX_LINKS: usize = 40;
    let mut links = Vec::new();
    let mut pending = vec![path.to_owned()];
    while let Some(path) = pending.pop() {
        for link in path.ancestors() {
            if let Ok(target) = link.read_link()
                && links.len() < MAX_LINKS
                && !links.iter().any(|known| known == link)
            {
                links.push(link.to_owned());
                pending.push(tidy(&link.with_file_name(target)));
            }
        }
    }
    links
}

/// Cargo directives and `include_bytes!` can carry only UTF-8.
pub(crate) fn utf8(path: &Path) -> Result<&str> {
    path.to_str()
        .ok_or_else(|| Error::input(format!("the path {path:?} is not UTF-8")).help("rename it"))
}

/// A relative path with `/` on every system.
pub(crate) fn with_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::io("read", path))
}

/// Reads a regular file, and refuses one of more than `limit` bytes before reading it. Refuses a git-lfs pointer too.
pub(crate) fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let metadata = path.metadata().map_err(Error::io("read", path))?;
    if !metadata.is_file() {
        return Err(Error::input(format!("{} is not a file", path.display())));
    }
    if metadata.len() > limit {
        return Err(Error::input(format!(
            "{} has {} bytes; the limit is {limit}",
            path.display(),
            metadata.len()
        )));
    }
    super::lfs::refuse_pointer(path)?;
    // `with_capacity` would abort the process when memory is short.
    let mut bytes = Vec::new();
    let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
    if bytes.try_reserve_exact(size).is_err() {
        let headline = format!(
            "there is not enough memory to read the {size} bytes of {}",
            path.display()
        );
        return Err(Error::new(ErrorKind::Io, headline)
            .help("allow the build more memory, or split the file"));
    }
    File::open(path)
        .and_then(|file| file.take(limit).read_to_end(&mut bytes))
        .map_err(Error::io("read", path))?;
    Ok(bytes)
}

/// Reads a file that a person saved, as [`super::text::decode`] does.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    read_limited(path, limit).map(|bytes| super::text::decode(&bytes))
}

pub(crate) fn create_dir(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).map_err(Error::io("create", dir))
}

/// A directory's entries, sorted. One that cannot be listed has none.
pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

/// What [`walk`] does with an entry that it has shown.
#[derive(PartialEq, Eq)]
pub(crate) enum Walk {
    /// Go on with the entries of this directory.
    Enter,
    /// Go on with the next entry.
    Next,
}

/// Shows `visit` what lies below a directory, depth first and in sorted order.
pub(crate) fn walk(dir: &Path, visit: &mut dyn FnMut(&Path) -> Walk) {
    for path in entries(dir) {
        if visit(&path) == Walk::Enter {
            walk(&path, visit);
        }
    }
}

/// Everything below a directory that is not itself a directory, sorted. Links to directories are not followed.
pub(crate) fn files_below(dir: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    walk(dir, &mut |path| {
        if path.symlink_metadata().is_ok_and(|own| own.is_dir()) {
            return Walk::Enter;
        }
        files.push(path.to_owned());
        Walk::Next
    });
    files
}

/// A name that no other thread, process or machine that shares a directory picks.
pub(crate) fn unique_name() -> String {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    let nanos = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .subsec_nanos();
    format!(
        "{:x}-{nanos:x}-{:x}",
        std::process::id(),
        COUNTER.fetch_add(1, Ordering::Relaxed)
    )
}

/// Has `fill` write a file beside `path`, then renames it into place.
pub(crate) fn publish(path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(dir)?;
    let partial = dir.join(format!(".{}{PARTIAL_SUFFIX}", unique_name()));
    fill(&partial)
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| {
            let _ = fs::remove_file(&partial);
        })
}

/// Writes by rename. A file that already holds these bytes is left alone, so that nothing rebuilds.
pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let bytes = bytes.as_ref();
    let same_size = path
        .metadata()
        .is_ok_and(|metadata| metadata.len() == bytes.len() as u64);
    if same_size && fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    publish(path, |partial| fs::write(partial, bytes)).map_err(Error::io("write", path))
}

pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    write(to, read(from)?)
}

pub(crate) fn open_lock_file(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
    // Windows cannot lock a file that is open only for appending.
    File::options()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(path)
}

/// Waits until no other build uses a directory. The lock ends with the returned file, or with the process.
pub(crate) fn lock_dir(dir: &Path) -> Result<File> {
    let path = dir.join(".lock");
    let file = open_lock_file(&path).map_err(Error::io("create", &path))?;
    // Some network file systems have no locks, and Cargo builds on them all the same.
    let _ = file.lock();
    Ok(file)
}

/// Gives a file a second name: a symlink on Unix, and elsewhere a copy.
pub(crate) fn link(file: &Path, name: &Path) -> Result<()> {
    #[cfg(unix)]
    return publish(name, |new| std::os::unix::fs::symlink(file, new))
        .map_err(Error::io("write", name));
    #[cfg(not(unix))]
    copy(file, name)
}
