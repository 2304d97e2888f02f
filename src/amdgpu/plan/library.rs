//! HIP libraries. Each file is compiled once for each target and once for the host, and the host's
//! object holds a bundle of the device code.

use std::path::{Path, PathBuf};

use super::planner::{Planner, in_file_name};
use super::sources::{Language, SourceFile};
use super::tools::{add_host_target, llvm_step};
use crate::amdgpu::{AmdgpuOutput, reader};
use crate::engine::scanner::MakeDepfile;
use crate::engine::{Arg, Graph, Outcome, Step};
use crate::library::host_tools::Role;
use crate::library::link::driver::{Implied, Invocation};
use crate::library::link::flags::LinkFlags;
use crate::library::steps::Library;
use crate::pipeline::Context;
use crate::pipeline::compiler::Plan;
use crate::product::Product;
use crate::toolchain::preprocess::ask_compiler;
use crate::util::fs::RealPath;
use crate::{Error, Format, ObjectInfo, Result};

/// What a library's sources are compiled to.
struct Compiled {
    /// The objects that go into the library.
    host_objects: Vec<PathBuf>,
    /// Those of them that come from HIP files.
    hip_objects: Vec<PathBuf>,
    /// For each target, the code objects that hold its kernels, or the bitcode for a device link.
    device_files: Vec<Vec<PathBuf>>,
}

impl<'a> Planner<'a> {
    pub(super) fn new_library(&self) -> Library<'a> {
        let is_static = self.build.output == AmdgpuOutput::StaticLib;
        Library::new(self.cx, &self.build.request.name, is_static)
    }

    pub(super) fn plan_library(&self) -> Result<Plan> {
        let Self { build, cx, .. } = *self;
        self.check_library()?;
        let mut library = self.new_library();
        let is_static = library.output.is_static;
        let mut graph = Graph::default();
        let Compiled {
            mut host_objects,
            hip_objects,
            mut device_files,
        } = self.add_compiles(&mut graph, &mut library)?;

        let mut product = Product {
            toolchain: self.toolchain.name(),
            archs: self.targets.clone(),
            ..Product::default()
        };
        let link_flags = build.all_link_flags(cx.env)?;
        self.add_drivers(&mut library);
        let implied = library.implied(&link_flags);
        if build.gpu.device_link {
            let others = self.relocatable_libraries(&link_flags, &implied);
            if !hip_objects.is_empty() || !others.is_empty() {
                let files = &mut device_files;
                let object =
                    self.add_device_link(&mut graph, &library, files, &hip_objects, &others)?;
                host_objects.push(object);
            }
        }
        let last_step = if is_static {
            let hip = &self.hip;
            library.add_link_lines(&mut product, &link_flags, hip, &implied, Vec::new(), &[])?;
            library.archive(&host_objects)?
        } else {
            self.link_shared(&mut library, host_objects, &link_flags, &implied)?
        };
        graph.steps.push(last_step);

        let format = if is_static {
            Format::OffloadBundle
        } else {
            Format::SharedLib
        };
        let output = library.output;
        let read_back = move |cx: &Context<'_>, _: &[Outcome]| {
            let mut objects = Vec::new();
            for (target, files) in product.archs.iter().zip(&device_files) {
                objects.push(read_target(cx, target, format, files)?);
            }
            output.add_to(&mut product, objects);
            Ok(product)
        };
        Ok(Plan {
            graph,
            read_back: Box::new(read_back),
        })
    }

    /// Has the link get what hipcc's clang would add for each HIP file, such as OpenMP's runtime.
    fn add_drivers(&self, library: &mut Library<'_>) {
        const HOST_SIDE: &str =
            "--driver-mode=g++ -x hip --offload-host-only -nogpulib -nogpuinc -no-hip-rt";
        let clang = &self.toolchain.clang;
        for source in &self.sources {
            if source.language != Language::Hip {
                continue;
            }
            let mut args: Vec<_> = HOST_SIDE.split(' ').map(String::from).collect();
            if library.platform.is_cross() {
                args.push(format!("--target={}", library.platform.triple));
            }
            args.extend_from_slice(&source.flags);
            library.add_driver(Invocation {
                library_path: clang.library_path.clone(),
                ..Invocation::new(&clang.tool.program, args)
            });
        }
    }

    fn link_shared(
        &self,
        library: &mut Library<'_>,
        mut files: Vec<PathBuf>,
        flags: &LinkFlags,
        implied: &Implied,
    ) -> Result<Step> {
        let is_windows = library.platform.is_windows();
        if is_windows {
            files.extend(self.extension_headers.import_library());
        }
        let mut step = library.link_shared(None, &files, flags, &self.hip, implied)?;
        if is_windows {
            self.extension_headers.add_import_library_dir(&mut step);
        }
        Ok(step)
    }

    /// Refuses what a library cannot hold. Unlike a code object, it needs all of HIP and the device libraries.
    fn check_library(&self) -> Result<()> {
        let env = self.cx.env;
        for source in &self.sources {
            if source.language == Language::OpenCl {
                let headline = format!(
                    "{} is OpenCL C, which a library cannot hold",
                    env.show(&source.path)
                );
                return Err(Error::input(headline)
                    .help("give it a builder of its own, with the default `output`"));
            }
        }
        #[cfg(feature = "python-pass")]
        if !self.build.python_passes.is_empty() {
            return Err(Error::input(
                "Python passes run on code objects, and not on libraries",
            ));
        }
        self.require_all_of_hip()?;
        env.watch(self.hip.runtime()?);
        Ok(())
    }

    fn add_compiles(&self, graph: &mut Graph, library: &mut Library<'_>) -> Result<Compiled> {
        let Self { build, cx, .. } = *self;
        let mut host_objects = Vec::new();
        let mut hip_objects = Vec::new();
        let mut device_files = vec![Vec::new(); self.targets.len()];
        for source in &self.sources {
            let object = library.object_of(&source.path);
            host_objects.push(object.clone());
            if source.language == Language::C {
                let mut step = self.c_command(library, source)?;
                library.add_files(&mut step, &source.path);
                graph.steps.push(step);
                continue;
            }

            let files = self.add_device_compiles(graph, source, &object);
            // With `device_link`, one bundle holds the device code of all files.
            let bundle = if build.gpu.device_link {
                None
            } else {
                let name = cx.intermediate_name(&source.path);
                Some(self.add_bundle(graph, &name, &files, &source.flags, &cx.work_dir)?)
            };
            let mut step = self.host_command(source, library, bundle.as_deref());
            library.add_files(&mut step, &source.path);
            graph.steps.push(step);
            hip_objects.push(object);
            for (of_target, file) in device_files.iter_mut().zip(files) {
                of_target.push(file);
            }
        }
        Ok(Compiled {
            host_objects,
            hip_objects,
            device_files,
        })
    }

    /// The compile of a C file, with no files yet.
    pub(super) fn c_command(&self, library: &mut Library<'_>, source: &SourceFile) -> Result<Step> {
        library.host_command(&source.path, Role::C, &source.flags, |step| {
            self.add_c_settings(step);
            Ok(())
        })
    }

    /// Lets a C file, which the host's compiler gets, include HIP's API.
    fn add_c_settings(&self, step: &mut Step) {
        step.arg("-D__HIP_PLATFORM_AMD__");
        self.add_defines(step);
        self.add_include_path(step);
        // This option comes after the system's directories, since the root may be `/usr` or conda's.
        if let Some((root, _)) = &self.hip.headers {
            step.arg("-idirafter").arg(Arg::path(root.join("include")));
        }
    }

    /// Returns a code object for each target, or bitcode if the files are to be linked.
    fn add_device_compiles(
        &self,
        graph: &mut Graph,
        source: &SourceFile,
        host_object: &Path,
    ) -> Vec<PathBuf> {
        let extension = if self.build.gpu.device_link {
            "bc"
        } else {
            "co"
        };
        let mut files = Vec::new();
        for target in &self.targets {
            let file = host_object.with_file_name(format!("{}.{extension}", in_file_name(target)));
            // `check_library` has made sure of the device libraries.
            let mut step = self.compile(source, target, true, &file);
            if !self.build.gpu.device_link {
                self.link_with_our_lld(&mut step);
            }
            graph.steps.push(step);
            files.push(file);
        }
        files
    }

    /// To finish a code object, clang runs lld itself. It must run the one that was found.
    fn link_with_our_lld(&self, step: &mut Step) {
        let program = &self.toolchain.lld.tool.program;
        let lld = program.real_path().unwrap_or(program.clone());
        if let Some(dir) = lld.parent() {
            step.arg(Arg::from("-B").then(Arg::absolute(dir)));
        }
        step.inputs.files.push(lld);
        for message in ["undefined symbol", "undefined hidden symbol"] {
            step.help_on(message, "to call across files, set `device_link(true)`");
        }
    }

    /// The compile of a HIP file for the host, with no files yet. The object holds `bundle`, if there is one.
    pub(super) fn host_command(
        &self,
        source: &SourceFile,
        library: &Library<'_>,
        bundle: Option<&Path>,
    ) -> Step {
        let label = format!("compile {} for the host", self.cx.env.show(&source.path));
        let mut step = llvm_step(label, &self.toolchain.clang);
        step.args(["-x", "hip"]);
        step.args(["--offload-host-only", "--no-offload-new-driver"]);
        step.args(["-nogpulib", "-O3"]);
        add_host_target(&mut step, library);
        if !library.platform.is_windows() {
            step.arg("-fPIC");
        }
        // Left to itself, clang 22 derives this from the scratch directory. clang 19 drops the
        // driver's own option here, and two files would then define one symbol.
        let cuid = format!("-cuid={}", self.cx.intermediate_name(&source.path));
        step.args([&cuid, "-Xclang", &cuid]);
        // One compile serves all targets, so the host sees the wave size of the first.
        self.add_hip_headers(&mut step, &self.targets[0]);
        if let Some(bundle) = bundle {
            step.args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"])
                .input_arg(bundle);
        }
        // The object then refers to the bundle that device linking makes.
        if self.build.gpu.device_link {
            step.arg("-fgpu-rdc");
        }
        self.add_users_settings(&mut step, source);
        ask_compiler(&mut step);
        step.args(["-MD", "-MF"]).depfile_arg(MakeDepfile);
        step.arg("-c");
        step
    }
}

/// The kernels of all files for one target.
fn read_target(
    cx: &Context<'_>,
    target: &str,
    format: Format,
    files: &[PathBuf],
) -> Result<ObjectInfo> {
    let mut kernels = Vec::new();
    let mut properties = Vec::new();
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
