//! Restoring a result in place of a tree's first build, and storing what that build made.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::compilers::invocations;
use super::entry::Entry;
use super::inputs::Build;
use super::key::Key;
use super::outputs::Output;
use super::{generated, outputs};
use crate::Result;
use crate::cmake::build::files::BuildFiles;
use crate::cmake::build::{commands, install};
use crate::cmake::configure::gpu;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::Model;
use crate::cmake::link::usage::is_header;
use crate::cmake::settings::Settings;
use crate::cmake::sources::written_at;
use crate::cmake::state::{LastConfigure, Times};
use crate::engine::cache::Cache;
use crate::engine::{Expansion, Reason};
use crate::inputs::{FileState, InputSet, Observer, PathRoots};
use crate::util::{digest, fs};

/// Each try runs the custom commands, which may be slow.
const MAX_TRIES: usize = 2;

pub(in crate::cmake) struct Cached<'a> {
    cache: &'a Cache,
    tree: &'a Tree<'a>,
    settings: &'a Settings,
    roots: PathRoots,
    /// The tree's files as the configure left them.
    generated: Times,
    expansions: Vec<Expansion>,
    has_commands: bool,
    key: Key,
    digest: String,
}

pub(in crate::cmake) enum Lookup {
    /// The targets are in place and installed.
    Hit {
        added: Vec<PathBuf>,
        read: Vec<PathBuf>,
        /// Whether removing `added` gives the tree as it was configured.
        is_untouched: bool,
    },
    /// The tree is as it was.
    Miss,
    /// A miss, after which the tree must start over.
    Spoiled,
}

impl<'a> Cached<'a> {
    /// For a tree in which nothing has been built. `None` if its results cannot be cached.
    ///
    /// `source` is the user's source directory, of which the tree may build a copy.
    pub fn new(
        cache: &'a Cache,
        tree: &'a Tree<'a>,
        settings: &'a Settings,
        source: &Path,
        configure: &LastConfigure,
        model: &Model,
        targets: &[String],
    ) -> Result<Option<Self>> {
        let session = tree.session;
        let answer = gpu::answer(tree)?;
        let others = [source.to_owned(), session.roots.build_dir().to_owned()];
        let roots = PathRoots::new(session.env, &tree.home)
            .with_foreign("CMAKE", &others)
            .with_foreign("TOOLKIT", &answer.roots);
        let closure = model.closure(targets)?;
        let has_commands = commands::are_in(model, targets)?;

        let prepare = || -> Result<Self, Reason> {
            if has_commands && !commands::can_run_alone(model) {
                return Err("it has custom commands, and its generator is not Ninja".into());
            }
            if has_commands && commands::name_objects(model) {
                return Err("a custom command reads objects, which the cache does not keep".into());
            }
            for name in closure.iter().filter_map(|target| target["name"].as_str()) {
                if configure.targets_with_commands.contains(name) {
                    return Err(format!("a custom command is part of the link of `{name}`"));
                }
            }
            let mut expansions = Vec::new();
            for invocation in invocations(&closure) {
                expansions.push(invocation.expand(tree, model)?);
            }
            let generated = generated::list(tree);
            let mut key = Key::new(generated::digests(tree, &roots, &generated), targets);
            let mut scripts = generated::scripts_in_commands(tree, &generated);
            // A compiler is keyed with the toolkit that it may lie in.
            scripts.retain(|script| !model.compilers.contains(script));
            key.add_tools(tree, model, &answer, &expansions, scripts, &roots)?;
            Ok(Self {
                cache,
                tree,
                settings,
                roots,
                generated,
                expansions,
                has_commands,
                digest: digest(key.to_text().as_bytes()),
                key,
            })
        };
        match prepare() {
            Ok(cached) => Ok(Some(cached)),
            Err(reason) => {
                tree.note(&format!("is not cached, since {reason}"));
                Ok(None)
            }
        }
    }

    fn observer(&self) -> Observer<'_> {
        Observer {
            roots: &self.roots,
            ..self.tree.session.observer()
        }
    }

    /// Names the note that holds the key of the last result that was stored under this name.
    fn note_key(&self) -> String {
        let package = self.tree.session.env.cargo_var("CARGO_PKG_NAME");
        digest(format!("cmake key {package:?} {}", self.tree.name).as_bytes())
    }

    pub fn restore(&self, model: &Model, targets: &[String]) -> Lookup {
        let tree = self.tree;
        let mut reasons = Vec::new();
        let mut candidates = Vec::new();
        for text in self.cache.entries(&self.digest) {
            let Some(entry) = Entry::parse(&text, &self.roots) else {
                continue;
            };
            match entry.inputs.first_change(self.observer()) {
                Some(change) => reasons.push(change.describe(&self.roots)),
                None => candidates.push((entry, text)),
            }
            // Only what custom commands make can tell one such entry from another.
            if !candidates.is_empty() && !self.has_commands {
                break;
            }
        }

        for _ in 0..MAX_TRIES {
            if candidates.is_empty() {
                break;
            }
            let (entry, text) = candidates.remove(0);
            let result = self.put_back(&entry, model, targets);
            let (added, is_untouched) = generated::added_since(tree, &self.generated);
            if let Err(reason) = result.and_then(|()| self.check_headers(&entry, &added)) {
                reasons.insert(0, reason);
            } else {
                // This marks the entry as used.
                self.cache.store(&self.digest, &text, &[]);
                tree.note("comes from the cache");
                let read = entry.inputs.files().into_iter().map(Into::into).collect();
                return Lookup::Hit {
                    added,
                    read,
                    is_untouched,
                };
            }
            if !is_untouched {
                return Lookup::Spoiled;
            }
            candidates.retain(|(other, _)| other.made.first_change(self.observer()).is_none());
            tree.remove_restored(&added);
        }
        let reason = reasons
            .into_iter()
            .next()
            .unwrap_or_else(|| self.why_no_entry());
        tree.note(&format!("is built, since {reason}"));
        Lookup::Miss
    }

    fn why_no_entry(&self) -> Reason {
        let last = self.cache.note(&self.note_key());
        match last.and_then(|text| self.key.difference_from(&text)) {
            Some(part) => format!("{part} is not as in the last build that was stored"),
            None => "the cache has no result for it".into(),
        }
    }

    /// Restores the targets, runs all that the cache does not stand in for, and compares.
    fn put_back(&self, entry: &Entry, model: &Model, targets: &[String]) -> Result<(), Reason> {
        let tree = self.tree;
        tree.forget_sources();
        for (path, output) in &entry.outputs {
            let is_in_tree = tree.owns(path) && !path.iter().any(|part| part == "..");
            if !is_in_tree || output.restore(self.cache, path).is_err() {
                return Err(format!("{} could not be restored", fs::file_name(path)));
            }
        }
        if self.has_commands {
            let state_of = |(path, _): &(PathBuf, Output)| FileState::of(path).ok();
            let restored: Vec<_> = entry.outputs.iter().map(state_of).collect();
            commands::run_alone(tree, model, targets)
                .map_err(|_| "its custom commands fail without the rest of the build")?;
            for ((path, output), restored) in entry.outputs.iter().zip(restored) {
                // Equal bytes prove nothing here: what was stored holds the command's last edit.
                let was_written = FileState::of(path).ok() != restored;
                if was_written || Output::read(path).as_ref() != Some(output) {
                    return Err(format!("a custom command changes {}", fs::file_name(path)));
                }
            }
        }
        if let Some(change) = entry.made.first_change(self.observer()) {
            return Err(format!("the generated {}", change.describe(&self.roots)));
        }
        let installed = install::install(tree, model, self.settings);
        if installed.is_err() || !self.installs_all_of(entry) {
            return Err("it installs a file that the cache does not keep".into());
        }
        Ok(())
    }

    fn installs_all_of(&self, entry: &Entry) -> bool {
        let prefix = self.tree.prefix;
        entry
            .installed
            .iter()
            .all(|name| prefix.join(name).symlink_metadata().is_ok())
    }

    /// A header that no command made before may hide another.
    fn check_headers(&self, entry: &Entry, added: &[PathBuf]) -> Result<(), Reason> {
        let known: HashSet<_> = entry.made.files().into_iter().collect();
        match added
            .iter()
            .find(|file| is_made_header(file) && !known.contains(file.as_path()))
        {
            Some(file) => Err(format!("the generated {} appeared", fs::file_name(file))),
            None => Ok(()),
        }
    }

    /// `started` is when the build began.
    pub fn store(
        &self,
        model: &Model,
        targets: &[String],
        files: &BuildFiles,
        started: u128,
    ) -> Result<(), Reason> {
        let tree = self.tree;
        let observer = self.observer();
        let closure = model.closure(targets).map_err(|error| error.to_string())?;
        let build = Build {
            tree,
            observer,
            model,
            targets: &closure,
            files,
            expansions: &self.expansions,
        };
        build.check_lists()?;
        let outputs = outputs::paths(model, &closure);
        if let Some(path) = outputs.iter().find(|path| !tree.owns(path)) {
            return Err(format!("it makes {}, outside its tree", path.display()));
        }

        let mut read = build.read_files();
        let (added, _) = generated::added_since(tree, &self.generated);
        read.extend(added.into_iter().filter(|file| is_made_header(file)));
        read.retain(|file| !outputs.contains(file) && !is_cmakes_own(tree, file));
        let (made, earlier): (Vec<_>, Vec<_>) =
            read.iter().map(PathBuf::as_path).partition(|file| {
                tree.owns(file) && self.generated.get(*file) != Some(&written_at(file))
            });
        let mut entry = Entry {
            made: InputSet::of_files(observer, made.into_iter()),
            ..Entry::default()
        };
        // The roots come first, since they are the cheapest to check.
        entry.inputs.observations = build.ties(&outputs);
        entry
            .inputs
            .extend(InputSet::of_files(observer, earlier.into_iter()));
        entry.inputs.extend(build.observe_search(started)?);
        if let Some(file) = entry.inputs.changed_since(observer, started) {
            return Err(format!("{} changed while it was built", file.display()));
        }

        for path in outputs {
            let output = Output::read(&path).ok_or(format!("{} is no file", path.display()))?;
            entry.outputs.push((path, output));
        }
        for file in fs::files_below(tree.prefix) {
            let name = file.strip_prefix(tree.prefix).unwrap_or(&file);
            entry.installed.push(fs::with_slashes(name));
        }
        let mut blobs = Vec::new();
        for (path, output) in &entry.outputs {
            if let Output::File { digest, .. } = output {
                blobs.push((digest.as_str(), path.as_path()));
            }
        }
        self.cache
            .store(&self.digest, &entry.to_text(&self.roots), &blobs);
        self.cache.set_note(&self.note_key(), &self.key.to_text());
        Ok(())
    }
}

fn is_made_header(file: &Path) -> bool {
    file.extension().is_some() && is_header(file) && !file.iter().any(|part| part == "CMakeFiles")
}

/// Objects, and the sources of a precompiled header or a unity build. The key stands for them all.
fn is_cmakes_own(tree: &Tree<'_>, file: &Path) -> bool {
    let Ok(relative) = file.strip_prefix(tree.build_dir()) else {
        return false;
    };
    let is_in_target_dir = relative
        .iter()
        .any(|part| part.to_string_lossy().ends_with(".dir"));
    let name = fs::file_name(file);
    let is_object = name.ends_with(".o") || name.ends_with(".obj");
    is_in_target_dir && (is_object || name.starts_with("cmake_pch") || name.starts_with("unity_"))
}
