//! Describing a builder to its prebuilt folder, to tell whether the folder matches.

use super::archs::ArchRequest;
use super::backend::Backend;
use super::context::Context;
use super::gpu_settings::UNCOMPRESSED;
use super::skip::Skip;
use crate::prebuilt::manifest::FIRST_PROVEN_VERSION;
use crate::prebuilt::trial_link::{self, Failure, Libraries};
use crate::prebuilt::{
    Folder, Manifest, ManifestPaths, Mode, RENEW, Unpacked, inputs, refuse_url_without_folder,
    settings,
};
use crate::product::Product;
use crate::toolchain::flag_inputs::FlagInputs;
use crate::util::{digest_file, fs, text};
use crate::{Error, ErrorKind, Result};

/// The directory of a trial link, in a builder's work directory.
pub(super) const TRIAL_DIR: &str = "trial-link";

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
        refuse_url_without_folder(request.prebuilt_url.as_deref())?;
        return Ok(None);
    };
    let mut target = None;
    if backend.is_library() {
        target = settings::host_target(&backend.settings(cx)?);
    }
    let mut folder = Folder::open(cx.env, dir, &request.name, target)?;
    if let Some(url) = &request.prebuilt_url {
        folder.set_url(url, &cx.session.options, Skip::read(cx.env)?.is_some())?;
    }
    let inherited = folder.inherited_archs(request.default_archs_text().as_deref());
    cx.archs = ArchRequest::choose(cx.env, request, &backend.arch_variables(), inherited);
    Ok(Some(folder))
}

pub(super) fn verify(folder: &Folder, cx: &Context<'_>, backend: &dyn Backend) -> Result<Verdict> {
    if matches!(folder.mode, Mode::Update | Mode::Ignore) {
        return Ok(Verdict::Compile);
    }
    compare(folder, cx, backend)
}

/// Takes the folder if it matches, whatever the mode.
pub(super) fn compare(folder: &Folder, cx: &Context<'_>, backend: &dyn Backend) -> Result<Verdict> {
    let Some(manifest) = &folder.manifest else {
        return outdated(folder, cx, &folder.describe_absence());
    };
    let available = &manifest.product.archs;
    let asked = wanted_archs(cx, backend, manifest)?;
    let wanted = with_stand_ins(folder.mode, cx, backend, &asked, available)?;
    let defaults = defaults_to_check(folder.mode, cx, backend, manifest)?;

    let mut current = settings_of(cx, backend)?;
    // The first release had fewer settings, and the backend knows which of the later ones its objects serve.
    if manifest.version == 1 {
        current.retain(|setting| {
            manifest.settings.contains(setting) || !backend.version_1_serves(&setting.0)
        });
    }
    // Earlier releases never compressed, and so had no setting for it.
    if manifest.version < FIRST_PROVEN_VERSION {
        current.retain(|(name, _)| name != UNCOMPRESSED);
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
    for archs in [&wanted, &defaults] {
        if let Some(change) = describe_missing_arch(archs, available) {
            return outdated(folder, cx, &change);
        }
    }

    let mut product = match folder.unpack(cx.env, manifest, wanted, &cx.out_dir)? {
        Unpacked::Done(product) => product,
        Unpacked::Unavailable(error) => return Ok(Verdict::Outdated(error)),
    };
    if folder.mode == Mode::Check && manifest.version < FIRST_PROVEN_VERSION {
        return Ok(Verdict::Unproven);
    }
    backend.adopt(cx, &mut product)?;
    if let Some(change) = describe_unfit_library(cx, manifest, &product)? {
        return outdated(folder, cx, &change);
    }
    folder.compare_variables(cx.env, manifest, || backend.variables_in_arguments(cx))?;
    if let Some(arch) = asked.iter().find(|arch| !available.contains(arch))
        && folder.mode == Mode::Auto
    {
        let taken = product.archs.join(", ");
        folder.warn_of_use(cx.env, &format!("it serves {arch} only with its {taken}"));
    }
    if folder.mode == Mode::Check {
        folder.warn_of_other_targets(&paths(cx, backend));
    }
    Ok(Verdict::Use(product))
}

/// Replaces each architecture that the folder lacks by one of its own that runs on that chip.
///
/// That is right only for a user's variable, which reaches every crate of a build and says what GPUs there are.
pub(crate) fn with_stand_ins(
    mode: Mode,
    cx: &Context<'_>,
    backend: &dyn Backend,
    asked: &[String],
    available: &[String],
) -> Result<Vec<String>> {
    if mode == Mode::Check || cx.archs.origin != backend.arch_variables().ours {
        return Ok(asked.to_vec());
    }
    let mut archs = Vec::new();
    for arch in asked {
        let mut stand_in = None;
        if !available.contains(arch) {
            stand_in = backend.stand_in(cx, arch, available)?;
        }
        archs.push(stand_in.unwrap_or_else(|| arch.clone()));
    }
    Ok(text::unique(archs))
}

pub(crate) fn describe_missing_arch(wanted: &[String], available: &[String]) -> Option<String> {
    let arch = wanted.iter().find(|arch| !available.contains(arch))?;
    Some(format!("it has no {arch}, only {}", available.join(", ")))
}

/// What Cargo links for a static library, whose files lie in the builder's directory.
pub(super) fn libraries(product: &Product) -> Option<Libraries> {
    // The first that is linked is the library itself.
    let (_, named) = product.cargo_link.libraries.split_first()?;
    let mut search = Vec::new();
    for dir in &product.cargo_link.dirs {
        search.push(format!("native={}", dir.display()));
    }
    Some(Libraries {
        archives: vec![product.library.clone()?],
        shared: Vec::new(),
        named: named.to_vec(),
        search,
    })
}

/// Why this system cannot link or load the folder's library.
fn describe_unfit_library(
    cx: &Context<'_>,
    manifest: &Manifest,
    product: &Product,
) -> Result<Option<String>> {
    let Some(library) = &product.library else {
        return Ok(None);
    };
    // No program is made then.
    if Skip::read(cx.env)?.is_some() {
        return Ok(None);
    }
    let Some(libraries) = libraries(product) else {
        let embedded = std::slice::from_ref(library);
        return Ok(trial_link::describe_unloadable(cx.env, embedded));
    };
    let Some(supplied) = &manifest.trial_link else {
        return Ok(None);
    };
    match libraries.try_link(cx.env, &cx.work_dir.join(TRIAL_DIR), supplied)? {
        Some(Failure::Unfit(change)) => Ok(Some(change)),
        // A compile would name the same library. The script may yet say where it is, or only `cargo check` be run.
        Some(Failure::Missing(cause)) => {
            let library = fs::file_name(library);
            cx.env
                .warn(format!("the prebuilt {library} may not link: {cause}"));
            Ok(None)
        }
        None => Ok(None),
    }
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
    for file in folder.manifest.iter().flat_map(|manifest| &manifest.files) {
        let path = cx.out_dir.join(&file.path);
        let recorded = &file.digest;
        let is_same = digest_file(&path).is_ok_and(|digest| digest == *recorded)
            || super::signatures::digest_in_version_1(&path).as_ref() == Some(recorded);
        if !made.contains(&path) || !is_same {
            let cause = format!("A compile gives another {}.", file.path.display());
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

fn outdated(folder: &Folder, cx: &Context<'_>, change: &str) -> Result<Verdict> {
    Ok(Verdict::Outdated(folder.mismatch(cx.env, change)?))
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
    for headers in &request.git_headers {
        values.push(("git_headers".into(), headers.setting()));
    }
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
    if request.host_functions {
        values.push(("host_functions".into(), "true".into()));
    }
    Ok(settings::portable(
        &paths(cx, backend),
        request.default_archs_text(),
        values,
    ))
}

#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub(crate) fn has_manifest(cx: &Context<'_>, backend: &dyn Backend) -> Result<bool> {
    let folder = open(&mut cx.clone(), backend)?;
    Ok(folder.is_some_and(|folder| folder.manifest.is_some()))
}

/// What the builder's prebuilt folder holds, if it fits the sources and the architectures.
///
/// The settings are not compared, since a script asks in order to decide on them.
/// `no_toolchain` is the error of the search for one, if that failed.
#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub(crate) fn preview(
    cx: &mut Context<'_>,
    backend: &dyn Backend,
    no_toolchain: Option<&Error>,
) -> Result<Option<Product>> {
    let Some(folder) = open(cx, backend)? else {
        return Ok(None);
    };
    let falls_back = no_toolchain.is_some_and(|error| folder.mode.falls_back_after(cx.env, error));
    if matches!(folder.mode, Mode::Update | Mode::Ignore) && !falls_back {
        return Ok(None);
    }
    let Some(manifest) = folder.manifest else {
        return Ok(None);
    };
    let available = &manifest.product.archs;
    let asked = wanted_archs(cx, backend, &manifest)?;
    let wanted = with_stand_ins(folder.mode, cx, backend, &asked, available)?;
    if describe_missing_arch(&wanted, available).is_some() {
        return Ok(None);
    }
    if describe_char_change(cx, backend, &manifest).is_some() {
        return Ok(None);
    }
    if inputs::describe_change(&paths(cx, backend), &manifest, folder.mode)?.is_some() {
        return Ok(None);
    }
    // The script must see the architectures that it will get.
    if wanted != asked {
        cx.archs.texts = wanted;
    }
    Ok(Some(manifest.product))
}
