//! Static and shared libraries: nvcc's objects, and what CUDA adds to the shared steps of [`crate::library`].

use std::path::PathBuf;

use super::image::Image;
use super::planner::Planner;
use crate::cuda::targets::{Language, Source};
use crate::cuda::{CudaOutput, escape, reader};
use crate::engine::{Arg, Step};
use crate::library::host_tools::Role;
use crate::library::steps::Library;
use crate::pipeline::{Context, ReadBack};
use crate::product::Product;
use crate::util::fs;
use crate::{Format, ObjectInfo, Result};

impl Planner<'_> {
    pub(super) fn library(&mut self, mut product: Product) -> Result<ReadBack> {
        let is_static = self.build.output == CudaOutput::StaticLib;
        let mut library = Library::new(self.cx, &self.build.request.name, is_static);
        let (objects, images) = self.objects(&mut library)?;
        let (step, format, copies) = if is_static {
            (
                library.archive(&objects)?,
                Format::Fatbin,
                self.link_lines(&library, &mut product)?,
            )
        } else {
            (
                self.link_shared(&mut library, objects)?,
                Format::SharedLib,
                Vec::new(),
            )
        };
        self.graph.steps.push(step);

        let output = library.output;
        Ok(Box::new(move |cx: &Context<'_>| {
            for (file, name) in copies {
                let copy = cx.out_dir.join(name);
                fs::copy(&file, &copy)?;
                product.other_files.push(copy);
            }
            // An architecture is listed even if no file has a kernel for it.
            let mut objects: Vec<_> = product
                .archs
                .iter()
                .map(|arch| ObjectInfo::new(arch, format, Vec::new()))
                .collect();
            for image in &images {
                objects.extend(image.read_host_object(cx)?);
            }
            output.add_to(&mut product, reader::merge(objects, format));
            Ok(product)
        }))
    }

    /// All host objects, and those of them that hold the final device code.
    fn objects(&mut self, library: &mut Library<'_>) -> Result<(Vec<PathBuf>, Vec<Image>)> {
        let (mut objects, mut images) = (Vec::new(), Vec::new());
        for source in &self.selection.sources {
            let object = library.object_of(&source.path);
            match source.language {
                Language::Cuda if source.targets.is_empty() => continue,
                Language::Cuda => {
                    images.push(self.compile_packed(source, &source.targets, "-c", &object)?)
                }
                Language::C | Language::Cxx => {
                    let step = self.compile_host(library, source)?;
                    self.graph.steps.push(step);
                }
            }
            objects.push(object);
        }
        if self.build.device_link && !images.is_empty() {
            let mut targets: Vec<_> = images
                .iter()
                .flat_map(|image| image.targets.iter().copied())
                .collect();
            targets.sort();
            targets.dedup_by_key(|target| target.arch);
            let inputs: Vec<_> = images.into_iter().map(|image| image.file).collect();
            let extension = library.platform.rules().object_extension;
            let linked = self.cx.work_dir.join(format!("device-link.{extension}"));
            images = vec![self.device_link(&inputs, &targets, &linked)?];
            objects.push(linked);
        }
        Ok((objects, images))
    }

    fn compile_host(&self, library: &mut Library<'_>, source: &Source) -> Result<Step> {
        let env = self.cx.env;
        let (role, language) = match source.language {
            Language::C => (Role::C, "c"),
            _ => (Role::Cxx, "c++"),
        };
        let extra = env.var_words(&self.build.variable("EXTRA_CFLAGS"))?;
        let flags = [&self.build.host_flags[..], &source.flags, &extra].concat();

        // cl writes no depfile, and nvcc writes one for it.
        if library.platform.is_windows() {
            let mut step = self.nvcc(format!("compile {}", env.show(&source.path)));
            self.preprocessor_flags(&mut step, true)?;
            library.add_host_flags(&mut step, role, &flags, escape::host_flag)?;
            step.args(["-x", language, "-c"]);
            self.ask_nvcc(&mut step);
            step.source_arg(&source.path)
                .arg("-o")
                .output_arg(&library.object_of(&source.path));
            return Ok(step);
        }

        let mut step = library.compile_host(&source.path, role, &flags, |step| {
            self.preprocessor_flags(step, false)
        })?;
        // `cc` compiles host files through nvcc, and some need its macros. Others test for
        // `__NVCC__` before they use CUDA's keywords, so the macros cannot always be set.
        let (major, minor) = self.toolkit.version;
        step.action.retry_args = vec![
            "-D__NVCC__".into(),
            format!("-D__CUDACC_VER_MAJOR__={major}"),
            format!("-D__CUDACC_VER_MINOR__={minor}"),
        ];
        Ok(step)
    }

    fn link_shared(&self, library: &mut Library<'_>, mut files: Vec<PathBuf>) -> Result<Step> {
        let (runtimes, is_windows) = (self.runtime_files()?, library.platform.is_windows());
        files.extend_from_slice(&runtimes);
        files.extend(
            self.headers
                .tvm_ffi
                .iter()
                .filter(|_| is_windows)
                .map(|package| package.join("lib/tvm_ffi.lib")),
        );
        let flags = self.build.all_link_flags(self.cx.env)?;
        let mut step =
            library.link_shared(self.toolkit.ccbin.as_ref(), &files, &flags, self.toolkit)?;
        if is_windows {
            let python = self
                .headers
                .python
                .as_ref()
                .map(|include| include.with_file_name("libs"));
            step.args(python.map(|dir| Arg::from("/LIBPATH:").then(Arg::path(dir))));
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
        let stubs = self
            .toolkit
            .library_dirs
            .iter()
            .map(|dir| dir.join("stubs/libcuda.so"));
        let stub = stubs.into_iter().find(|file| file.is_file());
        stub.or_else(|| self.toolkit.ask_linker(self.cx.session, "libcuda.so"))
    }
}
