//! NVIDIA code, with nvcc.

/// Compiles CUDA sources.
pub struct CudaExt;
/// What a [`CudaExt`] makes.
pub enum CudaOutput {}
