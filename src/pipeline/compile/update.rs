//! Storing a compile in the builder's prebuilt folder.

use std::collections::BTreeSet;

use super::char_sign;
use super::steps::Steps;
use crate::engine::{Graph, Outcome};
use crate::pipeline::backend::Backend;
use crate::pipeline::context::Context;
use crate::pipeline::prebuilt::{TRIAL_DIR, libraries, paths, settings_of};
use crate::prebuilt::manifest::VERSION;
use crate::prebuilt::{Folder, Manifest, record, variables};
use crate::product::Product;
use crate::{Error, ErrorKind, Result};

impl Steps {
    /// Stores `product`, which these steps made, in a prebuilt folder.
    pub fn update_folder(
        &self,
        folder: &Folder,
        cx: &Context<'_>,
        backend: &dyn Backend,
        product: &Product,
    ) -> Result<()> {
        update(folder, cx, backend, product, &self.graph, &self.outcomes)
    }
}

/// `outcomes` are those of the steps of `graph`, which made `product`.
fn update(
    folder: &Folder,
    cx: &Context<'_>,
    backend: &dyn Backend,
    product: &Product,
    graph: &Graph,
    outcomes: &[Outcome],
) -> Result<()> {
    refuse_unproven(graph, outcomes)?;
    let in_arguments = backend.variables_in_arguments(cx);
    let mut manifest = Manifest {
        version: VERSION,
        settings: settings_of(cx, backend)?,
        variables: variables::current(cx.env, &keyed_variables(cx, graph), &in_arguments),
        request: cx.archs.texts.clone(),
        product: product.clone(),
        ..Manifest::default()
    };
    let mut used = used_by(graph, outcomes);
    let mut pinned_dirs = cx.git_includes.clone();
    pinned_dirs.push(cx.own_headers_dir());
    used.pinned_dirs = &pinned_dirs;
    record::record(
        cx.session.observer(),
        &paths(cx, backend),
        &used,
        &mut manifest,
    )?;
    manifest.char_sign = char_sign::needed_by(product, cx, backend);
    if let Some(libraries) = libraries(product) {
        manifest.trial_link = libraries.supplied_symbols(cx.env, &cx.work_dir.join(TRIAL_DIR))?;
    }
    folder.renew(&paths(cx, backend), manifest, &cx.out_dir)
}

/// Fails unless the recorded inputs say all that the outputs were made of.
fn refuse_unproven(graph: &Graph, outcomes: &[Outcome]) -> Result<()> {
    if let Some(reason) = outcomes.iter().find_map(|outcome| outcome.raced.as_ref()) {
        let headline = format!("could not update the prebuilt folder: {reason}");
        return Err(Error::new(ErrorKind::Prebuilt, headline).help("build again"));
    }
    for (step, outcome) in graph.steps.iter().zip(outcomes) {
        if let Some(reason) = &outcome.unlisted_input {
            let headline = format!(
                "no prebuilt folder can stand for the step to {}",
                step.label
            );
            return Err(Error::new(ErrorKind::Prebuilt, headline)
                .detail(format!(
                    "A check could not tell when it is out of date, since {reason}."
                ))
                .help("do without that, or without `prebuilt`"));
        }
    }
    Ok(())
}

fn used_by<'a>(graph: &'a Graph, outcomes: &'a [Outcome]) -> record::Used<'a> {
    let mut used = record::Used {
        header_libraries: &graph.header_libraries,
        ..record::Used::default()
    };
    for step in &graph.steps {
        used.programs.insert(&step.action.tool.program);
        used.search_dirs.extend(&step.inputs.search_dirs);
    }
    for outcome in outcomes {
        used.files.extend(&outcome.read);
        used.copied.extend(outcome.assembly_files.iter().flatten());
    }
    used
}

/// The variables that the steps take from the user's environment, whether or not they are set.
fn keyed_variables(cx: &Context<'_>, graph: &Graph) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut passed_on = cx.env.variables_for_tools();
    // A program may set these in Cargo's place. What they change is compared as a setting, or as the sign of `char`.
    passed_on.remove("TARGET");
    passed_on.remove("HOST");
    for step in &graph.steps {
        for (name, _) in &step.action.env {
            // Any other has a value of ours, or is taken away from the tool.
            if cx.env.was_read(name) {
                names.insert(name.clone());
            }
        }
        passed_on.extend(step.action.tool.variables.clone());
    }
    for (name, value) in passed_on {
        if !variables::locates_toolchain(&value) {
            names.insert(name);
        }
    }
    names
}
