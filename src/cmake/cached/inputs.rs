//! All that the compilers and linkers of a build read, or looked for.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::compilers::invocations;
use super::portable;
use crate::cmake::build::files::BuildFiles;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, fields, items, split_fragment, texts};
use crate::engine::{Expansion, Reason};
use crate::inputs::{Doubt, InputSet, Observation, Observer, observe_header_search};
use crate::toolchain::flags::{self, Kind};
use crate::util::fs;
use crate::util::fs::RealPath;
use crate::util::os::find_bytes;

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
    /// The files that a compile or a link read, in the tree or outside, and the libraries that a link may have looked for.
    pub fn read_files(&self) -> BTreeSet<PathBuf> {
        let mut files: BTreeSet<_> = self.files.compiled.iter().cloned().collect();
        files.extend(self.files.inputs(self.tree).cloned());
        let mut library_dirs = BTreeSet::new();
        let mut libraries = BTreeSet::new();
        for expansion in self.expansions {
            files.extend(expansion.files.iter().cloned());
            library_dirs.extend(expansion.library_dirs.iter().cloned());
            libraries.extend(
                flags::values(&expansion.words, Kind::Library)
                    .into_iter()
                    .map(String::from),
            );
        }
        let mut fragments = BTreeSet::new();
        for target in self
            .targets
            .iter()
            .filter(|target| target["type"] != "UTILITY")
        {
            let sources = self.model.sources_of(target);
            files.extend(sources.map(|(file, _)| file).filter(|file| file.is_file()));
            let link = &target["link"];
            fragments.extend(fields(&link["commandFragments"], "fragment"));
            for group in items(&target["compileGroups"]) {
                fragments.extend(fields(&group["compileCommandFragments"], "fragment"));
            }
            let implicit = &self
                .model
                .compiler(link["language"].as_str().unwrap_or_default())["implicit"];
            library_dirs.extend(texts(&implicit["linkDirectories"]).map(PathBuf::from));
        }
        for fragment in fragments {
            let words = split_fragment(fragment, cfg!(windows));
            libraries.extend(
                flags::values(&words, Kind::Library)
                    .into_iter()
                    .map(String::from),
            );
            for dir in flags::values(&words, Kind::LibraryDir) {
                library_dirs.insert(self.model.build_dir.join(dir));
            }
            // We cannot know every option, so any piece that names a file counts.
            for piece in words.iter().flat_map(|word| word.split([',', '=', '@'])) {
                let file = fs::tidy(&self.model.build_dir.join(piece.trim_start_matches("-T")));
                if file.is_file() {
                    files.insert(file);
                }
            }
        }
        for name in &libraries {
            files.extend(library_candidates(name, &library_dirs));
        }
        add_members_of_scripts(&mut files, &library_dirs);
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
            Err(Doubt::Other(reason)) => return Err(reason),
            Err(Doubt::Changed(dir)) => {
                return Err(format!("{} changed while it was built", dir.display()));
            }
        };

        // A file outside every root is the same one for every checkout only if the compiler found it
        // in a directory that lies outside them too. Otherwise it may have been reached from a root.
        let mut fixed_dirs = HashSet::new();
        for dir in dirs.iter().filter(|dir| roots.split_any(dir).is_none()) {
            fixed_dirs.insert(dir.clone());
            fixed_dirs.extend(dir.real_path());
        }
        let is_stray = |file: &PathBuf| {
            roots.split_any(file).is_none() && !file.ancestors().any(|dir| fixed_dirs.contains(dir))
        };
        if compiled.iter().any(is_stray) {
            search
                .observations
                .splice(0..0, roots.iter().map(Observation::root));
        }
        Ok(search)
    }

    /// Why the compilers' lists leave out something that they read, if they do.
    pub fn check_lists(&self) -> Result<(), Reason> {
        if !self.files.is_complete {
            return Err("its build tool does not say which headers were read".into());
        }
        let env = self.tree.session.env;
        let mut dirs = BTreeSet::new();
        for file in &self.files.compiled {
            let Ok(text) = fs::read(file) else {
                return Err(format!("{} was read, and is gone", env.show(file)));
            };
            if has_assembler_read(&text) {
                return Err(format!("{} has the assembler read a file", env.show(file)));
            }
            dirs.extend(
                file.parent()
                    .filter(|dir| !dir.starts_with(&self.tree.home)),
            );
        }
        // gcc reads such a file in place of a header, and lists neither.
        for dir in dirs {
            let is_precompiled = |file: &PathBuf| file.extension().is_some_and(|end| end == "gch");
            if let Some(file) = fs::entries(dir).into_iter().find(is_precompiled) {
                return Err(format!("{} is a precompiled header", env.show(&file)));
            }
        }
        Ok(())
    }

    /// The roots whose paths are in a define or in one of `outputs`.
    pub fn ties(&self, outputs: &BTreeSet<PathBuf>) -> Vec<Observation> {
        // An optimiser may cut a string into pieces, so the outputs alone do not show every path.
        let mut defines = String::new();
        for target in self.targets {
            for group in items(&target["compileGroups"]) {
                defines.extend(fields(&group["defines"], "define"));
                let fragments = fields(&group["compileCommandFragments"], "fragment");
                for word in fragments.flat_map(|fragment| split_fragment(fragment, cfg!(windows))) {
                    if word.starts_with("-D") {
                        defines += &word;
                    }
                }
            }
        }
        let mut free: Vec<_> = self.observer.roots.iter().collect();
        let mut ties = Vec::new();
        let contents = outputs.iter().map(|file| match std::fs::read_link(file) {
            Ok(target) => fs::with_slashes(&target).into_bytes(),
            Err(_) => fs::read(file).unwrap_or_default(),
        });
        for bytes in [defines.into_bytes()].into_iter().chain(contents) {
            for root in free.extract_if(.., |(_, dir)| portable::holds(&bytes, dir)) {
                ties.push(Observation::root(root));
            }
        }
        ties
    }
}

/// With `.incbin` and `.include`, an assembler reads a file and tells nobody.
fn has_assembler_read(text: &[u8]) -> bool {
    for start in [".inc", ".INC", ".Inc"] {
        let mut rest = text;
        while let Some(found) = find_bytes(rest, start.as_bytes()) {
            rest = &rest[found + start.len()..];
            let next = rest[..rest.len().min(64)].to_ascii_lowercase();
            // In a C string, a backslash comes before the quote.
            let names_file = |after: &[u8]| matches!(after.trim_ascii_start(), [b'"' | b'\\', ..]);
            if next.starts_with(b"bin") || next.strip_prefix(b"lude").is_some_and(names_file) {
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

/// A library may be a script that names others, as `libgcc_s.so` is `GROUP(libgcc_s.so.1 -lgcc)`.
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
