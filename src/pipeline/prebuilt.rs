//! Describing a builder to its prebuilt folder, to tell whether the folder matches.

use super::archs::ArchRequest;
use super::backend::Backend;
use super::context::Context;
use crate::prebuilt::{
    Folder, Manifest, ManifestPaths, Mode, inputs, is_dependency_copy, settings, variables,
};
use crate::product::Product;
use crate::toolchain::flag_inputs::FlagInputs;
use crate::util::{digest_file, text};
use crate::{Error, ErrorKind, Result};

const RENEW: &str =
    "run `KERNELSMITH_PREBUILT=update cargo build` where the toolchain is installed";

/// Earlier manifests name no variable and no sign of `char`, and their objects may come from a stale cache entry.
const FIRST_PROVEN_VERSION: u32 = 3;

pub(super) enum Verdict {
    /// The objects are now in the builder's directory.
    Use(Box<Product>),
    Outdated(Error),
    /// A check of an earlier release's folder, which passes only if a compile gives its files.
    Unproven,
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
    let wanted = wanted_archs(cx, backend, manifest)?;
    let defaults = defaults_to_check(folder.mode, cx, backend, manifest)?;

    let mut current = settings_of(cx, backend)?;
    // The first release had fewer settings, and the backend knows which of the later ones its objects serve.
    if manifest.version == 1 {
        current.retain(|setting| {
            manifest.settings.contains(setting) || !backend.version_1_serves(&setting.0)
        });
    }
    if let Some(change) = settings::describe_change(&manifest.settings, &current) {
        return outdated(folder, cx, &change);
    }
    if let Some(change) = inputs::describe_change(&paths(cx, backend), manifest, folder.mode)? {
        return outdated(folder, cx, &change);
    }
    if let Some(change) = describe_char_change(cx, backend, manifest) {
        return outdated(folder, cx, &change);
    }
    for arch in wanted.iter().chain(&defaults) {
        if !available.contains(arch) {
            let change = format!("it has no {arch}, only {}", available.join(", "));
            return outdated(folder, cx, &change);
        }
    }

    let mut product = folder.unpack(cx.env, manifest, wanted, &cx.out_dir)?;
    if folder.mode == Mode::Check && manifest.version < FIRST_PROVEN_VERSION {
        return Ok(Verdict::Unproven);
    }
    compare_variables(folder, cx, backend, manifest)?;
    backend.adopt(cx, &mut product)?;
    Ok(Verdict::Use(product.into()))
}

/// The request that the folder was written for means all that it holds, whatever that would mean on this machine.
fn wanted_archs(
    cx: &Context<'_>,
    backend: &dyn Backend,
    manifest: &Manifest,
) -> Result<Vec<String>> {
    let available = &manifest.product.archs;
    if cx.archs.texts == manifest.request {
        return Ok(available.clone());
    }
    backend.wanted_archs(cx, available)
}

/// Earlier releases worked layouts out by themselves, and got some wrong.
pub(super) fn has_confirmed_signatures(folder: &Folder) -> bool {
    let manifest = folder.manifest.as_ref();
    manifest.is_some_and(|manifest| manifest.version >= FIRST_PROVEN_VERSION)
}

fn describe_char_change(
    cx: &Context<'_>,
    backend: &dyn Backend,
    manifest: &Manifest,
) -> Option<String> {
    let recorded = manifest.char_sign?;
    let current = backend.char_sign(cx)?;
    if recorded == current {
        return None;
    }
    Some(format!(
        "its code needs a `char` that is {}, and this target's is {}",
        recorded.name(),
        current.name()
    ))
}

/// Fails unless `compiled` has every file of the folder, byte for byte.
pub(super) fn prove(folder: &Folder, cx: &Context<'_>, compiled: &Product) -> Result<()> {
    let made = compiled.files();
    for (file, recorded) in folder.manifest.iter().flat_map(|manifest| &manifest.files) {
        let path = cx.out_dir.join(file);
        let is_same = digest_file(&path).is_ok_and(|digest| digest == *recorded)
            || super::signatures::digest_in_version_1(&path).as_ref() == Some(recorded);
        if !made.contains(&path) || !is_same {
            let cause = format!("A compile gives another {}.", file.display());
            return Err(must_be_renewed(folder, cx, &cause));
        }
    }
    Ok(())
}

pub(super) fn must_be_renewed(folder: &Folder, cx: &Context<'_>, cause: &str) -> Error {
    let shown = cx.env.show(&folder.manifest_path);
    let headline =
        format!("the prebuilt {shown} must be renewed, since an earlier kernelsmith wrote it");
    Error::new(ErrorKind::Prebuilt, headline)
        .detail(format!(
            "It matches the sources, but that release could store wrong code. {cause}"
        ))
        .help(RENEW)
}

/// Another value fails a check, and no other build. People set `CPATH` or `CFLAGS` for their whole machine, and a
/// folder must give them the same code whether or not they could compile.
fn compare_variables(
    folder: &Folder,
    cx: &Context<'_>,
    backend: &dyn Backend,
    manifest: &Manifest,
) -> Result<()> {
    // Cargo shows no warning of a dependency's, and would rerun its script for each variable that we read.
    if manifest.version < FIRST_PROVEN_VERSION || is_dependency_copy(cx.env.root()) {
        return Ok(());
    }
    let in_arguments = backend.variables_in_arguments(cx);
    let current = variables::current(cx.env, manifest.variables.keys(), &in_arguments);
    let Some(change) = variables::describe_change(&manifest.variables, &current) else {
        return Ok(());
    };
    if folder.mode == Mode::Check {
        return Err(mismatch(folder, cx, &change).help(format!(
            "unset the variable, and if this error stays, {RENEW}"
        )));
    }
    let shown = cx.env.show(&folder.manifest_path);
    cx.env.warn(format!(
        "the prebuilt {shown} is used, though {change}. Set KERNELSMITH_PREBUILT=ignore to compile"
    ));
    Ok(())
}

fn mismatch(folder: &Folder, cx: &Context<'_>, change: &str) -> Error {
    let shown = cx.env.show(&folder.manifest_path);
    Error::new(
        ErrorKind::Prebuilt,
        format!("the prebuilt {shown} does not match: {change}"),
    )
}

/// A mismatch fails a check. Any other build goes on to compile.
fn outdated(folder: &Folder, cx: &Context<'_>, change: &str) -> Result<Verdict> {
    let error = mismatch(folder, cx, change);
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
    if mode != Mode::Check || !request.archs.is_empty() {
        return Ok(Vec::new());
    }
    let Some(archs) = ArchRequest::new(&request.default_archs, "default_archs()") else {
        return Ok(Vec::new());
    };
    let with_defaults = Context {
        archs,
        ..cx.clone()
    };
    wanted_archs(&with_defaults, backend, manifest)
}

pub(super) fn paths<'a>(cx: &'a Context<'_>, backend: &dyn Backend) -> ManifestPaths<'a> {
    ManifestPaths {
        env: cx.env,
        roots: &cx.session.roots,
        sources: &cx.sources,
        includes: &cx.includes,
        dirs_in_flags: text::unique(FlagInputs::of(cx.env, &backend.request().flags).search_dirs),
    }
}

/// Manifests are compared in this order, so it cannot change.
pub(super) fn settings_of(
    cx: &Context<'_>,
    backend: &dyn Backend,
) -> Result<Vec<(String, String)>> {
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
    for family in &request.families {
        values.push(("family".into(), family.setting()));
    }
    for constant in &request.constants {
        values.push(("constant".into(), constant.clone()));
    }
    // The Rust type changes nothing that is stored.
    for (name, _) in &request.mapped_types {
        values.push(("map_type".into(), name.clone()));
    }
    if request.launchers.is_some() {
        values.push(("launchers".into(), "true".into()));
    }
    Ok(settings::portable(
        &paths(cx, backend),
        request.default_archs_text(),
        values,
    ))
}

/// What the builder's prebuilt folder holds, if it fits the sources and the architectures.
///
/// The settings are not compared, since a script asks in order to decide on them.
#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub(crate) fn preview(cx: &mut Context<'_>, backend: &dyn Backend) -> Result<Option<Product>> {
    let Some(folder) = open(cx, backend)? else {
        return Ok(None);
    };
    if matches!(folder.mode, Mode::Update | Mode::Ignore) {
        return Ok(None);
    }
    let Some(manifest) = folder.manifest else {
        return Ok(None);
    };
    let wanted = wanted_archs(cx, backend, &manifest)?;
    if wanted
        .iter()
        .any(|arch| !manifest.product.archs.contains(arch))
    {
        return Ok(None);
    }
    if describe_char_change(cx, backend, &manifest).is_some() {
        return Ok(None);
    }
    if inputs::describe_change(&paths(cx, backend), &manifest, folder.mode)?.is_some() {
        return Ok(None);
    }
    Ok(Some(manifest.product))
}
