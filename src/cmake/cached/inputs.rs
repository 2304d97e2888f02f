//! All that the compilers and linkers of a build read, or looked for.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::compilers::invocations;
use super::generated::contents_or_link;
use super::portable;
use crate::cmake::build::files::BuildFiles;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, compile_fragments, fields, items, split_fragment, texts};
use crate::engine::{Expansion, Reason};
use crate::inputs::{
    InputSet, Observation, Observer, PathRoots, SearchUnproven, observe_header_search,
};
use crate::toolchain::flags::{self, Kind};
use crate::util::fs;
use crate::util::fs::RealPath;
use crate::util::os::find_bytes;

/// A library that is larger than this is not taken for a linker script.
const MAX_SCRIPT_SIZE: u64 = 4096;

/// A build that has ended.
pub(super) struct Build<'a> {
    pub tree: &'a Tree<'a>,
    pub observer: Observer<'a>,
    pub model: &'a Model,
    /// All that were built.
    pub targets: &'a [&'a Value],
    pub files: &'a BuildFiles,
    pub expansions: &'a [Expansion],
}

impl Build<'_> {
    /// The files that a compile or a link read, and the libraries that a link may have looked for.
    ///
    /// They may lie in the tree or outside it.
    pub fn read_files(&self) -> BTreeSet<PathBuf> {
        let model = self.model;
        let mut files: BTreeSet<_> = self.files.compiled.iter().cloned().collect();
        files.extend(self.files.inputs(self.tree).cloned());
        let mut search = LibrarySearch::default();

        // What the compiler drivers add by themselves.
        for expansion in self.expansions {
            files.extend(expansion.files.iter().cloned());
            search.dirs.extend(expansion.library_dirs.iter().cloned());
            search.add_names(&expansion.words);
        }

        // What CMake passes to them.
        let mut fragments = BTreeSet::new();
        for target in self.targets {
            if target["type"] == "UTILITY" {
                continue;
            }
            let sources = model.sources_of(target).map(|(file, _)| file);
            files.extend(sources.filter(|file| file.is_file()));
            for group in items(&target["compileGroups"]) {
                fragments.extend(compile_fragments(group));
            }
            let link = &target["link"];
            fragments.extend(fields(&link["commandFragments"], "fragment"));
            let linker = model.compiler(link["language"].as_str().unwrap_or_default());
            let implicit_dirs = texts(&linker["implicit"]["linkDirectories"]);
            search.dirs.extend(implicit_dirs.map(PathBuf::from));
        }
        for fragment in fragments {
            let words = split_fragment(fragment, cfg!(windows));
            search.add_names(&words);
            for dir in flags::values(&words, Kind::LibraryDir) {
                search.dirs.insert(model.build_dir.join(dir));
            }
            files.extend(files_named_in(&words, &model.build_dir));
        }

        for name in &search.names {
            files.extend(library_candidates(name, &search.dirs));
        }
        add_members_of_scripts(&mut files, &search.dirs);
        files
    }

    /// The names in every directory where a compiler looked for headers, and the roots that this ties the result to.
    pub fn observe_search(&self, started: u128) -> Result<InputSet, Reason> {
        let roots = self.observer.roots;
        let mut dirs = BTreeSet::new();
        for invocation in invocations(self.targets).iter().filter(|one| !one.is_link) {
            dirs.extend(invocation.search_path(self.tree, self.model)?);
        }
        for target in self.targets {
            for group in items(&target["compileGroups"]) {
                dirs.extend(fields(&group["includes"], "path").map(|dir| fs::tidy(Path::new(dir))));
            }
        }
        let dirs = Vec::from_iter(dirs);
        let compiled: BTreeSet<_> = self.files.compiled.iter().cloned().collect();
        let mut search = match observe_header_search(self.observer, &dirs, &compiled, started) {
            Ok(search) => search,
            Err(SearchUnproven::Other(reason)) => return Err(reason),
            Err(SearchUnproven::Changed(dir)) => {
                return Err(format!("{} changed while it was built", dir.display()));
            }
        };

        if may_be_reached_from_root(roots, &dirs, &compiled) {
            search
                .observations
                .splice(0..0, roots.iter().map(Observation::root));
        }
        Ok(search)
    }

    /// Fails, with the reason, if the depfiles may leave out something that the compilers read.
    pub fn check_depfiles(&self) -> Result<(), Reason> {
        if !self.files.is_complete {
            return Err("its build tool does not say which headers were read".into());
        }
        let env = self.tree.session.env;
        let mut dirs = BTreeSet::new();
        for file in &self.files.compiled {
            let Ok(text) = fs::read(file) else {
                return Err(format!("{} was read, and is gone", env.show(file)));
            };
            if assembler_reads_file(&text) {
                return Err(format!("{} has the assembler read a file", env.show(file)));
            }
            if let Some(dir) = file.parent()
                && !dir.starts_with(&self.tree.home)
            {
                dirs.insert(dir);
            }
        }
        // gcc reads a `.gch` file in place of a header, and lists neither.
        for dir in dirs {
            let is_precompiled = |file: &PathBuf| file.extension().is_some_and(|end| end == "gch");
            if let Some(file) = fs::entries(dir).into_iter().find(is_precompiled) {
                return Err(format!("{} is a precompiled header", env.show(&file)));
            }
        }
        Ok(())
    }

    /// The roots whose paths are in a define or in one of `outputs`. The result holds only while those stay put.
    pub fn embedded_roots(&self, outputs: &BTreeSet<PathBuf>) -> Vec<Observation> {
        // An optimiser may cut a string into pieces, so the outputs alone do not show every path.
        let defines = self.defines().into_bytes();
        let contents = outputs.iter().map(|file| contents_or_link(file));
        let mut not_found: Vec<_> = self.observer.roots.iter().collect();
        let mut embedded = Vec::new();
        for bytes in std::iter::once(defines).chain(contents) {
            for root in not_found.extract_if(.., |(_, dir)| portable::holds(&bytes, dir)) {
                embedded.push(Observation::root(root));
            }
        }
        embedded
    }

    /// The defines of all compiles, as one text to search.
    fn defines(&self) -> String {
        let mut defines = String::new();
        for target in self.targets {
            for group in items(&target["compileGroups"]) {
                defines.extend(fields(&group["defines"], "define"));
                for fragment in compile_fragments(group) {
                    let words = split_fragment(fragment, cfg!(windows));
                    defines.extend(words.into_iter().filter(|word| word.starts_with("-D")));
                }
            }
        }
        defines
    }
}

/// The `-l` names of all links, and the directories in which any may be looked for.
#[derive(Default)]
struct LibrarySearch {
    names: BTreeSet<String>,
    dirs: BTreeSet<PathBuf>,
}

impl LibrarySearch {
    fn add_names(&mut self, words: &[String]) {
        for name in flags::values(words, Kind::Library) {
            self.names.insert(name.into());
        }
    }
}

/// We cannot know every option, so any piece of an argument that names a file counts as an input.
pub(in crate::cmake) fn files_named_in(words: &[String], build_dir: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for piece in words.iter().flat_map(|word| word.split([',', '=', '@'])) {
        let file = fs::tidy(&build_dir.join(piece.trim_start_matches("-T")));
        if file.is_file() {
            files.push(file);
        }
    }
    files
}

/// Whether a file outside every root may have been reached from one, as by `#include "../x.h"`.
///
/// Such a file is the same for every checkout only if it is below an include directory that lies outside them too.
fn may_be_reached_from_root(
    roots: &PathRoots,
    include_dirs: &[PathBuf],
    compiled: &BTreeSet<PathBuf>,
) -> bool {
    let is_outside = |path: &&PathBuf| roots.split_any(path).is_none();
    let mut outside_dirs = HashSet::new();
    for dir in include_dirs.iter().filter(is_outside) {
        outside_dirs.insert(dir.clone());
        outside_dirs.extend(dir.real_path());
    }
    for file in compiled.iter().filter(is_outside) {
        if !file.ancestors().any(|dir| outside_dirs.contains(dir)) {
            return true;
        }
    }
    false
}

/// With `.incbin` and `.include`, an assembler reads a file and tells nobody.
pub(in crate::cmake) fn assembler_reads_file(text: &[u8]) -> bool {
    for start in [".inc", ".INC", ".Inc"] {
        let mut rest = text;
        while let Some(found) = find_bytes(rest, start.as_bytes()) {
            rest = &rest[found + start.len()..];
            let next = rest[..rest.len().min(64)].to_ascii_lowercase();
            if next.starts_with(b"bin") {
                return true;
            }
            // A file's name must follow `.include`. In a C string, a backslash comes before its quote.
            if let Some(after) = next.strip_prefix(b"lude")
                && matches!(after.trim_ascii_start(), [b'"' | b'\\', ..])
            {
                return true;
            }
        }
    }
    false
}

/// Every file that `-lNAME` may mean.
fn library_candidates(name: &str, dirs: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for dir in dirs {
        match name.strip_prefix(':') {
            Some(file) => files.push(dir.join(file)),
            None => files.extend(["so", "a"].map(|end| dir.join(format!("lib{name}.{end}")))),
        }
    }
    files
}

/// A library may be a linker script that names others, as `libgcc_s.so` is `GROUP(libgcc_s.so.1 -lgcc)`.
fn add_members_of_scripts(files: &mut BTreeSet<PathBuf>, dirs: &BTreeSet<PathBuf>) {
    let is_library = |name: &str| name.ends_with(".a") || name.contains(".so");
    let mut pending: Vec<_> = files.iter().cloned().collect();
    while let Some(file) = pending.pop() {
        if !is_library(&fs::file_name(&file)) {
            continue;
        }
        let text = fs::read_text(&file, MAX_SCRIPT_SIZE).unwrap_or_default();
        if !text.contains("GROUP") && !text.contains("INPUT") {
            continue;
        }
        for word in text.split(|c: char| c.is_whitespace() || "(),\"".contains(c)) {
            let members = match word.strip_prefix("-l") {
                Some(name) => library_candidates(name, dirs),
                None if is_library(word) => dirs.iter().map(|dir| dir.join(word)).collect(),
                None => continue,
            };
            for member in members {
                if files.insert(member.clone()) {
                    pending.push(member);
                }
            }
        }
    }
}
