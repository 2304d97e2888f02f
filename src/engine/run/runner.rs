//! From a step that must run to its published outputs and its stored result.

use super::attempt::Execution;
use super::parallel::AskForJob;
use super::staged::Staged;
use std::path::Path;
use std::time::{Duration, Instant};

use super::attempt::{Attempt, new_scratch};
use super::scan::Scan;
use crate::Result;
use crate::engine::cache::entry::Entry;
use crate::engine::results::Results;
use crate::engine::session::Session;
use crate::engine::step::Outcome;
use crate::inputs::{InputSet, Observation};
use crate::util::{digest, fs, os};

/// What a run took.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct Cost {
    pub time: Duration,
    pub peak_memory: u64,
}

/// Runs the step of `results`. `reason` says why it must run.
pub(in crate::engine) fn run(
    results: &Results<'_>,
    reason: &str,
    launcher: Option<&Path>,
    ask_for_job: AskForJob<'_>,
) -> Result<(Outcome, Cost)> {
    let Results { session, step, key } = *results;
    let attempt = Attempt::new(session, step, results.observer())?;
    let clock = Instant::now();
    let staged = Staged::preprocess(&attempt, launcher.is_some(), ask_for_job);
    let in_stages = staged
        .as_ref()
        .and_then(|staged| staged.restore().or_else(|| staged.compile(ask_for_job)));
    // After a stage has failed, the tool itself gives the better error, or does without the stage.
    let execution = in_stages.map_or_else(|| attempt.execute(launcher), Ok);
    let time = clock.elapsed();

    // Also after a failure, since the cure may be in any of these files.
    let scan = Scan::of(&attempt);
    for file in &scan.files {
        session.env.watch(file);
    }
    scan.refuse_lfs_pointers(&attempt, execution.is_err())?;
    let execution = execution?;
    let has_outputs = !execution.had_nothing_to_make;
    if has_outputs {
        if scan.is_incomplete {
            return Err(attempt.did_not_write("the list of files that it read", ""));
        }
        attempt.check_outputs(&execution.messages)?;
    }

    let mut inputs = scan.to_input_set(&attempt);
    if let Some(staged) = &staged {
        inputs.observations.extend(staged.named_roots(&execution));
    }
    // If an input changed while the tool ran, we cannot tell which version it saw.
    let raced = change_during_run(&attempt, &inputs, &key.inputs);
    if raced.is_some() {
        // What took the input's place may be older, and Cargo goes by times.
        session.env.watch_list().always_rerun();
    }
    let mut entry = Entry {
        facts: key.facts.clone(),
        inputs,
        messages: (step.action.tidy_messages)(&execution.messages),
        ..Entry::default()
    };
    publish(&attempt, has_outputs, &mut entry)?;
    let use_of_clock = scan.use_of_clock(&attempt);
    if let Some(staged) = &staged
        && raced.is_none()
        && !execution.is_reused
        && !execution.was_retried
    {
        staged.save(&execution);
    }
    match raced.clone().or(use_of_clock) {
        None => results.save(&entry)?,
        // Cargo cannot watch a file that is gone, so the user must know.
        Some(why) if session.options.verbose || scan.files.iter().any(|file| !file.exists()) => {
            session
                .env
                .warn(format!("{}: not cached, since {why}", step.label));
        }
        Some(_) => {}
    }
    if session.options.verbose {
        session
            .env
            .warn(describe(&attempt, &execution, time, reason));
    }
    let outcome = Outcome {
        ran: !execution.is_reused,
        raced,
        ..results.outcome(entry)
    };
    // A run that skipped its heavy stages says nothing of what the next will take.
    let is_whole =
        !execution.is_reused && execution.stages.iter().all(|(_, was_reused)| !was_reused);
    let cost = Cost {
        time,
        peak_memory: execution.peak_memory,
    };
    Ok((outcome, if is_whole { cost } else { Cost::default() }))
}

fn describe(attempt: &Attempt<'_>, execution: &Execution, time: Duration, reason: &str) -> String {
    let label = &attempt.step.label;
    if execution.is_reused {
        return format!(
            "no need to {label}: {reason}, but its preprocessed text has been compiled before"
        );
    }
    let mut text = format!(
        "{label} ({:.3} s): {reason}\n  {}",
        time.as_secs_f64(),
        attempt.shell_line()
    );
    for (heading, wanted) in [("ran", false), ("took from the cache", true)] {
        let stages = execution
            .stages
            .iter()
            .filter(|(_, was_reused)| *was_reused == wanted);
        let names: Vec<_> = stages.map(|(name, _)| name.as_str()).collect();
        if !names.is_empty() {
            text += &format!("\n  {heading}: {}", names.join(", "));
        }
    }
    text
}

/// Waits for the file system's clock to move, so that all that was written so far is older than
/// every step.
pub(in crate::engine) fn await_clock_tick(session: &Session<'_>) -> Result<()> {
    let mut first = None;
    for _ in 0..25 {
        let (scratch, now) = new_scratch(session)?;
        let _ = std::fs::remove_dir(scratch);
        match first {
            None => first = Some(now),
            Some(first) if now > first => break,
            Some(_) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    Ok(())
}

fn change_during_run(
    attempt: &Attempt<'_>,
    found: &InputSet,
    declared: &InputSet,
) -> Option<String> {
    let observer = attempt.observer;
    if let Some((file, _)) = found.digests().find(|(_, digest)| digest.is_empty()) {
        return Some(format!(
            "{} cannot be read any more",
            observer.env.show(file)
        ));
    }
    for inputs in [found, declared] {
        if let Some(file) = inputs.changed_since(observer, attempt.started) {
            return Some(format!("{} changed while it ran", observer.env.show(file)));
        }
    }
    // The key was made before the step waited for its turn.
    Some(declared.first_change(observer)?.describe(observer.roots))
}

/// Moves the outputs into place, and adds them to the entry.
fn publish(attempt: &Attempt<'_>, has_outputs: bool, entry: &mut Entry) -> Result<()> {
    for output in &attempt.step.outputs {
        let made = attempt.in_scratch(&output.path);
        if !has_outputs || !made.is_file() {
            let _ = std::fs::remove_file(&output.path);
            continue;
        }
        let bytes = fs::read(&made)?;
        for (name, dir) in attempt.observer.roots.iter() {
            if os::find_bytes(&bytes, dir.as_os_str().as_encoded_bytes()).is_some() {
                // First, since this is the cheapest to check.
                entry
                    .inputs
                    .observations
                    .insert(0, Observation::root((name, dir)));
            }
        }
        entry.outputs.push((fs::file_name(&made), digest(&bytes)));
        // A copy, so that each output has the mode that it would have out of the cache.
        fs::write(&output.path, &bytes)?;
    }
    Ok(())
}
