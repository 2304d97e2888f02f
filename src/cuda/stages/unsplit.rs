//! Having nvcc itself run its preprocessor, for a compile that cannot be split into stages.

use std::sync::Arc;

use super::depfiles::{self, Syntax};
use super::dry_run::{args_with_keep, source_index};
use super::inspector::OutputInspector;
use crate::engine::stage::{Stage, Stages};
use crate::engine::{PlannedRun, Reason};

/// The flags that would contradict `-M`.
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
    let mut args = args_with_keep(run);
    let has_host_code = args.iter().any(|arg| arg == "-c");
    args.retain(|arg| !PHASES.contains(&arg.as_str()));

    // `-o OUTPUT` follows the source. With `-M`, nvcc would write the list of files there.
    let source_at = source_index(&args)?;
    args.drain(source_at + 1..(source_at + 3).min(args.len()));
    let Some(depfile_option) = args.iter().rposition(|arg| arg == "-MF") else {
        return Err("its command has no -MF".into());
    };
    let depfile_at = depfile_option + 1;
    args.push("-M".into());
    // These have the host compiler print its search path, which Microsoft's cannot.
    if !cfg!(windows) {
        args.push(r"-Xcompiler=-Wp\,-v,-fpch-preprocess".into());
    }
    let mut stages = Stages {
        preprocess: vec![nvcc_stage(run, args.clone())],
        why_not_split: Some(why),
        inspector: Some(Arc::new(OutputInspector::default())),
        ..Stages::default()
    };

    // nvcc lists none of the headers that its generated host code includes, so a second run finds those.
    let is_cuda = args[source_at].ends_with(".cu") || position_of_x_cu(&args).is_some();
    if has_host_code && is_cuda {
        let stub_source = depfiles::write_stub_includes(run.scratch)?;
        let stub_depfile = format!("{stub_source}.d");
        let step_depfile = args[depfile_at].clone();
        let both = vec![step_depfile.clone().into(), stub_depfile.clone().into()];
        stages.after_preprocess = vec![depfiles::merge(both, Syntax::Nvcc, step_depfile.into())];

        args[source_at] = stub_source;
        args[depfile_at] = stub_depfile;
        // That source is plain C++.
        if let Some(at) = position_of_x_cu(&args) {
            args.drain(at..at + 2);
        }
        stages.preprocess.push(nvcc_stage(run, args));
    }
    Ok(stages)
}

fn nvcc_stage(run: &PlannedRun<'_>, args: Vec<String>) -> Stage {
    Stage {
        name: "nvcc -M".into(),
        program: run.program.into(),
        args,
        ..Stage::default()
    }
}

/// `-x cu` makes a file CUDA, whatever its extension.
fn position_of_x_cu(args: &[String]) -> Option<usize> {
    args.windows(2).position(|pair| pair == ["-x", "cu"])
}
