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

/// `graph`, with the passes in its compiles and links, after the steps that build the plugin which runs them.
pub(super) fn attach(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    toolchain: &Toolchain,
    mut graph: Graph,
) -> Result<Graph> {
    if build.python_passes.is_empty() {
        return Ok(graph);
    }
    for pass in &build.python_passes {
        pass.refuse_opt_settings("an AmdgpuBuild")?;
    }
    let scripts = Scripts::find(cx.session, &build.python_passes)?;

    // A plugin fits one LLVM, so an lld from another than clang's gets a plugin of its own.
    let (clang_llvm, other_llvm) = Llvm::of_toolchain(cx.session, toolchain)?;
    let mut with_plugins = Graph::default();
    let clang_plugin = Plugin::plan(cx.session, &clang_llvm, &cx.work_dir, &mut with_plugins);
    let other_plugin =
        other_llvm.map(|llvm| Plugin::plan(cx.session, &llvm, &cx.work_dir, &mut with_plugins));
    let lld_plugin = other_plugin.as_ref().unwrap_or(&clang_plugin);

    for step in &mut graph.steps {
        let runs_lld = Arc::ptr_eq(&step.action.tool, &toolchain.lld.tool);
        let runs_clang = Arc::ptr_eq(&step.action.tool, &toolchain.clang.tool);
        if runs_lld {
            scripts.attach(step, lld_plugin, Loader::Lld);
        } else if runs_clang && step.inputs.source.is_some() {
            scripts.attach(step, &clang_plugin, Loader::Clang);
        }
    }
    with_plugins.extend(graph);
    Ok(with_plugins)
}
