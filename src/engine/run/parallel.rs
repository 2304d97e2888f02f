//! Running the stages of one step side by side, with further jobs lent by the scheduler.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::thread::Scope;

use crate::engine::driver::Reason;
use crate::engine::stage::Stage;

/// The right to run one more process. Dropping it gives it back.
pub(in crate::engine) type Job = Box<dyn Send>;

/// Takes a job when one comes free, which may be never.
pub(in crate::engine) type Borrower = Box<dyn FnOnce(Job) + Send>;

pub(in crate::engine) type AskForJob<'a> = &'a dyn Fn(Borrower);

type RunStage<'a, T> = &'a (dyn Fn(&Stage) -> Result<T, Reason> + Sync);

enum Event<T> {
    Lent(Job),
    /// The stage of this index has ended.
    Ended(usize, Result<T, Reason>),
}

/// The result of each stage, or why one failed.
///
/// The step's own job is enough for one stage at a time, so this ends even if none is ever lent.
pub(super) fn run_all<T: Send + 'static>(
    stages: &[Stage],
    ask_for_job: AskForJob<'_>,
    run: RunStage<'_, T>,
) -> Result<Vec<T>, Reason> {
    let (sender, events) = mpsc::channel();
    let mut results: Vec<Option<T>> = stages.iter().map(|_| None).collect();
    let mut waiting: Vec<usize> = (0..stages.len()).collect();
    let mut lent: Vec<Job> = Vec::new();
    let mut running = 0;
    let mut has_asked = false;
    std::thread::scope(|scope| -> Result<(), Reason> {
        loop {
            while let Some(position) = first_ready(&waiting, stages, &results) {
                let jobs = 1 + lent.len();
                if running >= jobs {
                    if !has_asked {
                        has_asked = true;
                        let sender = sender.clone();
                        ask_for_job(Box::new(move |job| drop(sender.send(Event::Lent(job)))));
                    }
                    break;
                }
                let index = waiting.remove(position);
                spawn(scope, index, &stages[index], run, sender.clone())?;
                running += 1;
            }
            if running == 0 {
                return Ok(());
            }
            // Jobs that no stage is using go back to the scheduler.
            lent.truncate(running - 1);
            match events.recv().map_err(|cause| cause.to_string())? {
                Event::Lent(job) => {
                    lent.push(job);
                    has_asked = false;
                }
                Event::Ended(index, result) => {
                    running -= 1;
                    results[index] = Some(result?);
                }
            }
        }
    })?;
    Ok(results.into_iter().flatten().collect())
}

/// The position in `waiting` of the first stage whose inputs have all been made.
fn first_ready<T>(waiting: &[usize], stages: &[Stage], results: &[Option<T>]) -> Option<usize> {
    waiting.iter().position(|&index| {
        let needs = &stages[index].needs;
        needs.iter().all(|&need| results[need].is_some())
    })
}

fn spawn<'scope, T: Send + 'static>(
    scope: &'scope Scope<'scope, '_>,
    index: usize,
    stage: &'scope Stage,
    run: RunStage<'scope, T>,
    events: Sender<Event<T>>,
) -> Result<(), Reason> {
    let work = move || {
        // After a panic with no event, the step would wait for ever.
        let result = match catch_unwind(AssertUnwindSafe(|| run(stage))) {
            Ok(result) => result,
            Err(_) => Err("of a bug in kernelsmith".into()),
        };
        let _ = events.send(Event::Ended(index, result));
    };
    match std::thread::Builder::new().spawn_scoped(scope, work) {
        Ok(_) => Ok(()),
        Err(cause) => Err(format!("no thread could be started: {cause}")),
    }
}
