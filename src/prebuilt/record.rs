//! Writing into a manifest which files a build's objects stand for.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::inputs::{changes, new_installed_namesakes, search_dirs, text_digest};
use super::manifest::Manifest;
use super::mode::Mode;
use super::namesakes::FileChange;
use super::paths::ManifestPaths;
use crate::Result;
use crate::env::Script;
use crate::inputs::Observer;
use crate::inputs::mentions::{Mentions, embedded_names, header_names};
use crate::util::{digest, fs};

/// What the steps of a build used.
#[derive(Default)]
pub(crate) struct Used<'a> {
    pub programs: BTreeSet<&'a PathBuf>,
    pub files: BTreeSet<&'a PathBuf>,
    /// Those of `files` that an assembler copied into the code.
    pub copied: BTreeSet<&'a PathBuf>,
    pub search_dirs: BTreeSet<&'a PathBuf>,
    pub header_libraries: &'a [PathBuf],
    /// A commit's hash in the settings stands for all in these, so they count as a toolkit's.
    pub pinned_dirs: &'a [PathBuf],
}

/// Tells the project's own files from those that were installed, which a crate's users need not have.
pub(crate) struct Origins<'a> {
    paths: &'a ManifestPaths<'a>,
    used: &'a Used<'a>,
    project: Option<&'a Path>,
    toolkits: Vec<&'a Path>,
}

impl<'a> Origins<'a> {
    pub fn new(paths: &'a ManifestPaths<'a>, used: &'a Used<'a>) -> Self {
        Self {
            paths,
            used,
            project: project_dir(paths.env.root()),
            toolkits: toolkit_dirs(paths, used),
        }
    }

    /// The manifest's name for a path of the project's own.
    pub fn own_name(&self, path: &Path) -> Option<String> {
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
            .header_libraries
            .iter()
            .any(|dir| path.starts_with(dir))
    }

    /// Whether a package manager put the path here. A directory's name does not show that: a crate may ship a
    /// `site-packages` of its own.
    fn is_in_environment(&self, path: &Path) -> bool {
        let root = self.paths.env.root();
        for dir in path.ancestors().take_while(|dir| !root.starts_with(dir)) {
            if dir.join("pyvenv.cfg").exists() || dir.join("conda-meta").exists() {
                return true;
            }
            // `pip install --target` leaves no such mark, and spreads one toolkit over several directories.
            let mut programs = self.used.programs.iter();
            if dir.ends_with("site-packages") && programs.any(|program| program.starts_with(dir)) {
                return true;
            }
        }
        false
    }
}

/// Puts all of `used` but the toolchain's share in the manifest.
pub(crate) fn record(
    observer: Observer<'_>,
    paths: &ManifestPaths<'_>,
    used: &Used<'_>,
    manifest: &mut Manifest,
) -> Result<()> {
    let origins = Origins::new(paths, used);
    record_inputs(&origins, manifest)?;
    record_installed_files(observer, &origins, manifest)?;
    record_wrappers(&origins, manifest)?;
    manifest.installed.sort();
    manifest.installed.dedup();

    let implied = search_dirs(paths, manifest);
    for dir in &used.search_dirs {
        if !implied.contains(dir) {
            manifest.searched.extend(origins.own_name(dir));
        }
    }
    manifest.searched.sort();

    // A manifest that names no namesakes yet takes every one as new.
    for change in changes(paths, manifest, Mode::Update) {
        if let FileChange::Appeared(file) = change {
            manifest.namesakes.extend(paths.portable(&file));
        }
    }
    manifest.installed_namesakes = new_installed_namesakes(paths, manifest);
    Ok(())
}

/// The project's own files, which every build compares.
fn record_inputs(origins: &Origins<'_>, manifest: &mut Manifest) -> Result<()> {
    let mut own = Vec::new();
    let mut embedded = Vec::new();
    let mut included = HashSet::new();
    for file in &origins.used.files {
        if let Some(portable) = origins.own_name(file) {
            let bytes = fs::read(file)?;
            embedded.extend(embedded_names(&bytes));
            included.extend(header_names(&bytes).map(|name| fs::file_name(name.as_ref())));
            manifest.any_name |= Mentions::scan(&bytes).tests_macro;
            own.push((*file, portable, bytes));
        }
    }
    for (file, portable, bytes) in own {
        let name = fs::file_name(file);
        let is_embedded = embedded.iter().any(|embedded| match embedded {
            Some(path) => fs::file_name(path.as_ref()) == name,
            // A macro names it, so it can be any file that is not known to be code.
            None => !included.contains(&name) && !origins.paths.sources.contains(file),
        });
        // Line ends count only where a file's bytes go into the code.
        if is_embedded || origins.used.copied.contains(file) {
            manifest.exact.push(portable.clone());
            manifest.inputs.push((portable, digest(&bytes)));
        } else {
            manifest.inputs.push((portable, text_digest(&bytes)));
        }
    }
    manifest.inputs.sort();
    Ok(())
}

/// The other files that were read, and the names of the headers that they look for. Only a check compares those.
fn record_installed_files(
    observer: Observer<'_>,
    origins: &Origins<'_>,
    manifest: &mut Manifest,
) -> Result<()> {
    let mut installed_names = BTreeSet::new();
    for file in &origins.used.files {
        if origins.own_name(file).is_some() {
            continue;
        }
        if let Some(name) = origins.installed_name(file) {
            let digest = text_digest(&fs::read(file)?);
            manifest.installed.push((name, digest));
        }
        let mentions = observer.files.mentions(file).unwrap_or_default();
        let names = mentions.included_names.iter().chain(&mentions.tested_names);
        installed_names.extend(names.filter(|name| is_plain_name(name)).cloned());
    }
    manifest.installed_names = installed_names.into_iter().collect();
    Ok(())
}

/// A wrapper script that the project keeps can add flags. Any other program is a part of the toolchain.
fn record_wrappers(origins: &Origins<'_>, manifest: &mut Manifest) -> Result<()> {
    let paths = origins.paths;
    for program in &origins.used.programs {
        if let Some(script) = Script::read(program)
            && !origins.is_in_environment(program)
            && let Some(name) = paths.portable_in(origins.project, program)
        {
            let digest = text_digest(script.text.as_bytes());
            manifest.installed.push((name, digest));
            for file in script.named_files(program, paths.env.root()) {
                if let Some(name) = origins.own_name(&file) {
                    let digest = text_digest(&fs::read(&file)?);
                    manifest.installed.push((name, digest));
                }
            }
        }
    }
    Ok(())
}

/// A manifest holds no absolute path, and a binary file can seem to name anything.
fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+./".contains(c);
    !name.is_empty() && !name.starts_with('/') && name.chars().all(is_plain)
}

/// The installations of the tools. One can lie in the package's directory without being part of the package.
fn toolkit_dirs<'a>(paths: &ManifestPaths<'_>, used: &Used<'a>) -> Vec<&'a Path> {
    let mut dirs: Vec<_> = used.pinned_dirs.iter().map(PathBuf::as_path).collect();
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
        if named.any(|path| path.starts_with(dir)) || paths.env.root().starts_with(dir) {
            continue;
        }
        // Nor does one in the package, whose directories may be named only in the wrapper.
        if program.starts_with(paths.env.root())
            && Script::read(program).is_some()
            && !dir.join("pyvenv.cfg").exists()
        {
            continue;
        }
        dirs.push(dir);
    }
    dirs
}

/// The root of the package's repository or workspace, whichever holds the other.
fn project_dir(root: &Path) -> Option<&Path> {
    let is_workspace = |dir: &&Path| {
        let manifest = fs::read_text(&dir.join("Cargo.toml"), 1 << 20).unwrap_or_default();
        manifest
            .lines()
            .any(|line| line.trim_start().starts_with("[workspace"))
    };
    let found = [
        root.ancestors().find(|dir| dir.join(".git").exists()),
        root.ancestors().find(is_workspace),
    ];
    found
        .into_iter()
        .flatten()
        .min_by_key(|dir| dir.components().count())
}

impl ManifestPaths<'_> {
    /// As [`Self::portable`], and also a file of the same project that was named by its absolute path.
    fn portable_in(&self, project: Option<&Path>, path: &Path) -> Option<String> {
        if let Some(portable) = self.portable(path) {
            return Some(portable);
        }
        let project = project?;
        if path.starts_with(self.roots.build_dir()) || self.is_placed_by_cargo(path) {
            return None;
        }
        for (ups, above) in self.env.root().ancestors().enumerate() {
            if let Ok(rest) = path.strip_prefix(above)
                && above.starts_with(project)
            {
                return Some("../".repeat(ups) + &fs::with_slashes(rest));
            }
        }
        None
    }
}
