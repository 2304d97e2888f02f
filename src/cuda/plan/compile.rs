//! The compile of one CUDA file, with the flags in FlashInfer's order.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::code_file::CodeFile;
use super::nvcc::{arch_names, track_dependencies};
use super::planner::{Planner, stage_once};
use super::preprocessor::Compiler;
use crate::Result;
use crate::cuda::stages::NvccRun;
use crate::cuda::targets::{Source, Target};
use crate::cuda::{CudaOutput, escape};
use crate::engine::{Arg, Step};
use crate::library::platform::has_other_char;
use crate::library::steps::{DEFAULT_OPTIMIZATION, DEFAULT_STANDARD};
use crate::pipeline::module_names;
use crate::toolchain::flags::{self, Kind};
use crate::util::digest;

impl Planner<'_> {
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
        if self.selection.has_lto && phase == "-c" {
            ask_for_lto_code(&mut step, targets);
        }
        step.for_editors = Some(self.editor_command(source, targets)?);
        self.add_phase(&mut step, source, input, phase);
        track_dependencies(&mut step, NvccRun::ForCode);
        let main = self.instance_file(&source.path);
        self.add_input(&mut step, source, input, main.as_deref())?;
        if input != source.path {
            step.inputs.source = Some(source.path.clone());
            step.inputs.files.push(source.path.clone());
        }
        step.arg("-o").output_arg(output);
        Ok(step)
    }

    /// nvcc with the flags of a source, and no files yet.
    pub(super) fn compile_command(&self, source: &Source, targets: &[Target]) -> Result<Step> {
        let shown = self.cx.env.show(&source.path);
        let mut step = self.nvcc(format!("compile {shown} for {}", arch_names(targets)));
        // A compiler wrapper does not key on the flags that nvcc takes from its environment.
        step.action.use_compiler_wrapper = self.env_flags.is_empty();
        self.add_preprocessor_flags(&mut step, Compiler::Nvcc)?;
        step.arg(escape::host_flag(self.toolkit.platform.code_flag()));

        // nvcc refuses or warns of an option that is given twice, so ours yield to the user's.
        let user_flags = self.all_flags(&source.flags);
        self.add_char_sign(&mut step, &user_flags);
        if flags::last_value(&user_flags, "--expt-relaxed-constexpr").is_none() {
            step.arg("--expt-relaxed-constexpr");
        }
        for option in self.private_kernel_options() {
            if !mentions(&user_flags, option) {
                step.arg(format!("{option}=true"));
            }
        }
        step.args(targets.iter().map(Target::flag));
        if !flags::has(&user_flags, Kind::Standard) {
            step.arg(DEFAULT_STANDARD);
        }
        if !flags::has(&user_flags, Kind::Optimization) {
            step.arg(DEFAULT_OPTIMIZATION);
        }

        if let Some(threads) = self.build.split_compile {
            step.arg(format!("--split-compile={threads}"));
        }
        if self.build.gpu.device_link {
            step.arg("-rdc=true");
        }
        self.add_user_flags(&mut step, &source.flags)?;
        Ok(step)
    }

    /// Gives `char` the sign that it has on Cargo's target, where this machine's differs.
    fn add_char_sign(&self, step: &mut Step, user_flags: &[String]) {
        // A library's host compiler is that of the target, and tells nvcc itself.
        if self.build.output.is_library() {
            return;
        }
        let Some(is_unsigned) = has_other_char(self.cx.env) else {
            return;
        };
        if mentions(user_flags, "signed-char") {
            return;
        }
        let sign = if is_unsigned { "unsigned" } else { "signed" };
        step.args([
            format!("-Xcicc=--{sign}_chars"),
            format!("-Xcudafe=--{sign}_chars"),
            format!("-Xcompiler=-f{sign}-char"),
        ]);
    }

    /// The defaults of nvcc 13 that keep a library's kernels its own, for the releases that have
    /// them as options. Without them a linker or the loader merges two libraries' kernels of one name.
    fn private_kernel_options(&self) -> Vec<&'static str> {
        let mut options = Vec::new();
        if ((12, 8)..(13, 0)).contains(&self.toolkit.version) {
            if self.build.output.is_library() {
                options.push("-static-global-template-stub");
            }
            if self.build.output == CudaOutput::SharedLib {
                options.push("-device-entity-has-hidden-visibility");
            }
        }
        options
    }

    /// Tells nvcc how to read `input`, and how far to compile it.
    pub(super) fn add_phase(&self, step: &mut Step, source: &Source, input: &Path, phase: &str) {
        if input.extension().is_none_or(|extension| extension != "cu") {
            step.args(["-x", "cu"]);
        }
        self.use_stable_path(step, &source.path, &self.all_flags(&source.flags));
        step.arg(phase);
    }

    /// Names the file to compile. With a generated `main`, that is compiled, and `input` is included before it.
    pub(super) fn add_input(
        &self,
        step: &mut Step,
        source: &Source,
        input: &Path,
        main: Option<&Path>,
    ) -> Result<()> {
        let Some(main) = main else {
            step.source_arg(input);
            return Ok(());
        };
        step.arg("-include")
            .arg(escape::include_path(&self.cx.session.roots, input)?);
        step.source_arg(main);
        // The step is still the compile of the user's file, which finds headers beside itself.
        step.inputs.source = Some(source.path.clone());
        step.inputs.files.push(input.into());
        if let Some(dir) = source.path.parent() {
            step.inputs.search_dirs.push(dir.into());
        }
        Ok(())
    }

    /// nvcc hashes the source's absolute path into local names. A made-up one gives the same names in
    /// every checkout. It differs between all files that can meet in one program.
    fn use_stable_path(&self, step: &mut Step, source: &Path, user_flags: &[String]) {
        if !self.toolkit.hashes_source_path {
            return;
        }
        let env = self.cx.env;
        let identity = [
            env.cargo_var("CARGO_PKG_NAME").unwrap_or_default(),
            env.cargo_var("CARGO_PKG_VERSION").unwrap_or_default(),
            &self.build.request.name,
            &self.cx.session.roots.portable(source),
        ];
        // As a digest, it holds nothing that nvcc or its shell would act on.
        let hash = digest(identity.join("\0").as_bytes());
        let path = PathBuf::from(format!("/stable/{}", &hash[..16]));
        for stage in ["-Xcudafe", "-Xcicc"] {
            let option = format!("{stage}=--orig_src_path_name=");
            step.arg(Arg::from(option).then(Arg::absolute(&path)));
        }
        step.inputs.stable_path = Some(path);
        // A file with no external definition would get nvcc's process ID in those names.
        if self.toolkit.version >= (12, 9) && !mentions(user_flags, "-frandom-seed") {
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
    ) -> Result<CodeFile> {
        let input = self.input_without_comma(&source.path);
        let mut step = self.compile(source, &input, targets, phase, output)?;
        let stem = module_names::stem(&input);
        let kept_dir = self
            .work_dir(&source.path)
            .join(targets[0].arch.to_string());
        let packed = self.pack(&mut step, &source.flags, &stem, targets, output, &kept_dir);
        self.graph.steps.push(step);
        Ok(packed)
    }

    /// nvcc names its intermediates after the source, and fails on a comma in them. Such a source is
    /// compiled through a file that includes it.
    pub(super) fn input_without_comma(&mut self, source: &Path) -> PathBuf {
        if !module_names::stem(source).contains(',') {
            return source.to_owned();
        }
        let stand_in = self
            .work_dir(source)
            .join(self.cx.intermediate_name(source) + ".cu");
        let code = format!("#include \"{}\"\n", source.display());
        stage_once(&mut self.graph, &stand_in, code);
        stand_in
    }
}

/// Has a compile leave the code for each target to the device link.
fn ask_for_lto_code(step: &mut Step, targets: &[Target]) {
    for target in targets {
        let plain = Arg::from(target.flag());
        for arg in step.action.args.iter_mut().filter(|arg| **arg == plain) {
            *arg = target.lto_flag().into();
        }
    }
}

/// Whether any flag holds this text. That also finds an option inside one such as `-Xcompiler=…`.
fn mentions(flags: &[String], text: &str) -> bool {
    flags.iter().any(|flag| flag.contains(text))
}

/// Gives `__CUDA_ARCH_LIST__` all of `targets`, in a run of nvcc that compiles for only one of them.
pub(super) fn define_arch_list(step: &mut Step, targets: &[Target]) -> Result<()> {
    let numbers: BTreeSet<_> = targets
        .iter()
        .map(|target| target.via.number * 10)
        .collect();
    let numbers: Vec<_> = numbers.iter().map(u32::to_string).collect();
    let definition = format!("__CUDA_ARCH_LIST__={}", numbers.join(","));
    step.arg("-U__CUDA_ARCH_LIST__");
    step.arg(escape::define(&definition)?);
    Ok(())
}
