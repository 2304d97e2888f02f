//! One builder's way through a build: compiled, taken from a prebuilt folder, or skipped.

use super::backend::context;
use super::origin::Origin;
use super::prebuilt::Verdict;
use super::signatures::{self, Candidates, Query};
use super::skip::Skip;
use super::{Backend, Context, imports, leftovers, one_runtime, prebuilt};
use crate::engine::{Graph, Outcome, Session};
use crate::prebuilt::{Folder, Mode};
use crate::product::{Part, budget};
use crate::{Error, ErrorKind, Result};

pub(super) struct Unit<'a> {
    backend: &'a dyn Backend,
    cx: Context<'a>,
    pub graph: Graph,
    origin: Origin,
    /// The folder to update, or to compare a compile with.
    prebuilt: Option<Folder>,
}

impl<'a> Unit<'a> {
    fn new(session: &'a Session<'a>, backend: &'a dyn Backend) -> Result<Self> {
        Ok(Self {
            backend,
            cx: context(session, backend)?,
            graph: Graph::default(),
            origin: Origin::NoSources,
            prebuilt: None,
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
                        origin: Origin::Prebuilt {
                            product,
                            is_confirmed: prebuilt::has_confirmed_signatures(&folder),
                        },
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
        if let Some(skip) = Skip::read(env)? {
            // The variable is meant for editors, and is easily left set when a program is shipped.
            if env.cargo_var("PROFILE") == Some("release") && skip != Skip::ForDocs {
                env.warn(format!(
                    "this release build has no code for `{}`: unset KERNELSMITH_SKIP to compile it",
                    request.name
                ));
            }
            if skip == Skip::AllButCheck {
                return Ok(Origin::Checked);
            }
            return Ok(Origin::Skipped(skip.reason().into()));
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
        } = self;
        cx.outcomes = outcomes.to_vec();
        let request = backend.request();
        let skipped = match &origin {
            Origin::Skipped(why) => Some(why.clone()),
            Origin::Checked => Some(Skip::AllButCheck.reason().into()),
            Origin::Steps(_) | Origin::Prebuilt { .. } | Origin::NoSources => None,
        };
        let checked_in = signatures::checked_in(&cx, request, skipped.is_some())?;
        let query = Query {
            is_check: matches!(origin, Origin::Checked),
            stored: checked_in.as_ref(),
        };
        let (compiled, mut described) = origin.product(&cx, backend, &query)?;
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
