//! What a stored runtime needs of the user's system.

use std::path::{Path, PathBuf};

use super::contents::Contents;
use crate::cmake::built::Built;
use crate::engine::Session;
use crate::library::link::item::Item;
use crate::prebuilt::trial_link::Libraries;
use crate::util::{fs, text};
use crate::{Result, amdgpu, cuda};

/// Has the linker and the loader find libraries such as cuBLAS, where the user has a toolkit with them.
///
/// They get links in `dir`, since a wheel has no name without a version, and a toolkit has other libraries too.
pub(super) fn add_toolkit_libraries(
    session: &Session<'_>,
    contents: &mut Contents,
    dir: &Path,
) -> Result<()> {
    if contents.toolkit_libraries.is_empty() || session.env.is_docs_rs() {
        return Ok(());
    }
    let mut toolkit_dirs = Vec::new();
    if let Ok(cuda) = cuda::for_cmake::find(session, "runtime", None, false, None) {
        toolkit_dirs.extend(cuda.library_dirs.iter().cloned());
        toolkit_dirs.extend(cuda.library_dirs.iter().map(|dir| dir.join("stubs")));
    }
    toolkit_dirs.extend(amdgpu::for_cmake::library_dirs(session.env));
    let built = &mut contents.built;
    for name in &contents.toolkit_libraries {
        let mut files = toolkit_dirs.iter().map(|dir| dir.join(name));
        let Some(file) = files.find(|file| file.is_file()) else {
            continue;
        };
        let stem = name.split_once(".so").map_or(&**name, |(stem, _)| stem);
        fs::link(&file, &dir.join(format!("{stem}.so")))?;
        built.link_line.push(Item::library_dir(dir));
        // A stub is for the linker alone.
        if !file.with_file_name("").ends_with("stubs") {
            fs::link(&file, &dir.join(name))?;
            built.loaded_files.push(dir.join(name));
        }
    }
    Ok(())
}

/// What a trial link takes.
pub(super) fn libraries(built: &Built) -> Libraries {
    let mut libraries = Libraries::default();
    add_items(&mut libraries, &built.link_line);
    // Also those that only another library links.
    libraries.shared.extend(loadable(built));
    libraries.archives = text::unique(libraries.archives);
    libraries.shared = text::unique(libraries.shared);
    libraries.named = text::unique(libraries.named);
    libraries
}

/// The stored shared libraries, where they are ELF files.
pub(super) fn loadable(built: &Built) -> Vec<PathBuf> {
    let mut files = built.loaded_files.clone();
    files.retain(|file| fs::file_name(file).contains(".so") && !file.is_symlink());
    files
}

fn add_items(libraries: &mut Libraries, items: &[Item]) {
    for item in items {
        match item {
            Item::Archive { file, .. } => libraries.archives.push(file.clone()),
            Item::Shared(file) => libraries.shared.push(file.clone()),
            Item::Named(library) => libraries.named.push(library.clone()),
            Item::Search(dir) => libraries.search.push(dir.clone()),
            Item::Group(members) => add_items(libraries, members),
            Item::Object(_) | Item::Argument(_) => {}
        }
    }
}
