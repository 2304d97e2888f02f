//! What a vendor supplies to have its sources described.

use std::path::Path;

use super::arch_tests::ArchTests;
use crate::Result;
use crate::debug_info::{Dialect, Emitted};
use crate::engine::{Graph, Step};

/// A source with device code.
pub(crate) struct Source {
    /// Among the builder's sources.
    pub index: usize,
    pub module: String,
    pub dialect: Dialect,
    /// Those that are built. There are none if it needs a newer one.
    pub archs: Vec<String>,
    /// Whether the crate's author has named them, so that no user can choose others.
    pub has_fixed_archs: bool,
    /// The user's flags for it.
    pub flags: Vec<String>,
    /// The code that asks for its instances.
    pub instances: String,
}

/// Every architecture on which a source may have other kernels.
pub(crate) struct AllArchs {
    pub archs: Vec<String>,
    /// Whether the source has code for one that this compiler does not know.
    pub has_unknown: bool,
}

/// A vendor's compiler.
pub(crate) trait FrontEnd {
    /// How the macros start that tell architectures apart.
    const ARCH_MACROS: &[&str];
    /// What the compiler prints when the fault is the source's, and not the machine's.
    const ERROR_SIGNS: &[&str];

    fn sources(&self) -> Result<Vec<Source>>;

    /// The few architectures that show a source's kernels, beside those that are built.
    fn sample_archs(&self, source: &Source, tests: &ArchTests) -> Vec<String>;

    fn all_archs(&self, source: &Source, tests: &ArchTests) -> AllArchs;

    /// A compile with debug info. With `main`, the source is included before that file.
    fn step(
        &self,
        source: &Source,
        arch: &str,
        main: Option<&Path>,
        graph: &mut Graph,
    ) -> Result<Step>;

    /// What that step left in its scratch directory. `None` if the compiler did not run.
    fn read_output(scratch: &Path) -> Result<Option<Emitted>>;
}
