//! Asking a compiler's driver what it would really run.
//!
//! A step's own arguments tell little. The driver adds defaults, reads variables and configuration
//! files, expands `native`, and chooses the programs that do the work. So all that is in the key.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use crate::env::BuildEnv;

pub(crate) trait Driver: Debug + Send + Sync {
    /// The source of `run` is an empty file, so that one answer serves every step with these flags.
    fn expand(&self, run: &PlannedRun<'_>) -> Result<Expansion, Reason>;

    /// Whether an `OPTION=VALUE` only tells one source from another. The driver is then asked with a
    /// fixed value in its place, so that sources share the answer.
    fn is_per_source(&self, _arg: &str) -> bool {
        false
    }
}

/// Why something cannot be done. It completes a sentence after "since".
pub(crate) type Reason = String;

pub(crate) struct PlannedRun<'a> {
    pub env: &'a BuildEnv,
    pub program: &'a Path,
    pub args: &'a [String],
    pub scratch: &'a Path,
    pub ask: Ask<'a>,
}

/// Runs a program in the step's directory and environment, and gives what it printed.
pub(crate) type Ask<'a> = &'a dyn Fn(&Path, &[String]) -> Result<String, Reason>;

/// The real commands of a step.
#[derive(Debug, Default)]
pub(crate) struct Expansion {
    /// Every word, with fixed names in place of those of temporary files.
    pub words: Vec<String>,
    /// Those of `words` that still count once the source has been preprocessed.
    pub words_after_preprocessing: Vec<String>,
    pub programs: Vec<PathBuf>,
    /// The files that the words name.
    pub files: Vec<PathBuf>,
    /// Where a linker looks for files.
    pub library_dirs: Vec<PathBuf>,
    pub sees: Sees,
}

/// How much of a source a command can depend on. Each includes those before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sees {
    /// Every word is known to be harmless, so only the preprocessed tokens count.
    #[default]
    Tokens,
    /// Comments and layout may count too, because of this word.
    Bytes(String),
    /// So may the paths of the files, as with debug info. Any word that we do not know has this effect.
    Paths(String),
    /// This word has the tool use something that nothing lists.
    Hidden(String),
}

impl Sees {
    pub fn word(&self) -> Option<&str> {
        match self {
            Self::Tokens => None,
            Self::Bytes(word) | Self::Paths(word) | Self::Hidden(word) => Some(word),
        }
    }

    pub fn hidden_input(&self) -> Option<Reason> {
        let Self::Hidden(word) = self else {
            return None;
        };
        Some(format!("nothing says what `{word}` has the compiler use"))
    }

    pub fn includes_paths(&self) -> bool {
        matches!(self, Self::Paths(_) | Self::Hidden(_))
    }
}
