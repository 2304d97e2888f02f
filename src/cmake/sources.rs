//! Which files Cargo watches: all that the build reads, and none that it writes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::model::{Model, items, split_fragment};
use super::stamp;
use super::tree::Tree;
use crate::engine::{DepfileStyle, depfile, process};
use crate::host::{Host, fs};

/// Files that mark a folder as some tool's output.
const OUTPUT_MARKS: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg"];

/// The source folder at one moment.
pub(super) struct Sources<'a> {
    host: &'a Host,
    root: &'a Path,
    files: BTreeMap<PathBuf, Option<SystemTime>>,
    /// What changes by itself, such as `.git` and `target`.
    restless: Vec<PathBuf>,
}

/// What a build is known to read and to write.
#[derive(Default)]
struct Traffic {
    read: HashSet<PathBuf>,
    written: HashSet<PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn survey(host: &'a Host, root: &'a Path) -> Self {
        let mut sources = Self { host, root, files: BTreeMap::new(), restless: Vec::new() };
        sources.walk(root);
        sources
    }

    fn walk(&mut self, folder: &Path) {
        for path in fs::entries(folder) {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            let name = fs::file_name(&path);
            let is_output = || OUTPUT_MARKS.iter().any(|mark| path.join(mark).exists()) || path.join(".lock").exists();
            if metadata.is_dir() && (name.starts_with('.') || name == "__pycache__" || is_output()) {
                self.restless.push(path);
            } else if metadata.is_dir() {
                self.walk(&path);
            } else if !name.starts_with(['.', '#']) && !name.ends_with('~') {
                self.files.insert(path, metadata.modified().ok());
            }
        }
    }

    /// The files that a glob of the project's could find.
    pub fn names(&self) -> Vec<&PathBuf> {
        self.files.keys().filter(|file| file.extension().is_none_or(|end| end != "rs")).collect()
    }

    /// `self` is from before the build. `built` is absent after a failure.
    pub fn watch(&self, tree: &Tree<'_>, built: Option<&(Model, Vec<String>)>) {
        let (host, after) = (self.host, Self::survey(self.host, self.root));
        let mut traffic = Traffic::default();
        traffic.read.extend(tree.arguments.files.iter().cloned());
        if let Some((model, targets)) = built {
            traffic.note_model(model, targets, self.root);
            match &tree.tools.ninja {
                Some(ninja) => traffic.note_ninja(tree, &ninja.program, model, targets),
                None => traffic.note_depfiles(model),
            }
        }
        traffic.written.extend(self.undeclared_outputs(&after, &tree.home.join("generated")));
        let inputs =
            traffic.read.iter().filter(|path| !traffic.written.contains(*path) && !path.starts_with(&tree.home));
        let inputs: Vec<_> = inputs.filter(|path| path.is_file()).collect();
        inputs.iter().for_each(|file| host.watch(file));

        // Whole folders also catch new files, and those that the project reads without saying so.
        let written = traffic.written.iter().filter(|path| path.starts_with(self.root));
        let unquiet: HashSet<&Path> = after.restless.iter().chain(written).flat_map(|path| path.ancestors()).collect();
        let package = host.root().canonicalize().unwrap_or_default();
        if !package.starts_with(self.root) {
            return after.cover(self.root, &unquiet, &traffic.written);
        }
        // The package is part of the project, and an edit to its Rust is no reason to run CMake.
        let has_globs = |file: &&PathBuf| {
            stamp::is_cmake_code(file) && std::fs::read_to_string(file).is_ok_and(|code| stamp::uses_globs(&code))
        };
        if inputs.iter().any(has_globs) {
            let folders = inputs.iter().filter_map(|file| file.parent()).filter(|folder| folder.starts_with(self.root));
            folders.filter(|folder| !unquiet.contains(folder)).for_each(|folder| host.watch(folder));
        }
    }

    /// Watches all below `path` in as few pieces as can be.
    fn cover(&self, path: &Path, unquiet: &HashSet<&Path>, written: &HashSet<PathBuf>) {
        if !path.is_dir() {
            // The folder above would stand in for a link that leads nowhere.
            if self.files.contains_key(path) && !written.contains(path) && path.exists() {
                self.host.watch(path);
            }
        } else if !unquiet.contains(path) && self.host.can_watch(path) {
            self.host.watch(path);
        } else if !self.restless.iter().any(|folder| folder == path) && !path.is_symlink() {
            fs::entries(path).iter().for_each(|entry| self.cover(entry, unquiet, written));
        }
    }

    /// Files that a build made among the sources, and that each build since has written again.
    ///
    /// Any other file that changed meanwhile may have been saved by the user, and must be watched.
    fn undeclared_outputs(&self, after: &Self, note: &Path) -> Vec<PathBuf> {
        let text = std::fs::read_to_string(note).unwrap_or_default();
        let earlier: BTreeSet<&Path> = text.lines().map(Path::new).collect();
        let is_output = |(file, time): &(&PathBuf, &Option<SystemTime>)| {
            self.files.get(*file).is_none_or(|before| before != *time && earlier.contains(file.as_path()))
        };
        let outputs: Vec<_> = after.files.iter().filter(is_output).map(|(file, _)| file.clone()).collect();
        let _ = fs::write(note, outputs.iter().map(|file| format!("{}\n", file.display())).collect::<String>());
        outputs
    }
}

impl Traffic {
    fn note_model(&mut self, model: &Model, targets: &[String], source: &Path) {
        self.read.extend(model.inputs.iter().cloned());
        for target in model.closure(targets).unwrap_or_default() {
            for (file, is_generated) in model.sources_of(&target) {
                if is_generated { &mut self.written } else { &mut self.read }.insert(file);
            }
            self.written.extend(model.file_of(&target));
        }
        for rule in model.install_rules().iter().filter(|rule| rule["type"] == "file" || rule["type"] == "directory") {
            let paths = items(&rule["paths"]).filter_map(|path| path.as_str().or(path["from"].as_str()));
            for path in paths.map(|path| source.join(path)).filter(|path| !path.starts_with(&model.build_dir)) {
                self.read.extend(fs::files_below(&path).into_iter().chain([path]));
            }
        }
    }

    /// Ninja knows each header, and the inputs and outputs of custom commands.
    fn note_ninja(&mut self, tree: &Tree<'_>, ninja: &Path, model: &Model, targets: &[String]) {
        let ask = |words: &[&str], targets: &[String]| {
            let mut command = tree.command(ninja);
            process::output_of(command.current_dir(&model.build_dir).arg("-t").args(words).args(targets))
                .unwrap_or_default()
        };
        let place = |path: &str| resolved(&model.build_dir, path);
        let headers = ask(&["deps"], &[]);
        self.read.extend(
            headers.lines().filter_map(|line| line.strip_prefix("    ")).collect::<HashSet<_>>().into_iter().map(place),
        );
        let inputs = if targets.is_empty() { String::new() } else { ask(&["inputs"], targets) };
        self.read.extend(inputs.lines().flat_map(|line| split_fragment(line, cfg!(windows))).map(|path| place(&path)));
        let outputs = ask(&["targets", "all"], &[]);
        let rules = outputs.lines().filter_map(|line| line.rsplit_once(": "));
        self.written.extend(rules.filter(|(_, rule)| *rule == "CUSTOM_COMMAND").map(|(path, _)| place(path)));
    }

    /// The Makefile generators leave each compiler's list of headers beside its object.
    fn note_depfiles(&mut self, model: &Model) {
        for file in
            fs::files_below(&model.build_dir).iter().filter(|file| file.extension().is_some_and(|end| end == "d"))
        {
            let listed = std::fs::read_to_string(file).ok().and_then(|text| depfile::parse(&text, DepfileStyle::Make));
            self.read.extend(listed.iter().flatten().map(|path| resolved(&model.build_dir, path)));
        }
    }
}

/// Without `..`, so that it can be told whether the path lies in the build tree.
fn resolved(build_dir: &Path, path: &str) -> PathBuf {
    let full = build_dir.join(path);
    if path.contains("..") { full.canonicalize().unwrap_or(full) } else { full }
}
