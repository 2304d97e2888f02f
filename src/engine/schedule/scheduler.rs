//! Starts the steps of the queue on threads, within the limits on jobs and memory.
//!
//! One thread owns the [`Scheduler`], and also has each step looked up in the cache. Only a miss gets a
//! thread of its own, which reports back by [`Event`]s.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::jobs::{self, Token, Tokens};
use super::queue::Queue;
use super::{history, memory};
use crate::engine::cache::store::Claim;
use crate::engine::driver::Reason;
use crate::engine::graph::Graph;
use crate::engine::key::Key;
use crate::engine::results::{Proof, Results};
use crate::engine::run::parallel::{AskForJob, Borrower};
use crate::engine::run::runner::{self, Cost};
use crate::engine::session::Session;
use crate::engine::step::{Outcome, Step};
use crate::engine::{compiler_wrapper, probe};
use crate::env::Progress;
use crate::env::cache_settings::PARALLEL_REQUESTS;
use crate::util::{parallel, text};
use crate::{Error, ErrorKind, Result};

/// No event tells of free memory or of another build's locks, so we look again this often.
const TICK: Duration = Duration::from_millis(50);
/// How much longer than expected another build may take over a step before we run it too.
const PATIENCE: Duration = Duration::from_secs(120);

/// Of one step. Cargo stores every warning, and shows it again in each later build.
const MAX_WARNING_LINES: usize = 200;

/// Steps are named by their index in the graph.
enum Event {
    /// The jobserver's answer to a request.
    Token(Option<jobserver::Acquired>),
    Ended(usize, Result<(Outcome, Cost)>),
    /// A running step has stages for one more job.
    WantsJob(usize, Borrower),
    /// The loan of this number is over.
    Returned(usize),
}

/// What a job is being used for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum JobUse {
    Step(usize),
    Loan(usize),
}

/// A further job for a running step, whose stages can then run side by side.
struct Loan {
    number: usize,
    events: Sender<Event>,
    _token: Token,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = self.events.send(Event::Returned(self.number));
    }
}

/// A look-up that found no result.
#[derive(Clone)]
struct Miss {
    key: Key,
    reason: Reason,
}

#[derive(Default)]
struct StepState {
    /// Set once the step is known to need a run.
    miss: Option<Miss>,
    /// Whether an input may hold assembly that has this step read a file. See [`Outcome::assembly_files`].
    input_has_assembly_reads: bool,
    expected_cost: OnceCell<Cost>,
    /// When we first found another build running it.
    waiting_since: Option<Instant>,
    started: Option<Instant>,
    outcome: Option<Outcome>,
}

struct Scheduler<'a> {
    session: &'a Session<'a>,
    steps: &'a [Step],
    wrapper: Option<&'a Path>,
    events: Sender<Event>,
    states: Vec<StepState>,
    queue: Queue,
    /// Steps that another build is running.
    running_elsewhere: Vec<usize>,
    /// The running steps that have asked for a further job, in the order in which they did.
    borrowers: VecDeque<(usize, Borrower)>,
    loans_made: usize,
    /// The memory that each job in use is expected to need.
    running: BTreeMap<JobUse, u64>,
    max_jobs: usize,
    /// What was free while none of our steps ran.
    memory_budget: Option<u64>,
    /// The most memory that a step of this build has needed. It is the guess for one with no history.
    largest_peak: u64,
    finished: usize,
    has_started_any: bool,
    failure: Option<(usize, Error)>,
}

pub(in crate::engine) fn run(session: &Session<'_>, graph: &Graph) -> Result<Vec<Outcome>> {
    let queue = Queue::new(graph.dependants()?);
    let wrapper = compiler_wrapper::find_compiler_wrapper(session)?;
    let (sender, events) = mpsc::channel();
    let mut scheduler = Scheduler {
        session,
        steps: &graph.steps,
        wrapper: wrapper.as_deref(),
        events: sender,
        states: graph.steps.iter().map(|_| StepState::default()).collect(),
        queue,
        running_elsewhere: Vec::new(),
        borrowers: VecDeque::new(),
        loans_made: 0,
        running: BTreeMap::new(),
        max_jobs: jobs::limit(session.env)?,
        memory_budget: None,
        largest_peak: 0,
        finished: 0,
        has_started_any: false,
        failure: None,
    };
    let unblocked = scheduler.queue.unblocked();
    let first_steps: Vec<_> = unblocked.map(|index| &graph.steps[index]).collect();
    probe::ask_drivers_ahead(session, &first_steps, scheduler.max_jobs);
    let mut progress = Progress::new(session.env, session.options.no_progress)?;
    std::thread::scope(|scope| scheduler.run_to_end(scope, &events, &mut progress));
    scheduler.into_outcomes()
}

impl<'a> Scheduler<'a> {
    fn run_to_end<'s>(
        &mut self,
        scope: &'s Scope<'s, 'a>,
        events: &Receiver<Event>,
        progress: &mut Progress,
    ) {
        let sender = self.events.clone();
        let mut tokens = Tokens::new(self.session.env, move |token| {
            let _ = sender.send(Event::Token(token));
        });
        loop {
            self.advance(scope, &mut tokens);
            let Some(awaited) = self.awaited_step() else {
                return;
            };
            let label = &self.steps[awaited].label;
            progress.show(self.finished, self.steps.len(), label, || self.time_left());
            match events.recv_timeout(TICK) {
                Ok(Event::Token(token)) => tokens.receive(token),
                Ok(Event::Ended(index, result)) => self.end(index, result),
                Ok(Event::WantsJob(index, borrower)) => self.borrowers.push_back((index, borrower)),
                Ok(Event::Returned(number)) => {
                    self.running.remove(&JobUse::Loan(number));
                }
                Err(_timeout) => {}
            }
        }
    }

    /// Shows the warnings of the steps that succeeded, even if another failed.
    fn into_outcomes(self) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for (step, state) in self.steps.iter().zip(self.states) {
            let Some(outcome) = state.outcome else {
                continue;
            };
            if !step.action.is_quiet {
                let messages = text::first_lines(&outcome.messages, MAX_WARNING_LINES);
                self.session.env.warn(messages);
            }
            outcomes.push(outcome);
        }
        match self.failure {
            Some((_, error)) => Err(error),
            None => Ok(outcomes),
        }
    }

    /// Starts all that can start.
    fn advance<'s>(&mut self, scope: &'s Scope<'s, 'a>, tokens: &mut Tokens) {
        // The other build may be done with these by now.
        for index in std::mem::take(&mut self.running_elsewhere) {
            self.enqueue(index);
        }
        while self.failure.is_none() {
            let batch = self.next_batch();
            if batch.is_empty() {
                break;
            }
            self.look_up(&batch);
        }
        // A running step was ahead of all in the queue, so its stages come first.
        self.lend_jobs(tokens);
        while self.failure.is_none()
            && let Some(index) = self.queue.peek()
        {
            let Some(token) = self.take_job_for(index, tokens) else {
                break;
            };
            self.queue.pop();
            if let Err(error) = self.start(scope, index, token) {
                self.end(index, Err(error));
            }
        }
        tokens.release_spare();
    }

    /// A step that we still wait for, or `None` when the build is over.
    fn awaited_step(&self) -> Option<usize> {
        // Steps sort before loans.
        if let Some(&JobUse::Step(index)) = self.running.keys().next() {
            return Some(index);
        }
        // After a failure, no further step starts.
        if self.failure.is_some() {
            return None;
        }
        let elsewhere = self.running_elsewhere.first().copied();
        self.queue.peek().or(elsewhere)
    }

    fn lend_jobs(&mut self, tokens: &mut Tokens) {
        while let Some((index, borrower)) = self.borrowers.pop_front() {
            let Some(token) = self.take_job_for(index, tokens) else {
                self.borrowers.push_front((index, borrower));
                return;
            };
            let number = self.loans_made;
            self.loans_made += 1;
            let memory = self.memory_need(index);
            self.running.insert(JobUse::Loan(number), memory);
            borrower(Box::new(Loan {
                number,
                events: self.events.clone(),
                _token: token,
            }));
        }
    }

    /// The steps to look up together. Only a wait for a server is worth several threads.
    fn next_batch(&mut self) -> Vec<usize> {
        let cache = self.session.cache.as_ref();
        let has_server = cache.is_some_and(|cache| cache.has_server());
        let most = if has_server { usize::MAX } else { 1 };
        let unblocked = std::iter::from_fn(|| self.queue.next_unblocked());
        unblocked.take(most).collect()
    }

    /// Ends each step for which a stored result holds, and queues the others.
    fn look_up(&mut self, batch: &[usize]) {
        let session = self.session;
        let steps = self.steps;
        let mut keys = Vec::new();
        for &index in batch {
            match self.key(index) {
                Ok(key) => keys.push((index, key)),
                Err(error) => self.end(index, Err(error)),
            }
        }
        let found = parallel::map(&keys, PARALLEL_REQUESTS, |(index, key)| {
            let step = &steps[*index];
            let results = Results { session, step, key };
            let entry = results.look_up(Proof::Directories)?;
            Ok(results.outcome(entry))
        });
        for ((index, key), found) in keys.into_iter().zip(found) {
            match found {
                Ok(outcome) => self.end(index, Ok((outcome, Cost::default()))),
                Err(reason) => {
                    self.states[index].miss = Some(Miss { key, reason });
                    self.enqueue(index);
                }
            }
        }
    }

    fn key(&self, index: usize) -> Result<Key> {
        let session = self.session;
        let step = &self.steps[index];
        // Before anything can fail, so that mending an input has Cargo rerun the script.
        for path in step.inputs.files.iter().chain(&step.inputs.search_dirs) {
            session.env.watch(path);
        }
        let mut key = Key::of(step, session)?;
        if self.states[index].input_has_assembly_reads {
            key.why_uncacheable = Some("inline assembly in its input reads a file".into());
        }
        Ok(key)
    }

    fn enqueue(&mut self, index: usize) {
        let time_of = |index: usize| {
            let cost = self.states[index].expected_cost(self.session, &self.steps[index]);
            cost.time
        };
        self.queue.push(index, &time_of);
    }

    /// An estimate from earlier builds, if each step that is known to be needed has run before.
    fn time_left(&self) -> Option<Duration> {
        let mut longest = None;
        let mut total = Duration::ZERO;
        for (state, step) in self.states.iter().zip(self.steps) {
            if state.miss.is_none() || state.outcome.is_some() {
                continue;
            }
            let expected = history::recorded_cost(self.session, step)?.time;
            let spent = state.started.map(|time| time.elapsed()).unwrap_or_default();
            let left = expected.saturating_sub(spent);
            longest = longest.max(Some(left));
            total = total.saturating_add(left);
        }
        // The jobs share the work, but no number of them is faster than the longest step.
        let shared = total / u32::try_from(self.max_jobs).ok()?;
        Some(shared.max(longest?))
    }

    fn memory_need(&self, index: usize) -> u64 {
        let step = &self.steps[index];
        let expected = self.states[index].expected_cost(self.session, step);
        let need = match expected.peak_memory {
            0 => self.largest_peak,
            known => known,
        };
        need.max(step.limits.memory)
    }

    /// A token for one more process of this step, if the limits allow one and it is at hand.
    fn take_job_for(&mut self, index: usize, tokens: &mut Tokens) -> Option<Token> {
        if self.running.is_empty() {
            // One step always runs, however much memory it needs.
            self.memory_budget = memory::available();
        } else if !self.has_room_for(index) {
            return None;
        }
        tokens.take()
    }

    fn has_room_for(&self, index: usize) -> bool {
        let builders_max_jobs = self.steps[index].limits.jobs.unwrap_or(usize::MAX);
        if self.running.len() >= self.max_jobs.min(builders_max_jobs) {
            return false;
        }
        let need = self.memory_need(index);
        let promised = self.running.values().sum();
        fits(need, promised, self.memory_budget, memory::available())
    }

    /// Runs a step on a thread of its own, unless it is worth waiting for another build's result.
    fn start<'s>(&mut self, scope: &'s Scope<'s, 'a>, index: usize, token: Token) -> Result<()> {
        let session = self.session;
        let step = &self.steps[index];
        // Only a step that missed is queued, so it always has one.
        let Some(Miss { key, reason }) = self.states[index].miss.clone() else {
            return Ok(());
        };
        let claim = session.cache.as_ref().map(|cache| cache.claim(&key.digest));
        if matches!(claim, Some(Claim::Busy)) && self.keeps_waiting_for_other_build(index) {
            self.running_elsewhere.push(index);
            return Ok(());
        }
        // An input written in the clock tick in which a step starts would count as changed during its
        // run, and the result would not be stored. The build script may have just written one.
        if !self.has_started_any {
            self.has_started_any = true;
            runner::await_clock_tick(session)?;
        }
        self.states[index].started = Some(Instant::now());

        let wrapper = self.wrapper;
        let events = self.events.clone();
        let work = move || {
            let ask_for_job = |borrower| drop(events.send(Event::WantsJob(index, borrower)));
            let results = Results {
                session,
                step,
                key: &key,
            };
            // After a panic with no event, the build would wait for ever.
            let result = catch_panic(step, || {
                restore_or_run(&results, &reason, wrapper, &ask_for_job)
            });
            // Both must be free by the time that the scheduler hears of the end.
            drop(claim);
            drop(token);
            let _ = events.send(Event::Ended(index, result));
        };
        let memory = self.memory_need(index);
        self.running.insert(JobUse::Step(index), memory);
        if let Err(cause) = std::thread::Builder::new().spawn_scoped(scope, work) {
            let headline = format!("could not start a thread: {cause}");
            return Err(Error::new(ErrorKind::Io, headline));
        }
        Ok(())
    }

    /// The other build may be stopped or stuck, so the wait has an end.
    fn keeps_waiting_for_other_build(&mut self, index: usize) -> bool {
        let state = &mut self.states[index];
        let since = state.waiting_since.get_or_insert_with(Instant::now);
        let waited = since.elapsed();
        let expected = state.expected_cost(self.session, &self.steps[index]).time;
        waited < expected.saturating_add(PATIENCE)
    }

    fn end(&mut self, index: usize, result: Result<(Outcome, Cost)>) {
        self.running.remove(&JobUse::Step(index));
        self.borrowers.retain(|(step, _)| *step != index);
        let (outcome, cost) = match result {
            Ok(success) => success,
            Err(error) => return self.fail(index, error),
        };
        self.finished += 1;
        self.largest_peak = self.largest_peak.max(cost.peak_memory);
        // Bitcode keeps inline assembly as text, so it is the next step that opens the file.
        if outcome.assembly_files.is_some() {
            for &next in self.queue.dependants(index) {
                self.states[next].input_has_assembly_reads = true;
            }
        }
        self.states[index].outcome = Some(outcome);
        self.queue.finish(index);
    }

    /// Of steps that fail together, the first in the graph is shown, so that the error is the same
    /// each time.
    fn fail(&mut self, index: usize, error: Error) {
        match self.failure {
            Some((earlier, _)) if earlier <= index => {}
            _ => self.failure = Some((index, error)),
        }
    }
}

impl StepState {
    fn expected_cost(&self, session: &Session<'_>, step: &Step) -> Cost {
        let look_up = || history::expected_cost(session, step);
        *self.expected_cost.get_or_init(look_up)
    }
}

fn restore_or_run(
    results: &Results<'_>,
    why_missed: &str,
    wrapper: Option<&Path>,
    ask_for_job: AskForJob<'_>,
) -> Result<(Outcome, Cost)> {
    // Another build may have made it since we looked.
    if let Ok(entry) = results.restore(Proof::Directories) {
        return Ok((results.outcome(entry), Cost::default()));
    }
    let (outcome, cost) = runner::run(results, why_missed, wrapper, ask_for_job)?;
    // A run that was restored, even in part, reports no cost. The last full run stays the estimate.
    if !cost.time.is_zero() {
        history::record_cost(results.session, results.step, cost);
    }
    Ok((outcome, cost))
}

fn catch_panic<T>(step: &Step, work: impl FnOnce() -> Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(_) => {
            let headline = format!("could not {}: a bug in kernelsmith", step.label);
            Err(Error::new(ErrorKind::ToolFailed, headline))
        }
    }
}

/// Whether a step that needs this much memory may start. An unknown limit is no limit.
fn fits(need: u64, promised: u64, budget: Option<u64>, free_now: Option<u64>) -> bool {
    // Running steps may not have reached their peak yet, so what is free now is too much to go by.
    let fits_budget = budget.is_none_or(|budget| promised.saturating_add(need) <= budget);
    // Other programs may have grown since the budget was taken.
    let fits_now = free_now.is_none_or(|free| need <= free);
    fits_budget && fits_now
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::engine::hook::Hook;
    use crate::engine::tool::Tool;
    use crate::env::Options;
    use crate::inputs::testing::Sandbox;
    use crate::util::fs;

    /// Runs steps that copy the first line of an input, and returns the outputs of those that ran.
    fn run_chain(sandbox: &Sandbox, files: &[&'static str]) -> (Result<()>, Vec<&'static str>) {
        let log = Arc::new(Mutex::new(Vec::new()));
        let mut graph = Graph::default();
        for pair in files.windows(2) {
            let (input, name, log) = (sandbox.path(pair[0]), pair[1], Arc::clone(&log));
            let mut step = Step::new(name, &Tool::unused("head"));
            step.input_arg(&input).output_arg(&sandbox.path(name));
            step.action.builtin = Some(Hook::new(move |scratch| {
                log.lock().unwrap().push(name);
                let text = fs::read_text(&input, 99)?;
                let line = text.lines().next().ok_or(Error::input("it is empty"))?;
                fs::write(&scratch.join(fs::file_name(name.as_ref())), line)
            }));
            graph.steps.push(step);
        }
        let session = Session::new(&sandbox.env, &sandbox.path("build"), &Options::default());
        let result = run(&session.unwrap(), &graph).map(drop);
        (result, log.lock().unwrap().clone())
    }

    #[test]
    fn work_stops_where_an_edit_changes_nothing_and_after_a_failure() {
        let (sandbox, files) = (Sandbox::with(&["in"]), ["in", "build/a", "build/b"]);
        assert_eq!(run_chain(&sandbox, &files).1, ["build/a", "build/b"]);
        assert!(run_chain(&sandbox, &files).1.is_empty());
        sandbox.write("in", "in\nand a second line");
        assert_eq!(run_chain(&sandbox, &files).1, ["build/a"]);
        sandbox.write("in", "");
        let (result, ran) = run_chain(&sandbox, &files);
        assert_eq!(
            result.unwrap_err().headline(),
            "could not build/a: it is empty"
        );
        assert_eq!(ran, ["build/a"]);
    }

    #[test]
    fn a_step_fits_beside_what_is_promised_and_in_what_is_free() {
        assert!(fits(4, 6, Some(10), Some(4)) && fits(u64::MAX, 1, None, None));
        assert!(!fits(5, 6, Some(10), Some(9)) && !fits(4, 0, Some(10), Some(3)));
    }
}
