//! What a vendor supplies to have its sources described.

use std::path::{Path, PathBuf};

use super::arch_tests::ArchTests;
use crate::Result;
use crate::debug_info::{Dialect, Emitted};
use crate::engine::{Graph, Step};

/// A source with device code, or any of a library's.
#[derive(Clone)]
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

/// A compiler that writes debug info.
pub(crate) trait DebugCompiler {
    /// What the compiler prints when the fault is the source's, and not the machine's.
    const ERROR_SIGNS: &[&str];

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

/// A vendor's device compiler.
pub(crate) trait FrontEnd: DebugCompiler {
    /// How the macros start that tell architectures apart.
    const ARCH_MACROS: &[&str];

    fn sources(&self) -> Result<Vec<Source>>;

    /// The few architectures that show a source's kernels, beside those that are built.
    fn sample_archs(&self, source: &Source, tests: &ArchTests) -> Vec<String>;

    fn all_archs(&self, source: &Source, tests: &ArchTests) -> AllArchs;
}

/// A source of a library.
pub(crate) struct HostSource {
    /// Among the builder's sources.
    pub index: usize,
    /// What the real compile makes of it. `None` if it needs a newer architecture than any that is built.
    pub object: Option<PathBuf>,
    /// The user's flags for it.
    pub flags: Vec<String>,
}

/// The compilers of a library's host code.
///
/// A [`Source`] of [`Dialect::Host`] goes to the host's compiler, and one of [`Dialect::Cxx`] to the device's.
pub(crate) trait HostFrontEnd: DebugCompiler {
    fn sources(&self) -> Vec<HostSource>;

    /// If not, its objects give only the functions' names, and the device compiler is asked for their types.
    fn writes_dwarf(&self) -> bool;
}
