//! The outside world: the only reader of environment variables, and the only printer of Cargo
//! directives. `clippy.toml` forbids other reads, so that Cargo hears of every variable we use.

mod build_env;
pub(crate) mod cc_variables;
mod directives;
mod script;
mod search;
mod sourced;
mod tools;
mod watch;

pub(crate) use build_env::{BuildEnv, Overrides};
pub(crate) use script::{Script, is_launcher, is_wrapper};
pub(crate) use search::Search;
pub(crate) use tools::Variables;
pub(crate) use watch::is_shared;
