//! One builder's way through a build: compiled, taken from a prebuilt folder, or skipped.

use super::backend::{ReadBack, context};
use super::prebuilt::Verdict;
use super::signatures::{self, Candidates, Described, Query};
use super::{Backend, Context, imports, leftovers, one_runtime, prebuilt};
use crate::engine::{Graph, Outcome, Session};
use crate::env::BuildEnv;
use crate::prebuilt::{Folder, Mode};
use crate::product::{ModuleInfo, Part, Product, budget};
use crate::{Error, ErrorKind, Result};

enum Origin {
    Steps(ReadBack),
    Ready(Product),
    Skipped(String),
    /// Only the compiler's front end runs.
    Checked,
}

pub(super) struct Unit<'a> {
    backend: &'a dyn Backend,
    cx: Context<'a>,
    pub graph: Graph,
    origin: Origin,
    /// The folder to update, or to compare a compile with.
    prebuilt: Option<Folder>,
    /// Whether a compiler, if there is one, overrules the signatures of the folder that is used.
    doubts_signatures: bool,
}

impl<'a> Unit<'a> {
    fn new(session: &'a Session<'a>, backend: &'a dyn Backend) -> Result<Self> {
        Ok(Self {
            backend,
            cx: context(session, backend)?,
            graph: Graph::default(),
            origin: Origin::Ready(Product::default()),
            prebuilt: None,
            doubts_signatures: false,
        })
    }

    /// Takes the prebuilt folder if it matches, and otherwise plans the steps.
    pub fn prepare(session: &'a Session<'a>, backend: &'a dyn Backend) -> Result<Self> {
        let mut unit = Self::new(session, backend)?;
        if !unit.has_sources()? {
            return Ok(unit);
        }
        let mut mismatch = None;
        if let Some(folder) = prebuilt::open(&mut unit.cx, backend)? {
            match prebuilt::verify(&folder, &unit.cx, backend)? {
                Verdict::Use(product) => {
                    return Ok(Self {
                        origin: Origin::Ready(*product),
                        doubts_signatures: prebuilt::has_unconfirmed_signatures(&folder),
                        ..unit
                    });
                }
                Verdict::Outdated(error) => mismatch = Some(error),
                Verdict::Unproven => return unit.prove(folder),
                Verdict::Compile => {}
            }
            unit.prebuilt = Some(folder);
        }
        unit.origin = unit.plan(mismatch)?;
        Ok(unit)
    }

    /// Plans the compile that a folder is then compared with.
    fn prove(mut self, folder: Folder) -> Result<Self> {
        let cause = "Nothing can be compiled here to compare it with.";
        match self.plan(None) {
            Ok(origin @ Origin::Steps(_)) => self.origin = origin,
            Ok(_) => return Err(prebuilt::must_be_renewed(&folder, &self.cx, cause)),
            Err(error) => {
                let must_be_renewed = prebuilt::must_be_renewed(&folder, &self.cx, cause);
                return Err(must_be_renewed.caused_by("The compile cannot start", error));
            }
        }
        self.prebuilt = Some(folder);
        Ok(self)
    }

    /// The steps of a build from source, whatever is prebuilt.
    pub fn steps_only(session: &'a Session<'a>, backend: &'a dyn Backend) -> Result<Graph> {
        let mut unit = Self::new(session, backend)?;
        if unit.has_sources()? {
            unit.plan(None)?;
        }
        Ok(unit.graph)
    }

    fn has_sources(&self) -> Result<bool> {
        let request = self.backend.request();
        if request.limits.jobs == Some(0) {
            return Err(Error::input("max_jobs() is 0").help("allow at least one job"));
        }
        if self.cx.sources.is_empty() && request.objects.is_empty() {
            let advice = if request.excludes.is_empty() {
                "call `file` or `files`"
            } else {
                "`exclude` left out every one"
            };
            return Err(Error::input(format!("`{}` has no source", request.name)).help(advice));
        }
        Ok(!self.cx.sources.is_empty())
    }

    /// `mismatch` says why the prebuilt folder cannot be used.
    fn plan(&mut self, mismatch: Option<Error>) -> Result<Origin> {
        let (env, request) = (self.cx.env, self.backend.request());
        if let Some(why) = reason_to_skip(env)? {
            // The variable is meant for editors, and is easily left set when a program is shipped.
            if env.cargo_var("PROFILE") == Some("release") && !env.is_docs_rs() {
                env.warn(format!(
                    "this release build has no code for `{}`: unset KERNELSMITH_SKIP to compile it",
                    request.name
                ));
            }
            if is_check(env) && !env.is_docs_rs() {
                return Ok(Origin::Checked);
            }
            return Ok(Origin::Skipped(why.into()));
        }
        let may_skip =
            request.skip_if_missing && !self.prebuilt.as_ref().is_some_and(Folder::is_updating);
        match (self.backend.plan(&self.cx), mismatch) {
            (Ok(plan), mismatch) => {
                // Only a compile needs them: a prebuilt crate may ship without some.
                self.cx.check_includes(&self.cx.includes)?;
                if let Some(mismatch) = mismatch {
                    env.warn(format!("{mismatch}; compiling instead. Run `KERNELSMITH_PREBUILT=update cargo build` to renew it"));
                }
                self.graph = plan.graph;
                for step in &mut self.graph.steps {
                    step.limits = request.limits;
                }
                Ok(Origin::Steps(plan.read_back))
            }
            (Err(error), mismatch) if error.kind() == ErrorKind::ToolchainMissing && may_skip => {
                let cause = error.headline();
                if let Some(mismatch) = mismatch {
                    env.warn(mismatch.to_string());
                }
                env.warn(format!("skipped `{}`: {cause}", request.name));
                // No directive can say "when a toolchain appears".
                env.watch_list().always_rerun();
                Ok(Origin::Skipped(format!("its build was skipped: {cause}")))
            }
            (Err(error), Some(mismatch)) if error.kind() == ErrorKind::ToolchainMissing => {
                Err(mismatch.caused_by("It cannot be compiled here", error))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// `outcomes` are those of this unit's steps.
    pub fn finish(self, outcomes: &[Outcome]) -> Result<(Part, Option<crate::launchers::Wanted>)> {
        let Self {
            backend,
            mut cx,
            mut graph,
            origin,
            prebuilt,
            doubts_signatures,
        } = self;
        cx.outcomes = outcomes.to_vec();
        let request = backend.request();
        let skipped = match &origin {
            Origin::Skipped(why) => Some(why.clone()),
            Origin::Checked => Some(SKIPPED_BY_VARIABLE.into()),
            Origin::Steps(_) | Origin::Ready(_) => None,
        };
        let checked_in = signatures::checked_in(&cx, request, skipped.is_some())?;
        let query = Query {
            is_check: matches!(origin, Origin::Checked),
            stored: checked_in.as_ref(),
        };
        let mut described = None;
        let compiled = match origin {
            Origin::Steps(read_back) => {
                let mut product = read_back(&cx)?;
                // These go into a prebuilt folder too, since a build that only reads one cannot demangle.
                #[cfg(any(feature = "amdgpu", feature = "cuda"))]
                crate::product::cpp_names::add(product.objects_mut());
                if request.needs_signatures() {
                    let described = described.insert(backend.describe(&cx, &query)?);
                    described.add_to(&cx, request, &mut product)?;
                }
                product
            }
            #[allow(unused_mut)]
            Origin::Ready(mut product) => {
                #[cfg(any(feature = "amdgpu", feature = "cuda"))]
                crate::product::cpp_names::add(product.objects_mut());
                if doubts_signatures
                    && request.launchers.is_some()
                    && reason_to_skip_all(cx.env)?.is_none()
                {
                    described = confirm_signatures(&cx, backend, &query, &product);
                }
                product
            }
            Origin::Skipped(_) => empty_modules(&cx, backend, Product::default())?,
            Origin::Checked => {
                described = check(&cx, backend, &query)?;
                let planned = described.as_ref().map(|own| own.planned.clone());
                empty_modules(&cx, backend, planned.unwrap_or_default())?
            }
        };
        let mut outcomes = outcomes.to_vec();
        if let Some(described) = &mut described {
            graph.extend(std::mem::take(&mut described.graph));
            outcomes.append(&mut described.outcomes);
        }
        // A check compiles only for a folder that it could not prove otherwise.
        if let Some(folder) = prebuilt
            .as_ref()
            .filter(|folder| folder.mode == Mode::Check)
        {
            prebuilt::prove(folder, &cx, &compiled)?;
        }
        let mut product = compiled.clone();
        imports::add_to(&mut product, &cx, backend)?;
        #[cfg(any(feature = "amdgpu", feature = "cuda"))]
        crate::product::cpp_names::add(product.objects_mut());
        let candidates = Candidates {
            described,
            checked_in,
            is_skipped: skipped.is_some(),
        };
        let launchers = signatures::wanted(&cx, request, &compiled, candidates)?;
        if skipped.is_none() {
            budget::enforce(cx.env, &request.name, &request.requirements, &product)?;
            // A build that can compile nothing has nothing to store.
            if cfg!(feature = "_build")
                && let Some(folder) = prebuilt.filter(Folder::is_updating)
            {
                prebuilt::update(&folder, &cx, backend, &compiled, &graph, &outcomes)?;
            }
        }
        if let Some(runtime) = backend.linked_runtime(&product) {
            one_runtime::link_marker(&cx, &request.name, &runtime)?;
        }
        leftovers::remove_unmade(&cx.out_dir, &product, &graph);
        let steps_run = outcomes.iter().filter(|outcome| outcome.ran).count();
        Ok((
            Part {
                name: request.name.clone(),
                product,
                steps_run,
                skipped,
            },
            launchers,
        ))
    }
}

/// The modules that a build would make, with no code.
fn empty_modules(cx: &Context<'_>, backend: &dyn Backend, mut product: Product) -> Result<Product> {
    for name in backend.module_names(cx)? {
        let objects = Vec::new();
        product.modules.push(ModuleInfo { name, objects });
    }
    Ok(product)
}

/// Runs the front end in place of the compile. With no toolchain, the builder is only skipped.
fn check(cx: &Context<'_>, backend: &dyn Backend, query: &Query<'_>) -> Result<Option<Described>> {
    cx.check_includes(&cx.includes)?;
    match backend.describe(cx, query) {
        Ok(described) => Ok(Some(described)),
        Err(error) if error.kind() == ErrorKind::ToolchainMissing => {
            let name = &backend.request().name;
            cx.env
                .warn(format!("`{name}` was not checked: {}", error.headline()));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// The signatures of a prebuilt folder's code. A crate that ships one need not compile here, so no failure counts.
fn confirm_signatures(
    cx: &Context<'_>,
    backend: &dyn Backend,
    query: &Query<'_>,
    product: &Product,
) -> Option<Described> {
    let mut described = backend.describe(cx, query).ok()?;
    if !described.failed.is_empty() {
        return None;
    }
    described.compare_with(product);
    Some(described)
}

const SKIP: &str = "KERNELSMITH_SKIP";
const SKIPPED_BY_VARIABLE: &str = "nothing is compiled when KERNELSMITH_SKIP is set";

fn is_check(env: &BuildEnv) -> bool {
    env.var(SKIP)
        .is_some_and(|value| value.trim().eq_ignore_ascii_case("check"))
}

/// Why no code is made in this build, if that is so.
pub(crate) fn reason_to_skip(env: &BuildEnv) -> Result<Option<&'static str>> {
    if is_check(env) && !env.is_docs_rs() {
        return Ok(Some(SKIPPED_BY_VARIABLE));
    }
    reason_to_skip_all(env)
}

/// Why not even the compiler's front end runs, if that is so.
fn reason_to_skip_all(env: &BuildEnv) -> Result<Option<&'static str>> {
    if env.is_docs_rs() {
        return Ok(Some("nothing is compiled when DOCS_RS is set"));
    }
    if is_check(env) {
        return Ok(None);
    }
    let switch = env.var_switch(SKIP);
    match switch
        .map_err(|error| Error::input(error.headline()).help("set it to `on`, `check` or `off`"))?
    {
        Some(true) => Ok(Some(SKIPPED_BY_VARIABLE)),
        _ => Ok(None),
    }
}
