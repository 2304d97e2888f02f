//! The outcomes of checks, and their cells in the support table.

use std::error::Error;
use std::fmt::Debug;

pub type Outcome = Result<(), Problem>;

/// Why a check did not pass.
pub enum Problem {
    /// The GPU or its driver lacks something.
    NotRun(String),
    Failed(String),
}

impl Problem {
    pub fn not_run(reason: impl ToString) -> Self {
        Self::NotRun(reason.to_string())
    }
}

/// Any error of the driver's or a launcher's is a failure, whatever its code.
impl<E: Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Fails at the first element that is not the wanted one.
pub fn expect<T: PartialEq + Debug>(got: &[T], wanted: impl IntoIterator<Item = T>) -> Outcome {
    let wanted = Vec::from_iter(wanted);
    assert_eq!(got.len(), wanted.len(), "the check itself is wrong");
    for (index, (got, wanted)) in got.iter().zip(&wanted).enumerate() {
        if got != wanted {
            return Err(Problem::Failed(format!(
                "element {index} is {got:?}, and should be {wanted:?}"
            )));
        }
    }
    Ok(())
}

/// The checks of one format.
#[derive(Default)]
pub struct Column {
    format: &'static str,
    /// The architecture of the code that was loaded. It is `None` if the format has one outcome as a whole.
    arch: Option<&'static str>,
    pub passed: Vec<&'static str>,
    pub not_run: Vec<&'static str>,
    pub failed: Vec<&'static str>,
}

impl Column {
    pub fn new(format: &'static str, arch: &'static str) -> Self {
        Self {
            format,
            arch: Some(arch),
            ..Self::default()
        }
    }

    /// A format with a single outcome.
    pub fn whole(format: &'static str, outcome: Outcome) -> Self {
        let mut column = Self::default();
        column.record(format, outcome);
        column
    }

    /// It prints the outcome at once, since a later check may hang or crash.
    pub fn record(&mut self, check: &'static str, outcome: Outcome) {
        if let Some(arch) = self.arch {
            print!("{} for {arch}, ", self.format);
        }
        match outcome {
            Ok(()) => {
                println!("{check}: passed");
                self.passed.push(check);
            }
            Err(Problem::NotRun(reason)) => {
                println!("{check}: not run: {reason}");
                self.not_run.push(check);
            }
            Err(Problem::Failed(reason)) => {
                println!("{check}: FAILED: {reason}");
                self.failed.push(check);
            }
        }
    }

    pub fn cell(&self) -> String {
        let Some(arch) = self.arch else {
            return self.single_outcome().to_owned();
        };
        let mut cell = format!("`{arch}`: {} passed", self.passed.len());
        if !self.not_run.is_empty() {
            cell += &format!("; not run: {}", self.not_run.join(", "));
        }
        if !self.failed.is_empty() {
            cell += &format!("; FAILED: {}", self.failed.join(", "));
        }
        cell
    }

    fn single_outcome(&self) -> &'static str {
        if !self.failed.is_empty() {
            "FAILED"
        } else if self.passed.is_empty() {
            "not run"
        } else {
            "passed"
        }
    }
}
