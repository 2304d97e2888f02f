//! RMSNorm as a candle `CustomOp`, for `f32`, `f16` and `bf16`.
//!
//! ```no_run
//! # use candle_core::{Device, Result, Tensor};
//! # use candle_rms_norm::{RmsNorm, Weights, load};
//! # fn run(device: &Device, x: &Tensor, weights: &Tensor) -> Result<Tensor> {
//! let kernels = load(device.as_cuda_device()?, |layer| 1.0 / (layer as f32 + 1.0).sqrt())?;
//! let norm = RmsNorm { kernels, kind: Weights::Factor, layer: 3, epsilon: 1e-6 };
//! x.apply_op2_no_bwd(weights, &norm)
//! # }
//! ```

use std::sync::Arc;

use candle_core::backend::BackendStorage;
// The launchers use the `cudarc` that is in scope here.
use candle_core::cuda_backend::cudarc;
use candle_core::cuda_backend::{CudaDType, WrapErr};
use candle_core::{CpuStorage, CudaDevice, CudaStorage, CustomOp2, DType};
use candle_core::{Error, Layout, Result, Shape, bail};
use cudarc::driver::{CudaView, DeviceRepr, LaunchConfig, ValidAsZeroBits};
use half::{bf16, f16};

kernelsmith::include_launchers!("gpu");
pub use gpu_launchers::{Norm, Weights};

/// Loads the kernels on a device, and fills their table with the scale of each layer.
pub fn load(device: &CudaDevice, layer_scale: impl Fn(usize) -> f32) -> Result<Arc<Norm>> {
    let stream = device.cuda_stream();
    let kernels = Norm::load(stream.context()).map_err(Error::wrap)?;
    let table = std::array::from_fn(layer_scale);
    kernels
        .layer_scale()
        .set(&stream, &table)
        .map_err(Error::wrap)?;
    Ok(Arc::new(kernels))
}

/// Normalizes the last dimension of its first tensor. The second holds a weight for each column.
pub struct RmsNorm {
    /// What [`load`] gave for the tensors' device.
    pub kernels: Arc<Norm>,
    pub kind: Weights,
    pub layer: u32,
    pub epsilon: f32,
}

impl CustomOp2 for RmsNorm {
    fn name(&self) -> &'static str {
        "rms-norm"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        bail!("rms-norm runs only on CUDA devices")
    }

    fn cuda_fwd(
        &self,
        x: &CudaStorage,
        x_layout: &Layout,
        weights: &CudaStorage,
        weights_layout: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        let y = match x.dtype() {
            DType::F32 => self.launch::<f32>(x, x_layout, weights, weights_layout),
            DType::F16 => self.launch::<f16>(x, x_layout, weights, weights_layout),
            DType::BF16 => self.launch::<bf16>(x, x_layout, weights, weights_layout),
            other => bail!("rms-norm does not take {other:?}"),
        }?;
        Ok((y, x_layout.shape().clone()))
    }
}

impl RmsNorm {
    fn launch<T: RmsNormType + CudaDType + DeviceRepr + ValidAsZeroBits>(
        &self,
        x: &CudaStorage,
        x_layout: &Layout,
        weights: &CudaStorage,
        weights_layout: &Layout,
    ) -> Result<CudaStorage> {
        let width = weights_layout.shape().dims1()?;
        let Some((&last, leading)) = x_layout.dims().split_last() else {
            bail!("rms-norm does not take a scalar")
        };
        if last != width {
            bail!("rms-norm has {width} weights for rows of {last}")
        }
        if self.layer >= Norm::LAYERS {
            bail!("rms-norm has scales for {} layers", Norm::LAYERS)
        }
        let rows = u32::try_from(leading.iter().product::<usize>())?;
        let config = LaunchConfig {
            grid_dim: (rows, 1, 1),
            block_dim: (Norm::BLOCK, 1, 1),
            shared_mem_bytes: 0,
        };

        let device = x.device();
        let stream = device.cuda_stream();
        let x = contiguous::<T>(x, x_layout)?;
        let weights = contiguous::<T>(weights, weights_layout)?;
        let mut y = stream.alloc_zeros::<T>(x.len()).w()?;
        // SAFETY: `x` and `y` hold `rows` rows as long as `weights`, and the table has this layer.
        unsafe {
            self.kernels.rms_norm::<T>(
                &stream,
                config,
                // A width that was not built is an error, which lists those that were.
                width,
                self.kind,
                self.layer,
                self.epsilon,
                &x,
                &weights,
                &mut y,
            )
        }
        .map_err(Error::wrap)?;
        Ok(CudaStorage::wrap_cuda_slice(y, device.clone()))
    }
}

/// The part of its storage that a tensor covers.
fn contiguous<'a, T: CudaDType>(
    storage: &'a CudaStorage,
    layout: &Layout,
) -> Result<CudaView<'a, T>> {
    let Some((start, end)) = layout.contiguous_offsets() else {
        bail!("rms-norm needs contiguous tensors")
    };
    Ok(storage.as_cuda_slice::<T>()?.slice(start..end))
}
