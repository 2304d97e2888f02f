//! Running the rest of a compile stage by stage. See [`crate::engine::stage`].

use super::attempt::{Attempt, Execution};
use super::parallel::{AskForJob, run_all};
use super::preprocess::Preprocessing;
use super::reuse::TokenCache;
use super::ties::Ties;
use crate::engine::driver::Reason;
use crate::engine::stage::Stage;
use crate::util::process;

enum StageRun {
    Ran(process::Finished),
    Restored { messages: String },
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
        match run {
            StageRun::Ran(finished) => {
                execution.messages += &finished.output;
                execution.peak_memory = execution.peak_memory.max(finished.peak_memory);
                execution.stages_run.push(stage.name.clone());
            }
            StageRun::Restored { messages } => {
                execution.messages += &messages;
                execution.stages_restored.push(stage.name.clone());
            }
        }
    }
    Ok(execution)
}

fn restore_or_run(
    attempt: &Attempt<'_>,
    preprocessing: &Preprocessing,
    stage: &Stage,
) -> Result<StageRun, Reason> {
    let stages = &preprocessing.stages;
    let Some(reuse) = &stage.reuse else {
        return attempt.run_stage(stages, stage).map(StageRun::Ran);
    };
    let Some(cache) = TokenCache::new(attempt, preprocessing, reuse) else {
        return attempt.run_stage(stages, stage).map(StageRun::Ran);
    };
    if let Some(restored) = cache.restore() {
        let messages = restored.messages;
        return Ok(StageRun::Restored { messages });
    }
    let finished = attempt.run_stage(stages, stage)?;
    // If an input changed meanwhile, the key may stand for another version than the stage saw.
    if attempt.change_during_run(&preprocessing.read).is_none() {
        let ties = Ties::of(attempt, preprocessing, reuse, &finished.output);
        cache.save(&finished.output, &ties);
    }
    Ok(StageRun::Ran(finished))
}
