//! Running a step stage by stage. See [`crate::engine::stage`].

use super::attempt::{Attempt, Execution};
use super::launcher::LAUNCHER_OFF;
use super::parallel::{AskForJob, run_all};
use super::reuse::{Stored, Texts};
use crate::engine::stage::{PlannedRun, Reuse, Stage, Stages};
use crate::inputs::{InputSet, Observation, Preprocessed, UsersFiles};
use crate::util::{fs, os, process, text};
use std::path::{Path, PathBuf};

/// A step whose preprocessor has run.
pub(super) struct Staged<'a> {
    attempt: &'a Attempt<'a>,
    stages: Stages,
    texts: Texts,
    /// The step's own outputs.
    whole: Reuse,
}

struct Finished {
    messages: String,
    peak_memory: u64,
    was_reused: bool,
}

impl<'a> Staged<'a> {
    /// `None` when the step cannot be taken apart, or its preprocessor fails.
    pub fn preprocess(
        attempt: &'a Attempt<'a>,
        has_launcher: bool,
        ask_for_job: AskForJob<'_>,
    ) -> Option<Self> {
        let action = &attempt.step.action;
        let renderer = attempt.renderer();
        let mut stages = action.splitter.as_ref()?.split(&PlannedRun {
            program: &action.tool.program,
            args: &renderer.command()[1..],
            scratch: &attempt.scratch,
            has_launcher,
            ask: &|args| {
                process::output_of(attempt.bare_command(&action.tool.program).args(args)).ok()
            },
        })?;
        let finished = run_all(&stages.preprocess, ask_for_job, &|stage| {
            run(attempt, &stages, stage)
        })?;
        stages
            .messages
            .extend(finished.into_iter().map(|stage| stage.messages));
        for hook in &stages.after_preprocess {
            hook.0(&attempt.scratch).ok()?;
        }
        let users = UsersFiles::new(attempt.observer, &attempt.step.inputs.search_dirs);
        let mut texts = Texts::new();
        for file in &stages.texts {
            let text = Preprocessed::parse(&fs::read(file).ok()?, &renderer.working_dir(), &users);
            texts.insert(file.clone(), text);
        }
        let mut whole = Reuse {
            key: stages.key.clone(),
            texts: stages.texts.clone(),
            ..Reuse::default()
        };
        for reuse in stages.compile.iter().flat_map(|stage| &stage.reuse) {
            whole.listings.extend(reuse.listings.iter().cloned());
        }
        for output in &attempt.step.outputs {
            whole.key.push(fs::file_name(&output.path));
            whole.outputs.push(attempt.in_scratch(&output.path));
        }
        Some(Self {
            attempt,
            stages,
            texts,
            whole,
        })
    }

    /// The roots whose paths are in the code, as through `__FILE__`. Bitcode would hide them.
    pub fn named_roots(&self, execution: &Execution) -> Vec<Observation> {
        let hidden_roots = self.hidden_roots_of(execution);
        let mut observations = Vec::new();
        for (name, dir) in self.attempt.observer.roots.iter() {
            let path = dir.as_os_str().as_encoded_bytes();
            let is_in_text = |text: &Preprocessed| os::find_bytes(&text.tokens, path).is_some();
            if hidden_roots.iter().any(|root| root == name) || self.texts.values().any(is_in_text) {
                observations.push(Observation::root((name, dir)));
            }
        }
        observations
    }

    fn hidden_roots_of(&self, execution: &Execution) -> Vec<String> {
        let known = execution.hidden_roots.clone();
        known.unwrap_or_else(|| self.toolkit_roots(&self.whole))
    }

    /// See [`Preprocessed::toolkit_roots`].
    fn toolkit_roots(&self, reuse: &Reuse) -> Vec<String> {
        let texts = reuse.texts.iter().filter_map(|file| self.texts.get(file));
        text::unique(texts.flat_map(|text| text.toolkit_roots.iter().cloned()))
    }

    /// The toolkits' roots that the key leaves out, and that the listings cannot rule out.
    fn hidden_roots(&self, reuse: &Reuse) -> Vec<String> {
        let mut names = self.toolkit_roots(reuse);
        let Some(as_listed) = self.stages.as_listed else {
            return names;
        };
        for (name, dir) in self.attempt.observer.roots.foreign() {
            if reuse.listings.is_empty() || !names.iter().any(|known| known == name) {
                continue;
            }
            let path = as_listed(dir.as_os_str().as_encoded_bytes());
            let lacks_path = |listing: &PathBuf| {
                std::fs::read(listing)
                    .is_ok_and(|text| os::find_bytes(&text, path.as_bytes()).is_none())
            };
            if reuse.listings.iter().all(lacks_path) {
                names.retain(|known| known != name);
            }
        }
        names
    }

    fn stored(&self) -> Option<Stored<'_>> {
        Stored::new(self.attempt, &self.stages, &self.texts, &self.whole)
    }

    /// The outputs of an earlier compile of the same text.
    pub fn restore(&self) -> Option<Execution> {
        let entry = self.stored()?.restore()?;
        let mut hidden_roots = self.toolkit_roots(&self.whole);
        hidden_roots.retain(|root| entry.facts.iter().any(|(name, _)| name == root));
        Some(Execution {
            messages: self.stages.messages.clone() + &entry.messages,
            is_reused: true,
            hidden_roots: Some(hidden_roots),
            ..Execution::default()
        })
    }

    /// `None` when there are no stages of our own to run, or one of them fails.
    pub fn compile(&self, ask_for_job: AskForJob<'_>) -> Option<Execution> {
        if self.stages.compile.is_empty() {
            return None;
        }
        let finished = run_all(&self.stages.compile, ask_for_job, &|stage| {
            self.restore_or_run(stage)
        })?;
        let mut execution = Execution {
            messages: self.stages.messages.clone(),
            hidden_roots: Some(self.hidden_roots(&self.whole)),
            ..Execution::default()
        };
        for (stage, finished) in self.stages.compile.iter().zip(finished) {
            execution.messages += &finished.messages;
            execution.peak_memory = execution.peak_memory.max(finished.peak_memory);
            execution
                .stages
                .push((stage.name.clone(), finished.was_reused));
        }
        Some(execution)
    }

    /// Stores the step's outputs, once they have passed their checks.
    pub fn save(&self, execution: &Execution) {
        // The preprocessor's own messages are always fresh.
        let messages = execution.messages.strip_prefix(&self.stages.messages);
        if let Some(stored) = self.stored() {
            stored.save(
                messages.unwrap_or(&execution.messages),
                &self.hidden_roots_of(execution),
            );
        }
    }

    fn restore_or_run(&self, stage: &Stage) -> Option<Finished> {
        let Some(reuse) = &stage.reuse else {
            return run(self.attempt, &self.stages, stage);
        };
        let stored = Stored::new(self.attempt, &self.stages, &self.texts, reuse);
        if let Some(entry) = stored.as_ref().and_then(Stored::restore) {
            return Some(Finished {
                messages: entry.messages,
                peak_memory: 0,
                was_reused: true,
            });
        }
        let finished = run(self.attempt, &self.stages, stage)?;
        if let Some(stored) = stored.filter(|_| self.declared_inputs_are_unchanged()) {
            stored.save(&finished.messages, &self.hidden_roots(reuse));
        }
        Some(finished)
    }

    /// A stage reads its other inputs from the scratch directory, where nobody edits them.
    fn declared_inputs_are_unchanged(&self) -> bool {
        let Attempt {
            step,
            observer,
            started,
            ..
        } = *self.attempt;
        let files = step.inputs.files.iter().map(Path::new);
        InputSet::of_files(observer, files)
            .changed_since(observer, started)
            .is_none()
    }
}

fn run(attempt: &Attempt<'_>, stages: &Stages, stage: &Stage) -> Option<Finished> {
    let mut command = attempt.bare_command(&stage.program);
    command
        .args(&stage.args)
        .envs(stages.env.iter().cloned())
        .envs(LAUNCHER_OFF);
    let finished = process::run(&mut command).ok()?;
    finished.status.success().then_some(Finished {
        messages: finished.output,
        peak_memory: finished.peak_memory,
        was_reused: false,
    })
}
