//! Rust bindings for C headers.
