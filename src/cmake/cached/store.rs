//! Restoring a result in place of a tree's first build, and storing what that build made.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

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
use crate::cmake::file_api::{Model, is_object};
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

/// The cache's view of one tree that has just been configured.
pub(in crate::cmake) struct Cached<'a> {
    cache: &'a Cache,
    tree: &'a Tree<'a>,
    settings: &'a Settings,
    roots: PathRoots,
    /// The tree's files as the configure left them.
    generated: Times,
    expansions: Vec<Expansion>,
    /// Whether building the targets runs a custom command.
    has_commands: bool,
    key: Key,
    /// That of `key`. It selects the entries.
    digest: String,
}

pub(in crate::cmake) enum Lookup {
    /// The targets are in place and installed.
    Hit(Hit),
    /// The tree is as it was.
    Miss,
    /// A miss that has changed the configured files, so the tree must start over.
    Spoiled,
}

pub(in crate::cmake) struct Hit {
    /// The files that the restore and the custom commands added to the tree.
    pub added: Vec<PathBuf>,
    /// The files that the stored build read.
    pub read: Vec<PathBuf>,
    /// Whether removing `added` gives the tree as it was configured.
    pub is_untouched: bool,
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
        let setup = gpu::setup(tree)?;
        let others = [source.to_owned(), session.roots.build_dir().to_owned()];
        let roots = PathRoots::new(session.env, &tree.home)
            .with_foreign("CMAKE", &others)
            .with_foreign("TOOLKIT", &setup.roots);
        let closure = model.closure(targets)?;
        let has_commands = commands::any_in(model, targets)?;

        let prepare = || -> Result<Self, Reason> {
            check_custom_commands(model, &closure, configure, has_commands)?;
            let mut expansions = Vec::new();
            for invocation in invocations(&closure) {
                expansions.push(invocation.expand(tree, model)?);
            }
            let generated = generated::list(tree);
            let mut key = Key::new(generated::digests(tree, &roots, &generated), targets);
            let mut scripts = generated::scripts_in_commands(tree, &generated);
            // A compiler is keyed with the toolkit that it may lie in.
            scripts.retain(|script| !model.compilers.contains(script));
            key.add_tools(tree, model, &setup, &expansions, scripts, &roots)?;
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
                tree.verbose(&format!("is not cached, since {reason}"));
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

    /// Where the cache keeps this project's last stored key, which serves only to explain a miss.
    fn note_key(&self) -> String {
        let package = self.tree.session.env.cargo_var("CARGO_PKG_NAME");
        digest(format!("cmake key {package:?} {}", self.tree.name).as_bytes())
    }

    pub fn restore(&self, model: &Model, targets: &[String]) -> Lookup {
        let tree = self.tree;
        let (mut candidates, mut why_not) = self.candidates();
        for _ in 0..MAX_TRIES {
            if candidates.is_empty() {
                break;
            }
            let (entry, text) = candidates.remove(0);
            let result = self.try_entry(&entry, model, targets);
            let (added, is_untouched) = generated::added_since(tree, &self.generated);
            match result.and_then(|()| self.check_headers(&entry, &added)) {
                Ok(()) => {
                    let blobs = entry.blobs().into_iter().map(|(digest, _)| digest);
                    self.cache.mark_used(&self.digest, &text, blobs);
                    tree.verbose("comes from the cache");
                    let read = entry.inputs.files().into_iter().map(Into::into).collect();
                    return Lookup::Hit(Hit {
                        added,
                        read,
                        is_untouched,
                    });
                }
                Err(reason) => why_not = Some(reason),
            }
            if !is_untouched {
                return Lookup::Spoiled;
            }
            // The custom commands have run, so what they made shows which other entry is worth a try.
            candidates.retain(|(other, _)| other.made.first_change(self.observer()).is_none());
            tree.remove_restored(&added);
        }
        let reason = why_not.unwrap_or_else(|| self.why_no_entry());
        tree.verbose(&format!("is built, since {reason}"));
        Lookup::Miss
    }

    /// The entries whose inputs are unchanged, each with its text, and why the first other one does not hold.
    fn candidates(&self) -> (Vec<(Entry, String)>, Option<Reason>) {
        let mut candidates = Vec::new();
        let mut why_not = None;
        for text in self.cache.entries(&self.digest) {
            let Some(entry) = Entry::parse(&text, &self.roots) else {
                continue;
            };
            if let Some(change) = entry.inputs.first_change(self.observer()) {
                why_not.get_or_insert_with(|| change.describe(&self.roots));
                continue;
            }
            candidates.push((entry, text));
            // Only what custom commands make can tell one such entry from another.
            if !self.has_commands {
                break;
            }
        }
        (candidates, why_not)
    }

    fn why_no_entry(&self) -> Reason {
        let last = self.cache.note(&self.note_key());
        match last.and_then(|text| self.key.difference_from(&text)) {
            Some(part) => format!("{part} is not as in the last build that was stored"),
            None => "the cache has no result for it".into(),
        }
    }

    /// Restores the targets, runs all that the cache does not stand in for, and compares.
    fn try_entry(&self, entry: &Entry, model: &Model, targets: &[String]) -> Result<(), Reason> {
        let tree = self.tree;
        tree.forget_sources();
        for (path, output) in &entry.outputs {
            if !stays_in_tree(tree, path, output) || output.restore(self.cache, path).is_err() {
                return Err(format!("{} could not be restored", fs::file_name(path)));
            }
        }
        if self.has_commands {
            self.run_custom_commands(entry, model, targets)?;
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

    /// Fails if a command needs more than the restored files, or writes to one of them.
    fn run_custom_commands(
        &self,
        entry: &Entry,
        model: &Model,
        targets: &[String],
    ) -> Result<(), Reason> {
        let mut restored = Vec::new();
        for (path, _) in &entry.outputs {
            restored.push(FileState::of(path).ok());
        }
        commands::run_alone(self.tree, model, targets)
            .map_err(|_| "its custom commands fail without the rest of the build")?;
        for ((path, output), restored) in entry.outputs.iter().zip(restored) {
            // Equal bytes prove nothing here: what was stored holds the command's last edit.
            let was_written = FileState::of(path).ok() != restored;
            if was_written || Output::read(path).as_ref() != Some(output) {
                return Err(format!("a custom command changes {}", fs::file_name(path)));
            }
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
        for file in added {
            if is_generated_header(file) && !known.contains(file.as_path()) {
                return Err(format!("the generated {} appeared", fs::file_name(file)));
            }
        }
        Ok(())
    }

    /// Stores the result of a build that began at `started`, or says why it cannot be stored.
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
        build.check_depfiles()?;
        let outputs = outputs::paths(model, &closure);
        if let Some(path) = outputs.iter().find(|path| !tree.owns(path)) {
            return Err(format!("it makes {}, outside its tree", path.display()));
        }

        let mut entry = self.observe_inputs(&build, &outputs, started)?;
        for path in outputs {
            let output = Output::read(&path).ok_or(format!("{} is no file", path.display()))?;
            entry.outputs.push((path, output));
        }
        for file in fs::files_below(tree.prefix) {
            let name = file.strip_prefix(tree.prefix).unwrap_or(&file);
            entry.installed.push(fs::with_slashes(name));
        }
        self.cache
            .store(&self.digest, &entry.to_text(&self.roots), &entry.blobs());
        self.cache.set_note(&self.note_key(), &self.key.to_text());
        Ok(())
    }

    /// An entry with all that the build read, and no outputs yet.
    fn observe_inputs(
        &self,
        build: &Build<'_>,
        outputs: &BTreeSet<PathBuf>,
        started: u128,
    ) -> Result<Entry, Reason> {
        let tree = self.tree;
        let observer = self.observer();
        let mut read = build.read_files();
        // `check_headers` must know every generated header, also those that nothing included.
        let (added, _) = generated::added_since(tree, &self.generated);
        read.extend(added.into_iter().filter(|file| is_generated_header(file)));
        read.retain(|file| !outputs.contains(file) && !is_cmakes_own(tree, file));

        // What the build itself wrote can be compared only after the custom commands have run again.
        let mut made = Vec::new();
        let mut earlier = Vec::new();
        for file in &read {
            if tree.owns(file) && self.generated.get(file) != Some(&written_at(file)) {
                made.push(file.as_path());
            } else {
                earlier.push(file.as_path());
            }
        }
        let mut entry = Entry {
            made: InputSet::of_files(observer, made.into_iter()),
            ..Entry::default()
        };

        let inputs = &mut entry.inputs;
        // The roots come first, since they are the cheapest to check.
        inputs.observations = build.embedded_roots(outputs);
        inputs.extend(InputSet::of_files(observer, earlier.into_iter()));
        inputs.extend(build.observe_search(started)?);
        if let Some(file) = inputs.changed_since(observer, started) {
            return Err(format!("{} changed while it was built", file.display()));
        }
        Ok(entry)
    }
}

/// Whether an output, and what it links to, lie in the tree. An entry may come from a server.
fn stays_in_tree(tree: &Tree<'_>, path: &Path, output: &Output) -> bool {
    // With links resolved, since the entry's earlier outputs may be links.
    let around_prefix = tree.prefix.parent().unwrap_or(tree.prefix);
    let own_dirs = [fs::resolved(&tree.home), fs::resolved(around_prefix)];
    let is_inside = |path: &Path| {
        let real = fs::resolved(path);
        own_dirs.iter().any(|dir| real.starts_with(dir)) && !real.iter().any(|part| part == "..")
    };
    let Some(dir) = path.parent() else {
        return false;
    };
    if !tree.owns(path) || path.file_name().is_none() || !is_inside(dir) {
        return false;
    }
    match output {
        Output::Link(target) => is_inside(&dir.join(target)),
        Output::File { .. } => true,
    }
}

/// Fails if the custom commands of these targets cannot be run apart from their compiles and links.
fn check_custom_commands(
    model: &Model,
    targets: &[&Value],
    configure: &LastConfigure,
    has_commands: bool,
) -> Result<(), Reason> {
    if has_commands && !commands::can_run_alone(model) {
        return Err("it has custom commands, and its generator is not Ninja".into());
    }
    if has_commands && commands::any_reads_objects(model) {
        return Err("a custom command reads objects, which the cache does not keep".into());
    }
    for name in targets.iter().filter_map(|target| target["name"].as_str()) {
        if configure.targets_with_commands.contains(name) {
            return Err(format!("a custom command is part of the link of `{name}`"));
        }
    }
    Ok(())
}

fn is_generated_header(file: &Path) -> bool {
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
    let is_generated_source = name.starts_with("cmake_pch") || name.starts_with("unity_");
    is_in_target_dir && (is_object(&name) || is_generated_source)
}
