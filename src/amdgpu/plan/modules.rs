//! Embedded modules. For each module and target: compile the sources to bitcode, list the kernels,
//! link, and minimize.

use std::path::{Path, PathBuf};

use super::checks::{self, Expected};
use super::keep_lists::KeepLists;
use super::planner::{Planner, in_file_name};
use super::sources::{Language, SourceFile};
use super::tools::llvm_step;
use crate::amdgpu::reader;
use crate::engine::{Graph, Outcome, Step};
use crate::pipeline::compile::prose::{read_source, without_prose};
use crate::pipeline::compiler::Plan;
use crate::pipeline::{Backend, Context};
use crate::product::{ModuleInfo, Product};
use crate::toolchain::llvm::TRIPLE;
use crate::{Format, Result};

/// The sections and symbols that llvm-objcopy removes.
const MINIMIZE_FLAGS: &str = "-R .comment -R .AMDGPU.gpr_maximums --discard-all -N _DYNAMIC";
/// Sources that are linked together.
struct Module<'a> {
    name: String,
    sources: &'a [SourceFile],
}

/// How one module is built for one target.
struct CodeObject {
    file: PathBuf,
    steps: Vec<Step>,
    /// What the steps make on the way to `file`.
    intermediates: Vec<PathBuf>,
}

/// A module whose steps are planned.
struct PlannedModule {
    name: String,
    /// One for each target.
    code_objects: Vec<PathBuf>,
    /// If there is one, it is embedded in their place.
    bundle: Option<PathBuf>,
}

impl PlannedModule {
    /// The facts come from the code objects, so a compressed bundle is never opened.
    fn read(self, cx: &Context<'_>) -> Result<ModuleInfo> {
        let mut objects = Vec::new();
        for file in &self.code_objects {
            objects.extend(cx.read_objects(file, "amdgpu", reader::read)?);
        }
        if let Some(bundle) = self.bundle {
            for object in &mut objects {
                object.format = Format::OffloadBundle;
                object.path.clone_from(&bundle);
            }
        }
        Ok(ModuleInfo {
            name: self.name,
            objects,
        })
    }
}

impl Planner<'_> {
    pub(super) fn plan_modules(&self) -> Result<Plan> {
        let Self { build, cx, .. } = *self;
        self.warn_of_host_code();
        self.warn_of_idle_compression();
        let mut graph = Graph::default();
        for (source, code) in &self.instances {
            if let Some(file) = self.instance_file(source) {
                graph.staged.push((file, code.clone().into()));
            }
        }

        let mut product = Product {
            toolchain: self.toolchain.name(),
            archs: self.targets.clone(),
            ..Product::default()
        };
        let mut code_objects = Vec::new();
        let mut planned = Vec::new();
        for module in self.modules()? {
            let mut files = Vec::new();
            for target in &self.targets {
                let object = self.code_object(&module, target)?;
                graph.steps.extend(object.steps);
                if build.keep_intermediates {
                    product.other_files.extend(object.intermediates);
                }
                files.push(object.file);
            }
            code_objects.extend_from_slice(&files);
            let name = module.name;
            let mut bundle = None;
            if build.bundle {
                let flags = match module.sources {
                    [source] => &source.flags,
                    _ => &self.shared_flags,
                };
                bundle = Some(self.add_bundle(&mut graph, &name, &files, flags, &cx.out_dir)?);
            }
            planned.push(PlannedModule {
                name,
                code_objects: files,
                bundle,
            });
        }
        #[cfg(feature = "python-pass")]
        let graph = crate::amdgpu::python::attach(build, cx, &self.toolchain, graph)?;

        let exported = build.exported.clone();
        let module_per_file = build.module_per_file;
        let read_back = move |cx: &Context<'_>, _: &[Outcome]| {
            if module_per_file {
                checks::require_in_any(&code_objects, &exported)?;
            }
            for module in planned {
                product.modules.push(module.read(cx)?);
            }
            Ok(product)
        };
        Ok(Plan {
            graph,
            read_back: Box::new(read_back),
        })
    }

    fn warn_of_host_code(&self) {
        let env = self.cx.env;
        for source in &self.sources {
            if source.language == Language::Hip && launches_kernels(&source.path) {
                env.warn(format!(
                    "{} launches kernels, but a code object has no host code: \
                     call `output(AmdgpuOutput::StaticLib)` to keep it",
                    env.show(&source.path)
                ));
            }
        }
    }

    fn modules(&self) -> Result<Vec<Module<'_>>> {
        let mut modules = Vec::new();
        for (index, name) in self.build.module_names(self.cx)?.into_iter().enumerate() {
            let sources = if self.build.module_per_file {
                &self.sources[index..=index]
            } else {
                &self.sources[..]
            };
            modules.push(Module { name, sources });
        }
        Ok(modules)
    }

    fn code_object(&self, module: &Module<'_>, target: &str) -> Result<CodeObject> {
        let Self { build, cx, .. } = *self;
        let (file, work_dir) = self.file_and_work_dir(module, target);
        let label = format!("{} for {target}", module.name);
        let libs = self.device_libs_for(target)?;

        let mut steps = Vec::new();
        let mut bitcode = Vec::new();
        for source in module.sources {
            let output = work_dir.join(cx.intermediate_name(&source.path) + ".bc");
            steps.push(self.compile(source, target, libs.is_some(), &output));
            bitcode.push(output);
        }
        let lists = KeepLists::in_dir(&work_dir);
        steps.push(self.list_kernels(&label, &bitcode, &lists)?);

        let linked = if build.is_minimized() {
            work_dir.join("linked.so")
        } else {
            file.clone()
        };
        let mut last_step = self.link(&label, target, &bitcode, &lists, libs.as_deref(), &linked);
        // The toolchain has an llvm-objcopy only when minimizing.
        if let Some(objcopy) = &self.toolchain.objcopy {
            steps.push(last_step);
            last_step = llvm_step(format!("minimize {label}"), objcopy);
            last_step.args(MINIMIZE_FLAGS.split(' '));
            last_step.input_arg(&linked).output_arg(&file);
        }
        let expected = self.expected_of(target);
        last_step.checks.push(expected.check_of(&file));
        steps.push(last_step);

        let intermediates = steps
            .iter()
            .flat_map(|step| &step.outputs)
            .map(|output| output.path.clone())
            .filter(|path| path.starts_with(&work_dir))
            .collect();
        Ok(CodeObject {
            file,
            steps,
            intermediates,
        })
    }

    /// Where a code object goes, and where its intermediates go. Only what the user gets is in `out_dir`.
    fn file_and_work_dir(&self, module: &Module<'_>, target: &str) -> (PathBuf, PathBuf) {
        let Self { build, cx, .. } = *self;
        let mut name = format!("{TRIPLE}--{}.so", in_file_name(target));
        if build.module_per_file {
            name = format!("{}.{name}", module.name);
        }
        let file = if build.bundle {
            cx.work_dir.join(&name)
        } else {
            cx.out_dir.join(&name)
        };
        let work_dir = if build.keep_intermediates {
            cx.out_dir.join(name + ".work")
        } else {
            cx.work_dir.join(name + ".work")
        };
        (file, work_dir)
    }

    fn expected_of(&self, target: &str) -> Expected {
        // With a module for each file, a variable is in only some objects. `require_in_any` checks those.
        let variables = if self.build.module_per_file {
            Vec::new()
        } else {
            self.build.exported.clone()
        };
        Expected {
            target: target.to_owned(),
            variables,
            hsa_only: self.build.hsa_only,
        }
    }
}

fn launches_kernels(source: &Path) -> bool {
    let code = without_prose(&read_source(source));
    code.contains("<<<") || code.contains("hipLaunchKernel")
}
