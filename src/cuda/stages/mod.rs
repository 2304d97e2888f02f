//! nvcc's stages, as its dry run lists them.
//!
//! For one architecture, the host compiler preprocesses the source, `cicc` compiles that to PTX, and
//! `ptxas` assembles the PTX into a cubin. `fatbinary` packs the results. For a library, `cudafe++`
//! also takes out the host code, and the host compiler compiles that with the fatbin inside it.
//!
//! The list is not a documented interface, and it changes between releases. So whatever in it is
//! not fully understood has plain nvcc run instead: a new release may cost speed, but never a build.

mod command;
mod dataflow;
mod depfiles;
mod driver;
mod dry_run;
mod host;
mod inspector;
mod split;
mod unsplit;

use crate::engine::stage::{Splitter, Stages};
use crate::engine::{Driver, Expansion, PlannedRun, Reason};

/// What a run of nvcc is for. The engine asks it for the real commands, and for the stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NvccRun {
    ForCode,
    /// The step reads the types from the debug info, and throws the code away.
    ForTypes,
}

impl Driver for NvccRun {
    fn expand(&self, run: &PlannedRun<'_>) -> Result<Expansion, Reason> {
        let ignored_options: &[&str] = match self {
            Self::ForCode => &[],
            Self::ForTypes => &driver::DEBUG_OPTIONS,
        };
        driver::expand(run, ignored_options)
    }
}

impl Splitter for NvccRun {
    fn split(&self, run: &PlannedRun<'_>, has_wrapper: bool) -> Result<Stages, Reason> {
        let mut stages = match split::into_stages(run, has_wrapper) {
            Ok(stages) => stages,
            Err(reason) => return unsplit::preprocess_only(run, reason),
        };
        // Such a step reads files that a cached stage leaves out, such as the stub, and keeps none of them.
        if *self == Self::ForTypes {
            for stage in &mut stages.compile {
                stage.reuse = None;
            }
        }
        Ok(stages)
    }
}
