//! What a build is known to read and to write.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, fields, items, split_fragment};
use crate::cmake::sources::{self, holds_package, is_translation_unit};
use crate::env::is_shared;
use crate::inputs::depfile;
use crate::util::{fs, process};

#[derive(Default)]
pub(in crate::cmake) struct BuildFiles {
    read: HashSet<PathBuf>,
    /// What the compilers read: sources and headers.
    pub compiled: HashSet<PathBuf>,
    /// Whether the build tool told all of those.
    pub is_complete: bool,
    /// What the install rules copy from outside the tree.
    pub installed: HashSet<PathBuf>,
    pub written: HashSet<PathBuf>,
    /// The targets' include directories, but for those of the sources, the tree and the system.
    pub outside_include_dirs: BTreeSet<PathBuf>,
}

impl BuildFiles {
    /// What CMake says of these targets.
    pub fn of_model(tree: &Tree<'_>, model: &Model, targets: &[String]) -> Self {
        let mut files = Self::default();
        files.note_model(model, targets, tree.source);
        let env = tree.session.env;
        files.outside_include_dirs.retain(|dir| {
            let is_covered = dir.starts_with(tree.source) || tree.owns(dir);
            !is_covered && !is_shared(dir) && !holds_package(env, dir) && env.can_watch(dir)
        });
        files
    }

    /// Adds what the build tool has learned by building them.
    pub fn of_build(tree: &Tree<'_>, model: &Model, targets: &[String]) -> Self {
        let mut files = Self::of_model(tree, model, targets);
        match &tree.tools.ninja {
            Some(ninja) => files.note_ninja(tree, &ninja.program, model, targets),
            None => files.note_depfiles(model),
        }
        // A source that is not preprocessed is in no list of headers.
        let mut sources = Vec::new();
        for target in model.closure(targets).unwrap_or_default() {
            let all = model.sources_of(target).map(|(file, _)| file);
            sources.extend(all.filter(|file| is_translation_unit(file) && file.is_file()));
        }
        files.is_complete |= sources.is_empty();
        files.compiled.extend(sources);
        files.read.extend(files.compiled.iter().cloned());
        files
    }

    pub fn add_compiled(&mut self, files: Vec<PathBuf>) {
        self.read.extend(files.iter().cloned());
        self.compiled.extend(files);
    }

    /// The files that are read and that no build writes.
    pub fn inputs<'a>(&'a self, tree: &'a Tree<'_>) -> impl Iterator<Item = &'a PathBuf> {
        self.read.iter().filter(|path| {
            let is_in_tree = path.starts_with(&tree.home) && !path.starts_with(tree.source);
            !self.written.contains(*path) && !is_in_tree && path.is_file()
        })
    }

    fn note_model(&mut self, model: &Model, targets: &[String], source: &Path) {
        let mut include_dirs = HashSet::new();
        for target in model.closure(targets).unwrap_or_default() {
            for (file, is_generated) in model.sources_of(target) {
                // `#include "…"` looks beside the source first.
                if is_translation_unit(&file) {
                    self.outside_include_dirs
                        .extend(file.parent().map(PathBuf::from));
                }
                if is_generated {
                    &mut self.written
                } else {
                    &mut self.read
                }
                .insert(file);
            }
            self.written.extend(model.file_of(target));
            for group in items(&target["compileGroups"]) {
                include_dirs.extend(fields(&group["includes"], "path"));
            }
        }
        for dir in include_dirs {
            self.outside_include_dirs
                .insert(resolved(&model.build_dir, dir));
        }
        for rule in model
            .install_rules()
            .iter()
            .filter(|rule| rule["type"] == "file" || rule["type"] == "directory")
        {
            let paths =
                items(&rule["paths"]).filter_map(|path| path.as_str().or(path["from"].as_str()));
            for path in paths
                .map(|path| source.join(path))
                .filter(|path| !path.starts_with(&model.build_dir))
            {
                let files = fs::files_below(&path).into_iter().chain([path]);
                self.installed.extend(files.filter(|file| file.is_file()));
            }
        }
    }

    /// Ninja knows each header, and the inputs and outputs of custom commands.
    fn note_ninja(&mut self, tree: &Tree<'_>, ninja: &Path, model: &Model, targets: &[String]) {
        let ask = |words: &[&str], targets: &[String]| {
            let mut command = tree.command(ninja);
            process::output_of(
                command
                    .current_dir(&model.build_dir)
                    .arg("-t")
                    .args(words)
                    .args(targets),
            )
            .ok()
        };
        let place = |path: &str| resolved(&model.build_dir, path);
        let headers = ask(&["deps"], &[]);
        self.is_complete = headers.is_some();
        let headers = headers.unwrap_or_default();
        self.compiled.extend(
            headers
                .lines()
                .filter_map(|line| line.strip_prefix("    "))
                .collect::<HashSet<_>>()
                .into_iter()
                .map(place),
        );
        let inputs = if targets.is_empty() {
            String::new()
        } else {
            ask(&["inputs"], targets).unwrap_or_default()
        };
        self.read.extend(
            inputs
                .lines()
                .flat_map(|line| split_fragment(line, cfg!(windows)))
                .map(|path| place(&path)),
        );
        let outputs = ask(&["targets", "all"], &[]).unwrap_or_default();
        let rules = outputs.lines().filter_map(|line| line.rsplit_once(": "));
        self.written.extend(
            rules
                .filter(|(_, rule)| *rule == "CUSTOM_COMMAND")
                .map(|(path, _)| place(path)),
        );
    }

    /// The Makefile generators leave each compiler's list of headers beside its object.
    fn note_depfiles(&mut self, model: &Model) {
        for file in fs::files_below(&model.build_dir)
            .iter()
            .filter(|file| file.extension().is_some_and(|end| end == "d"))
        {
            let listed = std::fs::read_to_string(file)
                .ok()
                .and_then(|text| depfile::parse(&text));
            self.compiled.extend(
                listed
                    .iter()
                    .flatten()
                    .map(|path| resolved(&model.build_dir, path)),
            );
        }
        self.is_complete = !self.compiled.is_empty();
    }
}

/// Without `..`, so that it can be told whether the path lies in the build tree.
fn resolved(build_dir: &Path, path: &str) -> PathBuf {
    let full = build_dir.join(path);
    if path.contains("..") {
        sources::resolved(&full)
    } else {
        full
    }
}
