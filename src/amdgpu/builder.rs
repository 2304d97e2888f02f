//! The settings of an AMD build.

use std::path::{Path, PathBuf};

use crate::Launchers;
use crate::pipeline::{GpuSettings, Request, gpu_builder, kernel_builder};
use crate::toolchain::settings::DeviceLibsSetting;
use crate::toolchain::settings::ToolSettings;

/// What an [`AmdgpuBuild`] makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AmdgpuOutput {
    /// Device code alone, which the program embeds and loads with HIP or HSA.
    #[default]
    CodeObject,
    /// An archive with host code and host functions that launch kernels, which Cargo links together with HIP.
    StaticLib,
    /// The same as a shared library, which is embedded.
    SharedLib,
}

impl AmdgpuOutput {
    pub(super) fn is_library(self) -> bool {
        self != Self::CodeObject
    }
}

/// Compiles C, OpenCL C and HIP sources into one module, with a code object for each AMD architecture.
///
/// ```no_run
/// kernelsmith::AmdgpuBuild::new("blit")
///     .files(["kernels/*.c"])
///     .include("include")
///     .archs(["gfx90a", "gfx110X-all"])
///     .compile()?;
/// # Ok::<(), kernelsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AmdgpuBuild {
    pub(super) request: Request,
    pub(super) gpu: GpuSettings,
    pub(super) output: AmdgpuOutput,
    pub(super) tools: ToolSettings,
    pub(super) device_libs: DeviceLibsSetting,
    pub(super) source_lists: Vec<(PathBuf, String)>,
    pub(super) exported: Vec<String>,
    pub(super) cuda_sources: bool,
    /// See [`Self::is_minimized`].
    minimize: bool,
    pub(super) hsa_only: bool,
    pub(super) fold_to_generic: bool,
    pub(super) bundle: bool,
    pub(super) module_per_file: bool,
    pub(super) keep_intermediates: bool,
    #[cfg(feature = "python-pass")]
    pub(super) python_passes: Vec<crate::PythonPass>,
}

impl AmdgpuBuild {
    /// `name` is an identifier, and is the module's name too.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            request: Request::new(name.as_ref()),
            gpu: GpuSettings::default(),
            output: AmdgpuOutput::default(),
            tools: ToolSettings::default(),
            device_libs: DeviceLibsSetting::default(),
            source_lists: Vec::new(),
            exported: Vec::new(),
            cuda_sources: false,
            minimize: true,
            hsa_only: false,
            fold_to_generic: false,
            bundle: false,
            module_per_file: false,
            keep_intermediates: false,
            #[cfg(feature = "python-pass")]
            python_passes: Vec::new(),
        }
    }

    /// Adds the C files that a `.bzl` file assigns to `variable` as a list of strings, relative to that file.
    pub fn files_from_bzl(&mut self, bzl: impl AsRef<Path>, variable: &str) -> &mut Self {
        self.source_lists
            .push((bzl.as_ref().into(), variable.into()));
        self
    }

    /// Whether the sources are CUDA, and compile unedited, through headers that stand in for NVIDIA's.
    ///
    /// They compute what they would for `sm_80`, with warps of 32 lanes on every chip. What cannot, such as inline PTX,
    /// is an error. It needs HIP's headers and the device libraries.
    pub fn cuda_sources(&mut self, are_cuda: bool) -> &mut Self {
        self.cuda_sources = are_cuda;
        self
    }

    /// The launchers that call the driver have a handle for each variable, and need its symbol.
    pub(super) fn is_minimized(&self) -> bool {
        self.minimize && self.request.launchers != Some(Launchers::Driver)
    }

    /// Whether to drop every symbol but the kernels' own, as is the default. No kernel is ever dropped.
    ///
    /// Debug info from `flag("-g")` is kept. With [`Launchers::Driver`], every symbol is.
    pub fn minimize(&mut self, minimize: bool) -> &mut Self {
        self.minimize = minimize;
        self
    }

    /// Keeps only the kernels' descriptors, the `.kd` symbols, as IREE does. It is off by default.
    ///
    /// HSA needs no more than the descriptors. HIP lists kernels by their function symbols, so it loads such an
    /// object and then finds no kernel in it. With `minimize(false)`, every symbol stays all the same.
    ///
    /// Prebuilt folders from before this setting hold such objects. They match with and without it, and
    /// `KERNELSMITH_PREBUILT=check` warns of them unless it is set.
    pub fn hsa_only(&mut self, hsa_only: bool) -> &mut Self {
        self.hsa_only = hsa_only;
        self
    }

    /// Keeps a device variable when minimizing, so that the host can look it up.
    ///
    /// It is an error if the object has no such symbol.
    pub fn export_symbol(&mut self, name: impl AsRef<str>) -> &mut Self {
        self.exported.push(name.as_ref().into());
        self
    }

    /// Builds a named chip as its generic target, which more chips load but which lacks some instructions.
    pub fn fold_to_generic(&mut self, fold: bool) -> &mut Self {
        self.fold_to_generic = fold;
        self
    }

    /// Embeds one clang offload bundle of all architectures, as `hipModuleLoadData` takes it.
    pub fn bundle(&mut self, bundle: bool) -> &mut Self {
        self.bundle = bundle;
        self
    }

    /// Makes a module of each source and of each imported object, in place of one module for all.
    ///
    /// A source's module is named by its stem, and cannot call into another source. Imported objects are named as
    /// [`objects`](Self::objects) describes.
    pub fn module_per_file(&mut self, per_file: bool) -> &mut Self {
        self.module_per_file = per_file;
        self
    }

    /// Puts each object's bitcode and unminimized form in a directory `OBJECT.work` beside it.
    pub fn keep_intermediates(&mut self, keep: bool) -> &mut Self {
        self.keep_intermediates = keep;
        self
    }

    /// What to make. The default is code objects, which have no host code.
    pub fn output(&mut self, output: AmdgpuOutput) -> &mut Self {
        self.output = output;
        self
    }

    /// Uses this clang: a path, or a name on PATH.
    pub fn clang(&mut self, program: impl AsRef<Path>) -> &mut Self {
        self.tools.clang = Some(program.as_ref().into());
        self
    }

    /// Uses this lld.
    pub fn lld(&mut self, program: impl AsRef<Path>) -> &mut Self {
        self.tools.lld = Some(program.as_ref().into());
        self
    }

    /// Uses this llvm-objcopy.
    pub fn objcopy(&mut self, program: impl AsRef<Path>) -> &mut Self {
        self.tools.objcopy = Some(program.as_ref().into());
        self
    }

    /// Looks for the LLVM tools in this directory first.
    pub fn tool_dir(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.tools.tool_dirs.push(dir.as_ref().into());
        self
    }

    /// Looks for the tools, the device libraries and HIP's headers in this ROCm installation.
    pub fn rocm_path(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.tools.rocm_roots.push(dir.as_ref().into());
        self
    }

    /// Takes clang's own headers, such as `<stdint.h>`, from this directory.
    pub fn resource_include(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.tools.resource_include = Some(dir.as_ref().into());
        self
    }

    /// Uses the ROCm device libraries in this directory, the one that holds `ocml.bc`.
    pub fn device_libs(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.device_libs = DeviceLibsSetting::Dir(dir.as_ref().into());
        self
    }

    /// Uses no device libraries, even where they are installed.
    pub fn no_device_libs(&mut self) -> &mut Self {
        self.device_libs = DeviceLibsSetting::Off;
        self
    }
}

kernel_builder!(AmdgpuBuild);
gpu_builder!(AmdgpuBuild);
