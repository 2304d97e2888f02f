//! Deciding which step runs when.

mod history;
pub(crate) mod jobs;
mod memory;
mod queue;
pub(super) mod scheduler;
