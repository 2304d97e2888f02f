//! nvcc's stages, as its dry run lists them.
//!
//! The list is not a documented interface, and it changes between releases. So whatever in it is
//! not fully understood has plain nvcc run instead: a new release may cost speed, but never a build.

mod command;
mod connect;
mod host;

use std::path::PathBuf;

use self::command::{is_for_lto, value_of};
use super::scanners::PATH_HASH_MARKERS;
use crate::Error;
use crate::engine::{Hook, PlannedRun, Splitter, Stages};
use crate::env::is_wrapper;
use crate::inputs::depfile;
use crate::toolchain::flags::{self, Kind};
use crate::toolchain::preprocess::sees_more_than_tokens;
use crate::util::{fs, text};

/// The front end names some local variables by their line and column.
pub(super) const LOCAL_VARIABLE: &str = "__cuda_local_var_";

/// With these, `cicc` copies lines from the original source.
const READS_SOURCE: [&str; 2] = ["-show-src", "--show-src"];

#[derive(Debug)]
pub(super) struct NvccStages {
    /// Whether the step wants the file that `lowered_c` reads.
    pub keeps_lowered_c: bool,
}

impl Splitter for NvccStages {
    fn split(&self, run: &PlannedRun<'_>) -> Option<Stages> {
        let scratch = run.scratch.to_str()?;
        // A launcher or a wrapper must see the compile. Windows has another shell and other stages.
        if run.has_launcher || is_wrapper(run.program) || cfg!(windows) || scratch.contains(',') {
            return None;
        }
        let mut args = run.args.to_vec();
        if !args.iter().any(|arg| arg == "--keep") {
            args.extend(["--keep", "--keep-dir", scratch].map(String::from));
        }
        args.push("--dryrun".into());
        let mut stages = from_listing(&(run.ask)(&args)?, scratch)?;
        for stage in stages.compile.iter_mut().filter(|_| self.keeps_lowered_c) {
            let file = stage.args.iter().find(|arg| arg.ends_with(".cudafe1.gpu"));
            if let (Some(file), Some(reuse)) = (file, &mut stage.reuse) {
                reuse.key.push("with the lowered C".into());
                reuse.outputs.push(file.into());
            }
        }
        host::compile_early(&mut stages);
        stages
            .key
            .extend(self.keeps_lowered_c.then(|| "with the lowered C".into()));
        Some(stages)
    }
}

fn from_listing(listing: &str, scratch: &str) -> Option<Stages> {
    let mut stages = Stages {
        line_markers: &[LOCAL_VARIABLE],
        place_markers: &PATH_HASH_MARKERS,
        ..Stages::default()
    };
    let mut commands = Vec::new();
    let mut step_depfile = None;
    for line in listing.lines() {
        let Some(line) = line.strip_prefix("#$ ") else {
            stages.messages += &format!("{line}\n");
            continue;
        };
        if let Some(file) = line.strip_prefix("-- Filter Dependencies -- > ") {
            step_depfile = Some(PathBuf::from(file));
        } else if let Some((name, value)) = line.split_once('=')
            && text::is_identifier(name)
        {
            stages.env.push((name.into(), value.into()));
        } else if !line.starts_with("rm ") {
            commands.push(command::parse(line, &stages.env)?);
        }
    }
    let (preprocess, compile): (Vec<_>, Vec<_>) = commands
        .into_iter()
        .partition(|stage| stage.args.iter().any(|arg| arg == "-E"));
    let host_compiler = preprocess.first()?.program.clone();
    stages.compile = compile;
    stages.preprocess = preprocess;

    // nvcc preprocesses for the host even when only device code is wanted.
    let is_read = |file: &str| {
        stages
            .compile
            .iter()
            .any(|stage| stage.args.iter().any(|arg| arg == file))
    };
    stages
        .preprocess
        .retain(|stage| value_of(stage, "-o").is_none_or(is_read));
    let mut depfiles = Vec::new();
    for stage in &mut stages.preprocess {
        let text = value_of(stage, "-o")
            .filter(|text| text.starts_with(scratch))?
            .to_owned();
        let depfile = format!("{text}.d");
        stage
            .args
            .extend(["-MD".into(), "-MF".into(), depfile.clone()]);
        depfiles.push(depfile.into());
        stages.texts.push(text.into());
    }
    stages
        .after_preprocess
        .push(merge_depfiles(depfiles, step_depfile?));
    connect::connect(&mut stages, scratch, &host_compiler)?;

    let mut key = Vec::new();
    for stage in &stages.compile {
        key.push(stage.name.clone());
        // The host compiler is given these again, for text that has no use for them.
        for flag in flags::parse(&stage.args) {
            if stage.program != host_compiler
                || !matches!(flag.kind, Kind::Macro | Kind::IncludeDir)
            {
                key.extend_from_slice(flag.words);
            }
        }
    }
    // What is kept for link-time optimisation, for the device or the host, is in no PTX and shows no strings.
    if !key.iter().any(|arg| is_for_lto(arg)) {
        stages.as_listed = Some(as_in_ptx);
    }
    stages.records_lines = sees_more_than_tokens(&key);
    let reads_source = key.iter().any(|arg| READS_SOURCE.contains(&arg.as_str()));
    stages.key = key;
    (!reads_source && !stages.texts.is_empty()).then_some(stages)
}

/// PTX has a string as a list of numbers.
fn as_in_ptx(bytes: &[u8]) -> String {
    let numbers: Vec<_> = bytes.iter().map(u8::to_string).collect();
    numbers.join(", ")
}

/// Writes what the preprocessor's runs have read, in the form that nvcc would.
fn merge_depfiles(depfiles: Vec<PathBuf>, merged: PathBuf) -> Hook {
    Hook::new(move |_| {
        let mut lines = String::from("output : \\\n");
        for file in &depfiles {
            let listed = depfile::parse(&String::from_utf8_lossy(&fs::read(file)?));
            for path in listed.ok_or_else(|| Error::input("the preprocessor listed no files"))? {
                lines += &format!("    {} \\\n", path.replace(' ', "\\ "));
            }
        }
        fs::write(&merged, lines)
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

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
        from_listing(&listing.replace("/s/", &format!("{scratch}/")), scratch)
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
