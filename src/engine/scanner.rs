//! Finding out, after a run, what a tool read besides its declared inputs.

use std::fmt::Debug;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::inputs::{Observation, depfile};
use crate::util::fs;

pub(crate) trait Scanner: Debug + Send + Sync {
    /// `None` when the tool did not write the list that it should have.
    fn scan(&self, run: &FinishedRun<'_>) -> Option<Findings>;

    /// How the tool's list is written, if it is a Make rule of the files that were opened.
    fn depfile_syntax(&self) -> Option<DepfileSyntax> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DepfileSyntax {
    /// Spaces, `#` and `$` are escaped.
    Make,
    OnlySpacesEscaped,
}

pub(crate) struct FinishedRun<'a> {
    #[cfg(feature = "python-pass")]
    pub roots: &'a crate::inputs::PathRoots,
    pub working_dir: &'a Path,
    /// What the tool wrote to this scanner's depfile. Empty if it wrote none.
    pub depfile: &'a str,
}

impl FinishedRun<'_> {
    /// A path as the tool listed it, made absolute.
    pub fn absolute(&self, path: &str) -> PathBuf {
        fs::tidy(&self.working_dir.join(path))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// The files that were read, as absolute paths.
    pub files: Vec<PathBuf>,
    /// Names that were looked for in the step's search directories.
    pub looked_up: Vec<String>,
    pub observations: Vec<Observation>,
}

/// Reads a depfile as clang, gcc and lld write it.
#[derive(Debug)]
pub(crate) struct MakeDepfile;

impl Scanner for MakeDepfile {
    fn scan(&self, run: &FinishedRun<'_>) -> Option<Findings> {
        let listed = depfile::parse(run.depfile)?;
        let files = listed.iter().map(|path| run.absolute(path)).collect();
        Some(Findings {
            files,
            ..Findings::default()
        })
    }

    fn depfile_syntax(&self) -> Option<DepfileSyntax> {
        Some(DepfileSyntax::Make)
    }
}

/// Reads the depfile of any linker. Each has one path on a line, which lld escapes and GNU ld does not.
#[derive(Debug)]
pub(crate) struct LinkerDepfile;

impl Scanner for LinkerDepfile {
    fn scan(&self, run: &FinishedRun<'_>) -> Option<Findings> {
        let mut findings = Findings::default();
        let mut lines = run.depfile.lines();
        // The first line names the output, and an empty one ends the list.
        lines.next()?;
        for line in lines.take_while(|line| !line.is_empty()) {
            let written = line.trim_start().trim_end_matches(" \\");
            let mut readings = vec![run.absolute(written)];
            let unescaped = depfile::parse(&format!("output: {written}"))?;
            readings.extend(unescaped.iter().map(|path| run.absolute(path)));
            // If no reading exists, it was a temporary file, such as one of link-time optimisation.
            if let Some(file) = readings.into_iter().find(|file| file.is_file()) {
                findings.files.push(file);
            }
        }
        let mut members = Vec::new();
        for file in &findings.files {
            members.extend(thin_members(file));
        }
        findings.files.extend(members);
        Some(findings)
    }

    fn depfile_syntax(&self) -> Option<DepfileSyntax> {
        Some(DepfileSyntax::OnlySpacesEscaped)
    }
}

/// A thin archive holds only the paths of its objects, and no linker lists those.
fn thin_members(archive: &Path) -> Vec<PathBuf> {
    let mut magic = [0; 8];
    let read = std::fs::File::open(archive).and_then(|mut file| file.read_exact(&mut magic));
    if read.is_err() || magic != *b"!<thin>\n" {
        return Vec::new();
    }
    // Its table of names has each on a line, with a slash at the end.
    let bytes = std::fs::read(archive).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let names = text.lines().filter_map(|line| line.strip_suffix('/'));
    let members = names.map(|name| fs::tidy(&archive.with_file_name(name)));
    members.filter(|member| member.is_file()).collect()
}
