//! What goes wrong at run time.

use std::fmt;

/// Why a module was not loaded, or a kernel not launched.
pub type Error = crate::embedded::launch::LaunchError<DriverError>;

/// There is no driver or no GPU, or a call of the driver's has failed.
#[derive(Clone)]
pub struct DriverError {
    pub(super) message: String,
    pub(super) status: Option<i32>,
}

impl DriverError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            status: None,
        }
    }

    /// The `CUresult` or the `hipError_t`, if a call returned one.
    pub fn status(&self) -> Option<i32> {
        self.status
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for DriverError {}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}
