//! The types that generated launchers use. See [`include_launchers!`](crate::include_launchers).

mod call;
mod checks;
mod error;
mod tables;
mod values;

pub use call::Call;
#[doc(hidden)]
pub use checks::{__check_alignment, __check_block, __check_cluster};
pub use error::LaunchError;
#[doc(hidden)]
pub use tables::{__Instances, __Kernel, __Variable};
pub use values::{Bf16, DevicePointer, F16, VariableSymbol};
