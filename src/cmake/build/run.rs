//! Running the build tool.

use super::{hip_headers, jobs};
use crate::Result;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::Model;

/// `tool_args` go to the build tool itself.
pub(in crate::cmake) fn build(
    tree: &Tree<'_>,
    model: &Model,
    targets: &[String],
    tool_args: &[&str],
) -> Result<()> {
    // Each generator has its own name for `all`, but builds it when no target is named.
    let (all, named): (Vec<_>, Vec<_>) = targets.iter().partition(|name| *name == "all");
    if !all.is_empty() {
        run_build_tool(tree, model, &[], tool_args)?;
    }
    if !named.is_empty() {
        run_build_tool(tree, model, &named, tool_args)?;
    }
    Ok(())
}

fn run_build_tool(
    tree: &Tree<'_>,
    model: &Model,
    targets: &[&String],
    tool_args: &[&str],
) -> Result<()> {
    let mut command = tree.command(&tree.tools.cmake.program);
    command
        .arg("--build")
        .arg(tree.build_dir())
        .args(model.config_args());
    hip_headers::ask_for_log(model, &mut command);
    let _tokens = jobs::limit(tree.session.env, tree.tools, &model.generator, &mut command)?;
    if !targets.is_empty() {
        command.arg("--target").args(targets);
    }
    if !tool_args.is_empty() {
        command.arg("--").args(tool_args);
    }
    tree.run("build", &mut command)
}
