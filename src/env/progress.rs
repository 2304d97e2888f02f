//! Signs of life from a long build. Cargo shows nothing that a running script prints.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use super::build_env::BuildEnv;
use crate::Result;
use crate::util::os;

/// A short build shows nothing.
const QUIET_START: Duration = Duration::from_secs(3);
const REDRAW_EVERY: Duration = Duration::from_millis(500);
const FIRST_LOG_LINE: Duration = Duration::from_secs(10);
const LOG_EVERY: Duration = Duration::from_secs(30);
const CLEAR_LINE: &str = "\r\x1b[K";
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

enum Destination {
    Nowhere,
    /// One line, which is drawn again and again.
    Terminal(File),
    /// A new line now and then.
    Log(Box<dyn Write + Send>),
}

impl Destination {
    fn choose(env: &BuildEnv, turned_off: bool) -> Result<Self> {
        let cargo_is_quiet = has_value(env, "CARGO_TERM_QUIET", "true")
            || has_value(env, "CARGO_TERM_PROGRESS_WHEN", "never");
        // Our own variable overrides all else.
        let can_redraw = match env.var_switch("KERNELSMITH_PROGRESS")? {
            Some(true) => true,
            Some(false) => return Ok(Self::Nowhere),
            None if turned_off || cargo_is_quiet => return Ok(Self::Nowhere),
            None => !has_value(env, "TERM", "dumb"),
        };
        match os::terminal() {
            Some(terminal) if can_redraw => Ok(Self::Terminal(terminal)),
            _ => Ok(Self::Log(log(env))),
        }
    }
}

pub(crate) struct Progress {
    destination: Destination,
    started: Instant,
    /// When to show the next line, counted from the start.
    next: Duration,
    has_shown: bool,
}

impl Progress {
    pub fn new(env: &BuildEnv, turned_off: bool) -> Result<Self> {
        let destination = Destination::choose(env, turned_off)?;
        let next = match destination {
            Destination::Nowhere => Duration::MAX,
            Destination::Terminal(_) => QUIET_START,
            Destination::Log(_) => FIRST_LOG_LINE,
        };
        Ok(Self {
            destination,
            started: Instant::now(),
            next,
            has_shown: false,
        })
    }

    /// Shows a line if one is due. `time_left` reads the history, and so is called only then.
    pub fn show(
        &mut self,
        done: usize,
        total: usize,
        action: &str,
        time_left: impl FnOnce() -> Option<Duration>,
    ) {
        let elapsed = self.started.elapsed();
        if elapsed < self.next {
            return;
        }
        let action = action.replace(char::is_control, " ");
        let estimate = match time_left().map(|time| time.as_secs()) {
            Some(seconds @ 1..) => format!(", about {seconds} s left"),
            _ => String::new(),
        };
        let line = format!(
            " kernelsmith {done}/{total}, {} s{estimate}: {action}",
            elapsed.as_secs()
        );
        self.has_shown = true;
        match &mut self.destination {
            Destination::Nowhere => {}
            Destination::Terminal(terminal) => {
                // With wrapping off, a long line is cut and can still be cleared.
                let text = format!("{CLEAR_LINE}{WRAP_OFF}{line}{WRAP_ON}\r");
                let _ = terminal.write_all(text.as_bytes());
                self.next = elapsed + REDRAW_EVERY;
            }
            Destination::Log(log) => {
                let _ = log.write_all(format!("{line}\n").as_bytes());
                self.next = elapsed + LOG_EVERY;
            }
        }
    }
}

fn has_value(env: &BuildEnv, name: &str, value: &str) -> bool {
    env.untracked(name).is_some_and(|set| set == value)
}

/// Where a CI job or a container build collects Cargo's messages.
fn log(env: &BuildEnv) -> Box<dyn Write + Send> {
    let is_build_script = env.cargo_out_dir().is_some();
    if is_build_script && let Some(pipe) = os::parents_error_pipe() {
        return Box::new(pipe);
    }
    Box::new(std::io::stderr())
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Destination::Terminal(terminal) = &mut self.destination
            && self.has_shown
        {
            let _ = terminal.write_all(CLEAR_LINE.as_bytes());
        }
    }
}
