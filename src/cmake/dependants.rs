//! What the build scripts of dependants get as `DEP_<LINKS>_<KEY>`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::link::usage::is_header;
use super::runtime::Runtime;
use crate::env::BuildEnv;
use crate::inputs::DirSnapshot;
use crate::util::{fs, os, text};
use crate::{Error, Result};

/// Gives dependants `ROOT`, `INCLUDE` and `DEFINES`.
///
/// Users of the `cmake` crate expect an installed tree, with one directory of headers. Where the project gives none,
/// it is made in `prefix`.
pub(super) fn emit_metadata(env: &BuildEnv, runtime: &Runtime, prefix: &Path) -> Result<()> {
    let mut root = runtime.install_dir.clone();
    let mut includes = runtime.include_dirs().to_vec();
    let installed_headers = root.join("include");
    if includes.len() != 1 && installed_headers.is_dir() {
        includes.push(installed_headers);
    }

    // Cargo passes these on only from a package with `links`.
    if env.cargo_var("CARGO_MANIFEST_LINKS").is_some() && !runtime.skipped {
        let _ = std::fs::remove_dir_all(prefix);
        let is_installed = !fs::entries(&root).is_empty();
        if includes.len() > 1 || !is_installed {
            merge_headers(&includes, &prefix.join("include"))?;
        }
        if includes.len() > 1 {
            includes = vec![prefix.join("include")];
        }
        if !is_installed {
            root = prefix.into();
            for file in runtime.libraries() {
                if file.starts_with(&runtime.build_dir) {
                    fs::copy(file, &prefix.join("lib").join(fs::file_name(file)))?;
                }
            }
        }
    }
    let includes = std::env::join_paths(includes).map_err(|cause| {
        Error::input(format!(
            "the include directories cannot be passed to dependants: {cause}"
        ))
        .help("rename the directory")
    })?;
    let values = [
        ("root", root.display().to_string()),
        ("include", includes.to_string_lossy().into_owned()),
        (
            "defines",
            text::command_line(&runtime.usages.main().defines),
        ),
    ];
    for (key, value) in values {
        env.directive("metadata", format!("{key}={value}"));
        env.directive("metadata", format!("{}_{key}={value}", runtime.name));
    }
    Ok(())
}

/// As in a compiler's search, the first directory that has a name wins.
fn merge_headers(dirs: &[PathBuf], merged: &Path) -> Result<()> {
    fs::create_dir(merged)?;
    let mut headers = BTreeMap::new();
    for dir in dirs.iter().rev() {
        for file in DirSnapshot::of(dir).files.into_keys() {
            if is_header(&file) && file.is_file() {
                headers.insert(merged.join(file.strip_prefix(dir).unwrap_or(&file)), file);
            }
        }
    }
    let mut includes_from_parent = false;
    for (copy, file) in &headers {
        let bytes = fs::read(file)?;
        includes_from_parent |= os::find_bytes(&bytes, b"\"../").is_some();
        fs::write(copy, bytes)?;
    }
    if includes_from_parent {
        forward_to_originals(&headers)?;
    }
    Ok(())
}

/// Replaces each copy by an `#include` of its original, since `#include "../x.h"` works only from there.
fn forward_to_originals(headers: &BTreeMap<PathBuf, PathBuf>) -> Result<()> {
    for (copy, file) in headers {
        let path = fs::with_slashes(file);
        if path.contains(['"', '\n', '\r']) {
            return Err(
                Error::input(format!("{path} cannot be included by dependants")).help("rename it"),
            );
        }
        fs::write(copy, format!("#include \"{path}\"\n"))?;
    }
    Ok(())
}
