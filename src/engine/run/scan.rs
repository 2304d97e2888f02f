//! The files that a finished run has read.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::attempt::Attempt;
use crate::Result;
use crate::engine::scanner::FinishedRun;
use crate::inputs::{InputSet, Observation, pragma_once_twins};
use crate::util::{fs, lfs};

/// The findings of all of a step's scanners.
#[derive(Default)]
pub(super) struct Scan {
    /// Every file that the tool may have read.
    pub files: BTreeSet<PathBuf>,
    /// Those of `files` that a depfile listed, and which the tool thus surely opened.
    pub opened: BTreeSet<PathBuf>,
    /// The names that were looked for in the step's directories, by the scanners with no depfile.
    pub looked_up: BTreeSet<String>,
    pub observations: Vec<Observation>,
    /// Whether the tool did not write a list that a scanner needs, so that `files` may lack some.
    pub lacks_depfile: bool,
}

impl Scan {
    pub fn of(attempt: &Attempt<'_>) -> Self {
        let step = attempt.step;
        let renderer = attempt.renderer();
        let mut scan = Self::default();
        for (index, scanner) in step.scanners.iter().enumerate() {
            let depfile = std::fs::read(renderer.depfile(index)).unwrap_or_default();
            let run = FinishedRun {
                #[cfg(feature = "python-pass")]
                roots: attempt.observer.roots,
                working_dir: &renderer.working_dir(),
                depfile: &String::from_utf8_lossy(&depfile),
            };
            let Some(mut findings) = scanner.scan(&run) else {
                scan.lacks_depfile = true;
                continue;
            };
            // The tool's own temporary files are no inputs.
            findings
                .files
                .retain(|file| !file.starts_with(&attempt.scratch));
            if scanner.depfile_syntax().is_some() {
                scan.opened.extend(findings.files.clone());
            } else {
                // A new file of the same name, in another of the directories, could shadow each.
                let names = findings.files.iter().map(|file| fs::file_name(file));
                scan.looked_up.extend(names);
            }
            scan.files.extend(findings.files);
            scan.looked_up.extend(findings.looked_up);
            scan.observations.extend(findings.observations);
        }
        if step.inputs.source.is_some() {
            let twins = pragma_once_twins(attempt.observer, &step.inputs.search_dirs, &scan.opened);
            scan.add_opened(twins);
        }
        scan
    }

    pub fn add_opened(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        for file in files {
            self.opened.insert(file.clone());
            self.files.insert(file);
        }
    }

    /// A git-lfs pointer makes a tool fail in its own words, or goes into the output unnoticed, as
    /// with `#embed`.
    pub fn refuse_lfs_pointers(&self, attempt: &Attempt<'_>, has_failed: bool) -> Result<()> {
        for file in &self.opened {
            lfs::refuse_pointer(file)?;
        }
        // The others may never have been opened, so after a success they are let through.
        if has_failed {
            for file in self.files.iter().chain(&attempt.step.inputs.files) {
                lfs::refuse_pointer(file)?;
            }
        }
        Ok(())
    }

    /// A file that cannot be read any more gets an empty digest, which nothing will match.
    pub fn to_input_set(&self, attempt: &Attempt<'_>) -> InputSet {
        let mut inputs = InputSet::default();
        for file in &self.files {
            let digest = attempt.observer.files.digest(file).unwrap_or_default();
            inputs.push_contents(file.clone(), digest);
        }
        inputs
    }
}
