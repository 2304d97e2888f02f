//! Whether a build may use the network, and what stands in for it.

use std::path::{Path, PathBuf};

use super::build_env::BuildEnv;
use super::cargo_config::CargoConfig;
use crate::{Error, Result};

pub(crate) const MIRROR_VARIABLE: &str = "KERNELSMITH_MIRROR";

/// A packager's stand-in for every URL that a build script names.
pub(crate) enum Mirror {
    /// With no slash at its end.
    Url(String),
    Dir(PathBuf),
}

impl BuildEnv {
    pub fn mirror(&self) -> Result<Option<Mirror>> {
        // It is not watched: hashes pin all that comes from it, and Cargo would store a password in it.
        let Some(text) = self.untracked(MIRROR_VARIABLE) else {
            return Ok(None);
        };
        let text = text.to_string_lossy();
        let text = text.trim();
        let dir = Path::new(text.strip_prefix("file://").unwrap_or(text));
        if text.contains("://") && !text.starts_with("file://") {
            return Ok(Some(Mirror::Url(text.trim_end_matches('/').into())));
        }
        // Cargo starts each script in its own package, which may be a dependency's.
        if dir.is_relative() && self.cargo_out_dir().is_some() {
            return Err(Error::input(format!("{MIRROR_VARIABLE} is `{text}`"))
                .help("set it to a URL, or to the absolute path of a directory"));
        }
        Ok(Some(Mirror::Dir(self.absolute(dir))))
    }

    /// Why this build must not use the network, or `None` if it may.
    pub fn why_offline(&self) -> Option<&'static str> {
        let cargo = CargoConfig::find(self);
        if cargo.has_flag("--offline") {
            return Some("Cargo runs with `--offline`");
        }
        if cargo.has_flag("--frozen") {
            return Some("Cargo runs with `--frozen`");
        }
        if cargo.get("net.offline").as_deref() == Some("true") {
            return Some("CARGO_NET_OFFLINE or Cargo's `net.offline` is set");
        }
        None
    }
}
