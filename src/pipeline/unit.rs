//! One builder's way through a build: compiled, taken from a prebuilt folder, or skipped.

use super::backend::{Backend, context};
use super::compile::{Steps, add_imports};
use super::context::Context;
use super::prebuilt::{self, Verdict};
use super::signatures::{self, Candidates};
use super::skip::Skip;
use super::{leftovers, one_runtime};
use crate::engine::Session;
use crate::launchers::Wanted;
use crate::launchers::signatures::Signatures;
use crate::prebuilt::{Folder, Mode, warn_of_compile};
use crate::product::{ModuleInfo, Part, Product, budget};
use crate::{Error, ErrorKind, Result};

pub(super) struct Unit<'a> {
    backend: &'a dyn Backend,
    cx: Context<'a>,
    pub steps: Steps,
    origin: Origin,
    /// The folder to update, or to compare a compile with.
    prebuilt: Option<Folder>,
}

/// Where a builder's code comes from.
enum Origin {
    /// The builder only imports objects.
    NoSources,
    Compiled,
    Prebuilt {
        product: Box<Product>,
        /// Otherwise a compiler, if there is one, overrules its signatures.
        is_confirmed: bool,
    },
    /// With the reason.
    Skipped(String),
    /// Only the compiler's front end runs.
    Checked,
}

impl<'a> Unit<'a> {
    /// Takes the prebuilt folder if it matches, and otherwise plans the steps.
    pub fn prepare(session: &'a Session<'a>, backend: &'a dyn Backend) -> Result<Self> {
        let mut unit = Self::new(session, backend)?;
        if unit.cx.sources.is_empty() {
            return Ok(unit);
        }
        let Some(folder) = prebuilt::open(&mut unit.cx, backend)? else {
            unit.plan(None)?;
            return Ok(unit);
        };
        match prebuilt::verify(&folder, &unit.cx, backend)? {
            Verdict::Use(product) => {
                let is_confirmed = prebuilt::has_confirmed_signatures(&folder);
                unit.origin = Origin::Prebuilt {
                    product,
                    is_confirmed,
                };
            }
            Verdict::Outdated(mismatch) => {
                unit.prebuilt = Some(folder);
                unit.plan(Some(mismatch))?;
            }
            Verdict::Compile => {
                unit.prebuilt = Some(folder);
                unit.plan(None)?;
            }
            Verdict::Unproven => {
                unit.plan_proof(&folder)?;
                unit.prebuilt = Some(folder);
            }
        }
        Ok(unit)
    }

    /// A unit with no steps yet.
    pub fn new(session: &'a Session<'a>, backend: &'a dyn Backend) -> Result<Self> {
        let cx = context(session, backend)?;
        let request = backend.request();
        if request.limits.jobs == Some(0) {
            return Err(Error::input("max_jobs() is 0").help("allow at least one job"));
        }
        if cx.sources.is_empty() && request.objects.is_empty() {
            let advice = if request.excludes.is_empty() {
                "call `file` or `files`"
            } else {
                "`exclude` left out every one"
            };
            return Err(Error::input(format!("`{}` has no source", request.name)).help(advice));
        }
        Ok(Self {
            backend,
            cx,
            steps: Steps::default(),
            origin: Origin::NoSources,
            prebuilt: None,
        })
    }

    /// Plans the compile that a folder is then compared with.
    fn plan_proof(&mut self, folder: &Folder) -> Result<()> {
        let cause = "Nothing can be compiled here to compare it with.";
        self.cx.may_compress = false;
        if let Err(error) = self.plan(None) {
            let must_be_renewed = prebuilt::must_be_renewed(folder, &self.cx, cause);
            return Err(must_be_renewed.caused_by("The compile cannot start", error));
        }
        if !matches!(self.origin, Origin::Compiled) {
            return Err(prebuilt::must_be_renewed(folder, &self.cx, cause));
        }
        Ok(())
    }

    /// Plans a build from source, unless it is skipped. `mismatch` says why the prebuilt folder cannot be used.
    pub fn plan(&mut self, mismatch: Option<Error>) -> Result<()> {
        if self.cx.sources.is_empty() {
            return Ok(());
        }
        if let Some(skip) = Skip::read(self.cx.env)? {
            self.origin = self.skipped_by_variable(skip);
            return Ok(());
        }
        if let Err(error) = self.plan_steps() {
            self.steps = Steps::default();
            self.origin = match self.folder_after(&error) {
                Some(origin) => origin,
                None => self.skipped_after(error, mismatch)?,
            };
            return Ok(());
        }
        if let Some(mismatch) = mismatch {
            warn_of_compile(self.cx.env, &mismatch);
        }
        self.origin = Origin::Compiled;
        Ok(())
    }

    fn plan_steps(&mut self) -> Result<()> {
        self.steps.plan(&self.cx, self.backend)?;
        // Only a compile needs them: a prebuilt crate may ship without some.
        self.cx.check_includes(&self.cx.includes)
    }

    /// Planning has failed. A prebuilt folder that was ignored may then serve after all.
    fn folder_after(&self, error: &Error) -> Option<Origin> {
        let folder = self.prebuilt.as_ref()?;
        if !folder.mode.falls_back_after(self.cx.env, error) {
            return None;
        }
        let Ok(Verdict::Use(product)) = prebuilt::compare(folder, &self.cx, self.backend) else {
            return None;
        };
        folder.warn_of_fallback(self.cx.env, error);
        Some(Origin::Prebuilt {
            product,
            is_confirmed: prebuilt::has_confirmed_signatures(folder),
        })
    }

    fn skipped_by_variable(&self, skip: Skip) -> Origin {
        let env = self.cx.env;
        // The variable is meant for editors, and is easily left set when a program is shipped.
        if env.cargo_var("PROFILE") == Some("release") && skip != Skip::ForDocs {
            env.warn(format!(
                "this release build has no code for `{}`: unset KERNELSMITH_SKIP to compile it",
                self.backend.request().name
            ));
        }
        if skip == Skip::AllButCheck {
            return Origin::Checked;
        }
        Origin::Skipped(skip.reason().into())
    }

    /// Planning has failed. That is a skip if only the toolchain is missing, and the author allows that.
    fn skipped_after(&self, error: Error, mismatch: Option<Error>) -> Result<Origin> {
        if error.kind() != ErrorKind::ToolchainMissing {
            return Err(error);
        }
        let request = self.backend.request();
        let is_updating = self.prebuilt.as_ref().is_some_and(Folder::is_updating);
        if !request.skip_if_missing || is_updating {
            return Err(match mismatch {
                Some(mismatch) => mismatch.caused_by("It cannot be compiled here", error),
                None => error,
            });
        }
        let env = self.cx.env;
        if let Some(mismatch) = mismatch {
            env.warn(mismatch.to_string());
        }
        let cause = error.headline();
        env.warn(format!("skipped `{}`: {cause}", request.name));
        // No directive can say "when a toolchain appears".
        env.watch_list().always_rerun();
        Ok(Origin::Skipped(format!("its build was skipped: {cause}")))
    }

    /// Call it when a step has failed. It fails with the front end's error, if that says more.
    pub fn explain(&mut self, error: &Error) -> Result<()> {
        if matches!(self.origin, Origin::Compiled) && self.backend.front_end_explains(error) {
            self.steps.check(&self.cx, self.backend, None)?;
        }
        Ok(())
    }

    /// Call it once the steps have run. Also returns the launchers or the declarations to generate.
    pub fn finish(mut self) -> Result<(Part, Option<Wanted>)> {
        let backend = self.backend;
        let request = backend.request();
        let skipped = match &self.origin {
            Origin::Skipped(reason) => Some(reason.clone()),
            Origin::Checked => Some(Skip::AllButCheck.reason().into()),
            Origin::Compiled | Origin::Prebuilt { .. } | Origin::NoSources => None,
        };
        let checked_in = signatures::checked_in(&self.cx, request, skipped.is_some())?;
        let (compiled, from_compiler) = self.product(checked_in.as_ref())?;
        let cx = &self.cx;

        // A check compiles only for a folder that it could not prove otherwise.
        if let Some(folder) = &self.prebuilt
            && folder.mode == Mode::Check
        {
            prebuilt::prove(folder, cx, &compiled)?;
        }
        let mut product = compiled.clone();
        add_imports(&mut product, cx, backend)?;
        let candidates = Candidates {
            from_compiler,
            checked_in,
            is_skipped: skipped.is_some(),
        };
        let launchers = signatures::wanted(cx, backend, &compiled, candidates)?;
        if skipped.is_none() {
            budget::enforce(cx.env, &request.name, &request.requirements, &product)?;
            if let Some(folder) = &self.prebuilt
                && folder.is_updating()
            {
                self.steps.update_folder(folder, cx, backend, &compiled)?;
            }
        }
        if let Some(runtime) = backend.linked_runtime(&product) {
            one_runtime::link_marker(cx, &request.name, &runtime)?;
        }
        leftovers::remove_unmade(&cx.out_dir, [product.files(), self.steps.paths()].concat());
        let part = Part {
            name: request.name.clone(),
            product,
            steps_run: self.steps.count_run(),
            skipped,
        };
        Ok((part, launchers))
    }

    /// What the builder's own sources give, and their signatures if the compiler was asked.
    fn product(
        &mut self,
        checked_in: Option<&Signatures>,
    ) -> Result<(Product, Option<Signatures>)> {
        let cx = &self.cx;
        match std::mem::replace(&mut self.origin, Origin::NoSources) {
            Origin::NoSources => Ok((Product::default(), None)),
            Origin::Compiled => self.steps.read_back(cx, self.backend, checked_in),
            Origin::Prebuilt {
                product,
                is_confirmed,
            } => {
                let mut signatures = None;
                if !is_confirmed && self.backend.request().launchers.is_some() {
                    let may_run_tools =
                        matches!(Skip::read(cx.env)?, None | Some(Skip::AllButCheck));
                    if may_run_tools {
                        signatures =
                            self.steps
                                .confirm_signatures(cx, self.backend, checked_in, &product);
                    }
                }
                Ok((*product, signatures))
            }
            Origin::Skipped(_) => Ok((self.with_empty_modules(Product::default())?, None)),
            Origin::Checked => self.check(checked_in),
        }
    }

    /// Runs the front end in place of the compile. With no toolchain, the builder is only skipped.
    fn check(&mut self, checked_in: Option<&Signatures>) -> Result<(Product, Option<Signatures>)> {
        let checked = self.steps.check(&self.cx, self.backend, checked_in);
        if let Err(error) = &checked
            && error.kind() == ErrorKind::ToolchainMissing
        {
            let name = &self.backend.request().name;
            let warning = format!("`{name}` was not checked: {}", error.headline());
            self.cx.env.warn(warning);
            return Ok((self.with_empty_modules(Product::default())?, None));
        }
        // That says more than the compiler's error about a header.
        self.cx.check_includes(&self.cx.includes)?;
        let (planned, signatures) = checked?;
        Ok((self.with_empty_modules(planned)?, Some(signatures)))
    }

    /// Adds the modules that a build would make, with no code.
    fn with_empty_modules(&self, mut product: Product) -> Result<Product> {
        for name in self.backend.module_names(&self.cx)? {
            let objects = Vec::new();
            product.modules.push(ModuleInfo { name, objects });
        }
        Ok(product)
    }
}
