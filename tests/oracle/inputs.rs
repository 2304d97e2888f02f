//! Decides which of the paths that the tools asked for are inputs of the build.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use crate::trace::{Access, Call};

/// Lists the files that this program has loaded, each at the end of a line.
static OWN_MAPS: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/self/maps").unwrap());

pub struct Input {
    /// With no link and no `..` in it.
    pub path: PathBuf,
    pub access: Access,
}

pub fn among(accesses: BTreeSet<Access>, checkout: &Path) -> Vec<Input> {
    let mount_points = mount_points();
    let mut inputs = Vec::new();
    for access in accesses {
        let Some(path) = resolve(&access.path) else {
            continue;
        };
        // A directory that exists is changed through the paths that were looked for in it.
        if path.is_dir() {
            continue;
        }
        let input = Input { path, access };
        if !is_left_out(&input, checkout, &mount_points) {
            inputs.push(input);
        }
    }

    // gcc asks about a file, and about each directory on the way to it, before it opens the file.
    // The opening says more, so only that is kept.
    let mut opened = BTreeSet::new();
    for input in inputs.iter().filter(|input| input.access.call != Call::Ask) {
        opened.extend(input.path.ancestors().map(Path::to_owned));
    }
    inputs.retain(|input| input.access.call != Call::Ask || !opened.contains(&input.path));
    inputs
}

/// Each rule here is a blind spot, so keep them few.
fn is_left_out(input: &Input, checkout: &Path, mount_points: &[PathBuf]) -> bool {
    let Input { path, access } = input;
    // The kernel's interfaces are no files.
    if ["/proc", "/sys", "/dev"]
        .iter()
        .any(|root| access.path.starts_with(root))
    {
        return true;
    }
    // `OUT_DIR`, the cache and temporary files lie beside the checkout, and the build makes them.
    let home = checkout.parent().unwrap();
    if path.starts_with(home) && !path.starts_with(checkout) {
        return true;
    }
    // Where the loader looks for a program's libraries is the system's business. What it finds counts.
    if access.call == Call::Load && (!access.found || path.starts_with("/etc")) {
        return true;
    }
    // Programs run on the shell and on the system's libraries, which are no part of a toolchain. A
    // key on those would lose the cache to every security update. LLVM's own libraries count.
    let name = file_name(&access.path);
    if access.found && (name == "sh" || name.starts_with("ld-linux")) {
        return true;
    }
    if access.call == Call::Load && !name.starts_with("libLLVM") && !name.starts_with("libclang") {
        return true;
    }
    // A linker reads the C library too, but without that the build script could not start.
    if access.found
        && OWN_MAPS
            .lines()
            .any(|line| line.ends_with(&*path.to_string_lossy()))
    {
        return true;
    }
    // A new file needs an overlay on its directory. Linux refuses one that would hide a mount or
    // hold its own layer, as on `/` and `/tmp`.
    let directory = existing_part(path);
    let hides = |point: &PathBuf| point.starts_with(directory) && point != directory;
    !access.found && (home.starts_with(directory) || mount_points.iter().any(hides))
}

fn mount_points() -> Vec<PathBuf> {
    let table = fs::read_to_string("/proc/self/mounts").unwrap();
    let points = table.lines().filter_map(|line| line.split(' ').nth(1));
    points.map(PathBuf::from).collect()
}

/// Follows the links in as much of a path as exists. `None` if no one new file could give the path
/// a meaning, as when it leads through a missing directory and out again.
fn resolve(path: &Path) -> Option<PathBuf> {
    let existing = existing_part(path);
    let mut resolved = existing.canonicalize().ok()?;
    for part in path.strip_prefix(existing).unwrap().components() {
        if part == Component::ParentDir {
            return None;
        }
        resolved.push(part);
    }
    Some(resolved)
}

/// The path itself, or else the nearest directory above it that exists.
pub fn existing_part(path: &Path) -> &Path {
    path.ancestors().find(|part| part.exists()).unwrap()
}

pub fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
