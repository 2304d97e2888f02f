//! Having nvcc itself run its preprocessor, for a compile that must not be taken apart.

use std::sync::Arc;

use super::depfiles::{self, Form};
use super::listing::{keeping_intermediates, source_index};
use super::outputs::Outputs;
use crate::engine::{PlannedRun, Reason, Stage, Stages};

/// What would contradict `-M`.
const PHASES: [&str; 7] = [
    "-c",
    "-dc",
    "--device-c",
    "-cubin",
    "-ptx",
    "-fatbin",
    "-MD",
];

/// `-M` runs every pass of the preprocessor, which `-E` does not, and `--keep` leaves their texts.
pub(super) fn preprocess_only(run: &PlannedRun<'_>, why: Reason) -> Result<Stages, Reason> {
    let mut args = keeping_intermediates(run);
    let has_host_code = args.iter().any(|arg| arg == "-c");
    args.retain(|arg| !PHASES.contains(&arg.as_str()));
    let source = source_index(&args)?;
    // With `-M`, nvcc would write the list of files to the output.
    args.drain(source + 1..(source + 3).min(args.len()));
    let option = args.iter().rposition(|arg| arg == "-MF");
    let depfile = option.ok_or("its command has no -MF")? + 1;
    args.push("-M".into());
    // Microsoft's compiler does not print its search path.
    if !cfg!(windows) {
        args.push(r"-Xcompiler=-Wp\,-v,-fpch-preprocess".into());
    }

    let stage = |args: Vec<String>| Stage {
        name: "nvcc -M".into(),
        program: run.program.into(),
        args,
        ..Stage::default()
    };
    let mut stages = Stages {
        preprocess: vec![stage(args.clone())],
        why_whole: Some(why),
        inspector: Some(Arc::new(Outputs::default())),
        ..Stages::default()
    };
    let is_cuda = args[source].ends_with(".cu") || args.windows(2).any(|pair| pair == ["-x", "cu"]);
    if has_host_code && is_cuda {
        let step_depfile = args[depfile].clone();
        args[source] = depfiles::write_stub_includes(run.scratch)?;
        args[depfile] = format!("{}.d", args[source]);
        let both = vec![step_depfile.clone().into(), args[depfile].clone().into()];
        stages.after_preprocess = vec![depfiles::merge(both, Form::Nvcc, step_depfile.into())];
        if let Some(language) = args.windows(2).position(|pair| pair == ["-x", "cu"]) {
            args.drain(language..language + 2);
        }
        stages.preprocess.push(stage(args));
    }
    Ok(stages)
}
