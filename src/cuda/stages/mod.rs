//! nvcc's stages, as its dry run lists them.
//!
//! The list is not a documented interface, and it changes between releases. So whatever in it is
//! not fully understood has plain nvcc run instead: a new release may cost speed, but never a build.

mod command;
mod connect;
mod depfiles;
mod driver;
mod host;
mod listing;
mod outputs;
mod whole;

use std::path::{Path, PathBuf};

use self::command::value_of;
use self::depfiles::Form;
use self::listing::{Listing, source_index};
use crate::engine::{PlannedRun, Reason, Splitter, Stage, Stages};
use crate::env::is_wrapper;
use crate::toolchain::preprocess::REPORTING_FLAGS;

pub(super) use driver::NvccDriver;

#[derive(Debug)]
pub(super) struct NvccStages {
    /// A step that only reads debug info needs all that its stages write, and keeps none of it.
    pub caches_stages: bool,
}

impl Splitter for NvccStages {
    fn split(&self, run: &PlannedRun<'_>) -> Result<Stages, Reason> {
        self.take_apart(run)
            .or_else(|reason| whole::preprocess_only(run, reason))
    }
}

impl NvccStages {
    fn take_apart(&self, run: &PlannedRun<'_>) -> Result<Stages, Reason> {
        if run.has_launcher {
            return Err("the launcher must see the whole compile".into());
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
        let mut stages = from_listing(Listing::of(run)?, run.scratch)?;
        if !self.caches_stages {
            for stage in &mut stages.compile {
                stage.reuse = None;
            }
        }
        host::hide_scratch_dir(&mut stages, run.scratch);
        host::compile_early(&mut stages);
        Ok(stages)
    }
}

fn from_listing(listing: Listing, scratch: &Path) -> Result<Stages, Reason> {
    let mut stages = Stages {
        messages: listing.messages,
        ..Stages::default()
    };
    for line in &listing.commands {
        let stage = command::parse(line, &listing.env).ok_or_else(|| {
            format!("nvcc lists a command that needs a shell or is missing: {line}")
        })?;
        if stage.args.iter().any(|arg| arg == "-E") {
            stages.preprocess.push(stage);
        } else {
            stages.compile.push(stage);
        }
    }
    stages.env = listing.env;
    let first = stages
        .preprocess
        .first()
        .ok_or("nvcc lists no preprocessor")?;
    let host_compiler = first.program.clone();

    // nvcc preprocesses for the host even when only device code is wanted.
    let args: Vec<_> = stages
        .compile
        .iter()
        .flat_map(|stage| &stage.args)
        .collect();
    let is_read = |file: &str| args.iter().any(|arg| *arg == file);
    stages
        .preprocess
        .retain(|stage| value_of(stage, "-o").is_none_or(is_read));
    if stages.preprocess.is_empty() {
        return Err("no stage of nvcc's reads a preprocessed text".into());
    }
    if let Some(host) = stages
        .compile
        .last()
        .filter(|last| last.program == host_compiler)
    {
        stages
            .preprocess
            .push(preprocess_stub_includes(host, scratch)?);
    }

    let mut texts = Vec::new();
    let mut depfiles = Vec::new();
    for stage in &mut stages.preprocess {
        let text = value_of(stage, "-o")
            .filter(|text| Path::new(text).starts_with(scratch) && text.ends_with(".ii"))
            .ok_or("nvcc's preprocessor writes to an unexpected file")?;
        let depfile = format!("{text}.d");
        texts.push(PathBuf::from(text));
        depfiles.push(PathBuf::from(&depfile));
        stage.args.extend(["-MD".into(), "-MF".into(), depfile]);
        stage.args.extend(REPORTING_FLAGS.map(String::from));
    }
    let merged = listing.depfile.ok_or("nvcc lists no depfile")?;
    stages.after_preprocess = vec![depfiles::merge(depfiles, Form::Make, merged)];
    connect::connect(&mut stages, &texts, scratch, &host_compiler)?;
    Ok(stages)
}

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

    const LISTING: &str = "nvcc warning : old\n#$ BIN=/s/bin\n#$ PATH=/s/bin\n\
        #$ gcc -E \"a.cu\" -o \"/s/a.cpp1.ii\"\n#$ gcc -E a.cu -o /s/a.cpp4.ii\n\
        #$ -- Filter Dependencies -- > /s/a.d\n\
        #$ \"$BIN/cicc\" -arch compute_80 /s/a.cpp1.ii -o /s/a.ptx\n\
        #$ ptxas -arch=sm_80 /s/a.ptx -o /s/a.cubin\n";

    fn split(listing: &str) -> Option<Stages> {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(&dir.path().join("bin")).unwrap();
        for name in ["gcc", "cicc", "ptxas", "tileiras"] {
            std::os::unix::fs::symlink("/bin/sh", dir.path().join("bin").join(name)).unwrap();
        }
        let scratch = dir.path().to_str().unwrap();
        let listing = Listing::parse(&listing.replace("/s/", &format!("{scratch}/")));
        from_listing(listing, dir.path()).ok()
    }

    #[test]
    fn a_known_list_becomes_stages() {
        let stages = split(LISTING).unwrap();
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
                split(&LISTING.replace(known, unknown)).is_none(),
                "{unknown}"
            );
        }
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        fuzz::text(&[LISTING.into()], |text| split(text).is_some());
    }
}
