//! The stages of a compile.
//!
//! A compile is looked up like any other step. If that is a miss, only its preprocessor runs
//! at first. The rest is skipped if the preprocessed text has been compiled before. Otherwise the
//! other stages run side by side, and the costly ones are looked up in the cache one by one.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::driver::{PlannedRun, Reason, Sees};
use super::hook::Hook;

/// Turns a compiler's command into the commands of its preprocessor and of its later stages.
pub(crate) trait Splitter: Debug + Send + Sync {
    fn split(&self, run: &PlannedRun<'_>, has_wrapper: bool) -> Result<Stages, Reason>;
}

#[derive(Default)]
pub(crate) struct Stages {
    /// Environment variables for every stage, besides the step's own.
    pub env: Vec<(String, String)>,
    /// What the driver itself had to say.
    pub messages: String,
    /// These print their search path, and leave their texts in the scratch directory as `*.i` or `*.ii`.
    pub preprocess: Vec<Stage>,
    /// These run between the two kinds of stage, as to write the step's depfile.
    pub after_preprocess: Vec<Hook>,
    /// If there are none, the step's own command does the compile, from the original source.
    pub compile: Vec<Stage>,
    /// Why `compile` is empty, for a tool that usually has stages. Equal tokens then give no hit.
    pub why_not_split: Option<Reason>,
    /// For the step's own outputs.
    pub inspector: Option<Arc<dyn Inspector>>,
}

#[derive(Clone, Default)]
pub(crate) struct Stage {
    pub name: String,
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The earlier stages of the same list whose outputs it reads.
    pub needs: Vec<usize>,
    /// `None` for a stage that is not cached, and so always runs.
    pub reuse: Option<Reuse>,
}

/// What a stage's outputs depend on, from which its cache key is made.
#[derive(Clone, Default)]
pub(crate) struct Reuse {
    /// The arguments, without the names that cannot matter.
    pub key: Vec<String>,
    pub sees: Sees,
    /// The preprocessed texts that it reads.
    pub texts: Vec<PathBuf>,
    /// Inputs whose bytes count.
    pub files: Vec<PathBuf>,
    /// Inputs that hold an ID made from the step's stable path. They count only for outputs that
    /// depend on that path.
    pub stable_path_files: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    pub inspector: Option<Arc<dyn Inspector>>,
}

/// Reads a vendor's outputs for what a key leaves out, since few outputs depend on it.
pub(crate) trait Inspector: Send + Sync {
    /// Whether the compiler has put a line or column number in them, as in a generated name.
    fn depends_on_lines(&self, outputs: &[Vec<u8>]) -> bool;

    /// See [`Inputs::stable_path`](super::step::Inputs::stable_path).
    fn depends_on_stable_path(&self, outputs: &[Vec<u8>]) -> bool;

    /// Whether the code is known to have no string with this path, however it is encoded.
    fn rules_out(&self, path: &Path) -> bool;
}
