//! What a program sees at run time. `no_std`, with no dependency, and imports nothing from the rest of the crate.

pub(crate) mod amdgpu;
pub(crate) mod ascend;
pub(crate) mod ascend_variant;
pub(crate) mod cuda;
mod kernel;
pub mod launch;
mod module;
mod object;
mod pack;
pub(crate) mod runtime;

pub use ascend_variant::{AscendCore, AscendPort, AscendVariant, VariantError};
pub use kernel::{Arg, ArgKind, Kernel, Resources};
pub use module::{Module, SelectError};
#[doc(hidden)]
pub use object::__Aligned;
pub use object::{CodeObject, Format};
pub use pack::PackError;

/// Declares what `build.rs` compiled under this name: one `static` [`Module`] per module, named in upper snake
/// case, and `MODULES`, which lists them by name.
///
/// The name is that of the `Kernels`, or of the builder whose own `compile()` was called. To include two, put
/// each in a `mod` of its own.
#[macro_export]
macro_rules! include_kernels {
    ($name:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR"),
            "/kernelsmith/",
            $name,
            ".rs"
        ));
    };
}

/// Includes the typed launchers that a builder with `launchers` generated.
///
/// Each module becomes a type, with a method for each kernel. This needs no [`include_kernels!`].
#[macro_export]
macro_rules! include_launchers {
    ($name:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR"),
            "/kernelsmith/",
            $name,
            ".launchers.rs"
        ));
    };
}

/// Declares the `extern "C"` functions of a library that was built with `host_functions(true)`, and their types.
#[macro_export]
macro_rules! include_host_functions {
    ($name:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR"),
            "/kernelsmith/",
            $name,
            ".host_functions.rs"
        ));
    };
}
