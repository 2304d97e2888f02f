//! What all the steps of one CUDA build are planned from. The files beside this one add its methods.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::resolved::Resolved;
use crate::cuda::builder::CudaExt;
use crate::cuda::targets::Selection;
use crate::cuda::toolkit::Installation;
use crate::engine::{Graph, Tool};
use crate::library::python::ExtensionHeaders;
use crate::pipeline::{Context, module_names};

pub(super) struct Planner<'a> {
    pub build: &'a CudaExt,
    pub cx: &'a Context<'a>,
    // The parts of a `Resolved`.
    pub toolkit: &'a Installation,
    pub selection: &'a Selection,
    pub env_flags: &'a [String],
    pub extension_headers: &'a ExtensionHeaders,
    pub instances: &'a BTreeMap<PathBuf, String>,
    /// The steps so far.
    pub graph: Graph,
    /// It is looked up when it is first needed.
    pub fatbinary: Option<Arc<Tool>>,
    /// What nvcc would pass to `fatbinary`, for each list of the user's flags that it was asked about.
    pub fatbinary_options: HashMap<Vec<String>, Vec<String>>,
}

impl<'a> Planner<'a> {
    pub fn new(build: &'a CudaExt, cx: &'a Context<'a>, resolved: &'a Resolved) -> Self {
        Self {
            build,
            cx,
            toolkit: &resolved.toolkit,
            selection: &resolved.selection,
            env_flags: &resolved.env_flags,
            extension_headers: &resolved.extension_headers,
            instances: &resolved.instances,
            graph: Graph {
                header_libraries: resolved.cutlass_dirs.clone(),
                ..Graph::default()
            },
            fatbinary: None,
            fatbinary_options: HashMap::new(),
        }
    }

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
        for (source, code) in self.instances {
            if let Some(file) = self.instance_file(source) {
                self.graph.staged.push((file, code.clone().into()));
            }
        }
    }
}

/// Has a generated file written before the steps run, unless an earlier step has asked for it.
pub(super) fn stage_once(graph: &mut Graph, file: &Path, text: String) {
    if graph.staged.iter().all(|(staged, _)| staged != file) {
        graph.staged.push((file.to_owned(), text.into()));
    }
}
