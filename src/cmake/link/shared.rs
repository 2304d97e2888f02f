//! Putting the project's shared libraries where programs find them.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::run_path;
use crate::cmake::file_api::Model;
use crate::env::BuildEnv;
use crate::library::link::item::Item;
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
        if target["type"] == "SHARED_LIBRARY" {
            files.extend(model.file_of(target));
        }
    }
    for item in line {
        match item {
            Item::Shared(file) if file.starts_with(home) => files.push(file.clone()),
            // Such as the libraries of NVIDIA's wheels, for which the tree holds symlinks.
            Item::Named(library) => {
                let name = format!("lib{}.so", library.trim_start_matches("dylib="));
                for dir in line.iter().filter_map(Item::search_dir) {
                    let file = dir.join(&name);
                    if dir.starts_with(home) && file.is_file() {
                        files.push(file);
                    }
                }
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

/// Puts the libraries in `dir`, and in the directory that the user ships.
///
/// Cargo puts `dir` on the loader's path for `cargo run` and `cargo test`, also those of dependants.
pub(in crate::cmake) fn copy_for_loader(
    env: &BuildEnv,
    files: &[PathBuf],
    dir: &Path,
) -> Result<()> {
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
    let loader_dir = env.separate_loader_dir();
    for file in files {
        let name = fs::file_name(file);
        let real = file.real_path().map_err(Error::io("find", file))?;
        let mut copies = vec![dir.join(&name)];
        copies.extend(loader_dir.iter().map(|dir| dir.join(&name)));
        // A symlink that leads elsewhere names a toolkit's library, which can be hundreds of megabytes.
        let own_dir = file.with_file_name("").real_path().ok();
        if real.parent() != own_dir.as_deref() {
            for link in copies.drain(..) {
                fs::link(&real, &link)?;
            }
        }
        copies.extend(shipped.iter().map(|dir| dir.join(&name)));
        if copies.is_empty() {
            continue;
        }
        let mut library = fs::read(file)?;
        run_path::remove_empty_entries(&mut library);
        for copy in copies {
            fs::write(&copy, &library)?;
        }
        if let Some(dir) = &shipped {
            watch_copy(env, &dir.join(&name));
        }
    }
    Ok(())
}

/// Has Cargo run the script again if the copy is deleted.
fn watch_copy(env: &BuildEnv, copy: &Path) {
    // Cargo would also rerun it for a file that is newer than the script's start.
    let backdate = || {
        let time = std::env::current_exe()?.metadata()?.modified()?;
        File::options().write(true).open(copy)?.set_modified(time)
    };
    if backdate().is_ok() {
        env.watch(copy);
    }
}
