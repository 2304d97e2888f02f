//! Runs a [`Graph`] of [`Step`]s in parallel, and skips each whose result is already known.
//!
//! The engine has no rule for any one compiler. What is particular to a tool comes with the step,
//! as its [`Driver`], its [`Splitter`], its [`Scanner`]s and its checks.

mod arg;
pub(crate) mod cache;
mod driver;
#[cfg(feature = "_build")]
mod executor;
#[cfg(feature = "_build")]
pub(crate) mod export;
mod graph;
mod hook;
#[cfg(feature = "_build")]
mod key;
#[cfg(feature = "_build")]
mod launcher;
#[cfg(feature = "_build")]
mod probe;
#[cfg(feature = "_build")]
mod process;
#[cfg(feature = "_build")]
mod render;
#[cfg(feature = "_build")]
mod results;
#[cfg(feature = "_build")]
mod run;
mod scanner;
#[cfg(feature = "_build")]
pub(crate) mod schedule;
mod session;
mod stage;
mod step;
mod tool;

pub(crate) use arg::{Arg, ArgPart};
pub(crate) use driver::{Driver, Expansion, PlannedRun, Reason, Sees};
#[cfg(feature = "_build")]
pub(crate) use executor::Engine;
pub(crate) use graph::Graph;
pub(crate) use hook::Hook;
#[cfg(feature = "_build")]
pub(crate) use launcher::{LAUNCHER_OFF, LAUNCHER_SAFETY, find_launcher};
pub(crate) use scanner::{
    DepfileSyntax, Findings, FinishedRun, LinkerDepfile, MakeDepfile, Scanner,
};
pub(crate) use session::{Options, Session};
pub(crate) use stage::{Inspector, Reuse, Splitter, Stage, Stages};
pub(crate) use step::{Caching, FailureRule, JobLimits, Outcome, ResponseFile, Step, WorkingDir};
pub(crate) use tool::Tool;
