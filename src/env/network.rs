//! Whether a build may use the network.

use super::build_env::BuildEnv;
use super::cargo_config::CargoConfig;

impl BuildEnv {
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
