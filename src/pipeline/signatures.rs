//! Where a builder's signatures come from: the compiler, a prebuilt folder, or a file that was checked in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::backend::Backend;
use super::context::Context;
use super::request::Request;
use crate::launchers::signatures::Signatures;
use crate::launchers::{self, Origin, Wanted};
use crate::prebuilt::Mode;
use crate::product::{Product, symbols};
use crate::util::{digest, fs};
use crate::{Error, ErrorKind, Result};

const MAX_FILE_SIZE: u64 = 1 << 30;
const RENEW: &str = "run `KERNELSMITH_PREBUILT=update cargo build`";

/// The builder's signatures among its outputs, which is how a prebuilt folder holds them.
pub(super) fn own_file(cx: &Context<'_>, request: &Request) -> PathBuf {
    cx.out_dir.join(format!("{}.signatures", request.name))
}

/// The builder's checked-in file, if it has one. An update does without a file that cannot be read.
pub(super) fn checked_in(
    cx: &Context<'_>,
    request: &Request,
    is_skipped: bool,
) -> Result<Option<Signatures>> {
    let (Some(file), Some(_)) = (&request.signatures, request.interface()) else {
        return Ok(None);
    };
    let file = cx.env.absolute(file);
    if Mode::read(cx.env)? == Mode::Update && !is_skipped {
        return Ok(read(cx, &file).ok());
    }
    cx.env.watch(&file);
    if !file.exists() {
        return Err(Error::input(format!("there is no {}", cx.env.show(&file))).help(RENEW));
    }
    read(cx, &file).map(Some)
}

fn read(cx: &Context<'_>, file: &Path) -> Result<Signatures> {
    Signatures::parse(&fs::read_text(file, MAX_FILE_SIZE)?).ok_or_else(|| {
        Error::input(format!(
            "{} was edited or damaged, or was written by a newer kernelsmith",
            cx.env.show(file)
        ))
        .help(RENEW)
    })
}

/// What there is to choose a builder's signatures from.
pub(super) struct Candidates {
    pub from_compiler: Option<Signatures>,
    pub checked_in: Option<Signatures>,
    pub is_skipped: bool,
}

/// What to generate for a builder. `compiled` leaves out imported objects, whose types no compiler has told.
pub(super) fn wanted(
    cx: &Context<'_>,
    backend: &dyn Backend,
    compiled: &Product,
    candidates: Candidates,
) -> Result<Option<Wanted>> {
    let request = backend.request();
    let Some(kind) = request.interface() else {
        return Ok(None);
    };
    if !request.objects.is_empty() {
        cx.env.warn(format!(
            "the imported objects of `{}` get no launchers, since they hold no types",
            request.name
        ));
    }
    let mut signatures = choose(cx, request, compiled, candidates)?;
    // A stored file may still have what the script no longer asks for.
    signatures
        .constants
        .retain(|(_, name), _| request.constants.contains(name));
    signatures
        .families
        .retain(|(_, name), _| request.families.iter().any(|own| own.name == *name));
    cx.env.warn(launchers::left_out_warning(&signatures));

    let mut wanted = Wanted {
        builder: request.name.clone(),
        kind,
        modules: Vec::new(),
        signatures,
        instance_names: request
            .instances
            .iter()
            .map(|(name, _)| name.clone())
            .collect(),
        mapped_types: request.mapped_types.clone(),
        symbols: BTreeMap::new(),
        origin: origin(cx, backend)?,
    };
    for module in &compiled.modules {
        wanted.modules.push(module.name.clone());
        for object in &module.objects {
            let kernels = object.kernels.iter().map(|kernel| &kernel.name);
            for symbol in kernels.chain(&object.variables) {
                let key = (module.name.clone(), symbols::stable(symbol));
                wanted
                    .symbols
                    .entry(key)
                    .or_default()
                    .push((object.arch.clone(), symbol.clone()));
            }
        }
    }
    Ok(Some(wanted))
}

fn origin(cx: &Context<'_>, backend: &dyn Backend) -> Result<Origin> {
    let mut origin = Origin {
        is_amd: backend.is_for_amd(),
        ..Origin::default()
    };
    // There is one module for all sources, or one for each.
    match &backend.module_names(cx)?[..] {
        [only] => _ = origin.sources.insert(only.clone(), cx.sources.clone()),
        names => {
            for (name, source) in names.iter().zip(&cx.sources) {
                origin.sources.insert(name.clone(), vec![source.clone()]);
            }
        }
    }
    Ok(origin)
}

/// The compiler wins over a prebuilt folder, and that over the checked-in file.
fn choose(
    cx: &Context<'_>,
    request: &Request,
    compiled: &Product,
    candidates: Candidates,
) -> Result<Signatures> {
    let checked_in = candidates.checked_in;
    let mut in_product = None;
    let own = own_file(cx, request);
    if compiled.other_files.contains(&own) {
        in_product = Some(read(cx, &own)?);
    }
    let is_folder_of_version_1 = in_product.as_ref().is_some_and(|own| own.is_version_1);

    let mut signatures = match (candidates.from_compiler, in_product) {
        // Users with no compiler get the folder's signatures, and all must get the same methods.
        (Some(from_compiler), _) if is_folder_of_version_1 => {
            from_compiler.as_version_1().unwrap_or(from_compiler)
        }
        (Some(from_compiler), _) => from_compiler,
        (None, Some(mut in_folder)) => {
            // The folder may be for fewer architectures than the file was written for.
            if let Some(checked_in) = &checked_in {
                in_folder.add_missing(checked_in, |_| true);
            }
            in_folder
        }
        (None, None) => {
            if checked_in.is_none() && candidates.is_skipped {
                let loss = if request.host_functions {
                    "its host functions have no declarations"
                } else {
                    "its launchers have no methods"
                };
                let remedy = if request.prebuilt.is_some() {
                    "its prebuilt folder cannot serve this build, so update that or call `signatures`"
                } else {
                    "call `signatures` or `prebuilt`"
                };
                let name = &request.name;
                cx.env
                    .warn(format!("`{name}` was not compiled, so {loss}: {remedy}"));
            }
            return Ok(checked_in.unwrap_or_default());
        }
    };

    let Some(file) = &request.signatures else {
        return Ok(signatures);
    };
    let file = cx.env.absolute(file);
    let mode = Mode::read(cx.env)?;
    if mode == Mode::Update && !candidates.is_skipped {
        fs::write(&file, signatures.to_text())?;
        return Ok(signatures);
    }
    let Some(checked_in) = checked_in else {
        return Ok(signatures);
    };
    let is_current;
    if checked_in.is_version_1 {
        let asks_for_more = request.host_functions
            || !signatures.constants.is_empty()
            || !signatures.families.is_empty();
        is_current = !asks_for_more
            && signatures
                .as_version_1()
                .is_some_and(|old| old.agrees_with(&checked_in));
        // The crate must also compile against the file, where an enum is its integer.
        if is_current {
            signatures = signatures.without_enums().unwrap_or(signatures);
        }
    } else {
        is_current = signatures.agrees_with(&checked_in);
    }
    if !is_current {
        let outdated = format!("{} is out of date", cx.env.show(&file));
        if mode == Mode::Check {
            return Err(Error::new(ErrorKind::Prebuilt, outdated).help(RENEW));
        }
        cx.env.warn(format!("{outdated}; {RENEW}"));
    }
    Ok(signatures)
}

/// The digest that a file of signatures would have in version 1 of its format. `None` for any other file.
pub(super) fn digest_in_version_1(file: &Path) -> Option<String> {
    let signatures = Signatures::parse(&fs::read_text(file, MAX_FILE_SIZE).ok()?)?;
    Some(digest(signatures.as_version_1()?.to_text().as_bytes()))
}
