//! What a vendor supplies to have its sources compiled.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::context::Context;
use super::request::Request;
use crate::engine::{Graph, Outcome};
use crate::env::EnvPrefix;
use crate::launchers::signatures::Signatures;
use crate::product::{ModuleInfo, Product};
use crate::util::text;
use crate::{Error, ErrorKind, Result};

/// The half of a backend that needs a toolchain, or reads its objects.
pub(crate) trait Compiler {
    /// Finds the toolchain and turns the builder into steps, whose outputs lie in `cx.out_dir` or `cx.work_dir`.
    ///
    /// An error of the kind `ToolchainMissing` may become a skip.
    fn plan(&self, cx: &Context<'_>) -> Result<Plan>;

    /// Runs only the compiler's front end, which tells the kernels' types. It fails as [`Compiler::plan`] does.
    fn describe(&self, _cx: &Context<'_>, _query: &Query<'_>) -> Result<Described> {
        let headline = "its compiler's front end cannot run alone";
        Err(Error::new(ErrorKind::ToolchainMissing, headline))
    }

    /// Reads an object made elsewhere, with each `path` set to `file`. Modules of one name are merged.
    fn read_foreign(&self, cx: &Context<'_>, file: &Path) -> Result<ModuleInfo>;

    /// May rename what [`Compiler::read_foreign`] gave for each of `files`, now that all are known.
    fn name_foreign(&self, _files: &[PathBuf], _modules: &mut [ModuleInfo]) {}
}

/// Reads the outputs back, once the steps have run. It also gets what became of each step.
pub(crate) type ReadBack = Box<dyn FnOnce(&Context<'_>, &[Outcome]) -> Result<Product>>;

pub(crate) struct Plan {
    pub graph: Graph,
    pub read_back: ReadBack,
}

/// What the compiler's front end is run for.
pub(crate) struct Query<'a> {
    /// Whether it stands in for the compile, and so reports the user's errors.
    pub is_check: bool,
    /// The checked-in signatures.
    pub stored: Option<&'a Signatures>,
}

/// What the front end said.
#[derive(Default)]
pub(crate) struct Described {
    pub signatures: Signatures,
    /// Each instance's number, module and stable symbol.
    pub instances: BTreeSet<(usize, String, String)>,
    /// The module and the stable symbol of each kernel that synchronizes the grid.
    pub cooperative: BTreeSet<(String, String)>,
    /// The modules that may have kernels which this compiler cannot see.
    pub incomplete: BTreeSet<String>,
    /// The modules whose code is built, but could not be described.
    pub failed: BTreeSet<String>,
    /// The architectures and the `cfg`s that a compile would give.
    pub planned: Product,
    pub graph: Graph,
    pub outcomes: Vec<Outcome>,
}

impl EnvPrefix {
    pub fn check(&self) -> Result<()> {
        if text::is_identifier(&self.0) {
            return Ok(());
        }
        let headline = format!("env_prefix(): `{}` cannot start a variable's name", self.0);
        Err(Error::input(headline))
    }
}

impl Request {
    /// Whether this machine's GPUs may choose the architectures. A prebuilt folder is the same for everyone.
    pub fn may_detect_gpus(&self) -> bool {
        self.prebuilt.is_none()
    }

    /// The error of `require_arch`. It names `our_variable`, unless the author chose another.
    pub fn no_arch_error(&self, our_variable: &str, example: &str) -> Error {
        let mut variable = our_variable;
        // With a prebuilt folder, no other tool's variable counts.
        if let Some([chosen, ..]) = self.arch_variables.as_deref()
            && self.prebuilt.is_none()
        {
            variable = chosen;
        }
        let headline = format!(
            "`{}` needs an architecture, but none is set and no GPU was found",
            self.name
        );
        Error::input(headline).help(format!(
            "name those of your GPUs, as in {variable}={example}"
        ))
    }
}
