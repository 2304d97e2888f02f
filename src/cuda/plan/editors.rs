//! The entry of a CUDA file in `compile_commands.json`. clangd understands few of nvcc's flags, so
//! the entry is the command with which clang would compile the file.

use std::path::Path;

use super::planner::Planner;
use super::preprocessor::Compiler;
use crate::Result;
use crate::cuda::targets::{Source, Target};
use crate::engine::Arg;
use crate::library::steps::DEFAULT_STANDARD;
use crate::toolchain::flags::{self, Kind};

const CLANG_COMMAND: [&str; 8] = [
    "clang++",
    "-x",
    "cuda",
    "--cuda-host-only",
    "-nocudalib",
    "--no-cuda-version-check",
    "-Wno-unknown-cuda-version",
    DEFAULT_STANDARD,
];

/// clang's own CUDA header includes these, and not every toolkit has them. Nothing in them is needed.
const OPTIONAL_HEADERS: [&str; 2] = ["curand_mtgp32_kernel.h", "texture_fetch_functions.h"];
/// The directory of empty files that stand in for them.
const STAND_INS: &str = "for-clangd";

impl Planner<'_> {
    pub(super) fn stage_headers_for_editors(&mut self) {
        for name in OPTIONAL_HEADERS {
            self.graph
                .staged
                .push((self.cx.work_dir.join(STAND_INS).join(name), Vec::new()));
        }
    }

    pub(super) fn editor_command(&self, source: &Source, targets: &[Target]) -> Result<Vec<Arg>> {
        let mut args = Vec::from(CLANG_COMMAND.map(Arg::from));
        args.push(Arg::from("--cuda-path=").then(Arg::absolute(self.cuda_path_for_clang())));
        if let Some(last) = targets.last() {
            args.push(format!("--cuda-gpu-arch={}", last.arch.machine_code()).into());
        }
        // It is searched last, so a toolkit's own header wins.
        args.push("-idirafter".into());
        args.push(Arg::absolute(self.cx.work_dir.join(STAND_INS)));
        args.extend(self.preprocessor_flags(Compiler::Plain)?);
        args.extend(flags_for_clang(&self.all_flags(&source.flags)));
        args.push("-c".into());
        args.push(Arg::absolute(&source.path));
        Ok(args)
    }

    /// clang wants `include` beside `bin`, which conda has only further down.
    fn cuda_path_for_clang(&self) -> &Path {
        for include_dir in &self.toolkit.include_dirs {
            if let Some(dir) = include_dir.parent()
                && dir.join("bin").is_dir()
            {
                return dir;
            }
        }
        &self.toolkit.root
    }
}

/// Those of the user's flags for nvcc that change how a file is parsed, as clang spells them.
fn flags_for_clang(nvcc_flags: &[String]) -> Vec<Arg> {
    let mut args = Vec::new();
    for flag in flags::parse(nvcc_flags) {
        let option = match flag.kind {
            Kind::IncludeDir => "-I",
            Kind::Header => "-include",
            Kind::Macro if matches!(flag.name, "-U" | "--undefine-macro") => "-U",
            Kind::Macro => "-D",
            Kind::Standard => {
                args.push(format!("-std={}", flag.value).into());
                continue;
            }
            _ => continue,
        };
        args.push(option.into());
        args.push(flag.value.into());
    }
    args
}
