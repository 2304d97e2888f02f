//! The libraries that CUDA host code needs, for our own link and for Cargo's.

use std::path::PathBuf;

use super::planner::Planner;
use crate::Result;
use crate::cuda::libraries::CudaLibraries;
use crate::cuda::targets::Language;
use crate::env::is_shared;
use crate::library::link::driver::Implied;
use crate::library::link::flags::LinkFlags;
use crate::library::steps::Library;
use crate::product::Product;
use crate::util::{fs, text};

/// A library of the toolkit's that is copied beside ours.
pub(super) struct RuntimeCopy {
    pub original: PathBuf,
    pub destination: PathBuf,
}

impl Planner<'_> {
    pub(super) fn toolkit_libraries(&self) -> CudaLibraries {
        CudaLibraries(self.toolkit.library_dirs.clone())
    }

    /// What plain nvcc's link would add for the flags of each file. Call it once the C and C++ files are planned.
    pub(super) fn implied_libraries(
        &self,
        library: &mut Library<'_>,
        flags: &LinkFlags,
    ) -> Implied {
        let mut flag_lists = vec![&self.selection.shared_flags];
        for source in &self.selection.sources {
            if source.language == Language::Cuda && !source.targets.is_empty() {
                flag_lists.push(&source.flags);
            }
        }
        for list in text::unique(flag_lists) {
            if let Some(driver) = self.toolkit.link_driver(self.cx.session, list) {
                library.add_driver(driver);
            }
        }
        library.implied(flags)
    }

    /// The device runtime, which any relocatable code may call, and then the CUDA runtime.
    pub(super) fn runtime_files(&self, has_relocatable_code: bool) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        if has_relocatable_code {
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
        runtime_files: Vec<PathBuf>,
        flags: &LinkFlags,
        implied: &Implied,
    ) -> Result<Vec<RuntimeCopy>> {
        let mut runtimes = Vec::new();
        let mut copies = Vec::new();
        let mut in_toolkit = Vec::new();
        for file in runtime_files {
            let file_name = fs::file_name(&file);
            let copy_as = |name: &str| RuntimeCopy {
                original: file.clone(),
                destination: self.cx.out_dir.join(name),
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
            } else {
                in_toolkit.push(file.clone());
            }
        }
        for copy in &copies {
            product.other_files.push(copy.destination.clone());
        }
        let toolkit = self.toolkit_libraries();
        library.add_link_lines(product, flags, &toolkit, implied, runtimes, &in_toolkit)?;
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
