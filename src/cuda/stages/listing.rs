//! What nvcc prints under `--dryrun`.

use std::path::{Path, PathBuf};

use crate::engine::{PlannedRun, Reason};
use crate::util::text;

#[derive(Debug, Default)]
pub(super) struct Listing {
    /// The variables that nvcc sets for its stages.
    pub env: Vec<(String, String)>,
    /// As they are written for the shell.
    pub commands: Vec<String>,
    /// Where nvcc itself would write what its preprocessor runs have read.
    pub depfile: Option<PathBuf>,
    pub messages: String,
}

impl Listing {
    pub fn of(run: &PlannedRun<'_>) -> Result<Self, Reason> {
        let mut args = keeping_intermediates(run);
        args.push("--dryrun".into());
        Ok(Self::parse(&(run.ask)(run.program, &args)?))
    }

    /// A program as a stage would find it, on nvcc's own PATH.
    pub fn find_program(&self, name: &str, working_dir: &Path) -> Option<PathBuf> {
        let search_path = self.env.iter().rfind(|(variable, _)| variable == "PATH");
        which::which_in(name, search_path.map(|(_, dirs)| dirs), working_dir).ok()
    }

    pub fn parse(text: &str) -> Self {
        let mut listing = Self::default();
        for line in text.lines() {
            let Some(line) = line.strip_prefix("#$ ") else {
                listing.messages += &format!("{line}\n");
                continue;
            };
            if let Some(file) = line.strip_prefix("-- Filter Dependencies -- > ") {
                listing.depfile = Some(file.into());
            } else if let Some((name, value)) = line.split_once('=')
                && text::is_identifier(name)
            {
                // nvcc prints this one in quotes, which are no part of its value.
                let value = if name == "NV_NVVM_VERSION" {
                    value.trim_matches('"')
                } else {
                    value
                };
                listing.env.push((name.into(), value.into()));
            } else if !line.starts_with("rm ") && !line.starts_with("erase ") {
                listing.commands.push(line.into());
            }
        }
        listing
    }
}

/// Files that are kept have fixed names, and lie in the scratch directory.
pub(super) fn keeping_intermediates(run: &PlannedRun<'_>) -> Vec<String> {
    let mut args = run.args.to_vec();
    if !args.iter().any(|arg| arg == "--keep") {
        let scratch = run.scratch.display().to_string();
        args.extend(["--keep".into(), "--keep-dir".into(), scratch]);
    }
    args
}

/// Where nvcc's arguments name the source, which is right before `-o`.
pub(super) fn source_index(args: &[String]) -> Result<usize, Reason> {
    let option = args.iter().rposition(|arg| arg == "-o");
    let index = option.and_then(|option| option.checked_sub(1));
    index.ok_or_else(|| "its command has no source".into())
}
