//! What a build is known to read and to write.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, items, split_fragment};
use crate::inputs::depfile;
use crate::util::fs::RealPath;
use crate::util::{fs, process};

#[derive(Default)]
pub(in crate::cmake) struct BuildFiles {
    read: HashSet<PathBuf>,
    /// What the compilers read: sources and headers.
    pub compiled: HashSet<PathBuf>,
    pub written: HashSet<PathBuf>,
}

impl BuildFiles {
    /// `targets` are those that were built. There is no model after a failed configure.
    pub fn of(tree: &Tree<'_>, model: Option<&Model>, targets: &[String]) -> Self {
        let mut files = Self::default();
        files.read.extend(tree.arguments.files.iter().cloned());
        if let Some(model) = model {
            files.note_model(model, targets, tree.source);
            match &tree.tools.ninja {
                Some(ninja) => files.note_ninja(tree, &ninja.program, model, targets),
                None => files.note_depfiles(model),
            }
        }
        files.read.extend(files.compiled.iter().cloned());
        files
    }

    pub fn add_compiled(&mut self, files: Vec<PathBuf>) {
        self.read.extend(files.iter().cloned());
        self.compiled.extend(files);
    }

    /// All that the build tool or CMake knows to be read.
    pub fn declared(&self) -> impl Iterator<Item = &PathBuf> {
        self.read.iter()
    }

    /// The files that are read and that no build writes.
    pub fn inputs<'a>(&'a self, tree: &'a Tree<'_>) -> impl Iterator<Item = &'a PathBuf> {
        self.read.iter().filter(|path| {
            !self.written.contains(*path) && !path.starts_with(&tree.home) && path.is_file()
        })
    }

    fn note_model(&mut self, model: &Model, targets: &[String], source: &Path) {
        self.read.extend(model.inputs.iter().cloned());
        for target in model.closure(targets).unwrap_or_default() {
            for (file, is_generated) in model.sources_of(target) {
                if is_generated {
                    &mut self.written
                } else {
                    &mut self.read
                }
                .insert(file);
            }
            self.written.extend(model.file_of(target));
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
                self.read
                    .extend(fs::files_below(&path).into_iter().chain([path]));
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
            .unwrap_or_default()
        };
        let place = |path: &str| resolved(&model.build_dir, path);
        let headers = ask(&["deps"], &[]);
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
            ask(&["inputs"], targets)
        };
        self.read.extend(
            inputs
                .lines()
                .flat_map(|line| split_fragment(line, cfg!(windows)))
                .map(|path| place(&path)),
        );
        let outputs = ask(&["targets", "all"], &[]);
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
    }
}

/// Without `..`, so that it can be told whether the path lies in the build tree.
fn resolved(build_dir: &Path, path: &str) -> PathBuf {
    let full = build_dir.join(path);
    if path.contains("..") {
        full.real_path().unwrap_or(full)
    } else {
        full
    }
}
