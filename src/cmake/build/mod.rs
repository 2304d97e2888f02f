//! Building and installing a configured tree, and watching what that read.

pub(super) mod commands;
pub(super) mod files;
pub(super) mod hip_headers;
pub(super) mod install;
mod jobs;
pub(super) mod record;
pub(super) mod run;
pub(super) mod targets;
pub(super) mod watch;
