//! Running Python passes in the clang and lld steps of an AMD build.

use std::sync::Arc;

use super::AmdgpuBuild;
use crate::engine::Graph;
use crate::pipeline::Context;
use crate::python_pass::{self, Llvm, Loader, Plugin, Scripts};
use crate::toolchain::llvm::Toolchain;
use crate::{PythonPass, Result};

impl AmdgpuBuild {
    /// Runs an LLVM pass written in Python in clang, and in lld for the link-time hooks.
    ///
    /// It takes a script's path or a [`PythonPass`]. At each hook, several run in the order in which they were added.
    ///
    /// ```no_run
    /// kernelsmith::AmdgpuBuild::new("blit").file("kernels/blit.c").python_pass("passes/no_double.py").compile()?;
    /// # Ok::<(), kernelsmith::Error>(())
    /// ```
    pub fn python_pass(&mut self, script: impl Into<PythonPass>) -> &mut Self {
        self.python_passes.push(script.into());
        self
    }
}

pub(super) fn settings(build: &AmdgpuBuild, cx: &Context<'_>) -> Vec<(String, String)> {
    python_pass::settings(cx.env, &build.python_passes)
}

pub(super) fn attach(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    toolchain: &Toolchain,
    mut graph: Graph,
) -> Result<Graph> {
    if build.python_passes.is_empty() {
        return Ok(graph);
    }
    for pass in build.python_passes.iter() {
        pass.refuse_opt_settings("an AmdgpuBuild")?;
    }
    let scripts = Scripts::find(cx.session, &build.python_passes)?;
    let (of_clang, of_lld) = Llvm::of_toolchain(cx.session, toolchain)?;
    let mut whole = Graph::default();
    let for_clang = Plugin::plan(cx.session, &of_clang, &cx.work_dir, &mut whole);
    let for_lld = of_lld.map(|llvm| Plugin::plan(cx.session, &llvm, &cx.work_dir, &mut whole));
    for step in &mut graph.steps {
        if Arc::ptr_eq(&step.action.tool, &toolchain.lld.tool) {
            scripts.attach(step, for_lld.as_ref().unwrap_or(&for_clang), Loader::Lld);
        } else if Arc::ptr_eq(&step.action.tool, &toolchain.clang.tool)
            && step.inputs.source.is_some()
        {
            scripts.attach(step, &for_clang, Loader::Clang);
        }
    }
    whole.extend(graph);
    Ok(whole)
}
