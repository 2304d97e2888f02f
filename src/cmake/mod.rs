//! CMake projects.

/// Builds and links a CMake project.
pub struct CMakeRuntime;
