//! Variables such as `CC`, read as the `cc` crate reads them.

use std::path::Path;

use super::build_env::BuildEnv;
use crate::Result;
use crate::util::fs;

const COMPILER_WRAPPERS: [&str; 6] = [
    "ccache",
    "sccache",
    "distcc",
    "icecc",
    "cachepot",
    "buildcache",
];

/// The spellings of a variable for a target, the most specific first.
pub(crate) fn spellings(name: &str, target: &str, is_cross: bool) -> [String; 4] {
    [
        format!("{name}_{target}"),
        format!("{name}_{}", target.replace(['-', '.'], "_")),
        format!("{}_{name}", if is_cross { "TARGET" } else { "HOST" }),
        name.to_owned(),
    ]
}

/// Whether a program, by its name, is one that goes in front of a compiler.
pub(crate) fn is_compiler_wrapper(program: &Path) -> bool {
    COMPILER_WRAPPERS.contains(&fs::file_name(program).trim_end_matches(".exe"))
}

/// What a variable such as `CC="ccache gcc -m32"` holds.
#[derive(Debug)]
pub(crate) struct ToolWords {
    words: Vec<String>,
    /// Of the compiler among the words: 1 after a compiler wrapper, and otherwise 0.
    program_index: usize,
}

impl ToolWords {
    /// `None` when the variable names nothing.
    pub fn read(env: &BuildEnv, variable: &str) -> Result<Option<Self>> {
        let value = env.var(variable).unwrap_or_default();
        // A path may hold spaces and backslashes.
        let words = if env.absolute(value.trim()).is_file() {
            vec![value.trim().into()]
        } else {
            env.var_words(variable)?
        };
        if words.is_empty() {
            return Ok(None);
        }
        let has_wrapper = words.len() > 1 && is_compiler_wrapper(words[0].as_ref());
        Ok(Some(Self {
            words,
            program_index: usize::from(has_wrapper),
        }))
    }

    #[cfg(feature = "cmake")]
    pub fn compiler_wrapper(&self) -> Option<&str> {
        self.words[..self.program_index].first().map(String::as_str)
    }

    #[cfg(feature = "_build")]
    pub fn program(&self) -> &str {
        &self.words[self.program_index]
    }

    pub fn args(&self) -> &[String] {
        &self.words[self.program_index + 1..]
    }
}
