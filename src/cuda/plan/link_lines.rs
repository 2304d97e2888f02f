//! The libraries that CUDA host code needs, for our own link and for Cargo's.

use std::path::PathBuf;

use super::planner::Planner;
use crate::Result;
use crate::env::is_shared;
use crate::library::steps::Library;
use crate::product::Product;
use crate::util::fs;

/// A library of the toolkit's that is copied beside ours.
pub(super) struct RuntimeCopy {
    pub original: PathBuf,
    pub name: String,
}

impl Planner<'_> {
    /// The device runtime if it is needed, and then the CUDA runtime.
    pub(super) fn runtime_files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        if self.build.gpu.device_link {
            let name = self.toolkit.platform.static_library("cudadevrt");
            files.push(self.watched_library(&[name])?);
        }
        files.push(self.watched_library(&self.runtime_names())?);
        Ok(files)
    }

    /// The names that the CUDA runtime's file may have.
    fn runtime_names(&self) -> Vec<String> {
        let platform = &self.toolkit.platform;
        if !self.build.shared_runtime {
            return vec![platform.static_library("cudart_static")];
        }
        if platform.is_windows() {
            // The DLL's import library.
            return vec![platform.static_library("cudart")];
        }
        // By the name that the loader asks for. The wheels have no other.
        let (major, _) = self.toolkit.version;
        vec![
            format!("libcudart.so.{major}"),
            format!("libcudart.so.{major}.0"),
        ]
    }

    fn watched_library(&self, names: &[String]) -> Result<PathBuf> {
        let file = self.toolkit.library(self.cx.session, names)?;
        self.cx.env.watch(&file);
        Ok(file)
    }

    /// Fills in what Cargo links for a static library. Returns the toolkit's files to copy beside it.
    pub(super) fn add_link_lines(
        &self,
        library: &Library<'_>,
        product: &mut Product,
    ) -> Result<Vec<RuntimeCopy>> {
        let mut runtimes = Vec::new();
        let mut copies = Vec::new();
        for file in self.runtime_files()? {
            let file_name = fs::file_name(&file);
            let copy_as = |name: &str| RuntimeCopy {
                original: file.clone(),
                name: name.into(),
            };
            let Some(archive) = self.archive_name(&file_name) else {
                // `cargo run` finds a shared library only below `target`. One name is for the
                // linker, and the other for the loader.
                runtimes.push("cudart".into());
                copies.push(copy_as("libcudart.so"));
                copies.push(copy_as(&file_name));
                continue;
            };
            if archive == "cudart_static" {
                // rustc puts this kind before all shared libraries, so when two crates disagree on `shared_runtime`,
                // their order does not decide. It would refuse a modifier on a name that a second builder repeats.
                runtimes.push("static=cudart_static".into());
            } else {
                runtimes.push(archive.into());
            }
            // A prebuilt crate's users have no toolkit. A system directory on the search path would
            // hide the libraries of another linker, such as conda's.
            if self.build.request.prebuilt.is_some() || file.parent().is_some_and(is_shared) {
                copies.push(copy_as(&file_name));
            } else if let Some(dir) = file.parent() {
                product.link_dirs.push(dir.into());
            }
        }
        let flags = self.build.all_link_flags(self.cx.env)?;
        library.add_link_lines(product, &flags, self.toolkit, runtimes)?;
        Ok(copies)
    }

    /// `cudadevrt` for `libcudadevrt.a`, and `None` for a shared library.
    fn archive_name<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        if self.toolkit.platform.is_windows() {
            return file_name.strip_suffix(".lib");
        }
        file_name.strip_prefix("lib")?.strip_suffix(".a")
    }
}
