//! Runs a [`Graph`] of [`Step`]s in parallel, and skips each whose result is already known.
//!
//! The engine has no rule for any one compiler. What is particular to a tool comes with the step,
//! as its [`Driver`], its `Splitter`, its `Scanner`s and its checks.

pub(crate) mod arg;
pub(crate) mod cache;
pub(crate) mod compiler_wrapper;
mod driver;
mod executor;
pub(crate) mod export;
mod graph;
mod hook;
mod key;
mod probe;
mod process;
mod render;
mod results;
mod run;
pub(crate) mod scanner;
pub(crate) mod schedule;
mod session;
pub(crate) mod stage;
mod step;
mod tool;

pub(crate) use arg::Arg;
pub(crate) use driver::{Driver, Expansion, PlannedRun, Reason, Sees};
pub(crate) use executor::Engine;
pub(crate) use graph::Graph;
pub(crate) use hook::Hook;
pub(crate) use session::Session;
pub(crate) use step::{FailureRule, Outcome, ResponseFile, Step};
pub(crate) use tool::Tool;
