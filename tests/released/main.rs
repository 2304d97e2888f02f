//! What earlier releases stored in users' repositories still opens: prebuilt folders, signatures and bindings.
//!
//! When one of these tests fails, mend the code, and leave the files in `fixtures/released` as they are.
//!
//! They run with all features, and again with only `prebuilt`, which leaves out the cases that need another.
#![cfg(unix)]
#![cfg(any(
    all(feature = "cli", feature = "bindgen", feature = "python-pass"),
    all(feature = "prebuilt", not(feature = "_build"))
))]

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "cli")]
mod bindings;
mod build_script;
mod cases;
#[cfg(feature = "cli")]
mod launchers;
mod package;
mod prebuilt;
mod version_2;
