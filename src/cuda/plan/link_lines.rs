//! The libraries that CUDA host code needs, for our own link and for Cargo's.

use std::path::PathBuf;

use super::Planner;
use crate::Result;
use crate::builder::Built;
use crate::host::{fs, text};

/// The values of an option such as `-l`, joined to it or not.
fn values<'a>(flags: &'a [String], option: &'a str) -> impl Iterator<Item = &'a str> {
    let value = move |(index, flag): (usize, &'a String)| match flag.strip_prefix(option)? {
        "" => flags.get(index + 1).map(String::as_str),
        joined => Some(joined),
    };
    flags.iter().enumerate().filter_map(value)
}

impl Planner<'_> {
    pub(super) fn link_flags(&self) -> Result<Vec<String>> {
        let mut flags = self.cx.host.var_words(&self.build.variable("EXTRA_LDFLAGS"))?;
        flags.extend(self.build.link_flags.iter().cloned());
        Ok(flags)
    }

    /// The device runtime if it is needed, and then the CUDA runtime.
    pub(super) fn runtime_files(&self) -> Result<Vec<PathBuf>> {
        let (platform, major) = (&self.toolkit.platform, self.toolkit.version.0);
        let runtime = match (self.build.shared_runtime, platform.is_windows()) {
            (false, _) => vec![platform.static_library("cudart_static")],
            (true, true) => vec![platform.static_library("cudart")],
            // By the name that the loader asks for. The wheels have no other.
            (true, false) => vec![format!("libcudart.so.{major}"), format!("libcudart.so.{major}.0")],
        };
        let device_runtime = self.build.device_link.then(|| vec![platform.static_library("cudadevrt")]);
        let files = device_runtime.into_iter().chain([runtime]).map(|names| self.toolkit.library(&names));
        files.inspect(|file| file.iter().for_each(|file| self.cx.host.watch(file))).collect()
    }

    /// The C++ runtime, and what the static CUDA runtime needs.
    pub(super) fn system_libraries(&self) -> Vec<String> {
        let (host, platform) = (self.cx.host, &self.toolkit.platform);
        let named = platform.variable_names("CXXSTDLIB").iter().find_map(|name| host.var(name));
        let cxx_runtime = named.or(platform.rules().cxx_runtime.map(Into::into));
        cxx_runtime.into_iter().chain(platform.rules().system_libraries.iter().map(|name| (*name).into())).collect()
    }

    /// The toolkit's folders that hold a library which the flags name, such as cuBLAS or the driver's stub.
    pub(super) fn toolkit_search_dirs(&self, flags: &[String]) -> Vec<PathBuf> {
        let stubs = self.toolkit.library_dirs.iter().map(|folder| folder.join("stubs"));
        let folders: Vec<_> = self.toolkit.library_dirs.iter().cloned().chain(stubs).collect();
        let holders = self.libraries_in(&folders, flags).into_iter().filter_map(|file| Some(file.parent()?.to_owned()));
        text::unique(holders)
    }

    /// The files that `-l` finds in the user's folders and the toolkit's.
    pub(super) fn named_libraries(&self, flags: &[String]) -> Vec<PathBuf> {
        let users: Vec<_> = values(flags, "-L").map(|folder| self.cx.host.absolute(folder)).collect();
        users.iter().for_each(|folder| self.cx.host.watch(folder));
        [self.libraries_in(&users, flags), self.libraries_in(&self.toolkit_search_dirs(flags), flags)].concat()
    }

    fn libraries_in(&self, folders: &[PathBuf], flags: &[String]) -> Vec<PathBuf> {
        let file_names = |name: &str| match name.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None => vec![format!("lib{name}.so"), self.toolkit.platform.static_library(name)],
        };
        let in_first_folder = |names: Vec<String>| {
            let present =
                |folder: &PathBuf| names.iter().map(|name| folder.join(name)).filter(|file| file.is_file()).collect();
            folders.iter().map(present).find(|files: &Vec<_>| !files.is_empty()).unwrap_or_default()
        };
        let windows_names = flags.iter().filter_map(|flag| flag.strip_suffix(".lib"));
        values(flags, "-l").chain(windows_names).map(file_names).flat_map(in_first_folder).collect()
    }

    /// Fills in what Cargo links for a static library. Returns the toolkit's files to copy beside it.
    pub(super) fn link_lines(&self, built: &mut Built) -> Result<Vec<PathBuf>> {
        let Self { build, cx, toolkit, .. } = *self;
        let flags = self.link_flags()?;
        let is_understood = |index: &usize| {
            let follows_option = index.checked_sub(1).is_some_and(|before| matches!(&*flags[before], "-l" | "-L"));
            follows_option || flags[*index].starts_with("-l") || flags[*index].starts_with("-L")
        };
        for index in (0..flags.len()).filter(|index| !is_understood(index)) {
            let (flag, name) = (&flags[index], &build.common.name);
            cx.host
                .warn(format!("the link flag `{flag}` is left out: the static library `{name}` takes only -l and -L"));
        }
        built.link_libs.push(format!("static={}", build.common.name));
        built.link_dirs.extend(values(&flags, "-L").map(|folder| cx.host.absolute(folder)));
        built.link_dirs.extend(self.toolkit_search_dirs(&flags));
        built.link_libs.extend(values(&flags, "-l").map(|name| match name.strip_prefix(':') {
            Some(exact) => format!("dylib:+verbatim={exact}"),
            None => name.to_owned(),
        }));

        let mut copies = Vec::new();
        for file in self.runtime_files()? {
            let name = fs::file_name(&file);
            let (before, after) = toolkit.platform.rules().static_library;
            // Unbundled, so that a program with two such crates gets one runtime.
            let archive = name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            built
                .link_libs
                .push(archive.map_or(format!("dylib:+verbatim={name}"), |name| format!("static:-bundle={name}")));
            // `cargo run` finds a shared library only below `target`, and a prebuilt crate's users have no toolkit.
            if archive.is_none() || build.common.prebuilt.is_some() {
                copies.push(file);
            } else {
                built.link_dirs.extend(file.parent().map(Into::into));
            }
        }
        let kind = if toolkit.platform.static_crt { "static:-bundle" } else { "dylib" };
        built.link_libs.extend(self.system_libraries().iter().map(|name| format!("{kind}={name}")));
        built.link_dirs = text::unique(std::mem::take(&mut built.link_dirs));
        Ok(copies)
    }
}
