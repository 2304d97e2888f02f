//! What the launchers of `Launchers::Driver` use. They load the CUDA driver or HIP when they first need it.
//!
//! Memory and streams stay the job of whichever binding you use: a launcher takes their addresses and handles.

mod api;
mod cuda;
mod device;
mod error;
mod hip;
mod launch;
mod loaded;
mod variable;

pub use crate::embedded::launch::DevicePointer;
pub use api::Vendor;
pub use error::{DriverError, Error};
pub use launch::{Launch, Stream};
#[doc(hidden)]
pub use loaded::{__Loaded, __argument};
pub use variable::Variable;
