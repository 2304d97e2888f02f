//! Where a builder's signatures come from: the compiler, a prebuilt folder, or a file that was checked in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::context::Context;
use super::request::Request;
use crate::launchers::signatures::Signatures;
use crate::launchers::{self, Wanted};
use crate::prebuilt::Mode;
use crate::product::{Product, symbols};
use crate::util::fs;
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
    let (Some(file), Some(_)) = (&request.signatures, request.launchers) else {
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
    request: &Request,
    compiled: &Product,
    candidates: Candidates,
) -> Result<Option<Wanted>> {
    let Some(kind) = request.launchers else {
        return Ok(None);
    };
    if !request.objects.is_empty() {
        cx.env.warn(format!(
            "the imported objects of `{}` get no launchers, since they hold no types",
            request.name
        ));
    }
    let signatures = choose(cx, request, compiled, candidates)?;
    cx.env.warn(launchers::left_out_warning(&signatures));
    let mut symbols = BTreeMap::<_, BTreeSet<_>>::new();
    for module in &compiled.modules {
        for kernel in module.objects.iter().flat_map(|object| &object.kernels) {
            let key = (module.name.clone(), symbols::stable(&kernel.name));
            symbols.entry(key).or_default().insert(kernel.name.clone());
        }
    }
    let modules = compiled.modules.iter();
    Ok(Some(Wanted {
        builder: request.name.clone(),
        kind,
        modules: modules.map(|module| module.name.clone()).collect(),
        signatures,
        symbols,
    }))
}

/// The compiler wins over a prebuilt folder, and that over the checked-in file.
fn choose(
    cx: &Context<'_>,
    request: &Request,
    compiled: &Product,
    candidates: Candidates,
) -> Result<Signatures> {
    let stored = candidates.checked_in;
    let own = own_file(cx, request);
    let mut signatures;
    if let Some(from_compiler) = candidates.from_compiler {
        signatures = from_compiler;
    } else if compiled.other_files.contains(&own) {
        signatures = read(cx, &own)?;
        // The folder may be for fewer architectures than the file was written for.
        if let Some(stored) = &stored {
            signatures.add_missing(stored, |_| true);
        }
    } else {
        if stored.is_none() && candidates.is_skipped {
            cx.env.warn(format!(
                "`{}` was not compiled, so its launchers have no methods: call `signatures` or `prebuilt`",
                request.name
            ));
        }
        return Ok(stored.unwrap_or_default());
    }

    let Some(file) = &request.signatures else {
        return Ok(signatures);
    };
    let file = cx.env.absolute(file);
    let mode = Mode::read(cx.env)?;
    if mode == Mode::Update && !candidates.is_skipped {
        fs::write(&file, signatures.to_text())?;
    } else if stored.is_some_and(|stored| stored.kernels != signatures.kernels) {
        let outdated = format!("{} is out of date", cx.env.show(&file));
        if mode == Mode::Check {
            return Err(Error::new(ErrorKind::Prebuilt, outdated).help(RENEW));
        }
        cx.env.warn(format!("{outdated}; {RENEW}"));
    }
    Ok(signatures)
}
