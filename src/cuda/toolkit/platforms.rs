//! What a toolkit does differently on each system.

use crate::library::platform::Platform;

/// Where toolkits keep the libraries of a processor, in NVIDIA's and conda's layouts and then in Debian's.
const LINUX_DIRS: [(&str, &[&str]); 3] = [
    (
        "x86_64",
        &["targets/x86_64-linux/lib", "lib/x86_64-linux-gnu"],
    ),
    (
        "aarch64",
        &[
            "targets/sbsa-linux/lib",
            "targets/aarch64-linux/lib",
            "lib/aarch64-linux-gnu",
        ],
    ),
    (
        "powerpc64le",
        &["targets/ppc64le-linux/lib", "lib/powerpc64le-linux-gnu"],
    ),
];
const WINDOWS_DIRS: [(&str, &[&str]); 2] = [("x86_64", &["lib/x64"]), ("aarch64", &["lib/arm64"])];
/// Those of the machine that the toolkit itself runs on.
const NATIVE_DIRS: [&str; 2] = ["lib64", "lib"];

impl Platform {
    /// The host compiler that nvcc runs when it is not told.
    pub fn default_compiler(&self) -> &'static str {
        if self.is_windows() { "cl" } else { "gcc" }
    }

    /// Whether the toolkit's own libraries suit the target.
    pub fn shares_processor(&self) -> bool {
        self.triple.split('-').next() == self.host_triple.split('-').next()
    }

    /// Below a toolkit's root, best first.
    pub fn library_dirs(&self) -> Vec<&'static str> {
        let table: &[(&str, &[&str])] = if self.is_windows() {
            &WINDOWS_DIRS
        } else {
            &LINUX_DIRS
        };
        let own = table
            .iter()
            .filter(|(processor, _)| self.triple.split('-').next() == Some(processor));
        let native = NATIVE_DIRS.iter().filter(|_| self.shares_processor());
        let is_chosen = |dir: &&&str| match (dir.strip_prefix("targets/"), &self.target_dir) {
            (Some(below), Some(name)) => below.strip_suffix("/lib") == Some(name),
            _ => true,
        };
        own.flat_map(|(_, dirs)| *dirs)
            .filter(is_chosen)
            .chain(native)
            .copied()
            .collect()
    }
}
