//! From a link line to Cargo directives.
//!
//! rustc finds a library by name alone and drops a name that it has seen. So each archive is put in one directory of
//! ours, under a name that no other has, and under a further name each time that CMake repeats it.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use crate::cmake::platform::target_is;
use crate::env::BuildEnv;
use crate::library::link::item::{Item, LibraryName, is_system_name};
use crate::util::fs::RealPath;
use crate::util::{digest, fs, lock, text};
use crate::{Error, Result};

/// The directory that holds each name, for all runtimes of this build script.
static NAMES: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());

/// Tells Cargo to link `items`. `dir` is ours to fill.
pub(in crate::cmake) fn emit_directives(env: &BuildEnv, items: &[Item], dir: &Path) -> Result<()> {
    if env.cargo_out_dir().is_none() {
        return Ok(());
    }
    let mut archives = ArchiveDir::create(env, items, dir)?;
    let mut search_dirs = vec![format!("native={}", dir.display())];
    let mut libraries = Vec::new();
    for item in items {
        match item {
            Item::Archive { file, .. } => libraries.extend(archives.add_archive(file)?),
            Item::Group(members) if members.is_empty() => {}
            Item::Group(members) => libraries.push(archives.add_group(members)?),
            Item::Shared(file) => {
                let parent = file.parent().unwrap_or(file);
                search_dirs.push(format!("native={}", parent.display()));
                libraries.push(shared_library(file));
            }
            Item::Named(library) => libraries.push(library.clone()),
            Item::Search(dir) => search_dirs.push(dir.clone()),
            Item::Object(file) => env.directive("rustc-link-arg", file.to_string_lossy()),
            Item::Argument(word) => env.directive("rustc-link-arg", word),
        }
    }
    for dir in text::unique(search_dirs) {
        env.directive("rustc-link-search", dir);
    }
    for library in last_mentions(&libraries) {
        env.directive("rustc-link-lib", library);
    }
    for file in items.iter().filter_map(Item::file) {
        env.watch(file);
    }
    Ok(())
}

/// Keeps only the last mention of each library's name, since that one follows all its users.
fn last_mentions(libraries: &[String]) -> Vec<&String> {
    let mut names = HashSet::new();
    let mut kept = Vec::new();
    for library in libraries.iter().rev() {
        if names.insert(library.rsplit('=').next()) {
            kept.push(library);
        }
    }
    kept.reverse();
    kept
}

/// The directory in which rustc finds the archives of one link line.
struct ArchiveDir<'a> {
    env: &'a BuildEnv,
    line: &'a [Item],
    dir: &'a Path,
    names: MutexGuard<'static, BTreeMap<String, PathBuf>>,
    added: HashSet<&'a Path>,
}

impl<'a> ArchiveDir<'a> {
    /// Empties the directory, and frees the names that it held.
    fn create(env: &'a BuildEnv, line: &'a [Item], dir: &'a Path) -> Result<Self> {
        let _ = std::fs::remove_dir_all(dir);
        fs::create_dir(dir)?;
        let mut names = lock(&NAMES);
        names.retain(|_, owner| owner != dir);
        Ok(Self {
            env,
            line,
            dir,
            names,
            added: HashSet::new(),
        })
    }

    /// Returns the value for `rustc-link-lib`. A whole archive needs none the second time.
    fn add_archive(&mut self, file: &'a Path) -> Result<Option<String>> {
        let is_first = self.added.insert(file);
        let is_whole = self.line.contains(&Item::Archive {
            file: file.into(),
            whole: true,
        });
        let kind = match (is_first, is_whole) {
            (true, true) => "static:+whole-archive",
            (true, false) => "static",
            (false, true) => return Ok(None),
            // The first mention has bundled these objects into a library crate.
            (false, false) => "static:-bundle",
        };
        let name = self.claim_name(&library_name(file));
        link_or_copy(file, &self.file_for(&name))?;
        Ok(Some(format!("{kind}={name}")))
    }

    /// rustc has no groups, but each linker that has them also takes a script in place of a library.
    fn add_group(&mut self, members: &[Item]) -> Result<String> {
        let first = match &members[0] {
            Item::Named(library) => library.rsplit('=').next().map(Path::new),
            other => other.file(),
        };
        let first = library_name(first.unwrap_or(self.dir));
        let name = self.claim_name(&format!("{first}-group"));
        let mut inputs = String::new();
        for member in members {
            if let Item::Named(library) = member {
                inputs += &format!("{} ", LibraryName::parse(library).linker_option());
            } else if let Some(file) = member.file() {
                inputs += &format!("\"{}\" ", file.display());
            }
        }
        fs::write(&self.file_for(&name), format!("GROUP({inputs})\n"))?;

        // `static` has rustc pass `-Bstatic`, under which the script could name no shared library.
        let is_archive = |member: &Item| matches!(member, Item::Archive { .. });
        if members.iter().all(is_archive) {
            Ok(format!("static:-bundle={name}"))
        } else {
            Ok(format!("dylib={name}"))
        }
    }

    /// `wanted` if that is free, and otherwise a name that is made from it.
    fn claim_name(&mut self, wanted: &str) -> String {
        // Dependants search this directory too, so a made-up name must differ from those of other packages.
        let mark = digest(self.dir.as_os_str().as_encoded_bytes());
        let mut name = wanted.to_owned();
        let mut number = 2;
        while self.is_taken(&name) {
            name = format!("{wanted}-{}-{number}", &mark[..6]);
            number += 1;
        }
        self.names.insert(name.to_lowercase(), self.dir.to_owned());
        name
    }

    /// Whether another archive has this name, or one of ours would hide a shared library that has it.
    fn is_taken(&self, name: &str) -> bool {
        self.names.contains_key(&name.to_lowercase())
            || is_system_name(name)
            || self.line.contains(&Item::dylib(name))
    }

    fn file_for(&self, name: &str) -> PathBuf {
        if target_is(self.env, "-msvc") {
            self.dir.join(format!("{name}.lib"))
        } else {
            self.dir.join(format!("lib{name}.a"))
        }
    }
}

fn library_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem
        .strip_prefix("lib")
        .filter(|rest| !rest.is_empty())
        .unwrap_or(&stem);
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"_-+.".contains(c),
        "_",
    )
}

/// The value for `rustc-link-lib`. A file whose name no `-l` would find is passed verbatim.
fn shared_library(file: &Path) -> String {
    let file_name = fs::file_name(file);
    for (prefix, suffix) in [
        ("lib", ".so"),
        ("lib", ".dylib"),
        ("lib", ".tbd"),
        ("lib", ".dll.a"),
        ("", ".lib"),
    ] {
        if let Some(rest) = file_name.strip_prefix(prefix)
            && let Some(name) = rest.strip_suffix(suffix)
        {
            return format!("dylib={name}");
        }
    }
    format!("dylib:+verbatim={file_name}")
}

pub(in crate::cmake) fn refuse_thin_archive(archive: &Path) -> Result<()> {
    let mut magic = [0; 7];
    std::fs::File::open(archive)
        .and_then(|mut file| file.read_exact(&mut magic))
        .map_err(Error::io("read", archive))?;
    if magic == *b"!<thin>" {
        return Err(Error::input(format!(
            "{} is a thin archive, which rustc cannot bundle",
            archive.display()
        ))
        .help("turn off the project's option for thin archives"));
    }
    Ok(())
}

fn link_or_copy(archive: &Path, copy: &Path) -> Result<()> {
    refuse_thin_archive(archive)?;
    // CMake removes an archive before it writes the next, so a hard link keeps the bytes of this build.
    let real = archive.real_path().map_err(Error::io("find", archive))?;
    std::fs::hard_link(&real, copy)
        .or_else(|_| std::fs::copy(&real, copy).map(drop))
        .map_err(Error::io("write", copy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_libraries_are_named_as_each_platform_finds_them() {
        let files = [
            "libz.so",
            "libz.dylib",
            "libz.dll.a",
            "z.lib",
            "libz.so.1.2",
            "plugin.so",
        ];
        assert_eq!(
            files.map(|file| shared_library(Path::new(file))),
            [
                "dylib=z",
                "dylib=z",
                "dylib=z",
                "dylib=z",
                "dylib:+verbatim=libz.so.1.2",
                "dylib:+verbatim=plugin.so"
            ]
        );
    }
}
