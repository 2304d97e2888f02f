//! Rust bindings for the types in CUDA headers.
