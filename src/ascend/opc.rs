//! The steps of an operator. Per SoC: write the adapter, then run opc once for each variant.

use std::path::{Path, PathBuf};

use super::builder::Operator;
use super::dynamic::{Copies, SOURCES};
use super::operator::Target;
use super::socs::Soc;
use super::toolchain::Cann;
use super::{AscendKernel, TBE, Variant, adapter, dirs, reader};
use crate::engine::{Arg, FailureRule, Graph, Hook, Outcome, Step};
use crate::pipeline::Context;
use crate::pipeline::compiler::Plan;
use crate::product::{MAX_OBJECT_SIZE, ModuleInfo, Product};
use crate::toolchain::tracking;
use crate::util::fs;
use crate::{Error, ErrorKind, Result};

const FIXED_ARGS: [&str; 3] = [
    "--impl_mode=high_performance,optional",
    "--simplified_key_mode=0",
    "--op_mode=dynamic",
];
/// Set unless the user has set them. The first keeps opc's own `make` to one job.
const DEFAULT_VARIABLES: [(&str, &str); 3] = [
    ("TILINGKEY_PAR_COMPILE", "1"),
    ("ASCEND_GLOBAL_LOG_LEVEL", "3"),
    ("ASCEND_SLOG_PRINT_TO_STDOUT", "1"),
];
/// Besides CPATH. opc runs in a directory of its own, so their paths must not stay relative.
const PATH_VARIABLES: [&str; 3] = ["C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "BISHENG_REAL_PATH"];
const NO_KEY_MATCHES: &str = "None of the given tiling keys are in the supported list";
/// The ELF machine of each kind of build host.
const HOST_MACHINES: [(&str, u16); 2] = [("x86_64", 62), ("aarch64", 183)];

pub(super) fn plan(build: &AscendKernel, operator: &Operator, cx: &Context<'_>) -> Result<Plan> {
    let socs = operator.socs(cx)?;
    let mut targets = socs
        .iter()
        .map(|soc| operator.target(cx, build, soc))
        .collect::<Result<Vec<_>>>()?;
    let cann = Cann::find(cx.env, build.cann_path.as_deref())?;
    let (graph, jobs, files, kept) = Default::default();
    let mut planner = Planner {
        build,
        cx,
        identity: cann.identity(),
        cann: &cann,
        graph,
        jobs,
        files,
        kept,
    };
    if build.adapter_only {
        planner.dynamic_dir(&mut targets)?;
    } else {
        for target in targets.iter() {
            planner.binaries(target)?;
        }
    }
    let Planner {
        graph,
        jobs,
        mut files,
        kept,
        ..
    } = planner;
    let (name, toolchain, op_type) = (
        build.request.name.clone(),
        cann.name(),
        operator.op_type.clone(),
    );
    let read_back = move |cx: &Context<'_>, _: &[Outcome]| {
        let mut objects = Vec::new();
        for Job {
            soc,
            variant,
            objects: made,
        } in &jobs
        {
            for file in made.iter().filter(|file| file.is_file()) {
                objects.push(reader::read_compiled(cx, file, soc, variant.param_json())?);
                files.push(file.with_extension("json"));
            }
        }
        if let Some(Job { soc, .. }) = jobs
            .iter()
            .find(|job| objects.iter().all(|object| object.arch != job.soc.short))
        {
            return Err(Error::input(format!(
                "no variant of {op_type} has any of the given tiling keys on {}",
                soc.short
            ))
            .help("name keys that the source tests with TILING_KEY_IS, or name none"));
        }
        files.extend(
            kept.iter()
                .flat_map(|dir| fs::files_below(dir))
                .filter(|file| file.is_file()),
        );
        let modules = (!jobs.is_empty())
            .then_some(ModuleInfo { name, objects })
            .into_iter()
            .collect();
        let archs = socs.iter().map(|soc| soc.short.into()).collect();
        Ok(Product {
            toolchain,
            archs,
            modules,
            other_files: files,
            ..Product::default()
        })
    };
    Ok(Plan {
        graph,
        read_back: Box::new(read_back),
    })
}

/// One run of opc, and the objects that it may make.
struct Job {
    soc: &'static Soc,
    variant: Variant,
    objects: [PathBuf; 2],
}

struct Planner<'a> {
    build: &'a AscendKernel,
    cx: &'a Context<'a>,
    cann: &'a Cann<'a>,
    identity: String,
    graph: Graph,
    jobs: Vec<Job>,
    /// What the user gets besides the objects.
    files: Vec<PathBuf>,
    /// The work directories that the user gets.
    kept: Vec<PathBuf>,
}

impl Planner<'_> {
    fn stage(&mut self, path: PathBuf, bytes: impl Into<Vec<u8>>) -> PathBuf {
        self.graph.staged.push((path.clone(), bytes.into()));
        self.files
            .extend(path.starts_with(&self.cx.out_dir).then(|| path.clone()));
        path
    }

    fn stage_ops_info(&mut self, vendor_tree: &Path, target: &Target) -> Result<PathBuf> {
        let given = self
            .build
            .ops_info_json
            .as_ref()
            .map(|file| self.cx.env.absolute(file));
        let text = match &given {
            Some(file) => given_ops_info(self.cx, file, &target.op.op_type)?,
            None => target.op.to_json(),
        };
        let dir = vendor_tree.join(TBE).join("config").join(target.soc.short);
        Ok(self.stage(dir.join(target.soc.ops_info_name("json")), text))
    }

    /// The adapter and the sources, with which CANN compiles the operator when it is first called.
    fn dynamic_dir(&mut self, targets: &mut [Target]) -> Result<()> {
        let Self {
            build, cx, cann, ..
        } = *self;
        let (dir, mut copies) = (
            cx.out_dir
                .join(TBE)
                .join(format!("{}_impl", build.request.name)),
            Copies::default(),
        );
        for target in targets.iter_mut() {
            self.stage_ops_info(&cx.out_dir, target)?;
            if build.copies_sources {
                copies.gather(cx, &build.request, &cann.root, target)?;
            }
            target
                .described_by
                .extend(build.ops_info_json.iter().map(|file| cx.env.absolute(file)));
            target.flags.extend(
                target
                    .includes
                    .iter()
                    .map(|dir| format!("-I{}", dir.display())),
            );
        }
        for (name, bytes) in copies.0 {
            self.stage(dir.join(name), bytes);
        }
        let adapter = dir.join(SOURCES).join(format!("{}.py", targets[0].op.file));
        adapter::plan(
            cx.session,
            &mut self.graph,
            cann,
            &self.identity,
            targets,
            &cx.work_dir.join("autogen"),
            &adapter,
        )?;
        self.files.push(adapter);
        Ok(())
    }

    fn binaries(&mut self, target: &Target) -> Result<()> {
        let Self {
            build, cx, cann, ..
        } = *self;
        let Target {
            soc, op, options, ..
        } = target;
        let keeps_work = build.keep_work || options.debug.contains("dump_cce");
        let work = if keeps_work {
            &cx.out_dir
        } else {
            &cx.work_dir
        }
        .join(format!("{}_{}", op.op_type, soc.short));
        let adapter = work.join(format!("dynamic/{}.py", op.op_type));
        let autogen = cx.work_dir.join("autogen").join(soc.short);
        adapter::plan(
            cx.session,
            &mut self.graph,
            cann,
            &self.identity,
            std::slice::from_ref(target),
            &autogen,
            &adapter,
        )?;
        self.files.extend(keeps_work.then(|| adapter.clone()));
        self.stage_ops_info(&cx.out_dir, target)?;

        let mut template = self.template(target, &work.join("customize"))?;
        template
            .input_arg(&adapter)
            .arg(format!("--main_func={}", op.interface));
        let dir = cx
            .out_dir
            .join(TBE)
            .join("kernel")
            .join(soc.short)
            .join(&op.file);
        let builds = target.variants.iter().flat_map(|variant| {
            [
                Some((variant.clone(), false)),
                options.relocatable.then(|| (variant.relocatable(), true)),
            ]
        });
        for (index, (variant, is_relocatable)) in builds.flatten().enumerate() {
            let (name, mut step) = (variant.bin_name(), template.clone());
            step.label = format!(
                "compile {} for {} as {name}",
                cx.env.show(&target.source),
                soc.short
            );
            let param = step.input(&self.stage(
                work.join(format!("bin_param/{name}_param.json")),
                variant.param_json(),
            ));
            step.arg(Arg::from("--input_param=").then(param))
                .arg(format!("--soc_version={}", soc.chip));
            step.arg(Arg::from("--output=").then(Arg::scratch("")))
                .args(FIXED_ARGS)
                .args(options.args(is_relocatable));
            let objects =
                ["", "_deterministic"].map(|suffix| dir.join(format!("{name}{suffix}.o")));
            for (object, required) in objects
                .iter()
                .zip([options.deterministic != Some(true), false])
            {
                for file in [object.clone(), object.with_extension("json")] {
                    if required {
                        _ = step.output(&file)
                    } else {
                        step.optional_output(&file)
                    }
                }
            }
            step.checks.push(check(
                objects.each_ref().map(|object| fs::file_name(object)),
            ));
            if keeps_work {
                let dir = work.join(format!("kernel_{index}"));
                self.kept.push(dir.clone());
                step.caching.keep_scratch = Some(dir);
            }
            self.graph.steps.push(step);
            self.jobs.push(Job {
                soc,
                variant,
                objects,
            });
        }
        Ok(())
    }

    /// What all of a SoC's runs of opc share: the environment, and what they read.
    fn template(&mut self, target: &Target, custom_opp: &Path) -> Result<Step> {
        let Self {
            build, cx, cann, ..
        } = *self;
        let mut step = cann.step(
            String::new(),
            &cann.tool(cx.session, &cann.opc()?, &self.identity),
        );
        step.action.runs_in_scratch = true;
        if !target.options.tiling_keys.is_empty() {
            step.action.failure_rules.push(FailureRule::NoOutputs {
                sign: NO_KEY_MATCHES,
            });
        }
        step.inputs
            .search_dirs
            .extend(target.includes.iter().cloned());
        dirs::key_on_dirs(
            cx,
            &build.request,
            &cann.root,
            &mut step,
            &target.source,
            &target.flags,
        )?;
        tracking::track_flags(cx.env, &mut step, &target.options.flags);
        tracking::key_variables(cx.env, &mut step, &["CCC_OVERRIDE_OPTIONS"]);
        step.inputs
            .files
            .push(self.stage_ops_info(custom_opp, target)?);
        step.inputs
            .files
            .extend(build.ops_info_json.iter().map(|file| cx.env.absolute(file)));
        let staged_library = custom_opp.join(TBE).join("op_tiling/liboptiling.so");
        if let Some(library) = build.tiling_lib.as_ref().map(|file| cx.env.absolute(file)) {
            self.stage(staged_library, tiling_library(cx, &library)?);
            step.inputs.files.push(library);
        } else {
            // opc would load one that an earlier build staged.
            let _ = std::fs::remove_file(staged_library);
            step.help_on(
                "iling",
                "if opc needs the operator's tiling library, give it to `tiling_lib`",
            );
        }
        step.env("ASCEND_CUSTOM_OPP_PATH", Arg::path(custom_opp))
            .env("BUILD_KERNEL_SRC", Arg::path(&target.source));
        for (name, default) in DEFAULT_VARIABLES {
            let value = cx
                .env
                .untracked(name)
                .map_or(default.into(), |value| value.to_string_lossy());
            step.action
                .unkeyed_env
                .push((name.into(), value.as_ref().into()));
        }
        // A bare name stays, since opc's start script would split a path at its spaces.
        let python = match cx.env.var("HI_PYTHON") {
            Some(path) if path.contains('/') => cann.python()?.display().to_string(),
            name => name.unwrap_or_else(|| "python3".into()),
        };
        step.action
            .unkeyed_env
            .push(("HI_PYTHON".into(), python.into()));
        for name in PATH_VARIABLES.iter() {
            set_paths(&mut step, name, cx.env.var_paths(name));
        }
        pass_includes(cx, &mut step, &target.includes)?;
        Ok(step)
    }
}

/// Through CPATH, which clang reads as further `-I`s. In the adapter they would tie it to this checkout.
fn pass_includes(cx: &Context<'_>, step: &mut Step, includes: &[PathBuf]) -> Result<()> {
    let dirs = [includes.to_vec(), cx.env.var_paths("CPATH")].concat();
    if let Some(dir) = dirs.iter().find(|dir| dir.to_string_lossy().contains(':')) {
        return Err(Error::input(format!(
            "the include directory {} has a `:` in its path",
            dir.display()
        ))
        .help("rename it"));
    }
    set_paths(step, "CPATH", dirs);
    Ok(())
}

fn set_paths(step: &mut Step, variable: &str, paths: Vec<PathBuf>) {
    step.action.env.retain(|(name, _)| name != variable);
    step.action.env.push((
        variable.into(),
        paths
            .into_iter()
            .map(Arg::path)
            .reduce(|list, next| list.then(":").then(next)),
    ));
}

fn tiling_library(cx: &Context<'_>, file: &Path) -> Result<Vec<u8>> {
    cx.env.watch(file);
    let bytes =
        fs::read_limited(file, MAX_OBJECT_SIZE).map_err(|error| error.about("tiling_lib()"))?;
    let built_for = HOST_MACHINES
        .iter()
        .find(|(_, machine)| reader::elf_machine(&bytes) == Some(*machine));
    if let Some((cpu, _)) = built_for.filter(|(cpu, _)| *cpu != std::env::consts::ARCH) {
        return Err(Error::input(format!(
            "the tiling library {} is for {cpu}",
            cx.env.show(file)
        ))
        .help(format!(
            "opc loads it, so build it for this machine, which is {}",
            std::env::consts::ARCH
        )));
    }
    Ok(bytes)
}

fn given_ops_info(cx: &Context<'_>, file: &Path, op_type: &str) -> Result<String> {
    cx.env.watch(file);
    let text = fs::read_text(file, 64 << 20)?;
    let fault = |cause: String| {
        Error::input(cause)
            .about(cx.env.show(file))
            .help("leave it out to have it derived from the ini")
    };
    match serde_json::from_str::<serde_json::Value>(&text) {
        Ok(json) if json.get(op_type).is_some() => Ok(text),
        Ok(_) => Err(fault(format!("it has no operator `{op_type}`"))),
        Err(cause) => Err(fault(cause.to_string())),
    }
}

/// opc exits with 0 after some of its failures, so only its files count.
fn check(names: [String; 2]) -> Hook {
    Hook::new(move |scratch| {
        let objects = names.iter().map(|name| scratch.join(name));
        let made: Vec<_> = objects
            .filter(|file| file.exists() || file.with_extension("json").exists())
            .collect();
        if made.is_empty() {
            return Err(Error::new(
                ErrorKind::ToolFailed,
                format!("opc reported success but did not write {}", names[0]),
            ));
        }
        made.iter().try_for_each(|file| {
            reader::check_pair(file).map_err(|error| error.about(fs::file_name(file)))
        })
    })
}
