//! What nvcc prints under `--dryrun`.

use std::path::{Path, PathBuf};

use crate::engine::{PlannedRun, Reason};
use crate::util::text;

#[derive(Debug, Default)]
pub(super) struct DryRunOutput {
    /// The variables that nvcc sets for its stages.
    pub env: Vec<(String, String)>,
    /// As they are written for the shell.
    pub commands: Vec<String>,
    /// Where nvcc itself would write what its preprocessor runs have read.
    pub depfile: Option<PathBuf>,
    /// The other lines, such as warnings about the flags.
    pub messages: String,
}

impl DryRunOutput {
    pub fn of(run: &PlannedRun<'_>) -> Result<Self, Reason> {
        let mut args = args_with_keep(run);
        args.push("--dryrun".into());
        Ok(Self::parse(&(run.ask)(run.program, &args)?))
    }

    /// A program as a stage would find it, on nvcc's own PATH.
    pub fn find_program(&self, name: &str, working_dir: &Path) -> Option<PathBuf> {
        which::which_in(name, variable(&self.env, "PATH"), working_dir).ok()
    }

    pub fn parse(text: &str) -> Self {
        let mut output = Self::default();
        for line in text.lines() {
            let Some(line) = line.strip_prefix("#$ ") else {
                output.messages += &format!("{line}\n");
                continue;
            };
            let is_clean_up = line.starts_with("rm ") || line.starts_with("erase ");
            if let Some(file) = line.strip_prefix("-- Filter Dependencies -- > ") {
                output.depfile = Some(file.into());
            } else if let Some((name, value)) = parse_assignment(line) {
                output.env.push((name.into(), value.into()));
            } else if !is_clean_up {
                output.commands.push(line.into());
            }
        }
        output
    }
}

/// `NAME=VALUE`.
fn parse_assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    if !text::is_identifier(name) {
        return None;
    }
    // nvcc prints this one in quotes, which are no part of its value.
    if name == "NV_NVVM_VERSION" {
        return Some((name, value.trim_matches('"')));
    }
    Some((name, value))
}

/// Of several assignments to a variable, the last counts.
pub(super) fn variable<'a>(env: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, value) = env.iter().rfind(|(assigned, _)| assigned == name)?;
    Some(value)
}

/// The run's arguments with `--keep`. Intermediates then have fixed names, and lie in the scratch directory.
pub(super) fn args_with_keep(run: &PlannedRun<'_>) -> Vec<String> {
    let mut args = run.args.to_vec();
    if !args.iter().any(|arg| arg == "--keep") {
        let scratch = run.scratch.display().to_string();
        args.extend(["--keep".into(), "--keep-dir".into(), scratch]);
    }
    args
}

/// Where nvcc's arguments name the source, which is right before `-o`.
pub(super) fn source_index(args: &[String]) -> Result<usize, Reason> {
    match args.iter().rposition(|arg| arg == "-o") {
        Some(option) if option > 0 => Ok(option - 1),
        _ => Err("its command has no source".into()),
    }
}
