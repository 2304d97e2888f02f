//! What all the steps of one CUDA build are planned from.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cuda::builder::CudaExt;
use crate::cuda::python::Headers;
use crate::cuda::targets::Selection;
use crate::cuda::toolkit::Installation;
use crate::engine::{Graph, Tool};
use crate::pipeline::{Context, module_names};

pub(super) struct Planner<'a> {
    pub build: &'a CudaExt,
    pub cx: &'a Context<'a>,
    pub toolkit: &'a Installation,
    pub selection: &'a Selection,
    pub headers: Headers,
    /// The words of `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
    pub implicit_flags: Vec<String>,
    pub graph: Graph,
    /// Each source that has instances, and the code that asks for them.
    pub instances: BTreeMap<PathBuf, String>,
    // What is looked up once, when first needed.
    pub fatbinary: Option<Arc<Tool>>,
    pub fatbinary_options: HashMap<Vec<String>, Vec<String>>,
}

impl Planner<'_> {
    /// The directory of one source's intermediates.
    pub fn work_dir(&self, source: &Path) -> PathBuf {
        self.cx.work_dir.join(self.cx.intermediate_name(source))
    }

    /// The file that asks for a source's instances. It has the source's stem, after which nvcc names what it keeps.
    pub fn instance_file(&self, source: &Path) -> Option<PathBuf> {
        if !self.instances.contains_key(source) {
            return None;
        }
        let name = format!("instances/{}.cu", module_names::stem(source));
        Some(self.work_dir(source).join(name))
    }

    pub fn stage_instances(&mut self) {
        for (source, code) in &self.instances {
            if let Some(file) = self.instance_file(source) {
                self.graph.staged.push((file, code.clone().into()));
            }
        }
    }
}
