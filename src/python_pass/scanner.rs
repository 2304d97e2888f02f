//! Reading the list of what a Python pass opened and looked at, which `_inputs.py` writes.
//!
//! Each line is one of:
//!
//! - `PATH`, a file that was opened;
//! - `?NAME`, a module's file that an import looked for;
//! - `?STATE\0PATH`, a path that was tested or listed. The state is `absent`, `file`, `folder`, or
//!   `holds/NAME/NAME…` for a listing. A path that starts with `./` is in the tool's directory.

use crate::engine::scanner::{Findings, FinishedRun, Scanner};
use crate::inputs::Observation;

#[derive(Debug)]
pub(super) struct PassInputs;

impl Scanner for PassInputs {
    fn scan(&self, run: &FinishedRun<'_>) -> Option<Findings> {
        let mut findings = Findings::default();
        for line in run.depfile.lines().filter(|line| !line.is_empty()) {
            let Some(lookup) = line.strip_prefix('?') else {
                // A script may have removed a temporary file of its own.
                findings
                    .files
                    .extend(Some(run.absolute(line)).filter(|file| file.is_file()));
                continue;
            };
            match observation(run, lookup) {
                Some(observation) => findings.observations.push(observation),
                None => findings.looked_up.push(lookup.into()),
            }
        }
        Some(findings)
    }
}

fn observation(run: &FinishedRun<'_>, lookup: &str) -> Option<Observation> {
    let (state, path) = lookup.split_once('\0')?;
    let path = match path.strip_prefix("./") {
        Some(rest) => run.working_dir.join(rest),
        None => run.roots.resolve(path),
    };
    let mut parts = state.split('/');
    match parts.next()? {
        "absent" => Some(Observation::Missing(path)),
        "file" => Some(Observation::File(path)),
        "folder" => Some(Observation::Directory(path)),
        "holds" => Some(Observation::Listing(
            path,
            parts.map(String::from).collect(),
        )),
        _ => None,
    }
}
