//! The outside world: the only reader of environment variables, and the only printer of Cargo
//! directives. `clippy.toml` forbids other reads, so that Cargo hears of every variable we use.

mod build_env;
pub(crate) mod cache_settings;
pub(crate) mod cc_variables;
mod directives;
mod options;
mod prefix;
mod script;
mod tools;
mod watch;

pub(crate) use build_env::{BuildEnv, Overrides};
pub(crate) use options::{JobLimits, Options};
pub(crate) use prefix::EnvPrefix;
pub(crate) use tools::Variables;
pub(crate) use watch::is_shared;

// The network.
#[cfg(any(feature = "_build", feature = "remote"))]
mod cargo_config;
#[cfg(any(feature = "_build", feature = "remote"))]
pub(crate) mod network;

#[cfg(feature = "remote")]
pub(crate) use cargo_config::CargoConfig;

// Long compiles and downloads.
#[cfg(any(feature = "_build", feature = "remote"))]
mod progress;

#[cfg(any(feature = "_build", feature = "remote"))]
pub(crate) use progress::Progress;

// Finding and starting tools.
#[cfg(feature = "_build")]
mod commands;
#[cfg(feature = "_build")]
mod search;
#[cfg(feature = "_build")]
mod sourced;
#[cfg(feature = "_build")]
mod watch_tools;
#[cfg(feature = "_build")]
mod wrappers;

#[cfg(feature = "_build")]
pub(crate) use {
    build_env::TOKEN_VARIABLE, commands::is_never_passed, commands::without_token, script::Script,
    search::Search, wrappers::is_wrapper, wrappers::resolves_to_compiler_wrapper,
};
