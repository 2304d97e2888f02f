//! HIP libraries. Each file is compiled once for each target and once for the host, and the host's
//! object holds a bundle of the device code.

use std::path::{Path, PathBuf};

use super::planner::{Language, Planner, step_of};
use crate::amdgpu::{AmdgpuOutput, reader};
use crate::engine::{Arg, MakeDepfile, Step};
use crate::library::host_tools::Role;
use crate::library::steps::Library;
use crate::pipeline::{Context, ReadBack};
use crate::product::Product;
use crate::toolchain::preprocess::ask_compiler;
use crate::util::fs::RealPath;
use crate::{Error, Format, ObjectInfo, Result};

impl Planner<'_> {
    pub(super) fn library(&mut self, targets: Vec<String>) -> Result<ReadBack> {
        let Self { build, cx, hip, .. } = *self;
        self.check_library(&targets)?;
        let is_static = build.output == AmdgpuOutput::StaticLib;
        let mut library = Library::new(cx, &build.request.name, is_static);

        // For each target, what the files' device code was compiled to.
        let mut device_files = vec![Vec::new(); targets.len()];
        let (mut objects, mut hip_objects) = (Vec::new(), Vec::new());
        for (index, source) in cx.sources.iter().enumerate() {
            let object = library.object_of(source);
            let step = if self.languages[index] == Language::C {
                library.compile_host(source, Role::C, &self.flags[index], |step| {
                    self.add_c_settings(step);
                    Ok(())
                })?
            } else {
                let files = self.compile_for_devices(index, &targets, &object);
                for (of_target, file) in device_files.iter_mut().zip(&files) {
                    of_target.push(file.clone());
                }
                let name = cx.intermediate_name(source);
                let bundle = (!build.device_link)
                    .then(|| self.bundle(&name, &targets, &files, &cx.work_dir))
                    .transpose()?;
                hip_objects.push(object.clone());
                self.compile_for_host(index, &library, &targets[0], bundle.as_deref())
            };
            self.graph.steps.push(step);
            objects.push(object);
        }
        if build.device_link && !hip_objects.is_empty() {
            objects.push(self.link_devices(&library, &targets, &mut device_files, &hip_objects)?);
        }

        let mut product = Product {
            toolchain: self.toolchain.name(),
            archs: targets,
            ..Product::default()
        };
        let flags = build.all_link_flags(cx.env);
        let (step, format) = if is_static {
            library.add_link_lines(&mut product, &flags, hip, Vec::new())?;
            (library.archive(&objects)?, Format::OffloadBundle)
        } else {
            (
                library.link_shared(None, &objects, &flags, hip)?,
                Format::SharedLib,
            )
        };
        self.graph.steps.push(step);

        let output = library.output;
        Ok(Box::new(move |cx: &Context<'_>| {
            let mut merged = Vec::new();
            for (target, files) in product.archs.iter().zip(&device_files) {
                merged.push(read_facts(cx, target, format, files)?);
            }
            output.add_to(&mut product, merged);
            Ok(product)
        }))
    }

    fn check_library(&self, targets: &[String]) -> Result<()> {
        let Self { cx, hip, .. } = *self;
        if let Some(index) = self
            .languages
            .iter()
            .position(|language| *language == Language::OpenCl)
        {
            let headline = format!(
                "{} is OpenCL C, which a library cannot hold",
                cx.env.show(&cx.sources[index])
            );
            return Err(Error::input(headline)
                .help("give it a builder of its own, with the default `output`"));
        }
        #[cfg(feature = "python-pass")]
        if !self.build.python_passes.is_empty() {
            return Err(Error::input(
                "Python passes run on code objects, and not on libraries",
            ));
        }
        if hip.headers.is_none() {
            return Err(hip.no_headers());
        }
        cx.env.watch(hip.runtime()?);
        for target in targets {
            if self.libs_for(target)?.is_none() {
                return Err(self.no_device_libs(target));
            }
        }
        Ok(())
    }

    fn add_c_settings(&self, step: &mut Step) {
        step.arg("-D__HIP_PLATFORM_AMD__");
        step.args(
            self.build
                .request
                .definitions()
                .map(|definition| format!("-D{definition}")),
        );
        for dir in &self.cx.includes {
            step.search_dir_arg("-I", dir);
        }
        // This option comes after the system's directories, since the root may be `/usr` or conda's.
        if let Some((root, _)) = &self.hip.headers {
            step.arg("-idirafter").arg(Arg::path(root.join("include")));
        }
    }

    /// A code object for each target, or bitcode if the files are to be linked.
    fn compile_for_devices(
        &mut self,
        index: usize,
        targets: &[String],
        object: &Path,
    ) -> Vec<PathBuf> {
        let extension = if self.build.device_link { "bc" } else { "co" };
        let mut files = Vec::new();
        for target in targets {
            let file = object.with_file_name(format!("{}.{extension}", target.replace(':', "_")));
            let mut step = self.compile(index, target, true, &file);
            if !self.build.device_link {
                // clang runs lld itself, and must run the one that was found.
                let lld = &self.toolchain.lld.tool.program;
                let real = lld.real_path().unwrap_or(lld.clone());
                step.args(
                    real.parent()
                        .map(|dir| Arg::from("-B").then(Arg::absolute(dir))),
                );
                step.inputs.files.push(real);
                for sign in ["undefined symbol", "undefined hidden symbol"] {
                    step.help_on(sign, "to call across files, set `device_link(true)`");
                }
            }
            self.graph.steps.push(step);
            files.push(file);
        }
        files
    }

    fn compile_for_host(
        &self,
        index: usize,
        library: &Library<'_>,
        target: &str,
        bundle: Option<&Path>,
    ) -> Step {
        let (cx, source) = (self.cx, &self.cx.sources[index]);
        let mut step = step_of(
            format!("compile {} for the host", cx.env.show(source)),
            &self.toolchain.clang,
        );
        step.args([
            "-x",
            "hip",
            "--offload-host-only",
            "--no-offload-new-driver",
            "-nogpulib",
            "-O3",
        ]);
        step.args(host_target(library));
        step.args((!library.platform.is_windows()).then_some("-fPIC"));
        // Left to itself, clang 22 derives this from the scratch directory. clang 19 drops the
        // driver's own option here, and two files would then define one symbol.
        let cuid = format!("-cuid={}", cx.intermediate_name(source));
        step.args([&cuid, "-Xclang", &cuid]);
        self.add_hip_headers(&mut step, target);
        match bundle {
            Some(bundle) => step
                .args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"])
                .input_arg(bundle),
            None => step.arg("-fgpu-rdc"),
        };
        self.add_users_settings(&mut step, index);
        ask_compiler(&mut step);
        step.args(["-MD", "-MF"]).depfile_arg(MakeDepfile);
        step.args(["-c", "-o"])
            .output_arg(&library.object_of(source))
            .source_arg(source);
        step
    }
}

pub(super) fn host_target(library: &Library<'_>) -> Option<String> {
    library
        .platform
        .is_cross()
        .then(|| format!("--target={}", library.platform.triple))
}

/// The kernels of all files for one target.
fn read_facts(
    cx: &Context<'_>,
    target: &str,
    format: Format,
    files: &[PathBuf],
) -> Result<ObjectInfo> {
    let (mut kernels, mut properties) = (Vec::new(), Vec::new());
    for file in files {
        for object in cx.read_objects(file, "amdgpu", reader::read)? {
            kernels.extend(object.kernels);
            properties = object.properties;
        }
    }
    let mut merged = ObjectInfo {
        properties,
        ..ObjectInfo::new(target, format, kernels)
    };
    // Two files may hold the same instance of a template.
    merged.kernels.dedup_by(|one, other| one.name == other.name);
    Ok(merged)
}
