//! The commands of nvcc, with the flags in FlashInfer's order.

use crate::cuda::messages;
use crate::cuda::stages::{NvccDriver, NvccStages};
use crate::library::steps::{DEFAULT_OPTIMIZATION, DEFAULT_STANDARD};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::image::Image;
use super::planner::Planner;
use crate::Result;
use crate::cuda::scanners::NvccDepfile;
use crate::cuda::targets::{Source, Target};
use crate::cuda::{CudaOutput, escape};
use crate::engine::{Arg, ResponseFile, Step};
use crate::library::platform::has_other_char;
use crate::pipeline::module_names;
use crate::toolchain::flags::{Kind, refuse_shared_temporaries};
use crate::toolchain::{flags, tracking};
use crate::util::{digest, text};

const DEVICE_DEBUG_FLAGS: [&str; 2] = ["-G", "--device-debug"];
/// How nvcc says that it refuses a host compiler, or cannot run it.
const HOST_COMPILER_FAULTS: [&str; 3] = [
    "-- unsupported ",
    "host compiler properties",
    "Cannot find compiler",
];

pub(super) fn names(targets: &[Target]) -> String {
    targets
        .iter()
        .map(|target| target.arch.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

impl Planner<'_> {
    /// nvcc with its host compiler and its variables.
    pub(super) fn nvcc(&self, action: String) -> Step {
        let mut step = Step::new(action, &self.toolkit.nvcc);
        step.action.tidy_messages = messages::tidy;
        if let Some(compiler) = &self.toolkit.ccbin
            && !compiler.is_known_to_nvcc
        {
            step.arg("-ccbin").arg(Arg::absolute(&compiler.program));
            step.args(compiler.args.iter().map(|arg| escape::host_flag(arg)));
            compiler.set_variables(&mut step);
        }
        step.args(
            self.toolkit
                .platform
                .target_dir
                .iter()
                .map(|name| format!("--target-directory={name}")),
        );
        self.toolkit.set_variables(self.cx.env, &mut step);
        tracking::key_preprocessor_variables(self.cx.env, &mut step);
        if self.scratch_suits_fatbinary() {
            // A killed nvcc then leaves nothing behind in the system's directory.
            step.action
                .unkeyed_env
                .push(("TMPDIR".into(), Arg::scratch("")));
        }
        let chosen = self.toolkit.host_compiler.as_ref().map_or(
            "no host compiler was found".into(),
            |compiler| {
                format!(
                    "the host compiler is {} (from {})",
                    compiler.program.display(),
                    compiler.origin
                )
            },
        );
        let advice = format!(
            "{chosen}: set NVCC_CCBIN to one that {} supports",
            self.toolkit.name
        );
        for sign in HOST_COMPILER_FAULTS {
            step.help_on(sign, &advice);
        }
        step.help_on(
            "Unresolved extern function",
            "to call across files, set `device_link(true)`",
        );
        step
    }

    /// nvcc hands its intermediates to `fatbinary` in a list, where a comma ends a path.
    pub(super) fn scratch_suits_fatbinary(&self) -> bool {
        !self.cx.work_dir.to_string_lossy().contains(',')
    }

    /// The macros and header directories that all languages share. `through_nvcc` escapes them for it.
    pub(super) fn preprocessor_flags(&self, step: &mut Step, through_nvcc: bool) -> Result<()> {
        let Self {
            build,
            cx,
            toolkit,
            headers,
            ..
        } = self;
        let abi = build
            .cxx11_abi
            .map(|is_new| format!("_GLIBCXX_USE_CXX11_ABI={}", u8::from(is_new)));
        for definition in headers
            .definitions
            .iter()
            .cloned()
            .chain(abi)
            .chain(build.request.definitions())
        {
            step.arg(if through_nvcc {
                escape::define(&definition)?
            } else {
                format!("-D{definition}")
            });
        }
        let roots = &cx.session.roots;
        let word = |dir: &Path| {
            if through_nvcc {
                escape::include_dir(roots, dir)
            } else {
                Ok(Arg::path(dir))
            }
        };
        for dir in &cx.includes {
            step.arg(Arg::from("-I").then(word(dir)?));
        }
        let users: Vec<_> = build
            .system_includes
            .iter()
            .map(|dir| cx.env.absolute(dir))
            .collect();
        cx.check_includes(&users)?;
        // nvcc finds its own headers, so a name that it would mangle can be left out.
        let toolkits = toolkit.include_dirs.iter().filter(|dir| word(dir).is_ok());
        let tvm_ffi = headers
            .tvm_ffi
            .as_ref()
            .map(|package| package.join("include"));
        for dir in headers
            .python
            .iter()
            .chain(toolkits)
            .chain(&tvm_ffi)
            .chain(&users)
            .chain(&self.graph.library_dirs)
        {
            step.arg("-isystem").arg(word(dir)?);
        }
        step.inputs
            .search_dirs
            .extend(cx.includes.iter().cloned().chain(users));
        Ok(())
    }

    /// Appends the user's flags for nvcc.
    pub(super) fn device_flags(&self, step: &mut Step, flags: &[String]) -> Result<()> {
        for flag in flags.iter() {
            escape::check_flag(flag)?;
        }
        refuse_shared_temporaries(&self.all_flags(flags))?;
        tracking::add_flags(self.cx.env, step, flags);
        tracking::track_flags(self.cx.env, step, &self.implicit_flags);
        Ok(())
    }

    /// All the user's flags, with those from the environment and from option files.
    pub(super) fn all_flags(&self, flags: &[String]) -> Vec<String> {
        tracking::expand(self.cx.env, &[flags, &self.implicit_flags].concat())
    }

    fn has_flag(&self, flags: &[String], wanted: &[&str]) -> bool {
        self.all_flags(flags)
            .iter()
            .any(|flag| wanted.contains(&&**flag))
    }

    /// Whether `fatbinary` gets `--concat`. It then compresses machine code too, and refuses `--no-compress`.
    fn concatenates(&self, flags: &[String]) -> bool {
        let flags = self.all_flags(flags);
        let mut words = flags.iter().flat_map(|flag| flag.split(['=', ',']));
        words.any(|word| word == "--concat" || word == "-concat")
    }

    /// The defaults of nvcc 13 that keep a library's kernels its own, for the releases that have
    /// them as options. Without them a linker or the loader merges two libraries' kernels of one name.
    fn own_kernel_flags(&self, given: &[String]) -> Vec<String> {
        let mut options = Vec::new();
        if ((12, 8)..(13, 0)).contains(&self.toolkit.version) {
            if self.build.output.is_library() {
                options.push("-static-global-template-stub");
            }
            if self.build.output == CudaOutput::SharedLib {
                options.push("-device-entity-has-hidden-visibility");
            }
        }
        options.retain(|option| !given.iter().any(|flag| flag.contains(option)));
        options
            .iter()
            .map(|option| format!("{option}=true"))
            .collect()
    }

    pub(super) fn has_device_debug_info(&self, flags: &[String]) -> bool {
        self.has_flag(flags, &DEVICE_DEBUG_FLAGS)
    }

    /// One run of nvcc on `input`, which is the source or stands for it. `phase` is a flag such as `-cubin`.
    pub(super) fn compile(
        &self,
        source: &Source,
        input: &Path,
        targets: &[Target],
        phase: &str,
        output: &Path,
    ) -> Result<Step> {
        let mut step = self.compile_command(source, targets)?;
        step.for_editors = Some(self.editor_command(source, targets)?);
        let main = self.instance_file(&source.path);
        self.add_source(&mut step, source, input, main.as_deref(), phase)?;
        step.arg("-o").output_arg(output);
        Ok(step)
    }

    /// nvcc with the flags of a source, and no files yet.
    pub(super) fn compile_command(&self, source: &Source, targets: &[Target]) -> Result<Step> {
        let mut step = self.nvcc(format!(
            "compile {} for {}",
            self.cx.env.show(&source.path),
            names(targets)
        ));
        // A launcher does not key on the flags that nvcc takes from its environment.
        step.action.use_launcher = self.implicit_flags.is_empty();
        self.preprocessor_flags(&mut step, true)?;
        step.arg(escape::host_flag(self.toolkit.platform.code_flag()));
        let given = self.all_flags(&source.flags);
        // A library's host compiler is that of the target, and tells nvcc itself.
        if !self.build.output.is_library()
            && let Some(is_unsigned) = has_other_char(self.cx.env)
            && !given.iter().any(|flag| flag.contains("signed-char"))
        {
            let sign = if is_unsigned { "unsigned" } else { "signed" };
            step.args([
                format!("-Xcicc=--{sign}_chars"),
                format!("-Xcudafe=--{sign}_chars"),
                format!("-Xcompiler=-f{sign}-char"),
            ]);
        }
        // nvcc refuses or warns of an option that is given twice, so ours yield to the user's.
        if flags::last_value(&given, "--expt-relaxed-constexpr").is_none() {
            step.arg("--expt-relaxed-constexpr");
        }
        step.args(self.own_kernel_flags(&given));
        step.args(targets.iter().map(Target::flag));
        if !flags::has(&given, Kind::Standard) {
            step.arg(DEFAULT_STANDARD);
        }
        if !flags::has(&given, Kind::Optimization) {
            step.arg(DEFAULT_OPTIMIZATION);
        }
        step.args(
            self.build
                .split_compile
                .map(|threads| format!("--split-compile={threads}")),
        );
        step.args(self.build.device_link.then_some("-rdc=true"));
        self.device_flags(&mut step, &source.flags)?;
        Ok(step)
    }

    /// Adds all but the output. With `main`, `input` is included before that file.
    pub(super) fn add_source(
        &self,
        step: &mut Step,
        source: &Source,
        input: &Path,
        main: Option<&Path>,
        phase: &str,
    ) -> Result<()> {
        if input.extension().is_none_or(|extension| extension != "cu") {
            step.args(["-x", "cu"]);
        }
        self.use_stable_path(step, &source.path, &self.all_flags(&source.flags));
        step.arg(phase);
        self.ask_nvcc(step);
        let Some(main) = main else {
            step.source_arg(input);
            return Ok(());
        };
        step.arg("-include")
            .arg(escape::include_dir(&self.cx.session.roots, input)?);
        step.source_arg(main);
        step.inputs.source = Some(source.path.clone());
        step.inputs.files.push(input.into());
        step.inputs
            .search_dirs
            .extend(source.path.parent().map(Into::into));
        Ok(())
    }

    /// Has nvcc itself say what a compile depends on.
    pub(super) fn ask_nvcc(&self, step: &mut Step) {
        step.args(["-MD", "-MF"]).depfile_arg(NvccDepfile);
        step.action.driver = Some(Arc::new(NvccDriver::default()));
        step.action.splitter = Some(Arc::new(NvccStages {
            caches_stages: true,
        }));
    }

    /// nvcc hashes the source's absolute path into local names. A made-up one gives the same names in
    /// every checkout. It differs between all files that can meet in one program.
    fn use_stable_path(&self, step: &mut Step, source: &Path, given: &[String]) {
        if !self.toolkit.hashes_source_path {
            return;
        }
        let variable = |name| self.cx.env.cargo_var(name).unwrap_or_default();
        let parts = [
            variable("CARGO_PKG_NAME"),
            variable("CARGO_PKG_VERSION"),
            &self.build.request.name,
            &self.cx.session.roots.portable(source),
        ];
        // As a digest, it holds nothing that nvcc or its shell would act on.
        let path = PathBuf::from(format!(
            "/stable/{}",
            &digest(parts.join("\0").as_bytes())[..16]
        ));
        for stage in ["-Xcudafe", "-Xcicc"] {
            let option = format!("{stage}=--orig_src_path_name=");
            step.arg(Arg::from(option).then(Arg::absolute(&path)));
        }
        step.inputs.stable_path = Some(path);
        // A file with no external definition would get nvcc's process ID in those names.
        if self.toolkit.version >= (12, 9)
            && !given.iter().any(|flag| flag.contains("-frandom-seed"))
        {
            step.arg("-frandom-seed=1");
        }
    }

    /// Adds a step in which nvcc itself packs several targets, into a fatbin or a host object.
    pub(super) fn compile_packed(
        &mut self,
        source: &Source,
        targets: &[Target],
        phase: &str,
        output: &Path,
    ) -> Result<Image> {
        let input = self.name_without_comma(&source.path);
        let mut step = self.compile(source, &input, targets, phase, output)?;
        step.inputs.source = Some(source.path.clone());
        step.inputs
            .files
            .extend((input != source.path).then(|| source.path.clone()));
        let mut image = Image::new(output, targets);
        if self.scratch_suits_fatbinary() {
            // Kept files have fixed names, so a host object is the same on every run.
            keep_intermediates(&mut step);
            let all_compressed = self.has_device_debug_info(&source.flags)
                || self.concatenates(&source.flags)
                || self
                    .all_flags(&source.flags)
                    .iter()
                    .any(|flag| flag.contains("compress"));
            let is_single = text::unique(targets.iter().map(|target| target.via)).len() == 1;
            let stem = module_names::stem(&input);
            for target in targets
                .iter()
                .filter(|target| target.arch.is_ptx || all_compressed)
            {
                let name = if is_single {
                    format!("{stem}.ptx")
                } else {
                    format!("{stem}.{}.ptx", target.via)
                };
                let ptx = self
                    .work_dir(&source.path)
                    .join(targets[0].arch.to_string())
                    .join(name);
                if step.outputs.iter().all(|output| output.path != ptx) {
                    step.optional_output(&ptx);
                }
                image.pieces.push((target.arch, ptx));
            }
        } else if !self.concatenates(&source.flags) {
            step.arg("--no-compress");
        }
        self.graph.steps.push(step);
        Ok(image)
    }

    /// nvcc names its intermediates after the source, and fails on a comma in them.
    fn name_without_comma(&mut self, source: &Path) -> PathBuf {
        if !module_names::stem(source).contains(',') {
            return source.to_owned();
        }
        let stand_in = self
            .work_dir(source)
            .join(self.cx.intermediate_name(source) + ".cu");
        if self.graph.staged.iter().all(|(path, _)| *path != stand_in) {
            self.graph.staged.push((
                stand_in.clone(),
                format!("#include \"{}\"\n", source.display()).into(),
            ));
        }
        stand_in
    }

    /// Adds a step that links relocatable objects: into a cubin, or else into one more host object.
    pub(super) fn device_link(
        &mut self,
        objects: &[PathBuf],
        targets: &[Target],
        output: &Path,
    ) -> Result<Image> {
        let mut step = self.nvcc(format!(
            "device-link {} for {}",
            self.build.request.name,
            names(targets)
        ));
        step.arg(escape::host_flag(self.toolkit.platform.code_flag()))
            .args(targets.iter().map(Target::flag));
        self.device_flags(&mut step, &self.selection.shared_flags)?;
        // The wheels' nvcc looks for it in a directory that they do not have.
        let runtime = self.toolkit.library(
            self.cx.session,
            &[self.toolkit.platform.static_library("cudadevrt")],
        )?;
        step.args(
            runtime
                .parent()
                .map(|dir| Arg::from("-L").then(escape::listed_path(&self.cx.session.roots, dir))),
        );
        step.inputs.files.push(runtime);
        step.action.driver = Some(Arc::new(NvccDriver::default()));
        tracking::key_variables(self.cx.env, &mut step, &["LIBRARY_PATH"]);
        step.arg("-dlink");
        if !self.build.output.is_library() {
            step.arg("-cubin");
            // Once host code names one kernel, nvlink would drop all that it does not name.
            step.args((self.toolkit.version >= (12, 0)).then_some("-Xnvlink=-ignore-host-info"));
        } else if !self.concatenates(&self.selection.shared_flags) {
            step.arg("--no-compress");
        }
        // What comes before the objects has nvcc's own escapes, which it reads otherwise in a file.
        step.action.response_file = Some(ResponseFile {
            option: "--options-file=",
            kept: step.action.args.len(),
            is_for_msvc: cfg!(windows),
        });
        step.input_args(objects);
        step.arg("-o").output_arg(output);
        self.graph.steps.push(step);
        Ok(Image::new(output, targets))
    }
}

pub(super) fn keep_intermediates(step: &mut Step) {
    if !step.action.args.contains(&Arg::from("--keep")) {
        step.args(["--keep", "--keep-dir"]).arg(Arg::scratch(""));
    }
}
