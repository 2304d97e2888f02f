//! Running a compile's preprocessor, which says what the compile will read and where it looks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::attempt::Attempt;
use super::parallel::{AskForJob, run_all};
use super::scan::Scan;
use crate::engine::driver::{PlannedRun, Reason};
use crate::engine::process;
use crate::engine::stage::{Splitter, Stages};
use crate::inputs::{InputSet, Preprocessed, SearchPath, UsersFiles};
use crate::util::{digest, fs, text};

/// A step whose preprocessor has run.
pub(super) struct Preprocessing {
    pub stages: Stages,
    /// What it wrote, by the file in the scratch directory. A driver may preprocess a source several
    /// times, as for the host and for each architecture.
    pub texts: BTreeMap<PathBuf, Preprocessed>,
    /// The files that it read, as they were right after.
    pub read: InputSet,
    /// Its include path. `None` if it does not print one.
    pub search_path: Option<Vec<PathBuf>>,
    /// What the driver and the preprocessor printed besides.
    pub messages: String,
}

impl Preprocessing {
    /// `more_args` are added to the step's own.
    pub fn run(
        attempt: &Attempt<'_>,
        splitter: &dyn Splitter,
        more_args: &[String],
        has_wrapper: bool,
        ask_for_job: AskForJob<'_>,
    ) -> Result<Self, Reason> {
        let renderer = attempt.renderer();
        let stages = splitter.split(
            &PlannedRun {
                env: attempt.session.env,
                program: &attempt.step.action.tool.program,
                args: &[&renderer.command()[1..], more_args].concat(),
                scratch: &attempt.scratch,
                ask: &|program, args| process::ask(attempt.session, renderer, program, args),
            },
            has_wrapper,
        )?;
        let finished = run_all(&stages.preprocess, ask_for_job, &|stage| {
            attempt.run_stage(&stages, stage)
        })?;
        for hook in &stages.after_preprocess {
            hook.0(&attempt.scratch).map_err(|error| error.to_string())?;
        }
        let output: String = finished.into_iter().map(|run| run.output).collect();
        let SearchPath { dirs, messages } = SearchPath::parse(&output);
        let search_path = dirs.map(|dirs| absolute_dirs(&renderer.working_dir(), &dirs));

        let mut scan = Scan::of(attempt);
        if scan.lacks_depfile {
            return Err("the preprocessor did not list the files that it read".into());
        }
        let texts = read_texts(attempt)?;
        for text in texts.values() {
            // A flag such as `-MMD` leaves headers out of the depfile, so we add those that the
            // line markers name.
            if text.files.is_empty() {
                return Err("the preprocessed text has no line markers".into());
            }
            let unlisted = text.included_files.difference(&scan.files);
            let unlisted: Vec<_> = unlisted.filter(|file| file.is_file()).cloned().collect();
            scan.add_opened(unlisted);
        }
        Ok(Self {
            texts,
            read: scan.to_input_set(attempt),
            search_path,
            messages: stages.messages.clone() + &messages,
            stages,
        })
    }

    pub fn files(&self) -> BTreeSet<PathBuf> {
        self.read.files().into_iter().map(PathBuf::from).collect()
    }

    /// Whether a line marker of any text names this file.
    pub fn is_in_texts(&self, file: &Path) -> bool {
        self.texts.values().any(|text| text.files.contains(file))
    }

    /// Stands for every byte of the texts, and of the files that they were made of.
    pub fn digest(&self, attempt: &Attempt<'_>) -> String {
        // Sorted by their portable paths, which is the same order in every checkout.
        let mut files = BTreeSet::new();
        for (file, digest) in self.read.digests() {
            files.insert(attempt.observer.roots.portable(file) + "\0" + digest);
        }
        let mut parts = Vec::new();
        for text in self.texts.values() {
            parts.push(text.exact_digest.clone());
        }
        parts.extend(files);
        digest(parts.join("\0").as_bytes())
    }

    /// Set if the compile reads more than the texts show.
    pub fn why_uncacheable(&self) -> Option<Reason> {
        if self.texts.values().any(|text| text.has_precompiled_header) {
            return Some("it reads a precompiled header".into());
        }
        if self.has_assembly_reads() {
            return Some("its inline assembly reads a file".into());
        }
        None
    }

    pub fn has_assembly_reads(&self) -> bool {
        self.texts
            .values()
            .any(|text| !text.assembly_reads.is_empty())
    }
}

fn absolute_dirs(working_dir: &Path, dirs: &[String]) -> Vec<PathBuf> {
    text::unique(dirs.iter().map(|dir| fs::tidy(&working_dir.join(dir))))
}

fn read_texts(attempt: &Attempt<'_>) -> Result<BTreeMap<PathBuf, Preprocessed>, Reason> {
    let users = UsersFiles::new(attempt.observer, &attempt.step.inputs.search_dirs);
    let dir = attempt.renderer().working_dir();
    let scratch_name = fs::file_name(&attempt.scratch);
    let mut texts = BTreeMap::new();
    for file in fs::entries(&attempt.scratch) {
        let extension = file.extension().unwrap_or_default();
        if extension != "i" && extension != "ii" {
            continue;
        }
        let bytes = fs::read(&file).map_err(|error| error.to_string())?;
        // The scratch directory has another name in each run, which must not reach a key.
        let bytes = text::replace_bytes(&bytes, scratch_name.as_bytes(), b"scratch");
        texts.insert(file, Preprocessed::parse(&bytes, &dir, &users));
    }
    if texts.is_empty() {
        return Err("the preprocessor left no text".into());
    }
    Ok(texts)
}
