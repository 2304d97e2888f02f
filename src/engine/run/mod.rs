//! Running one step.

mod attempt;
mod finished;
mod in_stages;
pub(super) mod parallel;
mod preprocess;
mod record;
mod reuse;
pub(super) mod runner;
mod scan;
mod ties;
