//! Configuring, building and installing one tree.

use std::path::{Path, PathBuf};

use super::files::BuildFiles;
use super::{install, jobs, missed, targets, watch};
use crate::Result;
use crate::cmake::configure::run::configure;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::Model;
use crate::cmake::settings::Settings;
use crate::inputs::DirSnapshot;

/// The build tool configures again when it sees cause, and the targets may then be others.
const MAX_ROUNDS: usize = 3;

pub(in crate::cmake) struct Finished {
    pub model: Model,
    /// Those that were built.
    pub targets: Vec<String>,
    pub files: BuildFiles,
    /// The files of the source directory that are new or were written again.
    pub written_sources: Vec<PathBuf>,
}

/// `before` is the source directory as it is now, and `prefix` is where to install.
pub(in crate::cmake) fn bring_up_to_date(
    tree: &Tree<'_>,
    before: &DirSnapshot,
    settings: &Settings,
    link_targets: &[String],
    prefix: &Path,
) -> Result<Finished> {
    let configured = prepare(tree, before);
    let is_configured = configured.is_ok();
    let result = configured.and_then(|model| {
        missed::note_start(tree)?;
        let (model, targets) = build(tree, model, settings, link_targets)?;
        install::install(tree, &model, settings, prefix)?;
        Ok((model, targets))
    });

    // A build that failed may still have made objects, and Cargo must watch for the cure.
    let mut files = match &result {
        Ok((model, targets)) => BuildFiles::of(tree, Some(model), targets),
        Err(_) => BuildFiles::of(tree, tree.model().ok().as_ref(), &[]),
    };
    // After a failed configure the objects are as they were, and so must the note on their headers be.
    if is_configured {
        files.add_compiled(super::hip_headers::record(tree));
    }
    let written_sources = watch::watch(tree, before, &mut files);
    let recorded = if is_configured {
        missed::record(tree, before, &files)
    } else {
        Ok(())
    };
    let (model, targets) = result?;
    recorded?;
    Ok(Finished {
        model,
        targets,
        files,
        written_sources,
    })
}

fn prepare(tree: &Tree<'_>, sources: &DirSnapshot) -> Result<Model> {
    if tree.restored_mark().exists() {
        tree.start_over("its files came from the cache")?;
        let _ = std::fs::remove_file(tree.restored_mark());
    }
    if let Some(cause) = missed::find(tree) {
        tree.start_over(&cause)?;
    }
    configure(tree, sources)
}

fn build(
    tree: &Tree<'_>,
    mut model: Model,
    settings: &Settings,
    link_targets: &[String],
) -> Result<(Model, Vec<String>)> {
    let mut round = 1;
    loop {
        let targets = targets::wanted(tree, &model, link_targets, &settings.build_targets)?;
        let result = build_targets(tree, &model, &targets);
        let is_current = model.is_current();
        if is_current || round == MAX_ROUNDS {
            result?;
            return Ok((if is_current { model } else { tree.model()? }, targets));
        }
        model = tree.model()?;
        round += 1;
    }
}

fn build_targets(tree: &Tree<'_>, model: &Model, targets: &[String]) -> Result<()> {
    // Each generator has its own name for `all`, but builds it when no target is named.
    let (all, named): (Vec<_>, Vec<_>) = targets.iter().partition(|name| *name == "all");
    if !all.is_empty() {
        run_build_tool(tree, model, &[])?;
    }
    if !named.is_empty() {
        run_build_tool(tree, model, &named)?;
    }
    Ok(())
}

fn run_build_tool(tree: &Tree<'_>, model: &Model, targets: &[&String]) -> Result<()> {
    let mut command = tree.command(&tree.tools.cmake.program);
    command
        .arg("--build")
        .arg(tree.build_dir())
        .args(model.configuration_words());
    super::hip_headers::prepare(tree, model, &mut command)?;
    let _tokens = jobs::limit(tree.session.env, tree.tools, &model.generator, &mut command)?;
    if !targets.is_empty() {
        command.arg("--target").args(targets);
    }
    tree.run("build", &mut command)
}
