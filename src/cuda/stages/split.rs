//! From the commands of nvcc's dry run to stages that the engine runs and caches one by one.

use std::path::{Path, PathBuf};

use super::command::{self, value_of};
use super::depfiles::{self, Syntax};
use super::dry_run::{DryRunOutput, source_index};
use super::{dataflow, host};
use crate::engine::stage::{Stage, Stages};
use crate::engine::{PlannedRun, Reason};
use crate::env::is_wrapper;
use crate::toolchain::preprocess::REPORTING_FLAGS;

/// The error says why nvcc must run its stages itself.
pub(super) fn into_stages(run: &PlannedRun<'_>, has_wrapper: bool) -> Result<Stages, Reason> {
    if has_wrapper {
        return Err("the compiler wrapper must see the whole compile".into());
    }
    if is_wrapper(run.program) {
        return Err(format!("{} is a wrapper", run.program.display()));
    }
    if cfg!(windows) {
        return Err("nvcc writes its stages for another shell on Windows".into());
    }
    if run.scratch.to_string_lossy().contains(',') {
        return Err("fatbinary cannot take a directory with a comma".into());
    }
    let mut stages = from_dry_run(DryRunOutput::of(run)?, run.scratch)?;
    host::hide_scratch_dir(&mut stages, run.scratch);
    host::compile_early(&mut stages);
    Ok(stages)
}

fn from_dry_run(dry_run: DryRunOutput, scratch: &Path) -> Result<Stages, Reason> {
    let mut stages = Stages {
        env: dry_run.env,
        messages: dry_run.messages,
        ..Stages::default()
    };
    for line in &dry_run.commands {
        let stage = command::parse(line, &stages.env).ok_or_else(|| {
            format!("nvcc lists a command that needs a shell or is missing: {line}")
        })?;
        if stage.args.iter().any(|arg| arg == "-E") {
            stages.preprocess.push(stage);
        } else {
            stages.compile.push(stage);
        }
    }
    // nvcc has no preprocessor of its own.
    let Some(preprocessor) = stages.preprocess.first() else {
        return Err("nvcc lists no preprocessor".into());
    };
    let host_compiler = preprocessor.program.clone();

    drop_unread_preprocessing(&mut stages)?;
    if let Some(last) = stages.compile.last()
        && last.program == host_compiler
    {
        let stage = preprocess_stub_includes(last, scratch)?;
        stages.preprocess.push(stage);
    }

    // nvcc writes the depfile itself, between its stages. In its place, each run of the
    // preprocessor writes one, and they are merged.
    let mut texts = Vec::new();
    let mut depfiles = Vec::new();
    for stage in &mut stages.preprocess {
        let text = preprocessed_text(stage, scratch)?;
        let depfile = format!("{text}.d");
        texts.push(PathBuf::from(text));
        depfiles.push(PathBuf::from(&depfile));
        stage.args.extend(["-MD".into(), "-MF".into(), depfile]);
        stage.args.extend(REPORTING_FLAGS.map(String::from));
    }
    let merged = dry_run.depfile.ok_or("nvcc lists no depfile")?;
    stages.after_preprocess = vec![depfiles::merge(depfiles, Syntax::Make, merged)];

    dataflow::connect(&mut stages, &texts, scratch, &host_compiler)?;
    Ok(stages)
}

/// nvcc preprocesses for the host even when only device code is wanted.
fn drop_unread_preprocessing(stages: &mut Stages) -> Result<(), Reason> {
    let later_args: Vec<&str> = stages
        .compile
        .iter()
        .flat_map(|stage| &stage.args)
        .map(String::as_str)
        .collect();
    stages
        .preprocess
        .retain(|stage| value_of(stage, "-o").is_none_or(|text| later_args.contains(&text)));
    if stages.preprocess.is_empty() {
        return Err("no stage of nvcc's reads a preprocessed text".into());
    }
    Ok(())
}

/// The file that a run of the preprocessor writes. The engine looks for it in the scratch directory.
fn preprocessed_text<'a>(stage: &'a Stage, scratch: &Path) -> Result<&'a str, Reason> {
    match value_of(stage, "-o") {
        Some(text) if Path::new(text).starts_with(scratch) && text.ends_with(".ii") => Ok(text),
        _ => Err("nvcc's preprocessor writes to an unexpected file".into()),
    }
}

/// A run of the preprocessor that finds the headers which only the host compile reads.
///
/// `host` is `gcc FLAGS -c SOURCE -o OBJECT`.
fn preprocess_stub_includes(host: &Stage, scratch: &Path) -> Result<Stage, Reason> {
    let mut args = host.args[..source_index(&host.args)?].to_vec();
    args.retain(|arg| arg != "-c");
    let source = depfiles::write_stub_includes(scratch)?;
    let text = format!("{source}.ii");
    args.extend(["-E".into(), "-w".into(), source, "-o".into(), text]);
    Ok(Stage {
        name: host.name.clone(),
        program: host.program.clone(),
        args,
        ..Stage::default()
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::util::fs;

    const DRY_RUN: &str = "nvcc warning : old\n#$ BIN=/s/bin\n#$ PATH=/s/bin\n\
        #$ gcc -E \"a.cu\" -o \"/s/a.cpp1.ii\"\n#$ gcc -E a.cu -o /s/a.cpp4.ii\n\
        #$ -- Filter Dependencies -- > /s/a.d\n\
        #$ \"$BIN/cicc\" -arch compute_80 /s/a.cpp1.ii -o /s/a.ptx\n\
        #$ ptxas -arch=sm_80 /s/a.ptx -o /s/a.cubin\n";

    fn split(dry_run: &str) -> Option<Stages> {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(&dir.path().join("bin")).unwrap();
        for name in ["gcc", "cicc", "ptxas", "tileiras"] {
            std::os::unix::fs::symlink("/bin/sh", dir.path().join("bin").join(name)).unwrap();
        }
        let scratch = dir.path().to_str().unwrap();
        let dry_run = DryRunOutput::parse(&dry_run.replace("/s/", &format!("{scratch}/")));
        from_dry_run(dry_run, dir.path()).ok()
    }

    #[test]
    fn a_known_list_becomes_stages() {
        let stages = split(DRY_RUN).unwrap();
        assert_eq!(stages.messages, "nvcc warning : old\n");
        assert_eq!(stages.preprocess.len(), 1);
        let compile: Vec<_> = stages
            .compile
            .iter()
            .map(|stage| (&*stage.name, &*stage.needs))
            .collect();
        assert_eq!(
            compile,
            [("cicc for compute_80", &[][..]), ("ptxas for sm_80", &[0])]
        );
    }

    #[test]
    fn any_other_shape_is_left_to_nvcc() {
        for (known, unknown) in [
            ("ptxas -arch", "tileiras -arch"),
            ("-o /s/a.cubin", "> /s/a.cubin"),
            ("sm_80 /s/a.ptx", "sm_80 /s/other.ptx"),
            ("-arch=sm_80", "-arch=\"$ARCH\""),
            ("$BIN", "$UNSET"),
            ("-- Filter Dependencies --", "-- Something New --"),
        ] {
            assert!(
                split(&DRY_RUN.replace(known, unknown)).is_none(),
                "{unknown}"
            );
        }
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        fuzz::text(&[DRY_RUN.into()], |text| split(text).is_some());
    }
}
