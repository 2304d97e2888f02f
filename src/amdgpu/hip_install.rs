//! The installed HIP that a compile uses.

use std::path::{Path, PathBuf};

use super::hip::{self, HipLibraries};
use crate::env::{BuildEnv, Search};
use crate::library::link::search::Sdk;
use crate::toolchain::settings::ToolSettings;
use crate::util::{fs, text};
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Hip {
    roots: Vec<PathBuf>,
    libraries: HipLibraries,
    /// The first root that has the headers, and their major and minor release.
    pub headers: Option<(PathBuf, Option<(u32, u32)>)>,
}

impl Hip {
    pub fn find(env: &BuildEnv, settings: &ToolSettings, clang_prefix: Option<&Path>) -> Self {
        let roots = hip::roots(env, settings, clang_prefix);
        let with_headers = hip::root_with_headers(&roots);
        Self {
            headers: with_headers.map(|root| (root.clone(), release_of_headers(root))),
            libraries: HipLibraries::below(&roots),
            roots,
        }
    }

    pub fn release(&self) -> Option<(u32, u32)> {
        self.headers.as_ref()?.1
    }

    pub fn runtime(&self) -> Result<PathBuf> {
        let found = self
            .library_dirs()
            .iter()
            .find_map(|dir| hip::runtime_in(dir));
        found.ok_or_else(|| self.lacks("HIP's runtime, libamdhip64", "hip-runtime-amd"))
    }

    pub fn no_headers(&self) -> Error {
        self.lacks("HIP's headers, hip/hip_runtime.h", "hip-dev")
    }

    fn lacks(&self, what: &str, package: &str) -> Error {
        let mut search = Search::default();
        for root in &self.roots {
            search.looked(root.display().to_string());
        }
        let advice = format!(
            "install ROCm's {package} or Debian's libamdhip64-dev in one of those, or have ROCM_PATH name the root that holds it"
        );
        search.not_found(what, &advice)
    }
}

impl Sdk for Hip {
    fn library_dirs(&self) -> &[PathBuf] {
        self.libraries.library_dirs()
    }

    fn packages(&self) -> &'static [(&'static str, &'static str)] {
        self.libraries.packages()
    }
}

fn release_of_headers(root: &Path) -> Option<(u32, u32)> {
    let header = fs::read_text(&root.join("include/hip/hip_version.h"), 1 << 20).ok()?;
    Some((
        text::defined_number(&header, "HIP_VERSION_MAJOR")?,
        text::defined_number(&header, "HIP_VERSION_MINOR")?,
    ))
}
