//! What `kernelsmith doctor` says of CMake and Ninja.

use super::tools::{INSTALL_NINJA, Tools};
use crate::Result;
use crate::engine::Session;

/// One line for CMake and one for Ninja.
pub(crate) fn doctor(session: &Session<'_>) -> Result<String> {
    let tools = Tools::find(session, None)?;
    let ninja = match (&tools.ninja, &tools.generator) {
        (Some(ninja), _) => format!("ninja {ninja}"),
        (None, Some(generator)) => {
            format!("ninja is not used, since CMAKE_GENERATOR is `{generator}`")
        }
        (None, None) => {
            format!("ninja was not found, so the platform's own generator is used; {INSTALL_NINJA}")
        }
    };
    Ok(format!("cmake {}\n{ninja}", tools.cmake))
}
