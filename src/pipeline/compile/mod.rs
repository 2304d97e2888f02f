//! The part of the pipeline that runs tools.

mod char_sign;
mod described;
mod files;
pub(crate) mod front_end;
pub(crate) mod git;
pub(crate) mod import_names;
mod imports;
pub(crate) mod instances;
pub(crate) mod prose;
mod steps;
mod update;

pub(super) use imports::add_imports;
pub(super) use steps::Steps;
