//! Running the stages of one step side by side, with further jobs lent by the scheduler.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use crate::engine::driver::Reason;
use crate::engine::stage::Stage;

/// The right to run one more process. Dropping it gives it back.
pub(in crate::engine) type Job = Box<dyn Send>;

/// Takes a job when one comes free, which may be never.
pub(in crate::engine) type Borrower = Box<dyn FnOnce(Job) + Send>;

pub(in crate::engine) type AskForJob<'a> = &'a dyn Fn(Borrower);

enum Event<T> {
    Lent(Job),
    Ended(usize, Result<T, Reason>),
}

/// The result of each stage, or why one failed. The caller's own job runs the first.
pub(super) fn run_all<T: Send + 'static>(
    stages: &[Stage],
    ask_for_job: AskForJob<'_>,
    run: &(dyn Fn(&Stage) -> Result<T, Reason> + Sync),
) -> Result<Vec<T>, Reason> {
    let (sender, events) = mpsc::channel();
    let mut results: Vec<Option<T>> = stages.iter().map(|_| None).collect();
    let mut waiting: Vec<usize> = (0..stages.len()).collect();
    let mut lent: Vec<Job> = Vec::new();
    let (mut running, mut has_asked) = (0, false);
    std::thread::scope(|scope| {
        loop {
            let is_ready = |&index: &usize| {
                stages[index]
                    .needs
                    .iter()
                    .all(|&need| results[need].is_some())
            };
            while let Some(position) = waiting.iter().position(is_ready) {
                if running > lent.len() {
                    if !std::mem::replace(&mut has_asked, true) {
                        let sender = sender.clone();
                        ask_for_job(Box::new(move |job| drop(sender.send(Event::Lent(job)))));
                    }
                    break;
                }
                let (index, sender) = (waiting.remove(position), sender.clone());
                let work = move || {
                    let result = catch_unwind(AssertUnwindSafe(|| run(&stages[index])));
                    let result = result.unwrap_or_else(|_| Err("of a bug in kernelsmith".into()));
                    drop(sender.send(Event::Ended(index, result)));
                };
                let thread = std::thread::Builder::new().spawn_scoped(scope, work);
                thread.map_err(|cause| format!("no thread could be started: {cause}"))?;
                running += 1;
            }
            if running == 0 {
                return Ok::<(), Reason>(());
            }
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
