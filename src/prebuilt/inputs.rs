//! The files that prebuilt objects stand for: from a build to a manifest, and from there to an [`InputSet`].

use std::collections::BTreeSet;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use super::mode::Mode;
use super::namesakes::HeaderSearch;
use super::paths::{ManifestPaths, NAMED, leaves_package, project_dir};
use crate::Result;
use crate::env::Script;
use crate::inputs::{Change, DigestKind, InputSet, Mentions, embedded_names, header_names};
use crate::util::{digest, fs, lfs, text};

/// What the steps of a build used.
pub(crate) struct Used<'a> {
    pub programs: BTreeSet<&'a PathBuf>,
    pub files: BTreeSet<&'a PathBuf>,
    /// Those of `files` that an assembler copied into the code.
    pub copied: BTreeSet<&'a PathBuf>,
    pub search_dirs: BTreeSet<&'a PathBuf>,
    pub library_dirs: &'a [PathBuf],
}

/// Tells the project's own files from those that were installed, which a crate's users need not have.
struct Origins<'a> {
    paths: &'a ManifestPaths<'a>,
    used: &'a Used<'a>,
    project: Option<&'a Path>,
    toolkits: Vec<&'a Path>,
}

impl Origins<'_> {
    /// The manifest's name for a path of the project's own.
    fn own_name(&self, path: &Path) -> Option<String> {
        if self.is_in_toolkit(path) || self.is_in_library(path) || self.is_in_environment(path) {
            return None;
        }
        self.paths.portable_in(self.project, path)
    }

    /// The manifest's name for any other file that the author chose, as opposed to the toolchain's.
    fn installed_name(&self, file: &Path) -> Option<String> {
        if self.is_in_toolkit(file) {
            return None;
        }
        if self.is_in_library(file) {
            return self.paths.portable_in(self.project, file);
        }
        self.paths
            .below_named_dir(file, |dir| self.own_name(dir).is_none())
    }

    fn is_in_toolkit(&self, path: &Path) -> bool {
        self.used.programs.iter().any(|program| *program == path)
            || self.toolkits.iter().any(|dir| path.starts_with(dir))
    }

    fn is_in_library(&self, path: &Path) -> bool {
        self.used
            .library_dirs
            .iter()
            .any(|dir| path.starts_with(dir))
    }

    /// Whether a package manager put the path here. A directory's name does not show that: a crate may ship a
    /// `site-packages` of its own.
    fn is_in_environment(&self, path: &Path) -> bool {
        let root = self.paths.observer.env.root();
        for dir in path.ancestors().take_while(|dir| !root.starts_with(dir)) {
            if dir.join("pyvenv.cfg").exists() || dir.join("conda-meta").exists() {
                return true;
            }
            // `pip install --target` leaves no such mark, and spreads one toolkit over several directories.
            if dir.ends_with("site-packages")
                && self
                    .used
                    .programs
                    .iter()
                    .any(|program| program.starts_with(dir))
            {
                return true;
            }
        }
        false
    }
}

/// Puts all of `used` but the toolchain's share in the manifest.
pub(crate) fn record(
    paths: &ManifestPaths<'_>,
    used: &Used<'_>,
    manifest: &mut Manifest,
) -> Result<()> {
    let origins = Origins {
        paths,
        used,
        project: project_dir(paths.observer.env.root()),
        toolkits: toolkit_dirs(paths, used),
    };

    let mut own = Vec::new();
    let mut installed_names = BTreeSet::new();
    let (mut embedded, mut included) = (Vec::new(), HashSet::new());
    for file in &used.files {
        if let Some(portable) = origins.own_name(file) {
            let bytes = fs::read(file)?;
            embedded.extend(embedded_names(&bytes));
            included.extend(header_names(&bytes).map(|name| fs::file_name(name.as_ref())));
            manifest.any_name |= Mentions::scan(&bytes).tests_macro;
            own.push((*file, portable, bytes));
            continue;
        }
        if let Some(name) = origins.installed_name(file) {
            manifest
                .installed
                .push((name, text_digest(&fs::read(file)?)));
        }
        let mentions = paths.observer.files.mentions(file).unwrap_or_default();
        let names = mentions.included_names.iter().chain(&mentions.tested_names);
        installed_names.extend(names.filter(|name| is_plain_name(name)).cloned());
    }
    manifest.installed_names = installed_names.into_iter().collect();
    // A wrapper that the project keeps can add flags. Any other program is a part of the toolchain.
    for program in &used.programs {
        if let Some(script) = Script::read(program)
            && !origins.is_in_environment(program)
            && let Some(name) = paths.portable_in(origins.project, program)
        {
            manifest
                .installed
                .push((name, text_digest(script.text.as_bytes())));
            for file in script.named_files(program, paths.observer.env.root()) {
                if let Some(name) = origins.own_name(&file) {
                    manifest
                        .installed
                        .push((name, text_digest(&fs::read(&file)?)));
                }
            }
        }
    }
    manifest.installed.sort();
    manifest.installed.dedup();
    for (file, portable, bytes) in own {
        let name = fs::file_name(file);
        let is_embedded = embedded.iter().any(|embedded| match embedded {
            Some(path) => fs::file_name(path.as_ref()) == name,
            // A macro names it, so it can be any file that is not known to be code.
            None => !included.contains(&name) && !paths.sources.contains(file),
        });
        if is_embedded || used.copied.contains(file) {
            manifest.exact.push(portable.clone());
            manifest.inputs.push((portable, digest(&bytes)));
        } else {
            manifest.inputs.push((portable, text_digest(&bytes)));
        }
    }
    manifest.inputs.sort();

    let implied = search_dirs(paths, manifest);
    for dir in &used.search_dirs {
        if !implied.contains(dir) {
            manifest.searched.extend(origins.own_name(dir));
        }
    }
    manifest.searched.sort();

    // A manifest that names no namesakes yet takes every one as new.
    for change in changes(paths, manifest, Mode::Update) {
        if let Change::Appeared(file) = change {
            manifest.namesakes.extend(paths.portable(&file));
        }
    }
    manifest.installed_namesakes = new_installed_namesakes(paths, manifest);
    Ok(())
}

/// A manifest holds no absolute path, and a binary file can seem to name anything.
fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+./".contains(c);
    !name.is_empty() && !name.starts_with('/') && name.chars().all(is_plain)
}

/// The headers that the manifest does not know, and that only a check looks for: those that hide one of
/// the toolchain's, and those outside the project.
fn new_installed_namesakes(paths: &ManifestPaths<'_>, manifest: &Manifest) -> Vec<String> {
    let recorded = manifest.inputs.iter().chain(&manifest.installed);
    let files: Vec<_> = recorded.map(|(name, _)| paths.resolve(name)).collect();
    let mut names = manifest.installed_names.clone();
    for (name, _) in &manifest.inputs {
        names.extend(header_names(
            &std::fs::read(paths.resolve(name)).unwrap_or_default(),
        ));
    }
    let known = manifest
        .namesakes
        .iter()
        .chain(&manifest.installed_namesakes);
    let mut dirs = search_dirs(paths, manifest);
    let named = paths.named_dirs().into_iter().filter(|dir| dir.is_dir());
    dirs.extend(named.map(Path::to_owned));
    let search = HeaderSearch {
        dirs: text::unique(dirs),
        names,
        any_name: false,
        namesakes: known
            .map(|name| paths.resolve(name))
            .filter(|file| file.is_file())
            .collect(),
    };
    let files: Vec<_> = files.iter().map(PathBuf::as_path).collect();
    let mut new = Vec::new();
    for change in search.changes(paths.observer, &files) {
        if let Change::Appeared(file) = change {
            new.extend(
                paths
                    .portable(&file)
                    .or_else(|| paths.below_named_dir(&file, |_| true)),
            );
        }
    }
    new
}

fn text_digest(bytes: &[u8]) -> String {
    digest(&text::normalize_line_ends(bytes))
}

/// The installations of the tools. One can lie in the package's directory without being part of the package.
fn toolkit_dirs<'a>(paths: &ManifestPaths<'_>, used: &Used<'a>) -> Vec<&'a Path> {
    let mut dirs = Vec::new();
    for program in &used.programs {
        let bin = program.parent().filter(|bin| bin.ends_with("bin"));
        let Some(dir) = bin.and_then(Path::parent) else {
            continue;
        };
        // A wrapper in `vendor/bin` does not make a toolkit of `vendor/include`.
        let mut named = paths
            .sources
            .iter()
            .chain(paths.includes)
            .chain(&paths.dirs_in_flags);
        // Nor does one in the package, whose directories may be named only in the wrapper.
        if program.starts_with(paths.observer.env.root())
            && Script::read(program).is_some()
            && !dir.join("pyvenv.cfg").exists()
        {
            continue;
        }
        let holds_named = named.any(|path| path.starts_with(dir));
        if !holds_named && !paths.observer.env.root().starts_with(dir) {
            dirs.push(dir);
        }
    }
    dirs
}

/// Where a new file could shadow an input.
fn search_dirs(paths: &ManifestPaths<'_>, manifest: &Manifest) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for (index, dir) in paths.includes.iter().enumerate() {
        // Users need not have a directory of installed headers, nor the same files in it.
        let start = format!("{NAMED}{index}/");
        if !manifest
            .installed
            .iter()
            .any(|(name, _)| name.starts_with(&start))
        {
            dirs.push(dir.clone());
        }
    }
    for (file, _) in &manifest.inputs {
        dirs.extend(paths.resolve(file).parent().map(Path::to_owned));
    }
    dirs.extend(manifest.searched.iter().map(|dir| paths.resolve(dir)));
    let mut dirs = text::unique(dirs);
    dirs.retain(|dir| paths.portable(dir).is_some());
    dirs
}

/// Each way in which the files differ from the manifest's. Cargo is told to watch them all.
fn changes(paths: &ManifestPaths<'_>, manifest: &Manifest, mode: Mode) -> Vec<Change> {
    let is_needed = |file: &str| mode == Mode::Check || !paths.is_left_behind(file);
    let mut set = InputSet::default();
    let mut names = Vec::new();
    for (file, digest) in manifest.inputs.iter().filter(|(file, _)| is_needed(file)) {
        let kind = if manifest.exact.contains(file) {
            DigestKind::Bytes
        } else {
            DigestKind::AnyLineEnds
        };
        let file = paths.resolve(file);
        names.extend(header_names(&std::fs::read(&file).unwrap_or_default()));
        set.push_contents(file, kind, digest.clone());
    }
    let mut dirs = search_dirs(paths, manifest);
    // A published package has nothing above it, and Cargo would rerun for ever on a missing path.
    dirs.retain(|dir| dir.exists() || paths.portable(dir).is_some_and(|dir| !leaves_package(&dir)));
    let namesakes = manifest.namesakes.iter().filter(|file| is_needed(file));
    let search = HeaderSearch {
        dirs,
        names: text::unique(names),
        any_name: manifest.any_name,
        namesakes: namesakes.map(|file| paths.resolve(file)).collect(),
    };
    set.watch(paths.observer);
    let mut changes: Vec<_> = set.changes(paths.observer).collect();
    changes.extend(search.changes(paths.observer, &set.files()));
    changes
}

/// The first way in which the package's files differ from those that the manifest stands for.
pub(crate) fn describe_change(
    paths: &ManifestPaths<'_>,
    manifest: &Manifest,
    mode: Mode,
) -> Result<Option<String>> {
    for change in changes(paths, manifest, mode) {
        let (file, what) = match &change {
            Change::Env(_) | Change::Moved(_) | Change::Names(_) => continue,
            Change::Modified(file) => (file, "changed"),
            Change::Removed(file) => (file, "is missing"),
            Change::Appeared(file) => (
                file,
                "is new, and has the name of a header that the sources look for",
            ),
        };
        let recorded = manifest
            .inputs
            .iter()
            .map(|(input, _)| input)
            .find(|input| paths.resolve(input) == *file);
        // A manifest has no view on a namesake that it cannot name.
        if let Some(portable) = recorded.cloned().or_else(|| paths.portable(file)) {
            lfs::refuse_pointer(file)?;
            return Ok(Some(format!("{portable} {what}")));
        }
    }
    if mode == Mode::Check {
        return Ok(describe_installed_change(paths, manifest));
    }
    Ok(None)
}

/// A missing file is no change, since a check needs these no more than it needs the toolchain.
fn describe_installed_change(paths: &ManifestPaths<'_>, manifest: &Manifest) -> Option<String> {
    let env = paths.observer.env;
    for (name, recorded) in &manifest.installed {
        let file = paths.resolve(name);
        let Ok(bytes) = fs::read(&file) else {
            continue;
        };
        env.watch(&file);
        if text_digest(&bytes) != *recorded {
            return Some(format!("{} changed", env.show(&file)));
        }
    }
    // An earlier manifest knows none of these, and is proved by a compile.
    if manifest.version < 3 {
        return None;
    }
    let new = paths.resolve(new_installed_namesakes(paths, manifest).first()?);
    Some(format!(
        "{} is new, and could hide another header",
        env.show(&new)
    ))
}
