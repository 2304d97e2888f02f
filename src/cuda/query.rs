//! Asking about the toolkit before anything is compiled.

use std::path::{Path, PathBuf};

use super::archs::Offer;
use super::{CudaExt, targets};
use crate::embedded::cuda::Arch;
use crate::engine::Session;
use crate::{ErrorKind, Kernels, Result, pipeline};

/// The toolkit and the architectures that a [`CudaExt`] would use.
#[derive(Clone, Debug)]
pub struct Toolkit {
    nvcc: PathBuf,
    root: PathBuf,
    include_dirs: Vec<PathBuf>,
    version: (u32, u32),
    archs: Vec<Arch>,
    arch_origin: String,
}

impl Toolkit {
    fn nowhere() -> Self {
        Self {
            nvcc: PathBuf::new(),
            root: PathBuf::new(),
            include_dirs: Vec::new(),
            version: (0, 0),
            archs: Vec::new(),
            arch_origin: String::new(),
        }
    }

    /// The major and minor release, such as `(13, 0)`.
    pub fn version(&self) -> (u32, u32) {
        self.version
    }

    /// The compiler that is run.
    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    /// The directory that the toolkit is installed in.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The directories of its headers, other than `/usr/include`.
    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.include_dirs
    }

    /// The chosen architectures, oldest first, such as `sm_80` and `compute_90`.
    pub fn archs(&self) -> Vec<String> {
        self.archs.iter().map(Arch::to_string).collect()
    }

    /// Where the architectures came from, in words for a message, such as `CUDA_COMPUTE_CAP`.
    pub fn arch_origin(&self) -> &str {
        &self.arch_origin
    }

    /// The number of the oldest chosen architecture, such as 80.
    pub fn oldest_arch(&self) -> u32 {
        self.archs.first().map_or(0, |arch| arch.number)
    }
}

impl CudaExt {
    /// Finds the toolkit and chooses the architectures as `compile` would, and compiles nothing.
    ///
    /// A prebuilt folder that fits the sources gives its own release and architectures. The paths
    /// are then empty if no toolkit is installed. They are also empty, and the release is `(0, 0)`,
    /// when nothing is compiled, as under `DOCS_RS`. Otherwise the lack of a toolkit is an error of
    /// the kind [`ErrorKind::ToolchainMissing`].
    ///
    /// ```no_run
    /// let mut ops = kernelsmith::CudaExt::new("ops");
    /// let toolkit = ops.toolkit()?;
    /// if toolkit.oldest_arch() < 80 || toolkit.version() < (12, 0) {
    ///     ops.define("NO_BF16", None);
    /// }
    /// ops.file("cuda/gemm.cu").compile()?;
    /// # Ok::<(), kernelsmith::Error>(())
    /// ```
    pub fn toolkit(&self) -> Result<Toolkit> {
        Kernels::new(&self.request.name).toolkit(self)
    }

    fn describe_toolkit(&self, session: &Session<'_>) -> Result<Toolkit> {
        let mut cx = pipeline::context(session, self)?;
        let prebuilt = pipeline::preview(&mut cx, self)?;
        let needs_none = prebuilt.is_some() || pipeline::Skip::read(session.env)?.is_some();
        let (mut toolkit, mut offer) = (Toolkit::nowhere(), Offer::Prebuilt(Vec::new()));
        #[cfg(feature = "cuda")]
        if !session.env.is_docs_rs() {
            match super::toolkit::Installation::find(self, session) {
                Ok(found) => {
                    toolkit.nvcc = found.nvcc.program.clone();
                    (toolkit.root, toolkit.include_dirs) = (found.root, found.include_dirs);
                    (toolkit.version, offer) = (found.version, found.offer);
                }
                Err(error) if needs_none && error.kind() == ErrorKind::ToolchainMissing => {}
                Err(error) => return Err(error),
            }
        }
        if !cfg!(feature = "cuda") && !needs_none {
            return Err(pipeline::cannot_compile());
        }
        if let Some(product) = prebuilt {
            let release = product.toolchain.trim_start_matches("nvcc ");
            let mut numbers = release.split('.').map(|number| number.parse().unwrap_or(0));
            toolkit.version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
            offer = Offer::Prebuilt(
                product
                    .archs
                    .iter()
                    .filter_map(|arch| Arch::parse(arch))
                    .collect(),
            );
        }
        let selection = targets::choose(self, &cx, &offer)?;
        Ok(Toolkit {
            archs: selection.archs,
            arch_origin: selection.origin,
            ..toolkit
        })
    }
}

impl Kernels {
    /// [`CudaExt::toolkit`], with the variables and directories that were set here.
    pub fn toolkit(&self, builder: &CudaExt) -> Result<Toolkit> {
        let out_dir = self.any_out_dir().or(builder.request.out_dir.as_deref());
        self.setup
            .run(out_dir, |session| builder.describe_toolkit(session))
    }
}
