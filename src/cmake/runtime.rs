//! What `compile` returns.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::link::usage::Usages;
use crate::pipeline::Setup;
use crate::util::{fs, text};
use crate::{Error, Result};

/// A project that was built, for the rest of `build.rs`. Under `DOCS_RS` its lists are empty, unless it is prebuilt.
#[derive(Clone, Debug, Default)]
pub struct Runtime {
    pub(super) name: String,
    pub(super) build_dir: PathBuf,
    pub(super) install_dir: PathBuf,
    pub(super) usages: Usages,
    pub(super) libraries: Vec<PathBuf>,
    pub(super) target_files: Vec<(String, PathBuf)>,
    pub(super) variants: Vec<(String, Runtime)>,
    pub(super) version_file: Option<PathBuf>,
    pub(super) skipped: bool,
    pub(super) is_cached: bool,
    /// Whether the builder has a prebuilt folder, whether or not that matched.
    pub(super) has_prebuilt: bool,
    pub(super) setup: Setup,
    pub(super) out_dir: Option<PathBuf>,
}

impl Runtime {
    /// The directories in which a user of the linked targets finds their headers.
    ///
    /// That user is a C++ program if the targets hold C++, and otherwise a C program.
    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.usages.main().includes
    }

    /// The macros with which a user of the linked targets is compiled, each as a builder's `define` takes it.
    pub fn defines(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let defines = self.usages.main().defines.iter();
        defines.map(|define| match define.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (define.as_str(), None),
        })
    }

    /// The library files of the linked targets, in link order. Those of a cycle come more than once.
    pub fn libraries(&self) -> &[PathBuf] {
        &self.libraries
    }

    /// The program or library that a target made, if it was built.
    pub fn target_file(&self, target: &str) -> Option<&Path> {
        self.target_files
            .iter()
            .find(|(name, _)| name == target)
            .map(|(_, file)| file.as_path())
    }

    /// CMake's build tree. With [`cache`](super::CMakeRuntime::cache) or [`prebuilt`](super::CMakeRuntime::prebuilt)
    /// most of it may be missing, so this warns.
    pub fn build_dir(&self) -> &Path {
        if (self.is_cached || self.has_prebuilt) && !self.skipped {
            let (store, setter) = if self.has_prebuilt {
                ("a prebuilt folder", "prebuilt")
            } else {
                ("the cache", "cache")
            };
            let warning = format!(
                "`{}` uses {store}, which does not restore all of build_dir(): \
                 call `target_file` or `installed`, or turn `{setter}` off",
                self.name
            );
            let _ = self.setup.run(self.out_dir.as_deref(), |session| {
                session.env.warn(warning);
                Ok(())
            });
        }
        &self.build_dir
    }

    /// The prefix below which files were installed.
    pub fn install_dir(&self) -> &Path {
        &self.install_dir
    }

    /// The installed files that match a glob such as `bin/*`, sorted. One with no `/` is matched against file names.
    ///
    /// A glob that matches nothing is an error.
    pub fn installed(&self, glob: &str) -> Result<Vec<PathBuf>> {
        let pattern = Pattern::new(glob).map_err(|cause| {
            Error::input(format!("`{glob}` is not a valid glob: {}", cause.msg))
        })?;
        if self.skipped {
            return Ok(Vec::new());
        }
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let mut found = Vec::new();
        let mut names = Vec::new();
        for file in fs::files_below(&self.install_dir) {
            let name = if glob.contains('/') {
                let relative = file.strip_prefix(&self.install_dir).unwrap_or(&file);
                relative.to_string_lossy().replace('\\', "/")
            } else {
                fs::file_name(&file)
            };
            if file.is_file() && pattern.matches_with(&name, options) {
                found.push(file);
            }
            names.push(name);
        }
        if !found.is_empty() {
            return Ok(found);
        }

        let nearest = text::nearest(glob, names.iter().map(String::as_str));
        let advice = if nearest.is_empty() {
            "nothing was installed: call `install_component` or `install_all`".into()
        } else {
            format!("the nearest are {}", nearest.join(", "))
        };
        Err(Error::input(format!(
            "`{glob}` matches no file that `{}` installed",
            self.name
        ))
        .help(advice))
    }

    /// The one installed file that matches a glob, as [`Kernels::embed`](crate::Kernels::embed) takes it.
    ///
    /// Under `DOCS_RS` this is a path that does not exist, for which `embed` makes an empty module.
    pub fn installed_file(&self, glob: &str) -> Result<PathBuf> {
        match &self.installed(glob)?[..] {
            [] => Ok(self.install_dir.join("not-built")),
            [file] => Ok(file.clone()),
            files => {
                let headline = format!("`{glob}` matches {} installed files", files.len());
                let lines = files.iter().map(|file| format!("{}\n", file.display()));
                Err(Error::input(headline)
                    .detail(lines.collect::<String>())
                    .help("narrow the glob, or call `installed`"))
            }
        }
    }

    /// The variant of this name, if it is switched on.
    pub fn variant(&self, name: &str) -> Option<&Runtime> {
        self.variants
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, runtime)| runtime)
    }

    /// The file that [`version_module`](super::CMakeRuntime::version_module) asked for.
    pub fn version_file(&self) -> Option<&Path> {
        self.version_file.as_deref()
    }

    /// Whether nothing was built, as under `DOCS_RS`.
    pub fn skipped(&self) -> bool {
        self.skipped
    }
}
