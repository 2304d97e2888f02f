//! Starts the steps of the queue on threads, within the limits on jobs and memory.

use crate::engine::run::parallel::{AskForJob, Borrower};
use crate::util::text;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::jobs::{self, Token, Tokens};
use super::progress::Progress;
use super::queue::Queue;
use super::{history, memory};
use crate::engine::cache::store::Claim;
use crate::engine::graph::Graph;
use crate::engine::key::Key;
use crate::engine::launcher;
use crate::engine::probe;
use crate::engine::results::{Proof, Results};
use crate::engine::run::runner::{self, Cost};
use crate::engine::session::Session;
use crate::engine::step::{Outcome, Step};
use crate::{Error, ErrorKind, Result};

const TICK: Duration = Duration::from_millis(50);
/// How much longer than expected another build may take over a step before we run it too.
const PATIENCE: Duration = Duration::from_secs(120);

/// Of one step. Cargo stores every warning, and shows it again in each later build.
const MAX_WARNING_LINES: usize = 200;

enum Event {
    Token(Option<jobserver::Acquired>),
    Ended(usize, Result<(Outcome, Cost)>),
    /// A running step has stages for one more job.
    WantsJob(usize, Borrower),
    /// The job that was lent under this key of `running`.
    Returned(usize),
}

/// A job that is lent to a running step.
struct Loan {
    key: usize,
    events: Sender<Event>,
    _token: Token,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = self.events.send(Event::Returned(self.key));
    }
}

#[derive(Default)]
struct State {
    /// Set once the step is known to need a run: its key, and why.
    miss: Option<(Key, String)>,
    /// Whether an input may hold assembly that has this step read a file. See [`Outcome::assembly_files`].
    may_assemble: bool,
    expected: OnceCell<Cost>,
    waiting_since: Option<Instant>,
    started: Option<Instant>,
    outcome: Option<Outcome>,
}

struct Scheduler<'a> {
    session: &'a Session<'a>,
    steps: &'a [Step],
    launcher: Option<&'a Path>,
    events: Sender<Event>,
    states: Vec<State>,
    queue: Queue,
    /// Steps that another build is running.
    elsewhere: Vec<usize>,
    borrowers: VecDeque<(usize, Borrower)>,
    /// Steps by their index, and loans by greater keys, with the memory that each is expected to need.
    running: BTreeMap<usize, u64>,
    max_jobs: usize,
    /// What was free while none of our steps ran.
    memory_budget: Option<u64>,
    /// The guess for a step with no history.
    largest_peak: u64,
    finished: usize,
    has_started_any: bool,
    failure: Option<(usize, Error)>,
}

pub(in crate::engine) fn run(session: &Session<'_>, graph: &Graph) -> Result<Vec<Outcome>> {
    let queue = Queue::new(graph.dependants()?);
    let launcher = launcher::find_launcher(session)?;
    let (sender, events) = mpsc::channel();
    let mut scheduler = Scheduler {
        session,
        steps: &graph.steps,
        launcher: launcher.as_deref(),
        events: sender.clone(),
        states: graph.steps.iter().map(|_| State::default()).collect(),
        queue,
        elsewhere: Vec::new(),
        running: BTreeMap::new(),
        borrowers: VecDeque::new(),
        max_jobs: jobs::limit(session.env)?,
        memory_budget: None,
        largest_peak: 0,
        finished: 0,
        has_started_any: false,
        failure: None,
    };
    let first: Vec<_> = scheduler
        .queue
        .unblocked()
        .map(|index| &graph.steps[index])
        .collect();
    probe::expand_ahead(session, &first, scheduler.max_jobs);
    let mut progress = Progress::new(session.env, session.options.no_progress)?;
    std::thread::scope(|scope| {
        let mut tokens = Tokens::new(session.env, move |token| {
            drop(sender.send(Event::Token(token)))
        });
        while let Some(current) = scheduler.advance(scope, &mut tokens) {
            progress.show(
                scheduler.finished,
                graph.steps.len(),
                &graph.steps[current].label,
                || scheduler.time_left(),
            );
            match events.recv_timeout(TICK) {
                Ok(Event::Token(token)) => tokens.receive(token),
                Ok(Event::Ended(index, result)) => scheduler.end(index, result),
                Ok(Event::WantsJob(index, borrower)) => {
                    scheduler.borrowers.push_back((index, borrower))
                }
                Ok(Event::Returned(key)) => drop(scheduler.running.remove(&key)),
                Err(_) => {}
            }
        }
    });
    let mut outcomes = Vec::new();
    for (step, state) in graph.steps.iter().zip(scheduler.states) {
        let Some(outcome) = state.outcome else {
            continue;
        };
        if !step.action.is_quiet {
            let messages = text::first_lines(&outcome.messages, MAX_WARNING_LINES);
            session.env.warn(messages);
        }
        outcomes.push(outcome);
    }
    match scheduler.failure {
        Some((_, error)) => Err(error),
        None => Ok(outcomes),
    }
}

impl<'a> Scheduler<'a> {
    /// Starts all that can start. Returns a step that we wait for, or `None` when the build is over.
    fn advance<'s>(&mut self, scope: &'s Scope<'s, 'a>, tokens: &mut Tokens) -> Option<usize> {
        for index in std::mem::take(&mut self.elsewhere) {
            self.enqueue(index);
        }
        while self.failure.is_none()
            && let Some(index) = self.queue.next_unblocked()
        {
            self.look_up(index);
        }
        self.lend_jobs(tokens);
        while self.failure.is_none()
            && let Some(index) = self.queue.peek()
            && self.has_room_for(index)
            && let Some(token) = tokens.take()
        {
            self.queue.pop();
            if let Err(error) = self.start(scope, index, token) {
                self.end(index, Err(error));
            }
        }
        tokens.release_spare();
        let running = self
            .running
            .range(..self.steps.len())
            .next()
            .map(|(&index, _)| index);
        if self.failure.is_some() {
            return running;
        }
        running
            .or(self.queue.peek())
            .or(self.elsewhere.first().copied())
    }

    /// A running step was ahead of all in the queue, so its stages come first.
    fn lend_jobs(&mut self, tokens: &mut Tokens) {
        while let Some(&(index, _)) = self.borrowers.front()
            && self.has_room_for(index)
            && let Some(token) = tokens.take()
            && let Some((_, borrower)) = self.borrowers.pop_front()
        {
            let last = self.running.keys().next_back().copied().unwrap_or_default();
            let key = self.steps.len().max(last + 1);
            self.running.insert(key, self.memory_need(index));
            borrower(Box::new(Loan {
                key,
                events: self.events.clone(),
                _token: token,
            }));
        }
    }

    fn look_up(&mut self, index: usize) {
        let (session, step) = (self.session, &self.steps[index]);
        for path in step.inputs.files.iter().chain(&step.inputs.search_dirs) {
            session.env.watch(path);
        }
        let mut key = match Key::of(step, session) {
            Ok(key) => key,
            Err(error) => return self.end(index, Err(error)),
        };
        if self.states[index].may_assemble {
            key.unseen = Some("inline assembly in its input reads a file".into());
        }
        let results = Results {
            session,
            step,
            key: &key,
        };
        match results.look_up(Proof::Directories) {
            Ok(entry) => self.end(index, Ok((results.outcome(entry), Cost::default()))),
            Err(reason) => {
                self.states[index].miss = Some((key, reason));
                self.enqueue(index);
            }
        }
    }

    fn enqueue(&mut self, index: usize) {
        let time_of = |index: usize| {
            self.states[index]
                .expected(self.session, &self.steps[index])
                .time
        };
        self.queue.push(index, &time_of);
    }

    /// An estimate from earlier builds, if each step that is known to be needed has run before.
    fn time_left(&self) -> Option<Duration> {
        let mut times = Vec::new();
        for (state, step) in self.states.iter().zip(self.steps) {
            if state.miss.is_some() && state.outcome.is_none() {
                let spent = state.started.map(|time| time.elapsed()).unwrap_or_default();
                times.push(
                    history::recorded_cost(self.session, step)?
                        .time
                        .saturating_sub(spent),
                );
            }
        }
        let longest = *times.iter().max()?;
        let total = times
            .iter()
            .fold(Duration::ZERO, |total, time| total.saturating_add(*time));
        Some(longest.max(total / u32::try_from(self.max_jobs).ok()?))
    }

    fn memory_need(&self, index: usize) -> u64 {
        let need = match self.states[index]
            .expected(self.session, &self.steps[index])
            .peak_memory
        {
            0 => self.largest_peak,
            known => known,
        };
        need.max(self.steps[index].limits.memory)
    }

    /// One step always runs, however much memory it needs.
    fn has_room_for(&mut self, index: usize) -> bool {
        if self.running.is_empty() {
            self.memory_budget = memory::available();
            return true;
        }
        let promised = self.running.values().sum();
        let max_jobs = self.steps[index].limits.jobs.unwrap_or(usize::MAX);
        self.running.len() < self.max_jobs.min(max_jobs)
            && fits(
                self.memory_need(index),
                promised,
                self.memory_budget,
                memory::available(),
            )
    }

    fn start<'s>(&mut self, scope: &'s Scope<'s, 'a>, index: usize, token: Token) -> Result<()> {
        let (session, step, launcher) = (self.session, &self.steps[index], self.launcher);
        let state = &mut self.states[index];
        let Some((key, reason)) = state.miss.clone() else {
            return Ok(());
        };
        let claim = session.cache.as_ref().map(|cache| cache.claim(&key.digest));
        if matches!(claim, Some(Claim::Busy)) {
            let waited = state
                .waiting_since
                .get_or_insert_with(Instant::now)
                .elapsed();
            if waited < state.expected(session, step).time.saturating_add(PATIENCE) {
                self.elsewhere.push(index);
                return Ok(());
            }
        }
        if !self.has_started_any {
            self.has_started_any = true;
            runner::await_clock_tick(session)?;
        }
        state.started = Some(Instant::now());
        let events = self.events.clone();
        let work = move || {
            let ask_for_job = |borrower| drop(events.send(Event::WantsJob(index, borrower)));
            let result = restore_or_run(
                &Results {
                    session,
                    step,
                    key: &key,
                },
                &reason,
                launcher,
                &ask_for_job,
            );
            drop((claim, token));
            let _ = events.send(Event::Ended(index, result));
        };
        self.running.insert(index, self.memory_need(index));
        match std::thread::Builder::new().spawn_scoped(scope, work) {
            Ok(_) => Ok(()),
            Err(cause) => Err(Error::new(
                ErrorKind::Io,
                format!("could not start a thread: {cause}"),
            )),
        }
    }

    fn end(&mut self, index: usize, result: Result<(Outcome, Cost)>) {
        self.running.remove(&index);
        self.borrowers.retain(|(borrower, _)| *borrower != index);
        match result {
            Ok((outcome, cost)) => {
                self.finished += 1;
                self.largest_peak = self.largest_peak.max(cost.peak_memory);
                for &next in self.queue.dependants(index) {
                    self.states[next].may_assemble |= outcome.assembly_files.is_some();
                }
                self.states[index].outcome = Some(outcome);
                self.queue.finish(index);
            }
            // Of steps that fail together, the first in the graph is shown, so that the error is
            // the same each time.
            Err(error)
                if self
                    .failure
                    .as_ref()
                    .is_none_or(|(first, _)| index < *first) =>
            {
                self.failure = Some((index, error));
            }
            Err(_) => {}
        }
    }
}

impl State {
    fn expected(&self, session: &Session<'_>, step: &Step) -> Cost {
        *self
            .expected
            .get_or_init(|| history::expected_cost(session, step))
    }
}

fn restore_or_run(
    results: &Results<'_>,
    reason: &str,
    launcher: Option<&Path>,
    ask_for_job: AskForJob<'_>,
) -> Result<(Outcome, Cost)> {
    let result = catch_unwind(AssertUnwindSafe(|| {
        // Another build may have made it since we looked.
        if let Ok(entry) = results.restore(Proof::Directories) {
            return Ok((results.outcome(entry), Cost::default()));
        }
        let (outcome, cost) = runner::run(results, reason, launcher, ask_for_job)?;
        if !cost.time.is_zero() {
            history::record_cost(results.session, results.step, cost);
        }
        Ok((outcome, cost))
    }));
    // After a panic with no event, the build would wait for ever.
    result.unwrap_or_else(|_| {
        let headline = format!("could not {}: a bug in kernelsmith", results.step.label);
        Err(Error::new(ErrorKind::ToolFailed, headline))
    })
}

/// Running steps may not have reached their peak yet, and other programs may have grown.
fn fits(need: u64, promised: u64, budget: Option<u64>, free_now: Option<u64>) -> bool {
    budget.is_none_or(|budget| promised.saturating_add(need) <= budget)
        && free_now.is_none_or(|free| need <= free)
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::engine::hook::Hook;
    use crate::engine::session::Options;
    use crate::engine::tool::Tool;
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
