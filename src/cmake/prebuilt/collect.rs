//! Choosing what a prebuilt folder holds of a finished build, and naming it so that it serves anywhere.
//!
//! | A file of | Becomes |
//! |---|---|
//! | The sources in the package | A path below `$SOURCE`. The user has it |
//! | The tree or the install prefix | The same path below `$TREE` |
//! | Anywhere else | A path below `$TREE/x`, unless it is a shared library of the system or of a toolkit |

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::contents::{Contents, SOURCE, TREE, climbs_out};
use super::{pack, sources};
use crate::cmake::built::Built;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, texts};
use crate::cmake::link::shared::all_names;
use crate::cmake::link::usage::{Usage, is_header};
use crate::env::is_shared;
use crate::inputs::mentions::header_names;
use crate::library::link::item::{Item, is_system_name};
use crate::util::{fs, os, text};

/// NVIDIA's shared runtime is small, and is stored. Its other libraries have hundreds of megabytes.
const CUDA_RUNTIME: &str = "libcudart.so";

pub(super) struct Collector<'a> {
    tree: &'a Tree<'a>,
    /// Whether a path belongs to the author's project, as opposed to something installed.
    is_own: &'a dyn Fn(&Path) -> bool,
    /// The directories that have a name, each inner one before the one around it.
    pub names: Vec<(PathBuf, String)>,
    /// The directories below `$TREE/x`, which go by their index.
    other_dirs: Vec<PathBuf>,
    /// The files to store: where each goes, and where it lies.
    pub files: BTreeMap<PathBuf, PathBuf>,
    /// The files below `$SOURCE` that a user's link reads.
    pub linked_sources: Vec<PathBuf>,
    pub contents: Contents,
}

impl<'a> Collector<'a> {
    /// `source` is the real path of the user's source directory.
    pub fn new(tree: &'a Tree<'a>, source: &Path, is_own: &'a dyn Fn(&Path) -> bool) -> Self {
        let own_dir = tree.prefix.parent().unwrap_or(tree.prefix);
        let mut names = vec![
            (tree.home.clone(), TREE.to_owned()),
            (own_dir.to_owned(), TREE.to_owned()),
        ];
        let mut other_dirs = Vec::new();
        if source.starts_with(fs::resolved(tree.session.env.root())) {
            names.push((source.to_owned(), SOURCE.to_owned()));
        } else {
            // Its headers keep their places, since they may include each other by way of `..`.
            other_dirs.push(source.to_owned());
        }
        Self {
            tree,
            is_own,
            names,
            other_dirs,
            files: BTreeMap::new(),
            linked_sources: Vec::new(),
            contents: Contents::default(),
        }
    }

    pub fn collect(&mut self, built: &Built, model: &Model) {
        for file in sources::files_through_links(self.tree.prefix, &fs::files_below) {
            self.add(&file);
        }
        let mut named = Built::default();
        for (target, file) in &built.target_files {
            named.target_files.push((target.clone(), self.add(file)));
        }
        named.usages.links_as_c = built.usages.links_as_c;
        named.usages.c = self.add_usage(&built.usages.c);
        named.usages.cxx = self.add_usage(&built.usages.cxx);

        let mut line = built.link_line.clone();
        line.extend(self.indirect_cuda_runtime(built, model).map(Item::Shared));
        self.contents.built = named;
        for file in &built.loaded_files {
            if self.is_stored_library(file) {
                self.add_loaded(file);
            }
        }
        self.contents.built.link_line = self.add_items(&line, &line);
    }

    /// The name of a path that lies in one of the directories that have one.
    fn name_of(&self, path: &Path) -> Option<PathBuf> {
        for (dir, name) in &self.names {
            let Ok(rest) = path.strip_prefix(dir) else {
                continue;
            };
            // A source directory may hold Cargo's target directory, or a toolkit.
            if name == SOURCE && !self.is_shipped(path) {
                return None;
            }
            return Some(fs::tidy(&Path::new(name).join(fs::without_climbs(rest)?)));
        }
        None
    }

    fn is_shipped(&self, path: &Path) -> bool {
        let roots = &self.tree.session.roots;
        let is_generated = roots.split(path).is_some_and(|(root, _)| root != ".");
        (self.is_own)(path) && !is_generated
    }

    fn name_of_dir(&mut self, dir: &Path) -> PathBuf {
        if let Some(name) = self.name_of(dir) {
            return name;
        }
        let dir = fs::resolved(dir);
        for (index, known) in self.other_dirs.iter().enumerate() {
            if let Ok(rest) = dir.strip_prefix(known) {
                return fs::tidy(&Path::new(TREE).join(format!("x/{index}")).join(rest));
            }
        }
        self.other_dirs.push(dir);
        Path::new(TREE).join(format!("x/{}", self.other_dirs.len() - 1))
    }

    /// Stores a file unless the user has it, and returns its name.
    fn add(&mut self, file: &Path) -> PathBuf {
        let name = self
            .name_of_dir(file.parent().unwrap_or(file))
            .join(fs::file_name(file));
        if name.starts_with(TREE) {
            self.files.insert(name.clone(), file.to_owned());
        }
        name
    }

    fn add_linked(&mut self, file: &Path) -> PathBuf {
        let name = self.add(file);
        if name.starts_with(SOURCE) {
            self.linked_sources.push(file.to_owned());
        }
        name
    }

    fn with_names(&self, text: &str) -> String {
        let named = pack::with_names(text.into(), &self.names);
        let named = String::from_utf8_lossy(&named).replace('\0', "");
        // A macro may be `"${CMAKE_SOURCE_DIR}/../data"`, which no name can stand for.
        if climbs_out(&named) {
            return text.into();
        }
        named
    }

    /// Stores each file that a flag names, such as a version script.
    fn add_flag(&mut self, flag: &str) -> String {
        let mut named = flag.to_owned();
        for piece in flag.split([',', '=', '@']) {
            let file = Path::new(piece.strip_prefix("-T").unwrap_or(piece));
            if file.is_absolute() && file.is_file() {
                let name = fs::with_slashes(&self.add_linked(file));
                named = named.replace(&*file.to_string_lossy(), &name);
            }
        }
        self.with_names(&named)
    }
}

/// Headers.
impl Collector<'_> {
    /// Stores the project's headers, and of a toolkit's only those that they include.
    fn add_usage(&mut self, usage: &Usage) -> Usage {
        let mut pending = Vec::new();
        for dir in &usage.includes {
            // The directory gets its name before any below it does.
            self.name_of_dir(dir);
            if self.tree.owns(dir) || (self.is_own)(dir) {
                let mut files = sources::files_through_links(dir, &sources::snapshot);
                // CMake's checks of the compilers leave headers there.
                files.retain(|file| !file.iter().any(|part| part == "CMakeFiles"));
                pending.extend(files.into_iter().filter(|file| is_header(file)));
            }
        }
        let mut seen = HashSet::new();
        while let Some(header) = pending.pop() {
            // A header that includes itself by way of `..` has ever longer paths.
            let name = self.add(&header);
            if !seen.insert(name) {
                continue;
            }
            for included in header_names(&fs::read(&header).unwrap_or_default()) {
                let beside = header.parent().into_iter();
                let searched = usage.includes.iter().filter(|dir| !is_shared(dir));
                let mut dirs = beside.chain(searched.map(PathBuf::as_path));
                if let Some(dir) = dirs.find(|dir| dir.join(&included).is_file()) {
                    pending.push(dir.join(&included));
                }
            }
        }

        let mut named = Usage::default();
        for dir in &usage.includes {
            let name = self.name_of_dir(dir);
            let has_stored = self.files.keys().any(|file| file.starts_with(&name));
            if has_stored || self.name_of(dir).is_some() {
                named.includes.push(name);
            }
        }
        for define in &usage.defines {
            named.defines.push(self.with_names(define));
        }
        let mut flags = usage.layout_flags.iter();
        while let Some(flag) = flags.next() {
            // A user's libclang must find that machine's own system headers.
            if flag == "-isysroot" {
                flags.next();
            } else if !flag.starts_with("--sysroot=") {
                named.layout_flags.push(self.add_flag(flag));
            }
        }
        named
    }
}

/// Libraries.
impl Collector<'_> {
    /// `items` are the whole `line`, or a group in it.
    fn add_items(&mut self, items: &[Item], line: &[Item]) -> Vec<Item> {
        let mut named = Vec::new();
        for item in items {
            match item {
                Item::Archive { file, whole } => named.push(self.add_archive(file, *whole)),
                Item::Shared(file) if self.is_stored_library(file) => {
                    self.add_loaded(file);
                    named.push(Item::Shared(self.add_linked(file)));
                }
                Item::Shared(file) => named.push(self.leave_to_user(file)),
                Item::Object(file) => named.push(Item::Object(self.add_linked(file))),
                Item::Named(library) => {
                    self.add_searched(library, line);
                    named.push(item.clone());
                }
                Item::Search(_) => {}
                Item::Group(members) => named.push(Item::Group(self.add_items(members, line))),
                Item::Argument(word) => named.extend(self.add_argument(word).map(Item::Argument)),
            }
        }
        // Only now is it known which directories hold something. The others are the author's machine's.
        for item in items {
            if let Item::Search(text) = item
                && let Some((kind, dir)) = text.split_once('=')
            {
                let name = self.name_of_dir(Path::new(dir));
                let has_stored = self.files.keys().any(|file| file.parent() == Some(&name));
                if has_stored || name.starts_with(SOURCE) {
                    named.push(Item::Search(format!("{kind}={}", fs::with_slashes(&name))));
                }
            }
        }
        named
    }

    fn add_archive(&mut self, file: &Path, whole: bool) -> Item {
        // CMake names `librt.a` by its path, and that must be the one of the user's C library.
        let name = library_name(file);
        if is_system_name(&name) && !self.is_stored_library(file) {
            return Item::dylib(&name);
        }
        let file = self.add_linked(file);
        Item::Archive { file, whole }
    }

    /// Stores the file that the linker would find for a name, if that is in one of the line's own directories.
    fn add_searched(&mut self, library: &str, line: &[Item]) {
        let (kind, name) = library.split_once('=').unwrap_or(("dylib", library));
        let mut file_names = vec![format!("lib{name}.a"), format!("{name}.lib")];
        if kind.contains("+verbatim") {
            file_names = vec![name.to_owned()];
        } else if !kind.starts_with("static") {
            file_names.insert(0, format!("lib{name}.so"));
        }
        for dir in line.iter().filter_map(Item::search_dir) {
            let mut files = file_names.iter().map(|name| dir.join(name));
            let Some(file) = files.find(|file| file.is_file()) else {
                continue;
            };
            if fs::file_name(&file).contains(".so") {
                if self.is_stored_library(&file) {
                    self.add_loaded(&file);
                } else {
                    self.leave_to_user(&file);
                }
            } else if !is_system_name(name) || self.is_stored_library(&file) {
                self.add_linked(&file);
            }
            return;
        }
    }

    /// The tree has links to the libraries of NVIDIA's wheels, so it is the real path that counts.
    fn is_stored_library(&self, file: &Path) -> bool {
        let real = fs::resolved(file);
        let is_in_tree = self.tree.owns(&real) || real.starts_with(fs::resolved(&self.tree.home));
        is_in_tree || (self.is_own)(&real) || fs::file_name(file).starts_with(CUDA_RUNTIME)
    }

    /// Stores a shared library under each of its names.
    fn add_loaded(&mut self, file: &Path) {
        for file in all_names(&[file.to_owned()]) {
            let name = self.add_linked(&file);
            let loaded = &mut self.contents.built.loaded_files;
            if !loaded.contains(&name) {
                loaded.push(name);
            }
        }
    }

    /// The item for a shared library that the user's system or toolkit must have.
    fn leave_to_user(&mut self, file: &Path) -> Item {
        let name = library_name(file);
        let real = fs::resolved(file);
        if !real.parent().is_some_and(is_shared) {
            // Only the same major release will do.
            let mut wanted = format!("lib{name}.so");
            if let Some((_, version)) = fs::file_name(&real).split_once(".so.") {
                wanted = format!("{wanted}.{}", version.split('.').next().unwrap_or(version));
            }
            if !self.contents.toolkit_libraries.contains(&wanted) {
                self.contents.toolkit_libraries.push(wanted);
            }
        }
        Item::dylib(&name)
    }

    /// The shared CUDA runtime, if only the project's own shared libraries link it.
    fn indirect_cuda_runtime(&self, built: &Built, model: &Model) -> Option<PathBuf> {
        let needs_it = |file: &PathBuf| {
            let bytes = fs::read(file).unwrap_or_default();
            os::find_bytes(&bytes, CUDA_RUNTIME.as_bytes()).is_some()
        };
        let mut libraries = built.loaded_files.iter();
        if !libraries.any(|file| self.tree.owns(&fs::resolved(file)) && needs_it(file)) {
            return None;
        }
        let mut candidates = vec![self.tree.home.join("cuda").join(CUDA_RUNTIME)];
        for dir in texts(&model.compiler("CUDA")["implicit"]["linkDirectories"]) {
            candidates.push(Path::new(dir).join(CUDA_RUNTIME));
        }
        candidates.extend(self.tree.found_files());
        let is_runtime = |file: &PathBuf| file.ends_with(CUDA_RUNTIME) && file.is_file();
        candidates.into_iter().find(is_runtime)
    }

    /// `None` for a run path of which no directory is left.
    fn add_argument(&mut self, word: &str) -> Option<String> {
        for option in ["-Wl,-rpath,", "-Wl,-rpath-link,"] {
            let Some(list) = word.strip_prefix(option) else {
                continue;
            };
            let mut dirs = Vec::new();
            for dir in list.split(':').filter(|dir| !dir.is_empty()) {
                if Path::new(dir).is_absolute() && Path::new(dir).is_dir() {
                    // CMake adds the directory of each library that it found on this machine.
                    if let Some(name) = self.name_of(Path::new(dir)) {
                        dirs.push(fs::with_slashes(&name));
                    }
                } else {
                    dirs.push(dir.to_owned());
                }
            }
            if dirs.is_empty() {
                return None;
            }
            return Some(format!("{option}{}", text::unique(dirs).join(":")));
        }
        Some(self.add_flag(word))
    }
}

/// `z` for `libz.so.1`, `libz.a` and `z.lib`.
fn library_name(file: &Path) -> String {
    let file_name = fs::file_name(file);
    let stem = match file_name.split_once(".so.") {
        Some((stem, _)) => stem,
        None => file_name
            .rsplit_once('.')
            .map_or(&*file_name, |(stem, _)| stem),
    };
    if file_name.ends_with(".lib") {
        return stem.to_owned();
    }
    let stem = stem.trim_end_matches(".dll");
    stem.strip_prefix("lib").unwrap_or(stem).to_owned()
}
