//! The settings of a CUDA build.

use std::ops::{Bound, RangeBounds};
use std::path::{Path, PathBuf};

use crate::pipeline::{GpuSettings, Request, gpu_builder, kernel_builder};

/// What a [`CudaExt`] makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CudaOutput {
    /// For each file, one embedded fatbin that holds all architectures.
    #[default]
    Fatbin,
    /// For each file and architecture, embedded machine code.
    Cubin,
    /// For each file and architecture, embedded PTX.
    Ptx,
    /// A static library of CUDA, C and C++ files, which is linked into the crate.
    StaticLib,
    /// A shared library of CUDA, C and C++ files, which is embedded. Its path is
    /// [`Artifacts::library`](crate::Artifacts::library).
    SharedLib,
}

impl CudaOutput {
    pub(super) fn is_library(self) -> bool {
        matches!(self, Self::StaticLib | Self::SharedLib)
    }
}

/// Compiles CUDA sources into embedded modules, a static library or a loadable extension.
///
/// ```no_run
/// use kernelsmith::{CudaExt, CudaOutput};
///
/// CudaExt::new("ops")
///     .files(["cuda/*.cu"])
///     .default_archs(["8.0", "9.0+PTX"])
///     .output(CudaOutput::Fatbin)
///     .compile()?;
/// # Ok::<(), kernelsmith::Error>(())
/// ```
///
/// An architecture is written as for nvcc (`sm_90a`, `compute_80`), CMake (`80-real`) or PyTorch (`8.6+PTX`, `Ampere`,
/// `Maxwell+Tegra`). `all` and `all-major` build what they build with plain nvcc. Jetson Thor is `10.1` to CUDA 12 and
/// `11.0` to CUDA 13: write either, and it is built under the number that the toolkit knows.
#[derive(Clone, Debug)]
pub struct CudaExt {
    pub(super) request: Request,
    pub(super) gpu: GpuSettings,
    pub(super) output: CudaOutput,
    pub(super) nvcc: Option<PathBuf>,
    pub(super) cuda_root: Option<PathBuf>,
    /// A glob and an architecture.
    pub(super) file_min_archs: Vec<(String, String)>,
    pub(super) split_archs: bool,
    pub(super) split_compile: Option<u32>,
    pub(super) shared_runtime: bool,
    pub(super) cutlass: bool,
    pub(super) cutlass_versions: (Bound<Release>, Bound<Release>),
}

impl CudaExt {
    /// `name` is an identifier. It names a library, or a device-linked module; other modules are named by their files.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            request: Request::new(name.as_ref()),
            gpu: GpuSettings::default(),
            output: CudaOutput::default(),
            nvcc: None,
            cuda_root: None,
            file_min_archs: Vec::new(),
            split_archs: true,
            split_compile: None,
            shared_runtime: false,
            cutlass: false,
            cutlass_versions: (Bound::Unbounded, Bound::Unbounded),
        }
    }

    /// Chooses what to make. The default is [`CudaOutput::Fatbin`].
    pub fn output(&mut self, output: CudaOutput) -> &mut Self {
        self.output = output;
        self
    }

    /// Uses this nvcc: a path, or a name on PATH.
    pub fn nvcc(&mut self, program: impl AsRef<Path>) -> &mut Self {
        self.nvcc = Some(program.as_ref().into());
        self
    }

    /// Uses the toolkit in this directory, the one that holds `bin/nvcc`.
    pub fn cuda_root(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.cuda_root = Some(dir.as_ref().into());
        self
    }

    /// Leaves out older architectures for the files that a glob names.
    ///
    /// `cfg(kernelsmith_cuda_file = "STEM")` is set for each file that is left with any.
    pub fn file_min_arch(&mut self, glob: impl AsRef<str>, arch: impl AsRef<str>) -> &mut Self {
        self.file_min_archs
            .push((glob.as_ref().into(), arch.as_ref().into()));
        self
    }

    /// Whether each file and architecture is compiled and cached on its own, as is the default.
    ///
    /// Without it, `__CUDA_ARCH_LIST__` holds all architectures, so CUB and Thrust kernels have one name in all.
    /// Libraries are never split.
    pub fn split_archs(&mut self, split: bool) -> &mut Self {
        self.split_archs = split;
        self
    }

    /// Has nvcc optimize each file on this many threads, or with 0 on all cores. It can change the code.
    ///
    /// This is nvcc's `--split-compile`. Its threads are not counted as jobs.
    pub fn split_compile(&mut self, threads: u32) -> &mut Self {
        self.split_compile = Some(threads);
        self
    }

    /// Links a library to the shared CUDA runtime, and not to the static one.
    pub fn shared_runtime(&mut self, shared: bool) -> &mut Self {
        self.shared_runtime = shared;
        self
    }

    /// Adds CUTLASS's headers, which must be installed: nothing is downloaded.
    ///
    /// They are looked for in `CUTLASS_DIR`, a dependency's `DEP_CUTLASS_*`, `CONDA_PREFIX`, the wheel
    /// `nvidia-cutlass`, and the system's directories. Users of a prebuilt folder do not need them.
    pub fn cutlass(&mut self, wanted: bool) -> &mut Self {
        self.cutlass = wanted;
        self
    }

    /// The releases of CUTLASS that will do for [`cutlass`](Self::cutlass), as in `(3, 5)..(5, 0)`.
    pub fn cutlass_versions(&mut self, versions: impl RangeBounds<(u32, u32)>) -> &mut Self {
        self.cutlass_versions = (
            versions.start_bound().cloned(),
            versions.end_bound().cloned(),
        );
        self
    }

    /// Whether the output has no room for PTX.
    pub(super) fn needs_machine_code(&self) -> bool {
        self.output == CudaOutput::Cubin || self.gpu.device_link
    }

    /// The full name of one of our variables.
    pub(super) fn variable(&self, ending: &str) -> String {
        self.gpu.env_prefix.variable(ending)
    }
}

kernel_builder!(CudaExt);
gpu_builder!(CudaExt);

/// A major and a minor number.
type Release = (u32, u32);
