//! Keeping the copy of the installed files in the user's `out_dir` up to date.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::util::digest;
use crate::util::fs;
use crate::{Error, Result};

/// The end of the name of a file that lists what one runtime has copied.
const LIST_SUFFIX: &str = ".kernelsmith-installed";

/// Copies the files of each prefix to its subdirectory of `dir`, and removes those that are no longer installed.
///
/// A symlink becomes the file that it points to. The list of what was copied lies in `dir`, since that
/// outlives `cargo clean` and may serve several profiles.
pub(super) fn update(name: &str, prefixes: &[(&Path, &str)], dir: &Path) -> Result<()> {
    let mut wanted = BTreeMap::new();
    for (prefix, subdir) in prefixes {
        for file in fs::files_below(prefix) {
            if file.is_file() {
                let relative = Path::new(subdir).join(file.strip_prefix(prefix).unwrap_or(&file));
                wanted.insert(relative, file);
            }
        }
    }

    let list = dir.join(format!(".{name}{LIST_SUFFIX}"));
    // Another runtime may install a file of the same name here.
    let mut of_others = BTreeMap::new();
    for other in fs::entries(dir) {
        if other != list && fs::file_name(&other).ends_with(LIST_SUFFIX) {
            of_others.extend(read_list(&other));
        }
    }
    for (relative, copied) in read_list(&list) {
        if !wanted.contains_key(&relative) && !of_others.contains_key(&relative) {
            remove_if_unchanged(dir, &relative, &copied)?;
        }
    }

    let mut copied = serde_json::Map::new();
    for (relative, file) in &wanted {
        let digest = copy_with_permissions(file, &dir.join(relative))?;
        copied.insert(relative.to_string_lossy().into_owned(), digest.into());
    }
    if copied.is_empty() {
        let _ = std::fs::remove_file(&list);
        return Ok(());
    }
    fs::write(&list, serde_json::Value::Object(copied).to_string())
}

/// Returns the digest of what was copied.
fn copy_with_permissions(file: &Path, copy: &Path) -> Result<String> {
    let bytes = fs::read(file)?;
    fs::write(copy, &bytes)?;
    let metadata = file.metadata().map_err(Error::io("write", copy))?;
    std::fs::set_permissions(copy, metadata.permissions()).map_err(Error::io("write", copy))?;
    Ok(digest(&bytes))
}

/// The digest of each file as it was copied. A list that is missing or damaged is empty.
fn read_list(list: &Path) -> BTreeMap<PathBuf, String> {
    let json = std::fs::read(list).unwrap_or_default();
    let mut files: BTreeMap<PathBuf, String> = serde_json::from_slice(&json).unwrap_or_default();
    // These files may be removed, so none may lie outside the list's directory.
    files.retain(|file, _| {
        file.components()
            .all(|part| matches!(part, Component::Normal(_)))
    });
    files
}

fn remove_if_unchanged(dir: &Path, relative: &Path, copied: &str) -> Result<()> {
    let file = dir.join(relative);
    if std::fs::read(&file).is_ok_and(|bytes| digest(&bytes) == copied) {
        std::fs::remove_file(&file).map_err(Error::io("remove", &file))?;
        for parent in file.ancestors().skip(1) {
            // `remove_dir` fails at the first that is not empty.
            if parent == dir || std::fs::remove_dir(parent).is_err() {
                break;
            }
        }
    }
    Ok(())
}
