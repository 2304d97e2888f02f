//! Bringing one tree up to date: configure if that is due, restore or build, and install.

use super::build::files::BuildFiles;
use super::build::{hip_headers, install, record, run, targets, watch};
use super::built::Built;
use super::cached::{Cached, Hit, Lookup};
use super::configure::run::configure;
use super::configure::tree::Tree;
use super::configure::{compiler_wrapper, gpu};
use super::decide::{Decision, decide, outdated_by_configure};
use super::file_api::Model;
use super::settings::Settings;
use super::state::{Contents, State};
use super::{mirror, sources};
use crate::Result;
use crate::inputs::DirSnapshot;

/// A tree, and what the user wants of it.
pub(super) struct Update<'a> {
    pub tree: &'a Tree<'a>,
    pub settings: &'a Settings,
    pub link_targets: &'a [String],
    /// The user's source directory, of which the tree may build a copy.
    pub original: &'a DirSnapshot,
    pub uses_cache: bool,
}

impl Update<'_> {
    pub fn run(&self) -> Result<Built> {
        let tree = self.tree;
        let mut state = State::read(&tree.home);
        let result = match self.prepare(&mut state) {
            Ok(model) => self.restore_or_build(&mut state, model),
            Err(error) => Err(error),
        };
        // After a failure too, so that Cargo runs the script again once the cause is mended.
        watch::watch_configure(tree, &state);
        if result.is_err() || self.is_copy() {
            watch::watch_sources(tree.session.env, self.original);
        }
        result
    }

    pub fn is_copy(&self) -> bool {
        self.tree.source != self.original.root
    }

    /// The snapshot against which new files among the sources are found.
    ///
    /// For the user's directory it is from before the configure, which may write there too. Cargo does not watch
    /// a copy, so there the later one serves.
    fn at_start<'s>(&'s self, configured: &'s DirSnapshot) -> &'s DirSnapshot {
        if self.is_copy() {
            configured
        } else {
            self.original
        }
    }

    /// Leaves a tree that is configured, and in which nothing came from the cache.
    fn prepare(&self, state: &mut State) -> Result<Model> {
        let tree = self.tree;
        if self.is_copy() {
            mirror::update(tree.session, self.original, tree.source)?;
        }
        match decide(tree, state)? {
            Decision::Reuse => {
                if let Contents::Restored(files) = &state.contents {
                    tree.remove_restored(files);
                    state.contents = Contents::Nothing;
                }
                match tree.model() {
                    Ok(model) => Ok(model),
                    Err(_) => self.start_over(state, "CMake's description of it is damaged"),
                }
            }
            Decision::Configure(reason) => self.configure_again(state, &reason),
            Decision::StartOver(reason) => self.start_over(state, &reason),
        }
    }

    fn configure_again(&self, state: &mut State, reason: &str) -> Result<Model> {
        let tree = self.tree;
        tree.verbose(&format!("is configured again, since {reason}"));
        // If this configure fails or is killed, the next run must do it again.
        state.configure.key.clear();
        state.write(&tree.home)?;
        let earlier_outputs = state.configure.outputs.clone();
        let model = configure(tree, &mut state.configure)?;
        match outdated_by_configure(&earlier_outputs, state) {
            Some(reason) => self.start_over(state, &reason),
            None => Ok(model),
        }
    }

    fn start_over(&self, state: &mut State, reason: &str) -> Result<Model> {
        let tree = self.tree;
        // The tree counts as unknown until a later step records what it holds.
        *state = State::default();
        state.write(&tree.home)?;
        if tree.build_dir().exists() {
            tree.verbose(&format!("starts over, since {reason}"));
            tree.remove_build_dir()?;
            if self.is_copy() {
                mirror::renew(tree.session, self.original, tree.source)?;
            }
        }
        let model = configure(tree, &mut state.configure)?;
        state.contents = Contents::Nothing;
        Ok(model)
    }

    fn restore_or_build(&self, state: &mut State, mut model: Model) -> Result<Built> {
        let tree = self.tree;
        let mut targets = self.targets(&model)?;
        gpu::warn_of_default(tree, &model, &targets)?;
        let mut cached = self.cached(state, &model, &targets)?;
        let mut lookup = Lookup::Miss;
        if let Some(cached) = &cached {
            // A restore that is killed leaves files of which there is no list.
            State::default().write(&tree.home)?;
            lookup = cached.restore(&model, &targets);
        }
        match lookup {
            Lookup::Hit(hit) => {
                self.record_hit(state, &model, &targets, hit)?;
                return Built::of(tree, &model, &targets);
            }
            Lookup::Spoiled => {
                model = self.start_over(state, "its custom commands changed a generated file")?;
                targets = self.targets(&model)?;
                cached = self.cached(state, &model, &targets)?;
            }
            Lookup::Miss => {}
        }
        self.build(state, &model, &targets, cached.as_ref())?;
        Built::of(tree, &model, &targets)
    }

    /// Records and watches what a restored build read, as [`Self::build`] does for a real one.
    fn record_hit(
        &self,
        state: &mut State,
        model: &Model,
        targets: &[String],
        hit: Hit,
    ) -> Result<()> {
        let tree = self.tree;
        state.contents = if hit.is_untouched {
            Contents::Restored(hit.added)
        } else {
            Contents::Unknown
        };
        let mut files = BuildFiles::of_model(tree, model, targets);
        files.add_compiled(hit.read);
        let sources = tree.sources();
        watch::watch_build(tree, self.at_start(&sources), &sources, &mut files, state);
        state.write(&tree.home)?;
        self.warn_of_written_sources(&sources);
        Ok(())
    }

    fn targets(&self, model: &Model) -> Result<Vec<String>> {
        let to_build = &self.settings.build_targets;
        targets::wanted(self.tree, model, self.link_targets, to_build)
    }

    /// The cache has a part only in a tree's first build. Later ones keep objects that we cannot vouch for.
    fn cached(
        &self,
        state: &State,
        model: &Model,
        targets: &[String],
    ) -> Result<Option<Cached<'_>>> {
        let tree = self.tree;
        if !self.uses_cache {
            return Ok(None);
        }
        let Some(cache) = &tree.session.cache else {
            return Ok(None);
        };
        if state.contents != Contents::Nothing {
            tree.verbose("is not cached, since its tree holds the objects of an earlier build");
            return Ok(None);
        }
        let source = &self.original.root;
        Cached::new(
            cache,
            tree,
            self.settings,
            source,
            &state.configure,
            model,
            targets,
        )
    }

    fn build(
        &self,
        state: &mut State,
        model: &Model,
        targets: &[String],
        cached: Option<&Cached<'_>>,
    ) -> Result<()> {
        let tree = self.tree;
        // This is what the tree holds if the build is killed. Ninja logs which commands ended, but make
        // would take a half-written object for a finished one.
        state.contents = match tree.tools.ninja {
            Some(_) => Contents::Objects,
            None => Contents::Unknown,
        };
        state.write(&tree.home)?;
        hip_headers::remove_stale_objects(tree, model, &state.build.device_headers)?;
        let started = sources::now(&tree.home)?;
        let before = tree.sources();
        let result = run::build(tree, model, targets, &[])
            .and_then(|()| install::install(tree, model, self.settings));

        compiler_wrapper::warn_of_failure(tree);

        // A build that failed may still have made objects, so its inputs are recorded before the error is returned.
        let mut files = BuildFiles::of_build(tree, model, targets);
        state.build.device_headers = hip_headers::observe(tree);
        let device_headers = state.build.device_headers.files();
        files.add_compiled(device_headers.into_iter().map(Into::into).collect());
        let after = tree.sources();
        watch::watch_build(tree, self.at_start(&before), &after, &mut files, state);
        record::record(tree, &before, &files, &mut state.build);
        state.build.ended = sources::now(&tree.home)?;
        state.contents = if record::missed_a_change(tree, &files, started) {
            Contents::Unknown
        } else {
            Contents::Objects
        };
        state.write(&tree.home)?;
        result?;

        self.warn_of_written_sources(&after);
        if let Some(cached) = cached {
            // We cannot tell which version of such a file the build read.
            if !self.is_copy() && after.files != before.files {
                tree.verbose("is not cached, since its sources changed while it was built");
            } else if let Err(reason) = cached.store(model, targets, &files, started) {
                tree.verbose(&format!("is not cached, since {reason}"));
            }
        }
        Ok(())
    }

    fn warn_of_written_sources(&self, after: &DirSnapshot) {
        if self.is_copy() {
            return;
        }
        let env = self.tree.session.env;
        for (file, time) in &after.files {
            if self.original.files.get(file) != Some(time) {
                env.warn(format!(
                    "{} changed while `{}` was built: \
                     if the project writes among its sources, call `copy_source(true)`",
                    env.show(file),
                    self.tree.name
                ));
                return;
            }
        }
    }
}
