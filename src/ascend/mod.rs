//! Ascend C operators and kernels, with CANN.

/// Compiles Ascend C sources.
pub struct AscendKernel;
