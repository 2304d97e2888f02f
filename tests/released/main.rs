//! What earlier releases stored in users' repositories still opens: prebuilt folders, signatures and bindings.
//!
//! When one of these tests fails, mend the code, and leave the files in `fixtures/released` as they are.
// The stored packages use every builder.
#![cfg(all(unix, feature = "cli", feature = "bindgen", feature = "python-pass"))]

#[path = "../support/mod.rs"]
mod support;

mod bindings;
mod build_script;
mod cases;
mod launchers;
mod package;
mod prebuilt;
mod version_2;
