//! The stages of a compile, for a step that can be taken apart.
//!
//! Such a step is looked up like any other. If it must run, only its preprocessor runs at first.
//! The rest is skipped if the preprocessed text has been compiled before. Otherwise the other
//! stages run side by side, and the costly ones are looked up in the cache one by one.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use super::hook::Hook;

pub(crate) trait Splitter: Debug + Send + Sync {
    /// `None` has the step's own command run, as does the failure of any stage.
    fn split(&self, run: &PlannedRun<'_>) -> Option<Stages>;
}

pub(crate) struct PlannedRun<'a> {
    pub program: &'a Path,
    pub args: &'a [String],
    pub scratch: &'a Path,
    pub has_launcher: bool,
    /// Runs the program with other arguments, and gives what it printed if it succeeded.
    pub ask: &'a dyn Fn(&[String]) -> Option<String>,
}

#[derive(Default)]
pub(crate) struct Stages {
    /// Set for every stage, besides the step's own.
    pub env: Vec<(String, String)>,
    /// What the driver itself had to say.
    pub messages: String,
    pub preprocess: Vec<Stage>,
    /// The files that `preprocess` writes.
    pub texts: Vec<PathBuf>,
    /// These run between the two kinds of stage, as to write the step's depfile.
    pub after_preprocess: Vec<Hook>,
    /// If there are none, the step's own command does the compile, from the original source.
    pub compile: Vec<Stage>,
    /// All but the texts that decides the step's outputs.
    pub key: Vec<String>,
    /// Whether a flag puts line numbers in the output.
    pub records_lines: bool,
    /// An output that holds one of these depends on line numbers.
    pub line_markers: &'static [&'static str],
    /// An output that holds one of these depends on where the source lies.
    pub place_markers: &'static [&'static str],
    /// How a string of the code is written in [`Reuse::listings`].
    pub as_listed: Option<fn(&[u8]) -> String>,
}

#[derive(Clone, Default)]
pub(crate) struct Stage {
    pub name: String,
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The earlier stages of the same list whose outputs it reads.
    pub needs: Vec<usize>,
    pub reuse: Option<Reuse>,
}

/// What a stage's outputs depend on.
#[derive(Clone, Default)]
pub(crate) struct Reuse {
    /// The arguments, without the names that cannot matter.
    pub key: Vec<String>,
    /// Those of [`Stages::texts`] that it reads.
    pub texts: Vec<PathBuf>,
    /// Inputs whose bytes count.
    pub files: Vec<PathBuf>,
    /// Inputs that count only for an output with one of the [`Stages::place_markers`].
    pub place_files: Vec<PathBuf>,
    /// Whether the outputs depend on where the source lies, whatever they hold.
    pub is_tied_to_place: bool,
    /// What stands for the source's place in outputs that are text. With it replaced, they serve another place.
    pub place_id: Option<String>,
    pub outputs: Vec<PathBuf>,
    /// Assembly that shows every string which the outputs may hide. With none, any string may be in them.
    pub listings: Vec<PathBuf>,
}
