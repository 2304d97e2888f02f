//! Variables such as `CC`, read as the `cc` crate reads them.

use std::path::Path;

use super::build_env::BuildEnv;
use crate::Result;

const COMPILER_WRAPPERS: [&str; 7] = [
    "ccache",
    "sccache",
    "distcc",
    "icecc",
    "cachepot",
    "buildcache",
    "kache",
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
    COMPILER_WRAPPERS.iter().any(|name| is_named(program, name))
}

fn is_named(program: &Path, name: &str) -> bool {
    let stem = program.file_stem().unwrap_or_default();
    stem.eq_ignore_ascii_case(name)
}

/// What a variable such as `CC="ccache gcc -m32"` holds.
#[derive(Debug)]
pub(crate) struct ToolWords {
    words: Vec<String>,
    /// Of the compiler among the words: the number of compiler wrappers before it.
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
        let custom_wrapper = env.var("CC_KNOWN_WRAPPER_CUSTOM");
        let is_wrapper = |word: &str| {
            let is_custom = custom_wrapper
                .as_ref()
                .is_some_and(|name| is_named(word.as_ref(), name));
            is_custom || is_compiler_wrapper(word.as_ref())
        };
        // There may be several, as in `ccache distcc g++`.
        let mut program_index = 0;
        while program_index + 1 < words.len() && is_wrapper(&words[program_index]) {
            program_index += 1;
        }
        Ok(Some(Self {
            words,
            program_index,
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
