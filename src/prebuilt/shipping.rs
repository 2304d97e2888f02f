//! Warnings for the author who renews a folder: what would keep it from serving on another machine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use super::settings::HOLDS_A_PATH;
use crate::env::BuildEnv;
use crate::util::{fs, process};

/// For a whole package, after gzip.
const CRATES_IO_LIMIT: usize = 10 << 20;

pub(crate) fn warn_of_settings(env: &BuildEnv, manifest: &Manifest) {
    for (name, hash) in &manifest.variables {
        if hash.is_some() {
            env.warn(format!("the prebuilt folder was compiled with {name}, and will pass `check` only where that has today's value: unset it, and give any flags in the build script"));
        }
    }
    if let Some(sign) = manifest.char_sign {
        env.warn(format!("the prebuilt folder will match only targets whose `char` is {}, since its code depends on that: write `signed char` or `unsigned char` to serve both x86-64 and Arm", sign.name()));
    }
    for (name, value) in &manifest.settings {
        let is_variable = name.contains("_EXTRA_");
        if is_variable {
            env.warn(format!("the prebuilt folder will match only where {name} has today's value: unset it, and give the flags in the build script"));
        } else if value.starts_with(HOLDS_A_PATH) {
            env.warn(format!("the prebuilt folder will match only on this machine, since a `{name}` holds an absolute path: make it relative, or use `include` or `system_include`"));
        }
    }
}

/// `needed` are the files that a user's build reads to accept the folder.
pub(crate) fn warn_of_packaging(env: &BuildEnv, manifest: &Path, mut needed: Vec<PathBuf>) {
    needed.push(manifest.to_owned());
    needed.retain(|file| file.starts_with(env.root()) && file.is_file());
    let mut in_folder = manifest.parent().map(fs::files_below).unwrap_or_default();
    if let Some(packaged) = packaged_files(env) {
        // Objects that users download are left out of the package.
        in_folder.retain(|file| packaged.contains(file));
        let missing: Vec<_> = needed
            .iter()
            .filter(|file| !packaged.contains(*file))
            .collect();
        if let Some(first) = missing.first() {
            env.warn(format!("`cargo package` leaves out {} of the files that users of the prebuilt folder need, such as {}: see `include`, `exclude` and .gitignore", missing.len(), env.show(first)));
        }
    }
    if let Some(folder) = manifest.parent()
        && passes_limit(&in_folder)
    {
        env.warn(format!("{} is larger than the 10 MiB that crates.io takes for a package: build fewer architectures, spread the builders over several crates, or leave the objects out and use `prebuilt_url`", env.show(folder)));
    }
}

/// `None` outside a package that Cargo could publish.
fn packaged_files(env: &BuildEnv) -> Option<HashSet<PathBuf>> {
    if Path::new(env.cargo_var("CARGO_MANIFEST_DIR")?) != env.root() {
        return None;
    }
    let mut cargo = env.command(env.cargo_var("CARGO")?);
    cargo.args(["package", "--list", "--allow-dirty", "--offline", "--quiet"]);
    let listing = process::output_of(&mut cargo).ok()?;
    Some(listing.lines().map(|file| env.absolute(file)).collect())
}

fn passes_limit(files: &[PathBuf]) -> bool {
    let sizes = files
        .iter()
        .filter_map(|file| Some(file.metadata().ok()?.len()));
    if sizes.sum::<u64>() <= CRATES_IO_LIMIT as u64 {
        return false;
    }
    let mut total = 0;
    for file in files {
        total += packed_size(&fs::read(file).unwrap_or_default());
        if total > CRATES_IO_LIMIT {
            return true;
        }
    }
    false
}

#[cfg(feature = "decompress")]
fn packed_size(bytes: &[u8]) -> usize {
    miniz_oxide::deflate::compress_to_vec(bytes, 6).len()
}

/// With no compressor at hand, the warning errs on the early side.
#[cfg(not(feature = "decompress"))]
fn packed_size(bytes: &[u8]) -> usize {
    bytes.len()
}
