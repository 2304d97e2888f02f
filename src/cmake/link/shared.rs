//! Putting the project's shared libraries where programs find them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::item::Item;
use crate::cmake::file_api::Model;
use crate::env::BuildEnv;
use crate::util::fs::RealPath;
use crate::util::{fs, text};
use crate::{Error, Result};

/// Each name of each shared library below `home` that a program with this link line loads.
pub(in crate::cmake) fn loaded_files(
    model: &Model,
    line: &[Item],
    home: &Path,
) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    // This also covers libraries that only another library links to.
    for target in model.closure(&model.needed_to_link()?)? {
        files.extend(
            model
                .file_of(target)
                .filter(|_| target["type"] == "SHARED_LIBRARY"),
        );
    }
    for item in line {
        match item {
            Item::Shared(file) if file.starts_with(home) => files.push(file.clone()),
            Item::Named(library) => {
                let name = format!("lib{}.so", library.trim_start_matches("dylib="));
                let dirs = line
                    .iter()
                    .filter_map(Item::search_dir)
                    .filter(|dir| dir.starts_with(home));
                files.extend(
                    dirs.map(|dir| dir.join(&name))
                        .filter(|file| file.is_file()),
                );
            }
            _ => {}
        }
    }
    Ok(all_names(&files))
}

/// The files, and the links beside them that lead to the same ones. Each directory is read once,
/// since a project may put all its libraries in one.
pub(in crate::cmake) fn all_names(files: &[PathBuf]) -> Vec<PathBuf> {
    let real_files: HashSet<_> = files.iter().flat_map(|file| file.real_path()).collect();
    let mut names = Vec::new();
    for dir in text::unique(files.iter().filter_map(|file| file.parent())) {
        names.extend(fs::entries(dir));
    }
    names.retain(|name| {
        name.real_path()
            .is_ok_and(|real| real_files.contains(&real))
    });
    names
}

/// Cargo puts `dir` on the loader's path for `cargo run` and `cargo test`, also those of dependants.
pub(in crate::cmake) fn place(env: &BuildEnv, files: &[PathBuf], dir: &Path) -> Result<()> {
    const VARIABLE: &str = "KERNELSMITH_CMAKE_SHIP_DIR";
    if files.is_empty() {
        return Ok(());
    }
    let shipped = env.var_os(VARIABLE).map(PathBuf::from);
    if shipped.as_ref().is_some_and(|dir| dir.is_relative()) {
        return Err(Error::input(format!(
            "{VARIABLE} is relative, and each package would read it differently"
        ))
        .help("give an absolute path"));
    }
    for dir in [Some(dir.to_owned()), env.separate_loader_dir(), shipped]
        .iter()
        .flatten()
    {
        for file in files {
            fs::copy(file, &dir.join(fs::file_name(file)))?;
        }
    }
    Ok(())
}
