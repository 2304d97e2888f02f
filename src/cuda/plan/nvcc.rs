//! What every run of nvcc has: the host compiler, the environment, and the user's flags.

use std::sync::Arc;

use super::planner::Planner;
use crate::Result;
use crate::cuda::scanners::NvccDepfile;
use crate::cuda::stages::NvccRun;
use crate::cuda::targets::Target;
use crate::cuda::{escape, messages};
use crate::engine::{Arg, Step};
use crate::toolchain::flag_inputs;
use crate::toolchain::flags::refuse_shared_temporaries;
use crate::toolchain::tracking;

/// How nvcc says that it refuses a host compiler, or cannot run it.
const HOST_COMPILER_FAULTS: [&str; 3] = [
    "-- unsupported ",
    "host compiler properties",
    "Cannot find compiler",
];

impl Planner<'_> {
    /// nvcc with its host compiler and its variables.
    pub(super) fn nvcc(&self, label: String) -> Step {
        let mut step = Step::new(label, &self.toolkit.nvcc);
        step.action.tidy_messages = messages::tidy;
        if let Some(compiler) = self.toolkit.compiler_to_name() {
            step.arg("-ccbin").arg(Arg::absolute(&compiler.program));
            step.args(compiler.args.iter().map(|arg| escape::host_flag(arg)));
            compiler.set_variables(&mut step);
        }
        if let Some(name) = &self.toolkit.platform.target_dir {
            step.arg(format!("--target-directory={name}"));
        }
        self.toolkit.set_variables(self.cx.env, &mut step);
        tracking::key_preprocessor_variables(self.cx.env, &mut step);
        if self.scratch_suits_fatbinary() {
            // A killed nvcc then leaves nothing behind in the system's directory.
            step.action
                .unkeyed_env
                .push(("TMPDIR".into(), Arg::scratch("")));
        }

        let advice = self.host_compiler_advice();
        for sign in HOST_COMPILER_FAULTS {
            step.help_on(sign, &advice);
        }
        step.help_on(
            "Unresolved extern function",
            "to call across files, set `device_link(true)`",
        );
        step.help_on(
            "requires separate compilation mode",
            "to launch a kernel from device code, set `device_link(true)`",
        );
        step
    }

    fn host_compiler_advice(&self) -> String {
        let chosen = match &self.toolkit.host_compiler {
            Some(compiler) => format!(
                "the host compiler is {} (from {})",
                compiler.program.display(),
                compiler.origin
            ),
            None => "no host compiler was found".into(),
        };
        let nvcc = &self.toolkit.name;
        format!("{chosen}: set NVCC_CCBIN to one that {nvcc} supports")
    }

    /// nvcc hands its intermediates to `fatbinary` in a list, where a comma ends a path.
    pub(super) fn scratch_suits_fatbinary(&self) -> bool {
        !self.cx.work_dir.to_string_lossy().contains(',')
    }

    /// Appends the user's flags for nvcc, and makes the files that they name inputs.
    pub(super) fn add_user_flags(&self, step: &mut Step, flags: &[String]) -> Result<()> {
        for flag in flags {
            escape::check_flag(flag)?;
        }
        refuse_shared_temporaries(&self.all_flags(flags))?;
        tracking::add_flags(self.cx.env, step, flags);
        // nvcc adds these by itself.
        tracking::track_flags(self.cx.env, step, self.env_flags);
        Ok(())
    }

    /// All the user's flags, with those from the environment and from option files.
    pub(super) fn all_flags(&self, flags: &[String]) -> Vec<String> {
        flag_inputs::expand(self.cx.env, &[flags, self.env_flags].concat())
    }

    /// Whether `fatbinary` gets `--concat`. It then compresses machine code too, and refuses `--no-compress`.
    pub(super) fn has_concat_flag(&self, flags: &[String]) -> bool {
        let flags = self.all_flags(flags);
        let mut words = flags.iter().flat_map(|flag| flag.split(['=', ',']));
        words.any(|word| word == "--concat" || word == "-concat")
    }

    pub(super) fn has_device_debug_info(&self, flags: &[String]) -> bool {
        let flags = self.all_flags(flags);
        flags
            .iter()
            .any(|flag| flag == "-G" || flag == "--device-debug")
    }
}

/// Has nvcc itself say what a compile depends on: its headers, its real commands and its stages.
pub(super) fn track_dependencies(step: &mut Step, run: NvccRun) {
    step.args(["-MD", "-MF"]).depfile_arg(NvccDepfile);
    step.action.driver = Some(Arc::new(run));
    step.action.splitter = Some(Arc::new(run));
}

/// Has nvcc leave its intermediates in the scratch directory, where a step can take them as outputs.
pub(super) fn keep_intermediates(step: &mut Step) {
    if !step.action.args.contains(&Arg::from("--keep")) {
        step.args(["--keep", "--keep-dir"]).arg(Arg::scratch(""));
    }
}

/// As in `sm_80, compute_90`, for a step's label.
pub(super) fn arch_names(targets: &[Target]) -> String {
    let names: Vec<_> = targets
        .iter()
        .map(|target| target.arch.to_string())
        .collect();
    names.join(", ")
}
