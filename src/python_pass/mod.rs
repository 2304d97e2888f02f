//! LLVM passes written in Python.

/// A pass.
#[derive(Clone, Debug)]
pub struct PythonPass;
