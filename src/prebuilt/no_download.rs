//! Stands in for `download` without the feature `remote`, where no builder has the setter `prebuilt_url`.

use std::path::Path;

use super::manifest::StoredFile;
use super::mode::Mode;
use crate::env::{BuildEnv, Options};
use crate::{Error, Result};

pub(super) enum Download {}

impl Download {
    pub fn new(_: &str, _: Mode, _: &Options, _: bool) -> Result<Self> {
        Err(Error::input("prebuilt_url() needs the feature `remote`"))
    }

    pub fn fetch(
        &self,
        _: &BuildEnv,
        _: &[(String, &StoredFile)],
        _: &Path,
        _: &Path,
    ) -> Result<Option<Error>> {
        match *self {}
    }
}
