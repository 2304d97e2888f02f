//! Builds that make no code: for docs.rs, `cargo check` and editors.

use crate::env::BuildEnv;
use crate::{Error, Result};

const VARIABLE: &str = "KERNELSMITH_SKIP";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Skip {
    ForDocs,
    /// No tool runs.
    All,
    /// Only the compiler's front end runs.
    AllButCheck,
}

impl Skip {
    /// `None` for a build that makes code.
    pub fn read(env: &BuildEnv) -> Result<Option<Self>> {
        if env.is_docs_rs() {
            return Ok(Some(Self::ForDocs));
        }
        let value = env.var(VARIABLE).unwrap_or_default();
        if value.trim().eq_ignore_ascii_case("check") {
            return Ok(Some(Self::AllButCheck));
        }
        match env.var_switch(VARIABLE) {
            Ok(Some(true)) => Ok(Some(Self::All)),
            Ok(_) => Ok(None),
            Err(error) => {
                Err(Error::input(error.headline()).help("set it to `on`, `check` or `off`"))
            }
        }
    }

    /// Why a module is empty.
    pub fn reason(self) -> &'static str {
        match self {
            Self::ForDocs => "nothing is compiled when DOCS_RS is set",
            Self::All | Self::AllButCheck => "nothing is compiled when KERNELSMITH_SKIP is set",
        }
    }
}
