//! What an earlier run of the build script left in `OUT_DIR`. A crate may include it, so it must not outlive its call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::util::{fs, lock, text};

const ASIDE: &str = ".state/aside";

/// Once in each process: removes the generated Rust, and moves the builders' directories out of reach.
///
/// Which of them this run makes again is known only when it ends, so each builder [takes its own back](take_back).
pub(super) fn set_aside(build_dir: &Path) {
    static CLEARED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut cleared = lock(&CLEARED);
    if cleared.iter().any(|known| known == build_dir) {
        return;
    }
    cleared.push(build_dir.to_owned());
    for path in fs::entries(build_dir) {
        let name = fs::file_name(&path);
        if name.ends_with(".rs") {
            let _ = std::fs::remove_file(path);
        } else if text::is_identifier(&name) && path.is_dir() {
            put_away(build_dir, &name);
        }
    }
}

/// Moves one builder's directory to where no `include_bytes!` finds it.
pub(super) fn put_away(build_dir: &Path, name: &str) {
    let dir = build_dir.join(name);
    let aside = build_dir.join(ASIDE).join(name);
    let _ = std::fs::remove_dir_all(&aside);
    let _ = fs::create_dir(&build_dir.join(ASIDE));
    // Losing it costs only a copy from the cache, while leaving it could embed old code.
    if std::fs::rename(&dir, aside).is_err() {
        let _ = std::fs::remove_dir_all(&dir);
    }
}

/// Undoes [`put_away`], if there is anything to take.
pub(super) fn take_back(build_dir: &Path, name: &str) {
    let _ = std::fs::rename(build_dir.join(ASIDE).join(name), build_dir.join(name));
}

/// Removes the files in a builder's directory that its settings no longer make. `current` are files and directories.
pub(super) fn remove_unmade(dir: &Path, current: Vec<PathBuf>) {
    let current: HashSet<PathBuf> = current.into_iter().collect();
    for file in fs::files_below(dir) {
        if !file.ancestors().any(|path| current.contains(path)) {
            let _ = std::fs::remove_file(file);
        }
    }
}
