//! Running gcc's or clang's preprocessor ahead of the compile.

use std::sync::Arc;

use super::real_commands::CompilerDriver;
use crate::engine::stage::{Splitter, Stage, Stages};
use crate::engine::{PlannedRun, Reason, Step};

/// Has a preprocessor print its search path, and name a precompiled header that the compile would read.
pub(crate) const REPORTING_FLAGS: [&str; 2] = ["-Wp,-v", "-fpch-preprocess"];

/// Has gcc or clang itself say what a compile depends on. The command must have `-o FILE`.
pub(crate) fn ask_compiler(step: &mut Step) {
    step.action.driver = Some(Arc::new(CompilerDriver));
    step.action.splitter = Some(Arc::new(PreprocessFirst));
}

#[derive(Debug)]
struct PreprocessFirst;

impl Splitter for PreprocessFirst {
    fn split(&self, run: &PlannedRun<'_>, _has_wrapper: bool) -> Result<Stages, Reason> {
        let mut args = run.args.to_vec();
        let option = args.iter().rposition(|arg| arg == "-o");
        let output = option.and_then(|option| args.get_mut(option + 1));
        *output.ok_or("its command has no -o")? = run.scratch.join("text.ii").display().to_string();
        args.retain(|arg| {
            !matches!(arg.as_str(), "-c" | "-S" | "-emit-llvm")
                && !arg.starts_with("-fpass-plugin=")
        });
        // A flag for the code or the assembler is now unused, which `-Werror` must not count.
        args.extend(["-E", "-dD", "-Wno-unused-command-line-argument"].map(String::from));
        args.extend(REPORTING_FLAGS.map(String::from));
        let preprocess = Stage {
            name: "the preprocessor".into(),
            program: run.program.into(),
            args,
            ..Stage::default()
        };
        Ok(Stages {
            preprocess: vec![preprocess],
            ..Stages::default()
        })
    }
}
