//! Describing a builder to its prebuilt folder, to verify the folder or to update it.

use super::archs::ArchRequest;
use super::backend::Backend;
use super::context::Context;
use crate::engine::{Graph, Outcome};
use crate::prebuilt::shipping;
use crate::prebuilt::{Folder, Manifest, ManifestPaths, Mode, inputs, settings};
use crate::product::Product;
use crate::toolchain::tracking;
use crate::{Error, ErrorKind, Result};

const RENEW: &str =
    "run `KERNELSMITH_PREBUILT=update cargo build` where the toolchain is installed";

pub(super) enum Verdict {
    /// The objects are now in the builder's directory.
    Use(Box<Product>),
    Outdated(Error),
    Compile,
}

/// Opens the builder's folder, if it has one, and lets the folder's architectures stand in for the defaults.
pub(super) fn open(cx: &mut Context<'_>, backend: &dyn Backend) -> Result<Option<Folder>> {
    let request = backend.request();
    let Some(dir) = &request.prebuilt else {
        return Ok(None);
    };
    let folder = Folder::open(cx.env, dir, &request.name)?;
    let inherited = folder.inherited_archs(request.default_archs_text().as_deref());
    cx.archs = ArchRequest::choose(cx.env, request, &backend.arch_variables(), inherited);
    Ok(Some(folder))
}

pub(super) fn verify(folder: &Folder, cx: &Context<'_>, backend: &dyn Backend) -> Result<Verdict> {
    if matches!(folder.mode, Mode::Update | Mode::Ignore) {
        return Ok(Verdict::Compile);
    }
    let Some(manifest) = &folder.manifest else {
        return outdated(folder, cx, "it does not exist");
    };
    let available = &manifest.product.archs;
    let wanted = if cx.archs.texts == manifest.request {
        available.clone()
    } else {
        backend.wanted_archs(cx, available)?
    };
    let defaults = defaults_to_check(folder.mode, cx, backend, manifest)?;

    let mut current = settings_of(cx, backend)?;
    // What a setting asks for today can be what an older release did unasked.
    let objects = folder.stored_objects(manifest);
    current.retain(|setting| {
        manifest.settings.contains(setting)
            || !objects
                .iter()
                .any(|file| backend.shows_setting(&setting.0, file))
    });
    if let Some(change) = settings::describe_change(&manifest.settings, &current) {
        return outdated(folder, cx, &change);
    }
    if let Some(change) = inputs::describe_change(&paths(cx), manifest, folder.mode)? {
        return outdated(folder, cx, &change);
    }
    if let Some(arch) = wanted
        .iter()
        .chain(&defaults)
        .find(|arch| !available.contains(arch))
    {
        return outdated(
            folder,
            cx,
            &format!("it has no {arch}, only {}", available.join(", ")),
        );
    }

    let mut product = folder.unpack(cx.env, manifest, wanted, &cx.out_dir)?;
    backend.adopt(cx, &mut product)?;
    Ok(Verdict::Use(product.into()))
}

fn outdated(folder: &Folder, cx: &Context<'_>, change: &str) -> Result<Verdict> {
    let shown = cx.env.show(&folder.manifest_path);
    let error = Error::new(
        ErrorKind::Prebuilt,
        format!("the prebuilt {shown} does not match: {change}"),
    );
    if folder.mode == Mode::Check {
        return Err(error.help(RENEW));
    }
    Ok(Verdict::Outdated(error))
}

/// An author's check must also find the default architectures, unless `archs` replaces them.
fn defaults_to_check(
    mode: Mode,
    cx: &Context<'_>,
    backend: &dyn Backend,
    manifest: &Manifest,
) -> Result<Vec<String>> {
    let request = backend.request();
    match ArchRequest::new(&request.default_archs, "default_archs()") {
        Some(archs)
            if mode == Mode::Check
                && request.archs.is_empty()
                && archs.texts != manifest.request =>
        {
            backend.wanted_archs(
                &Context {
                    archs,
                    ..cx.clone()
                },
                &manifest.product.archs,
            )
        }
        _ => Ok(Vec::new()),
    }
}

/// `outcomes` are those of the steps of `graph`, which made `product`.
pub(super) fn update(
    folder: &Folder,
    cx: &Context<'_>,
    backend: &dyn Backend,
    product: &Product,
    graph: &Graph,
    outcomes: &[Outcome],
) -> Result<()> {
    if let Some(reason) = outcomes.iter().find_map(|outcome| outcome.raced.as_ref()) {
        let headline = format!("could not update the prebuilt folder: {reason}");
        return Err(Error::new(ErrorKind::Prebuilt, headline).help("build again"));
    }
    let mut manifest = Manifest {
        settings: settings_of(cx, backend)?,
        request: cx.archs.texts.clone(),
        product: product.clone(),
        ..Manifest::default()
    };
    let used = inputs::Used {
        programs: graph
            .steps
            .iter()
            .map(|step| &step.action.tool.program)
            .collect(),
        files: outcomes.iter().flat_map(|outcome| &outcome.read).collect(),
        search_dirs: graph
            .steps
            .iter()
            .flat_map(|step| &step.inputs.search_dirs)
            .collect(),
        dirs_in_flags: tracking::dirs_in_flags(cx.env, &backend.request().flags),
        library_dirs: &graph.library_dirs,
    };
    inputs::record(&paths(cx), &used, &mut manifest)?;
    let (settings, inputs) = (manifest.settings.clone(), manifest.inputs.clone());
    let stored = folder.update(cx.env, manifest, &cx.out_dir)?;
    shipping::warn_of_settings(cx.env, &settings);
    let inputs = inputs.iter().map(|(path, _)| cx.env.absolute(path));
    shipping::warn_of_packaging(
        cx.env,
        &folder.manifest_path,
        inputs.chain(stored).collect(),
    );
    Ok(())
}

fn paths<'a>(cx: &'a Context<'_>) -> ManifestPaths<'a> {
    ManifestPaths {
        observer: cx.session.observer(),
        sources: &cx.sources,
        includes: &cx.includes,
    }
}

/// Manifests are compared in this order, so it cannot change.
fn settings_of(cx: &Context<'_>, backend: &dyn Backend) -> Result<Vec<(String, String)>> {
    let request = backend.request();
    let mut values = Vec::new();
    for definition in request.definitions() {
        values.push(("define".into(), definition));
    }
    for flag in &request.flags {
        values.push(("flag".into(), flag.clone()));
    }
    values.extend(backend.settings(cx)?);
    for (name, instance) in &request.instances {
        values.push(("instantiate".into(), format!("{name} {instance}")));
    }
    if request.launchers.is_some() {
        values.push(("launchers".into(), "true".into()));
    }
    Ok(settings::portable(
        &paths(cx),
        request.default_archs_text(),
        values,
    ))
}

/// What the builder's prebuilt folder holds, if it fits the sources and the architectures.
///
/// The settings are not compared, since a script asks in order to decide on them.
pub(crate) fn preview(cx: &mut Context<'_>, backend: &dyn Backend) -> Result<Option<Product>> {
    let Some(folder) = open(cx, backend)? else {
        return Ok(None);
    };
    let Some(manifest) = folder
        .manifest
        .filter(|_| matches!(folder.mode, Mode::Auto | Mode::Check))
    else {
        return Ok(None);
    };
    let available = &manifest.product.archs;
    let has_archs = cx.archs.texts == manifest.request
        || backend
            .wanted_archs(cx, available)?
            .iter()
            .all(|arch| available.contains(arch));
    let fits = has_archs && inputs::describe_change(&paths(cx), &manifest, folder.mode)?.is_none();
    Ok(fits.then_some(manifest.product))
}
