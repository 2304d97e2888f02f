//! What `KERNELSMITH_PREBUILT` asks for.

use std::path::Path;

use crate::env::BuildEnv;
use crate::{Error, ErrorKind, Result};

const VARIABLE: &str = "KERNELSMITH_PREBUILT";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Auto,
    Update,
    Check,
    Ignore,
}

impl Mode {
    pub fn read(env: &BuildEnv) -> Result<Self> {
        let value = env.var(VARIABLE).unwrap_or_default();
        match value.trim().to_ascii_lowercase().as_str() {
            // The variable is meant for the package that is being worked on.
            "update" | "check" if is_dependency_copy(env.root()) || env.is_docs_rs() => {
                Ok(Self::Auto)
            }
            "" | "auto" => Ok(Self::Auto),
            "update" => Ok(Self::Update),
            "check" => Ok(Self::Check),
            "ignore" => Ok(Self::Ignore),
            other => Err(Error::input(format!("{VARIABLE} is `{other}`"))
                .help("set it to `update`, `check` or `ignore`")),
        }
    }

    /// Whether what is prebuilt serves after all, now that `ignore` has led to this error.
    ///
    /// The variable reaches every crate of a build, and may be meant for another. Cargo does not tell a path
    /// dependency that it is one, so a missing toolchain counts in any build script.
    pub fn falls_back_after(self, env: &BuildEnv, error: &Error) -> bool {
        if self != Self::Ignore {
            return false;
        }
        let lacks_toolchain = error.kind() == ErrorKind::ToolchainMissing;
        is_dependency_copy(env.root()) || (lacks_toolchain && env.cargo_out_dir().is_some())
    }
}

/// Whether Cargo put the package here: from a registry, from git, by `cargo vendor` or to verify `cargo package`.
pub(super) fn is_dependency_copy(root: &Path) -> bool {
    for dir in root.ancestors() {
        // Cargo marks what it downloaded with the first, and what it vendored with the second.
        if dir.join(".cargo-ok").exists() || dir.join(".cargo-checksum.json").exists() {
            return true;
        }
        // `cargo package` builds its copy in `target/package`.
        let is_in_package_dir = dir.parent().is_some_and(|above| above.ends_with("package"));
        if is_in_package_dir && dir.join("Cargo.toml.orig").exists() {
            return true;
        }
    }
    false
}
