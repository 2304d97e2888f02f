//! The program, such as sccache, that is put in front of each compile.

use std::path::{Path, PathBuf};

use super::session::Session;
use crate::Result;

const VARIABLE: &str = "KERNELSMITH_COMPILER_WRAPPER";

/// sccache and ccache miss a shadowing header unless they run the preprocessor. These are set for
/// every step, since a compiler can be a link to either.
pub(crate) const COMPILER_WRAPPER_SAFETY: [(&str, &str); 3] = [
    ("CCACHE_NODIRECT", "1"),
    ("CCACHE_NODEPEND", "1"),
    ("SCCACHE_DIRECT", "false"),
];

/// For a step that reads more than the preprocessor shows.
pub(crate) const COMPILER_WRAPPER_OFF: [(&str, &str); 2] =
    [("CCACHE_DISABLE", "1"), ("SCCACHE_RECACHE", "1")];

pub(crate) fn find_compiler_wrapper(session: &Session<'_>) -> Result<Option<PathBuf>> {
    let env = session.env;
    if let Some(named) = &session.options.compiler_wrapper {
        return env.named_program(named, "compiler_wrapper()").map(Some);
    }
    if let Some(name) = env.var_os(VARIABLE) {
        if name.eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        return env.named_program(name, VARIABLE).map(Some);
    }
    match env.untracked("RUSTC_WRAPPER").map(Path::new) {
        // Other wrappers of rustc know no C compiler.
        Some(wrapper) if wrapper.file_stem() == Some("sccache".as_ref()) => {
            env.named_program(wrapper, "RUSTC_WRAPPER").map(Some)
        }
        _ => Ok(None),
    }
}
