//! The command of lld: from a module's bitcode to a code object.

use std::path::{Path, PathBuf};

use super::keep_lists::KeepLists;
use super::planner::Planner;
use super::sources::Language;
use super::tools::{LLD_RESPONSE_FILE, llvm_step};
use crate::amdgpu::targets;
use crate::engine::scanner::LinkerDepfile;
use crate::engine::{Arg, Step};
use crate::toolchain::flags::has_debug_info;
use crate::toolchain::tracking;

const LINK_FLAGS: &str = "--build-id=none --no-undefined -shared -plugin-opt=O3 --lto-CGO3 --no-whole-archive \
                          --gc-sections";

impl Planner<'_> {
    pub(super) fn link(
        &self,
        label: &str,
        target: &str,
        bitcode: &[PathBuf],
        lists: &KeepLists,
        device_libs: Option<&[PathBuf]>,
        output: &Path,
    ) -> Step {
        let Self { build, cx, .. } = *self;
        let mut step = llvm_step(format!("link {label}"), &self.toolchain.lld);
        step.action.response_file = Some(LLD_RESPONSE_FILE);
        step.args(["-flavor", "gnu", "-m", "elf64_amdgpu"]);
        step.arg(format!("-plugin-opt=mcpu={}", targets::processor(target)));
        step.args(LINK_FLAGS.split(' '));
        if !has_debug_info(&self.shared_flags) {
            step.arg("--strip-debug");
        }
        step.args(["--discard-all", "--discard-locals"]);

        if build.is_minimized() {
            let script = step.input(&lists.version_script);
            step.arg(Arg::from("--version-script=").then(script));
            // The check after linking explains a missing symbol better than lld does.
            step.arg("--undefined-version");
        }
        let kernels = step.input(&lists.response_file);
        step.arg(Arg::from("@").then(kernels));
        if !build.gpu.link_flags.is_empty() {
            tracking::add_flags(cx.env, &mut step, &build.gpu.link_flags);
            // The user's flags may have lld read files that we do not know of.
            step.arg("--dependency-file").depfile_arg(LinkerDepfile);
        }
        step.arg("-o").output_arg(output);
        step.input_args(bitcode);
        self.add_device_libs(&mut step, device_libs);

        step.help_on(
            "duplicate symbol",
            "these files are linked into one module: call `module_per_file(true)` to compile each alone, as hipcc does",
        );
        tracking::key_variables(cx.env, &mut step, &["LLD_VERSION"]);
        step
    }

    fn add_device_libs(&self, step: &mut Step, device_libs: Option<&[PathBuf]>) {
        let Some(libs) = device_libs else {
            step.help_on(
                "error: undefined",
                "if ROCm's device libraries define it, install 6.3 or later, and set ROCM_PATH or KERNELSMITH_AMDGPU_DEVICE_LIBS",
            );
            return;
        };
        // clang has already linked them into the bitcode of OpenCL C and HIP.
        let has_c = self.sources.iter().any(|file| file.language == Language::C);
        if has_c {
            // As an archive, so that an object that calls none of them is the same with and without ROCm.
            step.arg("--start-lib").input_args(libs).arg("--end-lib");
            let dirs = libs.iter().filter_map(|file| file.parent());
            step.inputs.sdk_dirs.extend(dirs.map(Path::to_owned));
            step.help_on(
                "Producer:",
                "these device libraries need a newer LLVM: set KERNELSMITH_AMDGPU_DEVICE_LIBS to others, or to `off`",
            );
        }
    }
}
