//! What a vendor's builder supplies. All else that kernel builders do is written once, in `pipeline`.

use std::fmt::Debug;
use std::path::PathBuf;

use super::archs::{ArchRequest, ArchVariables};
use super::one_runtime::Runtime;
use super::{Context, Request};
use crate::engine::Session;
use crate::env::{BuildEnv, Variables};
use crate::prebuilt::CharSign;
use crate::product::Product;
use crate::{Error, ErrorKind, Result};

/// A vendor's settings. These need no tool, so they also serve prebuilt folders and `DOCS_RS`.
pub(crate) trait Backend: Debug + Send + Sync {
    fn request(&self) -> &Request;

    fn arch_variables(&self) -> ArchVariables;

    /// The `cfg`s that [`Product::cfgs`] can hold.
    fn cfg_names(&self) -> &'static [&'static str] {
        &[]
    }

    /// Sources that come from elsewhere than `file` and `files`, as absolute paths.
    fn more_sources(&self, _env: &BuildEnv) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// The modules that a build would make. Without a toolchain they are generated empty.
    fn module_names(&self, _cx: &Context<'_>) -> Result<Vec<String>> {
        Ok(vec![self.request().name.clone()])
    }

    /// The vendor's own settings and variables that change the result, by name, for the prebuilt manifest.
    ///
    /// Those at their default are left out, so that a setting added later does not outdate a manifest.
    /// Paths go through [`BuildEnv::show`]. Which tool is used is no setting.
    fn settings(&self, cx: &Context<'_>) -> Result<Vec<(String, String)>>;

    /// The architectures that `cx.archs` asks for, spelled as in [`Product::archs`].
    ///
    /// `available` are those of a prebuilt folder, for a word such as `all` that means whatever there is.
    fn wanted_archs(&self, cx: &Context<'_>, available: &[String]) -> Result<Vec<String>>;

    /// The best of `available` that runs on the chip of `wanted`, which is not among them.
    fn stand_in(
        &self,
        _cx: &Context<'_>,
        _wanted: &str,
        _available: &[String],
    ) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether HIP loads its modules, and not the CUDA driver.
    fn is_for_amd(&self) -> bool {
        false
    }

    /// Whether this error of a step lacks the source's line, which a run of the front end would give.
    fn front_end_explains(&self, _error: &Error) -> bool {
        false
    }

    /// Whether the product holds host code. [`Self::settings`] then name the `TARGET`.
    fn is_library(&self) -> bool {
        false
    }

    /// Variables that reach the steps as arguments, and so are not among those that a step is keyed on.
    ///
    /// Each has the part of its value that changes the result, which may be none. Which tool is used is no such part.
    fn variables_in_arguments(&self, _cx: &Context<'_>) -> Variables {
        Variables::new()
    }

    /// The sign that a compile would give `char`, where that follows the target and no setting names the target.
    fn char_sign(&self, _cx: &Context<'_>) -> Option<CharSign> {
        None
    }

    /// Whether a manifest of version 1 serves a setting even if it does not name it.
    fn version_1_serves(&self, _setting: &str) -> bool {
        false
    }

    /// Fits what a prebuilt folder gave to this machine and to the architectures that were taken.
    fn adopt(&self, _cx: &Context<'_>, _product: &mut Product) -> Result<()> {
        Ok(())
    }

    /// The vendor's runtime that the product links into the program, if a program can hold only one.
    fn linked_runtime(&self, _product: &Product) -> Option<Runtime> {
        None
    }

    /// `None` when only the feature `prebuilt` brought this builder in.
    #[cfg(feature = "_build")]
    fn compiler(&self) -> Option<&dyn super::compiler::Compiler> {
        None
    }
}

/// A builder that [`Kernels::add`](super::Kernels::add) takes. Only this crate implements it.
pub trait Builder {
    #[doc(hidden)]
    fn __erase(&self) -> Erased;
}

/// A builder of any vendor. Other crates cannot name this type, which seals [`Builder`].
#[derive(Clone, Debug)]
pub struct Erased(pub(crate) std::sync::Arc<dyn Backend>);

/// A builder's settings, resolved against the environment and the file system.
pub(crate) fn context<'a>(session: &'a Session<'a>, backend: &dyn Backend) -> Result<Context<'a>> {
    let env = session.env;
    let request = backend.request();
    let archs = ArchRequest::choose(env, request, &backend.arch_variables(), &[]);
    Context::new(session, request, backend.more_sources(env)?, archs)
}

/// What a builder says in place of compiling, when only the feature `prebuilt` brought it in.
pub(crate) fn cannot_compile() -> Error {
    Error::new(ErrorKind::ToolchainMissing, "this build of kernelsmith only reads prebuilt folders")
        .help("turn on its feature `cuda` or `amdgpu`; the crate that uses it may have a feature for that")
}
