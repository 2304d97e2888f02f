//! Running one step. Start at [`runner`].

mod attempt;
mod finished;
mod in_stages;
mod own_command;
pub(super) mod parallel;
mod preprocess;
mod record;
mod reuse;
pub(super) mod runner;
mod scan;
mod search;
mod ties;
