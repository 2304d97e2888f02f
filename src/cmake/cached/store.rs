//! Restoring a result in place of a first build, and storing one after each build.

use std::path::{Path, PathBuf};
use std::thread::Scope;

use super::entry::Entry;
use super::key::{self, UsedTools};
use super::outputs::Output;
use super::{inputs, outputs, unseen};
use crate::cmake::build::{Finished, watch_sources};
use crate::cmake::built::Built;
use crate::cmake::configure::tree::Tree;
use crate::cmake::settings::Settings;
use crate::engine::cache::Cache;
use crate::inputs::{DirSnapshot, Observation, PathRoots};
use crate::util::{fs, os};
use crate::{Error, Result};

pub(in crate::cmake) struct Cached<'a> {
    cache: &'a Cache,
    tree: &'a Tree<'a>,
    /// The user's source directory, of which the tree may build a copy.
    sources: &'a DirSnapshot,
    source_files: Vec<PathBuf>,
    /// The configuration's own directory, which holds `prefix`.
    dir: &'a Path,
    prefix: &'a Path,
    roots: PathRoots,
    request: String,
}

impl<'a> Cached<'a> {
    /// `None` if the cache is off.
    pub fn new(
        tree: &'a Tree<'a>,
        settings: &Settings,
        sources: &'a DirSnapshot,
        prefix: &'a Path,
    ) -> Option<Self> {
        let roots = tree
            .session
            .roots
            .with_foreign("CMAKE", &[sources.root.clone(), tree.home.clone()]);
        Some(Self {
            cache: tree.session.cache.as_ref()?,
            source_files: inputs::source_files(tree, sources),
            request: key::of_request(tree, &roots, settings, &sources.root),
            dir: prefix.parent()?,
            tree,
            sources,
            prefix,
            roots,
        })
    }

    /// The time by the file system's clock. An input that changes from now on may be read in either version.
    pub fn now(dir: &Path) -> Result<u128> {
        let file = dir.join("started");
        let read_clock = || -> Result<u128> {
            fs::write(&file, fs::unique_name())?;
            Ok(os::changed_at(
                &file.metadata().map_err(Error::io("read", &file))?,
            ))
        };
        // The clock moves in ticks, and what the build script has just written must count as older.
        let first = read_clock()?;
        for _ in 0..20 {
            let now = read_clock()?;
            if now != first {
                return Ok(now);
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Ok(first)
    }

    /// Storing a result takes the digest of every source. CMake configures on one core, so this
    /// reads them meanwhile. A file that changes afterwards is read again.
    pub fn read_sources_ahead<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (observer, files) = (self.tree.session.observer(), &self.source_files);
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            for file in files {
                let _ = observer.files.digest(file);
            }
        });
    }

    fn is_ours(&self, path: &Path) -> bool {
        path.starts_with(self.dir) || path.starts_with(&self.tree.home)
    }

    /// `None` means that the tree must be built.
    pub fn restore(&self) -> Result<Option<Built>> {
        let tree = self.tree;
        let used = self
            .cache
            .note(&self.request)
            .and_then(|text| UsedTools::parse(&text, &self.roots));
        // The project may no longer need what is wrong with a toolchain, so the build has the last word.
        let result = used.and_then(|used| {
            key::of_result(tree, &self.roots, &self.request, &used, &self.sources.root).ok()
        });
        let source_list = inputs::list_digest(self.sources, &self.source_files);
        // A tree that was configured is left to its build tool, which restored files would mislead.
        if tree.is_configured() {
            let key = result.map(|(key, _)| key).unwrap_or_default();
            unseen::catch_up(tree, &format!("{key} {source_list}"))?;
            return Ok(None);
        }
        let Some((key, roots)) = result else {
            return Ok(None);
        };
        let mut observer = tree.session.observer();
        observer.roots = &roots;
        for text in self.cache.entries(&key) {
            let Some(entry) = Entry::parse(&text, &roots) else {
                continue;
            };
            if entry.source_list == source_list
                && entry.inputs.first_change(observer).is_none()
                && self.put_back(&entry).is_ok()
            {
                // This marks the entry as used.
                self.cache.store(&key, &text, &[]);
                self.watch(&entry);
                tree.note("comes from the cache")?;
                return Ok(Some(entry.built));
            }
        }
        Ok(None)
    }

    fn put_back(&self, entry: &Entry) -> Result<()> {
        fs::write(&self.tree.restored_mark(), "")?;
        for dir in [&self.tree.build_dir(), self.prefix] {
            let _ = std::fs::remove_dir_all(dir);
        }
        for (path, output) in entry.outputs.iter().filter(|(path, _)| self.is_ours(path)) {
            output.restore(self.cache, path)?;
        }
        Ok(())
    }

    fn watch(&self, entry: &Entry) {
        let env = self.tree.session.env;
        watch_sources(env, self.sources);
        for observation in &entry.inputs.observations {
            if let Observation::Contents(path, ..) | Observation::Tree { dir: path, .. } =
                observation
            {
                env.watch(path);
            }
        }
    }

    pub fn store(&self, finished: &Finished, built: &Built, started: u128) -> Result<()> {
        let (tree, observer) = (self.tree, self.tree.session.observer());
        let is_ours = |path: &Path| self.is_ours(path);
        if finished.written_sources.iter().any(|file| !is_ours(file)) {
            return tree.note("is not cached, since its sources changed while it was built");
        }
        let used = match inputs::used_tools(tree, finished)? {
            Ok(used) => used,
            Err(reason) => {
                tree.session
                    .env
                    .warn(format!("`{}` is not cached, since {reason}", tree.name));
                return Ok(());
            }
        };
        let (key, roots) =
            key::of_result(tree, &self.roots, &self.request, &used, &self.sources.root)?;
        let mut entry = Entry {
            source_list: inputs::list_digest(self.sources, &self.source_files),
            inputs: inputs::observe(tree, finished, &used, &self.source_files, &is_ours)?,
            outputs: Vec::new(),
            built: built.clone(),
        };
        if let Some(file) = entry.inputs.changed_since(observer, started) {
            return tree.note(&format!(
                "is not cached, since {} changed while it was built",
                file.display()
            ));
        }
        unseen::record(
            tree,
            finished,
            &self.sources.root,
            format!("{key} {}", entry.source_list),
            &entry.inputs,
        )?;
        self.cache
            .set_note(&self.request, &used.to_text(&self.roots));
        if unseen::is_doubtful(tree) {
            return tree.note("is not cached, since a file has changed that its custom commands may read without declaring it");
        }
        let mut ties = Vec::new();
        for path in outputs::paths(built, finished, self.prefix, &is_ours) {
            let output = Output::read(&path, &roots, &mut ties)?;
            entry.outputs.push((path, output));
        }
        // These come first, since they are the cheapest to check.
        entry.inputs.observations.splice(0..0, ties);
        let mut blobs = Vec::new();
        for (path, output) in &entry.outputs {
            if let Output::File { digest, .. } = output {
                blobs.push((digest.as_str(), path.as_path()));
            }
        }
        self.cache.store(&key, &entry.to_text(&roots), &blobs);
        Ok(())
    }
}
