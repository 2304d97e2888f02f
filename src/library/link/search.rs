//! Finding the file that `-lNAME` stands for, and making it reachable for another linker.

use std::path::{Path, PathBuf};

use super::dynamic_section;
use super::flags::LinkFlags;
use super::item::{Item, LibraryName};
use crate::env::{BuildEnv, is_shared};
use crate::library::platform::Platform;
use crate::util::{fs, text};
use crate::{Error, Result};

/// A vendor's installed libraries.
pub(crate) trait Sdk {
    fn library_dirs(&self) -> &[PathBuf];

    /// The vendor's libraries, each with what to install for it. `cublas*` stands for `cublasLt` too.
    fn packages(&self) -> &'static [(&'static str, &'static str)];
}

/// Which kind of directory a library was found in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// One that the link flags name.
    User,
    Toolkit,
    /// One that the compiler's own link searches, as the system's are.
    Driver,
}

#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub file: PathBuf,
    pub origin: Origin,
    /// The name that a linker looks for. It is not the file's if that has only a versioned one.
    pub linked_as: String,
}

impl Found {
    pub fn is_archive(&self) -> bool {
        self.linked_as.ends_with(".a")
    }

    pub fn is_shared_library(&self) -> bool {
        self.linked_as.ends_with(".so") || self.linked_as.contains(".so.")
    }

    pub fn is_versioned(&self) -> bool {
        fs::file_name(&self.file) != self.linked_as
    }

    pub fn dir(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }
}

pub(crate) struct LibrarySearch<'a> {
    env: &'a BuildEnv,
    sdk: &'a dyn Sdk,
    pub platform: Platform,
    pub user_dirs: Vec<PathBuf>,
    toolkit_dirs: Vec<PathBuf>,
    driver_dirs: Vec<PathBuf>,
}

impl<'a> LibrarySearch<'a> {
    /// `driver_dirs` are those of the compiler's own link, if there is a compiler to ask.
    pub fn new(
        env: &'a BuildEnv,
        flags: &LinkFlags,
        sdk: &'a dyn Sdk,
        driver_dirs: &[PathBuf],
    ) -> Self {
        let platform = Platform::of(env, true);
        let mut toolkit_dirs = sdk.library_dirs().to_vec();
        for dir in sdk.library_dirs() {
            toolkit_dirs.push(dir.join("stubs"));
        }
        let mut driver_dirs = driver_dirs.to_vec();
        if !platform.is_cross() && !platform.is_windows() {
            // No driver lists what the linker adds by itself, and a prebuilt library has no driver.
            driver_dirs.extend(env.var_paths("LIBRARY_PATH"));
            driver_dirs.extend(system_dirs());
        }
        let user_dirs = flags.dirs();
        for dir in &user_dirs {
            env.watch(dir);
        }
        Self {
            env,
            sdk,
            platform,
            user_dirs,
            toolkit_dirs,
            driver_dirs: text::unique(driver_dirs),
        }
    }

    /// A library that the user names.
    pub fn find(&self, library: &LibraryName<'_>) -> Option<Found> {
        if library.is_left_to_linker() {
            return None;
        }
        let found = self
            .exact(library, Origin::User)
            .or_else(|| self.exact(library, Origin::Toolkit))
            .or_else(|| self.versioned(library, Origin::User))
            .or_else(|| self.versioned(library, Origin::Toolkit))
            .or_else(|| self.exact(library, Origin::Driver));
        // A container has only `libcuda.so.1`. Any other library may be one that another crate builds.
        if found.is_none() && self.is_vendors(library) {
            return self.versioned(library, Origin::Driver);
        }
        found
    }

    /// A library that the compiler adds. Its own comes before a namesake in a toolkit from conda.
    pub fn find_implied(&self, library: &LibraryName<'_>) -> Option<Found> {
        if library.is_left_to_linker() {
            return None;
        }
        self.exact(library, Origin::User)
            .or_else(|| self.exact(library, Origin::Driver))
            .or_else(|| self.find(library))
    }

    /// The file of a library or an object on the user's link line.
    pub fn find_item(&self, item: &Item) -> Option<Found> {
        match item {
            Item::Named(library) => self.find(&LibraryName::parse(library)),
            Item::Archive { file, .. } | Item::Shared(file) | Item::Object(file) => Some(Found {
                file: file.clone(),
                origin: Origin::User,
                linked_as: fs::file_name(file),
            }),
            Item::Search(_) | Item::Group(_) | Item::Argument(_) => None,
        }
    }

    /// The files of a link line that may hold code for a device link. `implied` are the libraries that the compiler adds.
    #[cfg(feature = "_build")]
    pub fn archives_and_objects(&self, flags: &LinkFlags, implied: &[String]) -> Vec<Found> {
        let mut files = Vec::new();
        for item in &flags.items {
            if !matches!(item, Item::Shared(_)) {
                files.extend(self.find_item(item));
            }
        }
        for text in implied {
            files.extend(self.find_implied(&LibraryName::parse(text)));
        }
        files.retain(|found| !found.is_shared_library());
        files
    }

    /// The directory in which a linker finds the library, or `None` if it is the system's business.
    ///
    /// It is `links` for a library that needs another name, or whose own directory must not be searched.
    pub fn expose(
        &self,
        library: &LibraryName<'_>,
        found: &Found,
        links: &Path,
    ) -> Result<Option<PathBuf>> {
        let dir = found.dir();
        let is_dir_usable = match found.origin {
            Origin::User => self.may_search(dir),
            Origin::Toolkit => !would_hide_others(dir),
            // Cargo's linker may have other system libraries, as conda's has, but has none of the vendor's.
            Origin::Driver if is_shared(dir) && !self.is_vendors(library) => return Ok(None),
            Origin::Driver => false,
        };
        self.env.watch(&found.file);
        if is_dir_usable && !found.is_versioned() {
            return Ok(Some(dir.to_owned()));
        }
        // GNU ld looks for what a library needs beside the name by which it opened that, so a script
        // is better than a symlink. It is named as an archive is, so that the loader never finds it.
        let has_soname = dynamic_section::read(&found.file).is_some_and(|it| it.soname.is_some());
        if has_soname && !library.is_verbatim {
            let script = format!("INPUT( {} )\n", path_in_script(&found.file)?);
            fs::write(&links.join(format!("lib{}.a", library.name)), script)?;
        } else {
            fs::link(&found.file, &links.join(&found.linked_as))?;
        }
        Ok(Some(links.to_owned()))
    }

    /// Whether a directory of the user's may be on the linker's path.
    pub fn may_search(&self, dir: &Path) -> bool {
        self.user_dirs.iter().any(|own| own == dir) || !would_hide_others(dir)
    }

    /// What to do about a library that was not found, if it is the vendor's.
    pub fn advice(&self, library: &LibraryName<'_>) -> Option<String> {
        let package = self.package_with(library)?;
        // The script must run again once the library is there.
        for dir in self.sdk.library_dirs() {
            self.env.watch(dir);
        }
        Some(format!(
            "install {package}, or name its directory in LIBRARY_PATH or with `-L`"
        ))
    }

    /// Whether the vendor has a library of just this name, installed or not.
    pub fn is_vendors_name(&self, name: &str) -> bool {
        let mut packages = self.sdk.packages().iter();
        packages.any(|(pattern, _)| pattern.trim_end_matches('*') == name)
    }

    fn is_vendors(&self, library: &LibraryName<'_>) -> bool {
        self.package_with(library).is_some()
    }

    fn package_with(&self, library: &LibraryName<'_>) -> Option<&'static str> {
        for (pattern, package) in self.sdk.packages() {
            let is_match = match pattern.strip_suffix('*') {
                Some(start) => library.name.starts_with(start),
                None => library.name == *pattern,
            };
            if is_match {
                return Some(package);
            }
        }
        None
    }

    fn dirs(&self, origin: Origin) -> &[PathBuf] {
        match origin {
            Origin::User => &self.user_dirs,
            Origin::Toolkit => &self.toolkit_dirs,
            Origin::Driver => &self.driver_dirs,
        }
    }

    /// As a linker does it: the first directory that has the library, and there the shared one.
    fn exact(&self, library: &LibraryName<'_>, origin: Origin) -> Option<Found> {
        let mut names = Vec::new();
        if library.is_verbatim {
            names.push(library.name.to_owned());
        } else {
            if !library.is_static {
                names.push(format!("lib{}.so", library.name));
            }
            names.push(self.platform.static_library(library.name));
        }
        for dir in self.dirs(origin) {
            for name in &names {
                let file = dir.join(name);
                if file.is_file() {
                    return Some(Found {
                        file,
                        origin,
                        linked_as: name.clone(),
                    });
                }
            }
        }
        None
    }

    /// Wheels have `libcublas.so.13` and no `libcublas.so`. Of several versions, the newest is taken.
    fn versioned(&self, library: &LibraryName<'_>, origin: Origin) -> Option<Found> {
        if library.is_static || library.is_verbatim {
            return None;
        }
        let linked_as = format!("lib{}.so", library.name);
        for dir in self.dirs(origin) {
            let mut versions = Vec::new();
            for file in fs::entries(dir) {
                if let Some(version) = version_after(&fs::file_name(&file), &linked_as)
                    && file.is_file()
                {
                    versions.push((version, file));
                }
            }
            if let Some((_, file)) = versions.into_iter().max() {
                return Some(Found {
                    file,
                    origin,
                    linked_as,
                });
            }
        }
        None
    }
}

pub(super) fn system_dirs() -> [PathBuf; 4] {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    [&multiarch, "/usr/lib64", "/usr/local/lib", "/usr/lib"].map(PathBuf::from)
}

/// A linker script has no escape for a quote.
pub(super) fn path_in_script(file: &Path) -> Result<String> {
    let path = fs::utf8(file)?;
    if path.contains('"') {
        let headline = format!("a linker cannot be told the path {path:?}");
        return Err(Error::input(headline).help("rename the file or directory"));
    }
    Ok(format!("\"{path}\""))
}

/// `[2, 27]` for `libnccl.so.2.27` after `libnccl.so`.
pub(super) fn version_after(file_name: &str, plain_name: &str) -> Option<Vec<u64>> {
    let version = file_name.strip_prefix(plain_name)?.strip_prefix('.')?;
    // ROCm adds a commit, as in `6.3.42134-9a63ab0`, and gdb's helpers end in `-gdb.py`.
    let (numbers, suffix) = version.split_once('-').unwrap_or((version, ""));
    if suffix.contains('.') {
        return None;
    }
    numbers.split('.').map(|part| part.parse().ok()).collect()
}

/// Whether a directory has the system's libraries too, as `/usr/lib` and conda's `lib` do. On the
/// search path, they would hide those that Cargo's linker goes with.
pub(super) fn would_hide_others(dir: &Path) -> bool {
    is_shared(dir) || dir.join("libstdc++.so.6").exists()
}
