//! Where a builder's signatures come from: the compiler, a prebuilt folder, or a file that was checked in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::context::Context;
use super::request::Request;
use crate::engine::{Graph, Outcome};
use crate::launchers::signatures::{Signature, Signatures};
use crate::launchers::{self, Wanted};
use crate::prebuilt::Mode;
use crate::product::{KernelInfo, Product, symbols};
use crate::util::fs;
use crate::{Error, ErrorKind, Result};

const MAX_FILE_SIZE: u64 = 1 << 30;
const RENEW: &str = "run `KERNELSMITH_PREBUILT=update cargo build`";

pub(super) const NAMESAKES: &str = "two of the module's sources have a local kernel of that name";

/// What the compiler's front end is run for.
pub(crate) struct Query<'a> {
    /// Whether it stands in for the compile, and so reports the user's errors.
    pub is_check: bool,
    /// The checked-in signatures.
    pub stored: Option<&'a Signatures>,
}

/// What the front end said.
#[derive(Default)]
pub(crate) struct Described {
    pub signatures: Signatures,
    /// Each instance's number, module and stable symbol.
    pub instances: BTreeSet<(usize, String, String)>,
    /// The modules that may have kernels which this compiler cannot see.
    pub incomplete: BTreeSet<String>,
    /// The modules whose code is built, but could not be described.
    pub failed: BTreeSet<String>,
    /// The architectures and the `cfg`s that a compile would give.
    pub planned: Product,
    pub graph: Graph,
    pub outcomes: Vec<Outcome>,
}

impl Described {
    /// Completes what a compile made. The signatures become one of its files, so that a prebuilt folder holds them.
    pub fn add_to(
        &mut self,
        cx: &Context<'_>,
        request: &Request,
        product: &mut Product,
    ) -> Result<()> {
        self.name_instances(request, product)?;
        if request.launchers.is_some() {
            self.compare_with(product);
            let file = own_file(cx, request);
            fs::write(&file, self.signatures.to_text())?;
            product.other_files.push(file);
        }
        Ok(())
    }

    fn name_instances(&self, request: &Request, product: &mut Product) -> Result<()> {
        let mut names = BTreeMap::<_, Vec<&String>>::new();
        for (number, (name, instance)) in request.instances.iter().enumerate().rev() {
            let mut is_found = false;
            for (_, module, symbol) in self.instances.iter().filter(|own| own.0 == number) {
                is_found = true;
                names.entry((module, symbol)).or_default().push(name);
            }
            // A source that needs a newer architecture may not be compiled at all.
            if !is_found && self.incomplete.is_empty() {
                let headline = format!("instantiate(): `{instance}` gave no kernel");
                return Err(Error::input(headline).help("name a `__global__` template"));
            }
        }
        for module in &mut product.modules {
            for kernel in module
                .objects
                .iter_mut()
                .flat_map(|object| &mut object.kernels)
            {
                let symbol = symbols::stable(&kernel.name);
                for &name in names.get(&(&module.name, &symbol)).into_iter().flatten() {
                    kernel.other_names.insert(0, name.clone());
                }
            }
        }
        Ok(())
    }

    /// Leaves out each kernel whose real code disagrees with its signature.
    pub fn compare_with(&mut self, product: &Product) {
        for module in &product.modules {
            for object in &module.objects {
                let mut seen = BTreeSet::new();
                for kernel in &object.kernels {
                    let symbol = symbols::stable(&kernel.name);
                    let is_repeat = !seen.insert(symbol.clone());
                    self.compare_kernel((module.name.clone(), symbol), kernel, is_repeat);
                }
            }
        }
    }

    fn compare_kernel(&mut self, key: (String, String), kernel: &KernelInfo, is_repeat: bool) {
        let Signatures { kernels, structs } = &mut self.signatures;
        if self.failed.contains(&key.0) {
            let names = kernel.other_names.clone();
            let params = Err("its source does not compile with debug info".into());
            kernels.insert(key, Signature { names, params });
            return;
        }
        // Any other kernel comes from a vendor's library.
        let Some(signature) = kernels.get_mut(&key) else {
            return;
        };
        let Ok(params) = &signature.params else {
            return;
        };
        let sizes = params.iter().map(|param| structs.layout(&param.kind).0);
        if is_repeat {
            signature.params = Err(NAMESAKES.into());
        } else if !sizes.eq(kernel.args.iter().map(|arg| arg.size)) {
            signature.params =
                Err("the sizes of its parameters are not those in the object".into());
        }
    }
}

fn own_file(cx: &Context<'_>, request: &Request) -> PathBuf {
    cx.out_dir.join(format!("{}.signatures", request.name))
}

/// The builder's checked-in file, if it has one. An update does without a file that cannot be read.
pub(super) fn checked_in(
    cx: &Context<'_>,
    request: &Request,
    is_skipped: bool,
) -> Result<Option<Signatures>> {
    let Some(file) = request
        .signatures
        .as_ref()
        .filter(|_| request.launchers.is_some())
    else {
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
    pub described: Option<Described>,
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
    if let Some(described) = candidates.described {
        signatures = described.signatures;
        if let Some(stored) = &stored {
            signatures.add_missing(stored, |module| described.incomplete.contains(module));
        }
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
