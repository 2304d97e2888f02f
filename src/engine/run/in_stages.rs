//! Running the rest of a compile stage by stage. See [`crate::engine::stage`].

use super::attempt::{Attempt, Execution};
use super::parallel::{AskForJob, run_all};
use super::preprocess::Preprocessing;
use super::reuse::{Stored, read_outputs};
use super::ties::Ties;
use crate::engine::driver::Reason;
use crate::engine::stage::Stage;

struct StageRun {
    messages: String,
    peak_memory: u64,
    was_reused: bool,
}

/// The messages of the result leave out the preprocessor's.
pub(super) fn compile(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
    ask_for_job: AskForJob<'_>,
) -> Result<Execution, Reason> {
    let stages = &preprocessing.stages.compile;
    let runs = run_all(stages, ask_for_job, &|stage| {
        restore_or_run(attempt, preprocessing, stage)
    })?;
    let mut execution = Execution::default();
    for (stage, run) in stages.iter().zip(runs) {
        execution.messages += &run.messages;
        execution.peak_memory = execution.peak_memory.max(run.peak_memory);
        execution.stages.push((stage.name.clone(), run.was_reused));
    }
    Ok(execution)
}

fn restore_or_run(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
    stage: &Stage,
) -> Result<StageRun, Reason> {
    let reuse = stage.reuse.as_ref();
    let stored = reuse.and_then(|reuse| Stored::new(attempt, preprocessing, reuse));
    if let Some(restored) = stored.as_ref().and_then(Stored::restore) {
        return Ok(StageRun {
            messages: restored.messages,
            peak_memory: 0,
            was_reused: true,
        });
    }
    let finished = attempt.run_stage(&preprocessing.stages, stage)?;
    if let (Some(reuse), Some(stored)) = (reuse, stored)
        && attempt.change_during_run(&preprocessing.read).is_none()
    {
        let outputs = read_outputs(&reuse.outputs);
        let ties = Ties::of(attempt, preprocessing, reuse, &outputs, &finished.output);
        stored.save(&finished.output, &ties);
    }
    Ok(StageRun {
        messages: finished.output,
        peak_memory: finished.peak_memory,
        was_reused: false,
    })
}
