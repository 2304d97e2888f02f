//! The steps of an AMD build. Per target: compile each source to bitcode, list the kernels, link, minimize.

mod compile;
mod device_link;
mod front_end;
mod library;
mod link;
mod planner;

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::hip::Hip;
use super::wanted;
use super::{AmdgpuBuild, archs, bundle, reader};
use crate::embedded::amdgpu::TargetId;
use crate::engine::{Graph, Hook, Step, Tool};
use crate::pipeline::signatures::{Described, Query};
use crate::pipeline::{self, Backend, Context, Plan, instances};
use crate::product::{ModuleInfo, Product};
use crate::toolchain::llvm::{TRIPLE, Toolchain};
use crate::toolchain::rocm::DeviceLibs;
use crate::util::fs;
use crate::{Error, Result};
use compile::language;
use link::KeepLists;
use planner::{Language, Planner, step_of};

const MINIMIZE_FLAGS: &str = "-R .comment -R .AMDGPU.gpr_maximums --discard-all -N _DYNAMIC";

pub(super) fn plan(build: &AmdgpuBuild, cx: &Context<'_>) -> Result<Plan> {
    with_planner(build, cx, |mut planner, targets| {
        if !build.output.is_library() {
            return plan_modules(planner, targets);
        }
        let read_back = planner.library(targets)?;
        Ok(Plan {
            graph: planner.graph,
            read_back,
        })
    })
}

pub(super) fn describe(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    query: &Query<'_>,
) -> Result<Described> {
    with_planner(build, cx, |planner, targets| {
        let clang = front_end::Clang {
            planner: &planner,
            targets: &targets,
        };
        let mut described = pipeline::front_end::describe(cx, &build.request, &clang, query)?;
        described.planned.archs = targets;
        Ok(described)
    })
}

/// Finds the tools, and chooses the targets.
fn with_planner<T>(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    plan: impl FnOnce(Planner<'_>, Vec<String>) -> Result<T>,
) -> Result<T> {
    let languages: Vec<_> = cx
        .sources
        .iter()
        .map(|source| language(cx, source))
        .collect::<Result<_>>()?;
    cx.refuse_signatures_of_library(&build.request, build.output.is_library())?;
    if build.request.launchers == Some(crate::Launchers::Cudarc) {
        return Err(Error::input("`cudarc` cannot launch AMD code").help("choose `Launchers::Raw`"));
    }
    let flags = compile::flags_of_sources(build, cx, &languages)?;
    let (toolchain, hip) = find_tools(build, cx)?;
    let archs = wanted::request(build, cx, &toolchain)?;
    let targets = archs::resolve(
        &Context {
            archs,
            ..cx.clone()
        },
        build.fold_to_generic,
        &toolchain,
    )?;
    let libs = DeviceLibs::find(cx.env, &build.device_libs, &toolchain)?;
    let generated_in = cx.env.cargo_out_dir().filter(|out| {
        cx.includes
            .iter()
            .chain(&cx.sources)
            .any(|path| path.starts_with(out))
    });
    let mut hip_sources = Vec::new();
    for (source, language) in cx.sources.iter().zip(&languages) {
        if *language == Language::Hip {
            hip_sources.push(source.as_path());
        }
    }
    let planner = Planner {
        build,
        cx,
        toolchain: &toolchain,
        languages,
        hip: &hip,
        flags,
        libs,
        generated_in,
        graph: Graph::default(),
        kept: Vec::new(),
        instances: instances::plan(cx, &build.request, &hip_sources)?,
    };
    plan(planner, targets)
}

fn plan_modules(mut planner: Planner<'_>, targets: Vec<String>) -> Result<Plan> {
    let Planner {
        build,
        cx,
        toolchain,
        ..
    } = planner;
    planner.warn_of_host_code();
    planner.stage_instances();
    let mut code_objects = Vec::new();
    let mut module_files = Vec::new();
    for (index, name) in build.module_names(cx)?.into_iter().enumerate() {
        let sources = if build.module_per_file {
            index..index + 1
        } else {
            0..cx.sources.len()
        };
        let module = Module { name, sources };
        let mut files = targets
            .iter()
            .map(|target| planner.target(&module, target))
            .collect::<Result<Vec<_>>>()?;
        code_objects.extend(files.clone());
        if build.bundle {
            files = vec![planner.bundle(&module.name, &targets, &files, &cx.out_dir)?];
        }
        module_files.push((module.name, files));
    }
    let Planner { graph, kept, .. } = planner;
    #[cfg(feature = "python-pass")]
    let graph = super::python::attach(build, cx, toolchain, graph)?;

    let toolchain = toolchain.name();
    let shared_variables = if build.module_per_file {
        build.exported.clone()
    } else {
        Vec::new()
    };
    let read_back = move |cx: &Context<'_>| {
        link::require_in_any(&code_objects, &shared_variables)?;
        let mut modules = Vec::new();
        for (name, files) in module_files {
            let mut objects = Vec::new();
            for file in files {
                objects.extend(cx.read_objects(&file, "amdgpu", reader::read)?);
            }
            modules.push(ModuleInfo { name, objects });
        }
        Ok(Product {
            toolchain,
            archs: targets,
            modules,
            other_files: kept,
            ..Product::default()
        })
    };
    Ok(Plan {
        graph,
        read_back: Box::new(read_back),
    })
}

/// Sources that are linked together.
struct Module {
    name: String,
    /// Indices into the builder's sources.
    sources: Range<usize>,
}

pub(super) fn find_tools(build: &AmdgpuBuild, cx: &Context<'_>) -> Result<(Toolchain, Hip)> {
    let mut settings = build.tools.clone();
    // HIP 6's headers need a macro that clang 22 dropped. We can define it, but an older clang fits better.
    if build.output.is_library()
        && Hip::find(cx.env, &settings, None)
            .release()
            .is_some_and(|(major, _)| major < 7)
    {
        settings.newest_clang = Some(21);
    }
    let toolchain = Toolchain::find(
        cx.session,
        &settings,
        build.minimize && !build.output.is_library(),
    )?;
    let hip = Hip::find(cx.env, &settings, Some(&toolchain.prefix));
    Ok((toolchain, hip))
}

impl Planner<'_> {
    fn stage_instances(&mut self) {
        for (source, code) in &self.instances {
            if let Some(file) = self.instance_file(source) {
                self.graph.staged.push((file, code.clone().into()));
            }
        }
    }

    fn warn_of_host_code(&self) {
        for (source, language) in self.cx.sources.iter().zip(&self.languages) {
            let text = fs::read_text(source, 1 << 26).unwrap_or_default();
            let mut code = text.lines().filter_map(|line| line.split("//").next());
            if *language == Language::Hip
                && code.any(|line| line.contains("<<<") || line.contains("hipLaunchKernel"))
            {
                self.cx.env.warn(format!("{} launches kernels, but a code object has no host code: call `output(AmdgpuOutput::StaticLib)` to keep it", self.cx.env.show(source)));
            }
        }
    }

    /// Adds the steps of one target, and returns its code object.
    fn target(&mut self, module: &Module, target: &str) -> Result<PathBuf> {
        let Self { build, cx, .. } = *self;
        // Windows allows no colon in a name.
        let mut name = format!("{TRIPLE}--{}.so", target.replace(':', "_"));
        if build.module_per_file {
            name = format!("{}.{name}", module.name);
        }
        let label = format!("{} for {target}", module.name);
        let object = if build.bundle {
            &cx.work_dir
        } else {
            &cx.out_dir
        }
        .join(&name);
        let work = if build.keep_intermediates {
            &cx.out_dir
        } else {
            &cx.work_dir
        }
        .join(name + ".work");
        let first_step = self.graph.steps.len();
        let libs = self.libs_for(target)?;

        let mut bitcode = Vec::new();
        for index in module.sources.clone() {
            let source = &cx.sources[index];
            let output = work.join(cx.intermediate_name(source) + ".bc");
            self.graph
                .steps
                .push(self.compile(index, target, libs.is_some(), &output));
            bitcode.push(output);
        }
        let lists = KeepLists::in_dir(&work);
        self.graph
            .steps
            .push(self.list_kernels(&label, &bitcode, &lists)?);
        let linked = if build.minimize {
            work.join("linked.so")
        } else {
            object.clone()
        };
        let mut last = self.link(&label, target, &bitcode, &lists, libs.as_deref(), &linked);
        if let Some(objcopy) = &self.toolchain.objcopy {
            let mut step = step_of(format!("minimize {label}"), objcopy);
            step.args(MINIMIZE_FLAGS.split(' '))
                .input_arg(&linked)
                .output_arg(&object);
            self.graph.steps.push(std::mem::replace(&mut last, step));
        }
        let variables = if build.module_per_file {
            Vec::new()
        } else {
            build.exported.clone()
        };
        last.checks.push(link::check(
            fs::file_name(&object),
            target.to_owned(),
            variables,
            build.hsa_only,
        ));
        self.graph.steps.push(last);
        let outputs = self.graph.steps[first_step..]
            .iter()
            .flat_map(|step| &step.outputs)
            .map(|output| &output.path);
        self.kept.extend(
            outputs
                .filter(|path| build.keep_intermediates && path.starts_with(&work))
                .cloned(),
        );
        Ok(object)
    }

    fn bundle(
        &mut self,
        module: &str,
        targets: &[String],
        objects: &[PathBuf],
        dir: &Path,
    ) -> Result<PathBuf> {
        let ids: Vec<_> = targets
            .iter()
            .filter_map(|target| TargetId::parse(target))
            .collect();
        let pins = |id: &TargetId<'_>| (id.sramecc.is_some(), id.xnack.is_some());
        for one in &ids {
            if let Some(other) = ids
                .iter()
                .find(|other| other.processor == one.processor && pins(other) != pins(one))
            {
                return Err(Error::input(format!(
                    "`{one}` and `{other}` cannot share a bundle, since a device could match both"
                ))
                .help("pin the same features in both, or make code objects with `bundle` off"));
            }
        }
        let file = dir.join(format!("{module}.hipfb"));
        let bundler = Tool::unused(self.toolchain.prefix.join("bin/clang-offload-bundler"));
        let mut step = Step::new(format!("bundle {module}"), &bundler);
        let ids: Vec<_> = targets.iter().map(|target| bundle::id(target)).collect();
        step.args([
            "--type=o",
            &format!("--bundle-align={}", bundle::ALIGNMENT),
            &format!("--targets={},{}", bundle::HOST_ID, ids.join(",")),
        ]);
        step.args(["--input", "/dev/null"]);
        for object in objects.iter() {
            step.arg("--input").input_arg(object);
        }
        step.arg("--output").output_arg(&file);
        let (entries, name): (Vec<_>, _) = (
            targets.iter().cloned().zip(objects.to_vec()).collect(),
            fs::file_name(&file),
        );
        step.action.builtin = Some(Hook::new(move |scratch| {
            let objects = entries
                .iter()
                .map(|(target, object)| Ok((target.clone(), fs::read(object)?)));
            fs::write(
                &scratch.join(&name),
                bundle::write(&objects.collect::<Result<Vec<_>>>()?),
            )
        }));
        self.graph.steps.push(step);
        Ok(file)
    }
}
