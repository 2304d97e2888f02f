//! What a build is known to read and to write.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, fields, items, split_fragment};
use crate::cmake::sources::{is_translation_unit, is_volatile};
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
    /// The outputs of targets and of custom commands.
    pub written: HashSet<PathBuf>,
    /// The targets' include directories, but for those of the sources, the tree and the system.
    pub outside_include_dirs: BTreeSet<PathBuf>,
}

impl BuildFiles {
    /// What CMake says of these targets.
    pub fn of_model(tree: &Tree<'_>, model: &Model, targets: &[String]) -> Self {
        let mut files = Self::default();
        files.add_targets(model, targets);
        files.add_install_rules(model, tree.source);
        let env = tree.session.env;
        files.outside_include_dirs.retain(|dir| {
            let is_covered = dir.starts_with(tree.source) || tree.owns(dir);
            !is_covered && !is_volatile(env, dir)
        });
        files
    }

    /// Adds what the build tool has learned by building them.
    pub fn of_build(tree: &Tree<'_>, model: &Model, targets: &[String]) -> Self {
        let mut files = Self::of_model(tree, model, targets);
        match &tree.tools.ninja {
            Some(ninja) => files.add_from_ninja(tree, &ninja.program, model, targets),
            None => files.add_from_depfiles(model),
        }
        // A source that is not preprocessed is in no depfile.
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
            !self.written.contains(*path) && !tree.is_generated(path) && path.is_file()
        })
    }

    fn add_targets(&mut self, model: &Model, targets: &[String]) {
        let mut include_dirs = HashSet::new();
        for target in model.closure(targets).unwrap_or_default() {
            for (file, is_generated) in model.sources_of(target) {
                // `#include "…"` looks beside the source first.
                if is_translation_unit(&file) {
                    self.outside_include_dirs
                        .extend(file.parent().map(PathBuf::from));
                }
                if is_generated {
                    self.written.insert(file);
                } else {
                    self.read.insert(file);
                }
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
    }

    fn add_install_rules(&mut self, model: &Model, source: &Path) {
        for rule in model.install_rules() {
            if rule["type"] != "file" && rule["type"] != "directory" {
                continue;
            }
            for entry in items(&rule["paths"]) {
                // An entry is a path, or an object with `from` and `to`.
                let Some(from) = entry.as_str().or(entry["from"].as_str()) else {
                    continue;
                };
                let from = source.join(from);
                if !from.starts_with(&model.build_dir) {
                    let files = fs::files_below(&from).into_iter().chain([from]);
                    self.installed.extend(files.filter(|file| file.is_file()));
                }
            }
        }
    }

    /// Ninja knows each header, and the inputs and outputs of custom commands.
    fn add_from_ninja(&mut self, tree: &Tree<'_>, ninja: &Path, model: &Model, targets: &[String]) {
        let build_dir = &model.build_dir;
        let ninja_tool = |tool: &[&str], targets: &[String]| {
            let mut command = tree.command(ninja);
            command
                .current_dir(build_dir)
                .arg("-t")
                .args(tool)
                .args(targets);
            process::output_of(&mut command).ok()
        };

        // `deps` prints each object, and indented below it the files that its compile read.
        if let Some(deps) = ninja_tool(&["deps"], &[]) {
            self.is_complete = true;
            let paths: HashSet<_> = deps
                .lines()
                .filter_map(|line| line.strip_prefix("    "))
                .collect();
            for path in paths {
                self.compiled.insert(resolved(build_dir, path));
            }
        }
        // `inputs` prints one path a line, quoted for a shell.
        if !targets.is_empty() {
            for line in ninja_tool(&["inputs"], targets).unwrap_or_default().lines() {
                for path in split_fragment(line, cfg!(windows)) {
                    self.read.insert(resolved(build_dir, &path));
                }
            }
        }
        // `targets all` prints `OUTPUT: RULE`.
        for line in ninja_tool(&["targets", "all"], &[])
            .unwrap_or_default()
            .lines()
        {
            if let Some(path) = line.strip_suffix(": CUSTOM_COMMAND") {
                self.written.insert(resolved(build_dir, path));
            }
        }
    }

    /// The Makefile generators leave a depfile beside each object.
    fn add_from_depfiles(&mut self, model: &Model) {
        for file in fs::files_below(&model.build_dir) {
            if file.extension().is_some_and(|end| end == "d")
                && let Ok(text) = std::fs::read_to_string(&file)
            {
                for path in depfile::parse(&text).unwrap_or_default() {
                    self.compiled.insert(resolved(&model.build_dir, &path));
                }
            }
        }
        self.is_complete = !self.compiled.is_empty();
    }
}

/// Without `..`, so that it can be told whether the path lies in the build tree.
fn resolved(build_dir: &Path, path: &str) -> PathBuf {
    let full = build_dir.join(path);
    if path.contains("..") {
        fs::resolved(&full)
    } else {
        full
    }
}
