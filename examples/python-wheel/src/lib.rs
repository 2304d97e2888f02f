//! The Python module `gpu_ops`. Importing it needs no GPU, no driver and no toolkit.

use std::error::Error;

use cudarc::driver::{CudaContext, LaunchConfig, sys};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

kernelsmith::include_launchers!("gpu");

/// Multiplies each value by `factor`, on the first GPU.
#[pyfunction]
fn scale(values: Vec<f32>, factor: f32) -> PyResult<Vec<f32>> {
    scale_on_gpu(&values, factor).map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

fn scale_on_gpu(values: &[f32], factor: f32) -> Result<Vec<f32>, Box<dyn Error>> {
    // SAFETY: this only loads NVIDIA's driver library. Without it, every other call of cudarc's would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err("the NVIDIA driver is not installed".into());
    }
    // CUDA refuses an empty grid.
    if values.is_empty() {
        return Ok(Vec::new());
    }
    // A real module keeps these two between calls.
    let context = CudaContext::new(0)?;
    let ops = Ops::load(&context)?;

    let stream = context.default_stream();
    let count = u32::try_from(values.len())?;
    let config = LaunchConfig::for_num_elems(count);
    let mut buffer = stream.clone_htod(values)?;
    // SAFETY: the buffer holds `count` elements.
    unsafe { ops.scale(&stream, config, count, factor, &mut buffer) }?;
    Ok(stream.clone_dtoh(&buffer)?)
}

#[pymodule]
fn gpu_ops(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(scale, module)?)
}
