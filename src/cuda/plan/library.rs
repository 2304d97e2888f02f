//! Static and shared libraries: nvcc's objects, and what CUDA adds to the shared steps of [`crate::library`].

use std::path::PathBuf;

use super::code_file::CodeFile;
use super::nvcc::track_dependencies;
use super::planner::Planner;
use super::preprocessor::Compiler;
use crate::cuda::stages::NvccRun;
use crate::cuda::targets::{Language, Source, Target};
use crate::cuda::{CudaOutput, escape};
use crate::engine::{Outcome, Step};
use crate::library::host_tools::Role;
use crate::library::link::driver::Implied;
use crate::library::link::flags::LinkFlags;
use crate::library::steps::Library;
use crate::pipeline::Context;
use crate::pipeline::compiler::ReadBack;
use crate::pipeline::gpu_settings::EXTRA_CFLAGS;
use crate::product::Product;
use crate::util::fs;
use crate::{Format, ObjectInfo, Result};

/// The host objects of a library.
#[derive(Default)]
struct HostObjects {
    all: Vec<PathBuf>,
    /// Those that hold the final device code.
    with_device_code: Vec<CodeFile>,
}

impl<'a> Planner<'a> {
    pub(super) fn new_library(&self) -> Library<'a> {
        let is_static = self.build.output == CudaOutput::StaticLib;
        Library::new(self.cx, &self.build.request.name, is_static)
    }

    pub(super) fn library(&mut self, mut product: Product) -> Result<ReadBack> {
        let mut library = self.new_library();
        let is_static = library.output.is_static;
        let mut host_objects = self.compile_objects(&mut library)?;
        let flags = self.build.all_link_flags(self.cx.env)?;
        let implied = self.implied_libraries(&mut library, &flags);
        let others = self.relocatable_libraries(&flags, &implied);
        self.device_link_objects(&library, &mut host_objects, &others)?;
        let runtimes = self.runtime_files(self.build.gpu.device_link || !others.is_empty())?;

        let mut runtime_copies = Vec::new();
        let format;
        if is_static {
            format = Format::Fatbin;
            self.graph.steps.push(library.archive(&host_objects.all)?);
            runtime_copies =
                self.add_link_lines(&library, &mut product, runtimes, &flags, &implied)?;
        } else {
            format = Format::SharedLib;
            let link =
                self.link_shared(&mut library, host_objects.all, &runtimes, &flags, &implied)?;
            self.graph.steps.push(link);
        }

        let output = library.output;
        let code_files = host_objects.with_device_code;
        Ok(Box::new(move |cx: &Context<'_>, _: &[Outcome]| {
            for copy in runtime_copies {
                fs::copy(&copy.original, &copy.destination)?;
            }
            // An architecture is listed even if no file has a kernel for it.
            let mut objects = Vec::new();
            for arch in &product.archs {
                objects.push(ObjectInfo::new(arch, format, Vec::new()));
            }
            for file in &code_files {
                objects.extend(file.read_host_object(cx)?);
            }
            output.add_to(&mut product, crate::cuda::merge::merge(objects, format));
            Ok(product)
        }))
    }

    fn compile_objects(&mut self, library: &mut Library<'_>) -> Result<HostObjects> {
        let mut objects = HostObjects::default();
        for source in &self.selection.sources {
            let object = library.object_of(&source.path);
            match source.language {
                // It needs a newer architecture than any that is built.
                Language::Cuda if source.targets.is_empty() => continue,
                Language::Cuda => {
                    let file = self.compile_packed(source, &source.targets, "-c", &object)?;
                    objects.with_device_code.push(file);
                }
                Language::C | Language::Cxx => {
                    let mut step = self.host_command(library, source)?;
                    library.add_files(&mut step, &source.path);
                    self.graph.steps.push(step);
                }
            }
            objects.all.push(object);
        }
        Ok(objects)
    }

    /// Adds one more object if any device code is relocatable. That object then holds the final code.
    ///
    /// `others` are the files of the link line that have such code.
    fn device_link_objects(
        &mut self,
        library: &Library<'_>,
        objects: &mut HostObjects,
        others: &[PathBuf],
    ) -> Result<()> {
        let mut inputs = Vec::new();
        let mut targets = Vec::new();
        let links_own_code = self.build.gpu.device_link && !objects.with_device_code.is_empty();
        if links_own_code {
            for file in objects.with_device_code.drain(..) {
                inputs.push(file.path);
                targets.extend(file.targets);
            }
        } else if others.is_empty() {
            return Ok(());
        } else {
            // Plain nvcc always has a device link, and these files cannot be linked without one.
            for arch in &self.selection.archs {
                targets.push(Target::direct(arch.machine_code()));
            }
        }
        targets.sort();
        targets.dedup_by_key(|target| target.arch);
        inputs.extend_from_slice(others);
        let extension = library.platform.rules().object_extension;
        let output = self.cx.work_dir.join(format!("device-link.{extension}"));
        let linked = self.device_link(&inputs, &targets, &output)?;
        if links_own_code {
            objects.with_device_code.push(linked);
        }
        objects.all.push(output);
        Ok(())
    }

    /// The user's flags for a C or C++ file.
    pub(super) fn host_flags(&self, source: &Source) -> Result<Vec<String>> {
        let extra = self.cx.env.var_words(&self.build.variable(EXTRA_CFLAGS))?;
        Ok([&self.build.gpu.host_flags[..], &source.flags, &extra].concat())
    }

    /// The compile of a C or C++ file, with no files yet.
    pub(super) fn host_command(&self, library: &mut Library<'_>, source: &Source) -> Result<Step> {
        let env = self.cx.env;
        let (role, language) = match source.language {
            Language::C => (Role::C, "c"),
            _ => (Role::Cxx, "c++"),
        };
        let flags = self.host_flags(source)?;

        // cl writes no depfile, and nvcc writes one for it.
        if library.platform.is_windows() {
            let mut step = self.nvcc(format!("compile {}", env.show(&source.path)));
            self.add_preprocessor_flags(&mut step, Compiler::Nvcc)?;
            library.add_host_flags(&mut step, role, &flags, escape::host_flag)?;
            step.args(["-x", language, "-c"]);
            track_dependencies(&mut step, NvccRun::ForCode);
            return Ok(step);
        }

        let mut step = library.host_command(&source.path, role, &flags, |step| {
            self.add_preprocessor_flags(step, Compiler::Plain)
        })?;
        // `cc` compiles host files through nvcc, and some need its macros. Others test for
        // `__NVCC__` before they use CUDA's keywords, so the macros are set only after a failure.
        let (major, minor) = self.toolkit.version;
        step.action.retry_args = vec![
            "-D__NVCC__".into(),
            format!("-D__CUDACC_VER_MAJOR__={major}"),
            format!("-D__CUDACC_VER_MINOR__={minor}"),
        ];
        Ok(step)
    }

    fn link_shared(
        &self,
        library: &mut Library<'_>,
        mut files: Vec<PathBuf>,
        runtimes: &[PathBuf],
        flags: &LinkFlags,
        implied: &Implied,
    ) -> Result<Step> {
        let is_windows = library.platform.is_windows();
        files.extend_from_slice(runtimes);
        if is_windows {
            files.extend(self.extension_headers.import_library());
        }
        let linker = self.toolkit.ccbin.as_ref();
        let toolkit = self.toolkit_libraries();
        let mut step = library.link_shared(linker, &files, flags, &toolkit, implied)?;
        if is_windows {
            self.extension_headers.add_import_library_dir(&mut step);
        } else if self.build.shared_runtime
            && let Some(dir) = runtimes.last().and_then(|file| file.parent())
        {
            // Nothing else would tell the loader of a toolkit from wheels.
            step.args(["-Xlinker", "-rpath", "-Xlinker", &dir.to_string_lossy()]);
        }
        if let Some(driver) = self.driver_library() {
            // As FlashInfer does. A library that never calls the driver still loads without one.
            step.arg("-Wl,--push-state,--as-needed")
                .input_arg(&driver)
                .arg("-Wl,--pop-state");
        }
        Ok(step)
    }

    /// The toolkit's stub of the driver, or else the driver itself.
    fn driver_library(&self) -> Option<PathBuf> {
        for dir in &self.toolkit.library_dirs {
            let stub = dir.join("stubs/libcuda.so");
            if stub.is_file() {
                return Some(stub);
            }
        }
        self.toolkit.ask_linker(self.cx.session, "libcuda.so")
    }
}
