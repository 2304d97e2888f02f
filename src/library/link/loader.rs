//! Letting `cargo run` and `cargo test` load the shared libraries that a program is linked to.
//!
//! A run path would reach only this package's own programs. But Cargo puts each link directory that
//! lies below the target directory on the loader's path, for dependants too. So we put symlinks there.

use std::path::{Path, PathBuf};

use super::dynamic_section;
use super::item::LibraryName;
use super::search::{Found, Origin, system_dirs, version_after, would_hide_others};
use crate::Result;
use crate::env::{BuildEnv, is_shared};
use crate::util::fs::RealPath;
use crate::util::{digest, fs, os};

/// gcc's, and the library that it needs.
const CXX_RUNTIME: [&str; 2] = ["libstdc++.so.6", "libgcc_s.so.1"];

/// Returns a directory that must be one of Cargo's link directories. `links` is ours to fill.
pub(super) fn make_loadable(
    env: &BuildEnv,
    found: &Found,
    links: &Path,
) -> Result<Option<PathBuf>> {
    let real = fs::resolved(&found.file);
    // A stub would hide the real driver.
    if is_in_system_dir(&real) || found.dir().ends_with("stubs") || parent(&real).ends_with("stubs")
    {
        return Ok(None);
    }
    let Some(dynamic) = dynamic_section::read(&real) else {
        return Ok(None);
    };
    let soname = dynamic.soname.unwrap_or_else(|| found.linked_as.clone());
    // The loader does not search for a path.
    if soname.contains('/') {
        return Ok(None);
    }

    // The whole directory is best, since a library may look for more files beside itself.
    let dir = found.dir();
    if found.origin != Origin::Driver
        && dir.join(&soname).is_file()
        && let Some(alias) = offer_dir(env, dir, links)?
    {
        return Ok(Some(alias));
    }

    if loader_finds(env, &soname, &real) {
        return Ok(None);
    }
    let separate_dir = env.separate_loader_dir();
    let destination = separate_dir.as_deref().unwrap_or(links);
    let mut libraries = newer_cxx_runtime(env, dir);
    libraries.extend(with_dependencies(soname, real));
    for (name, file) in libraries {
        fs::link(&file, &destination.join(name))?;
    }
    Ok(Some(links.to_owned()))
}

/// Puts a whole directory on the loader's path, if it has shared libraries and that does no harm.
pub(super) fn offer_dir(env: &BuildEnv, dir: &Path, links: &Path) -> Result<Option<PathBuf>> {
    if would_hide_others(dir) || dir.ends_with("stubs") || env.separate_loader_dir().is_some() {
        return Ok(None);
    }
    let is_library = |file: &PathBuf| fs::file_name(file).contains(".so");
    if !fs::entries(dir).iter().any(is_library) {
        return Ok(None);
    }
    let mark = digest(dir.as_os_str().as_encoded_bytes());
    let alias = links.join(format!("{}-{}", fs::file_name(dir), &mark[..8]));
    fs::link(dir, &alias)?;
    Ok(Some(alias))
}

/// Whether the system's cache or the user's `LD_LIBRARY_PATH` has the library already.
fn loader_finds(env: &BuildEnv, soname: &str, real: &Path) -> bool {
    let dir = parent(real);
    if library_path(env).iter().any(|listed| listed == dir) {
        return true;
    }
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    os::find_bytes(&cache, format!("/{soname}\0").as_bytes()).is_some()
}

fn library_path(env: &BuildEnv) -> Vec<PathBuf> {
    // Cargo sets this variable itself, so it cannot be watched.
    let value = env.untracked("LD_LIBRARY_PATH").unwrap_or_default();
    let dirs = std::env::split_paths(value);
    dirs.map(|dir| fs::resolved(&dir)).collect()
}

/// The C++ runtime in `dir`, if it is newer than the loader's own. conda's libraries need theirs.
///
/// A newer one serves all that an older one does, so the rest of the program loses nothing.
fn newer_cxx_runtime(env: &BuildEnv, dir: &Path) -> Vec<(String, PathBuf)> {
    let version_in = |dir: &Path| {
        let file = dir.join(CXX_RUNTIME[0]).real_path().ok()?;
        version_after(&fs::file_name(&file), CXX_RUNTIME[0])
    };
    let mut loaders_dirs = library_path(env).into_iter().chain(system_dirs());
    if version_in(dir) <= loaders_dirs.find_map(|dir| version_in(&dir)) {
        return Vec::new();
    }
    let mut libraries = Vec::new();
    for name in CXX_RUNTIME {
        if let Ok(file) = dir.join(name).real_path() {
            libraries.push((name.to_owned(), file));
        }
    }
    libraries
}

/// The library and those that it finds beside itself, each with the name that the loader asks for.
///
/// Through a symlink, `$ORIGIN` is the symlink's directory, so they all need one.
fn with_dependencies(soname: String, file: PathBuf) -> Vec<(String, PathBuf)> {
    let mut libraries = vec![(soname, file)];
    let mut next = 0;
    while let Some((name, file)) = libraries.get(next).cloned() {
        next += 1;
        for (name, file) in direct_dependencies(&name, &file) {
            if libraries.iter().all(|(known, _)| *known != name) {
                libraries.push((name, file));
            }
        }
    }
    libraries
}

fn direct_dependencies(soname: &str, file: &Path) -> Vec<(String, PathBuf)> {
    let dynamic = dynamic_section::read(file).unwrap_or_default();
    let origin = parent(file);
    let mut dirs = vec![origin.to_owned()];
    for entry in &dynamic.run_path {
        let entry = entry.replace("${ORIGIN}", "$ORIGIN");
        if let Some(rest) = entry.strip_prefix("$ORIGIN/") {
            dirs.push(origin.join(rest));
        }
    }

    let mut names = dynamic.needed;
    // Such as `libnvrtc-builtins` and `libcudnn_ops`, which are opened at run time.
    let family = stem(soname);
    for sibling in fs::entries(origin) {
        let name = fs::file_name(&sibling);
        let rest = name.strip_prefix(family).unwrap_or_default();
        if rest.starts_with(['-', '_']) && rest.contains(".so.") {
            names.push(name);
        }
    }

    let mut dependencies = Vec::new();
    for name in names {
        // conda has its own of these, which may be older than the system's.
        let library = LibraryName::parse(stem(&name).trim_start_matches("lib"));
        if library.is_left_to_linker() || name.contains('/') {
            continue;
        }
        let mut candidates = dirs.iter().map(|dir| dir.join(&name));
        if let Some(file) = candidates.find_map(|file| file.real_path().ok()) {
            dependencies.push((name, file));
        }
    }
    dependencies
}

fn is_in_system_dir(file: &Path) -> bool {
    is_shared(parent(file)) && (file.starts_with("/usr") || file.starts_with("/lib"))
}

/// `libz` for `libz.so.1`.
fn stem(file_name: &str) -> &str {
    file_name.split(".so").next().unwrap_or(file_name)
}

fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
