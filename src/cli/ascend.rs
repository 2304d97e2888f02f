//! `kernelsmith ascend`.

use std::ffi::OsString;

use crate::{Error, Result};

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn long_form(arg: OsString) -> OsString {
    arg
}

pub(super) fn run(_args: Args) -> Result<String> {
    Err(Error::input("this command is not written yet"))
}
