//! What each step took last time, which decides the order and how many fit in memory.

use std::time::Duration;

use crate::engine::run::runner::Cost;
use crate::engine::session::Session;
use crate::engine::step::Step;
use crate::util::digest;

/// A guess needs only to put large sources before small ones.
const GUESSED_MICROS_PER_STEP: u64 = 50_000;
const GUESSED_MICROS_PER_BYTE: u64 = 50;

/// With no history, the time is guessed from the size of the source, and the memory is unknown.
pub(super) fn expected_cost(session: &Session<'_>, step: &Step) -> Cost {
    if let Some(cost) = recorded_cost(session, step) {
        return cost;
    }
    let mut micros = GUESSED_MICROS_PER_STEP;
    if let Some(source) = &step.inputs.source
        && let Ok(metadata) = source.metadata()
    {
        micros += metadata.len().saturating_mul(GUESSED_MICROS_PER_BYTE);
    }
    Cost {
        time: Duration::from_micros(micros),
        peak_memory: 0,
    }
}

pub(super) fn record_cost(session: &Session<'_>, step: &Step, cost: Cost) {
    let note = format!("{} {}", cost.time.as_millis(), cost.peak_memory);
    session.notes().set_note(&note_key(session, step), &note);
}

pub(super) fn recorded_cost(session: &Session<'_>, step: &Step) -> Option<Cost> {
    let note = session.notes().note(&note_key(session, step))?;
    let (millis, bytes) = note.split_once(' ')?;
    Some(Cost {
        time: Duration::from_millis(millis.parse().ok()?),
        peak_memory: bytes.parse().ok()?,
    })
}

/// By the step's label and not its cache key, so that the history outlives an edit.
fn note_key(session: &Session<'_>, step: &Step) -> String {
    let package = session.env.cargo_var("CARGO_PKG_NAME").unwrap_or_default();
    digest(format!("cost {package} {}", step.label).as_bytes())
}
