//! Launches the kernels of `examples/candle-rms-norm` through cudarc alone, and compares with the host's results.

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DeviceRepr, LaunchConfig};
use half::{bf16, f16};

kernelsmith::include_launchers!("gpu");

type Outcome = Result<(), Box<dyn Error>>;

const ROWS: usize = 2;
/// Large enough to change the result by more than any tolerance.
const EPSILON: f32 = 0.25;

fn main() -> Outcome {
    let context = CudaContext::new(0)?;
    let norm = Norm::load(&context)?;
    let stream = context.default_stream();
    let table = std::array::from_fn(layer_scale);
    norm.layer_scale().set(&stream, &table)?;

    for width in [2048, 4096] {
        for (kind, layer) in [
            (Weights::Factor, 1),
            (Weights::OffsetFromOne, Norm::LAYERS - 1),
        ] {
            let case = Case { width, kind, layer };
            case.check::<f32>(&norm, &stream, |x| x, 1e-5)?;
            case.check(&norm, &stream, f16::from_f32, f16::EPSILON.into())?;
            case.check(&norm, &stream, bf16::from_f32, bf16::EPSILON.into())?;
        }
    }

    let other_width = Case {
        width: 1000,
        kind: Weights::Factor,
        layer: 0,
    };
    let refused = other_width.check::<f32>(&norm, &stream, |x| x, 0.0);
    println!("{}", refused.unwrap_err());
    Ok(())
}

fn layer_scale(layer: usize) -> f32 {
    1.0 / (layer as f32 + 1.0).sqrt()
}

struct Case {
    width: usize,
    kind: Weights,
    layer: u32,
}

impl Case {
    fn check<T: RmsNormType + DeviceRepr + Into<f64>>(
        &self,
        norm: &Norm,
        stream: &Arc<CudaStream>,
        from_f32: fn(f32) -> T,
        tolerance: f64,
    ) -> Outcome {
        let width = self.width;
        // Each row is larger than the one before, so a wrong row's mean shows.
        let x: Vec<T> = (0..ROWS * width)
            .map(|index| from_f32((index as f32).sin() * (1 + index / width) as f32))
            .collect();
        let weights: Vec<T> = (0..width)
            .map(|index| from_f32((index as f32).cos() / 2.0))
            .collect();
        let config = LaunchConfig {
            grid_dim: (ROWS as u32, 1, 1),
            block_dim: (Norm::BLOCK, 1, 1),
            shared_mem_bytes: 0,
        };
        let mut y = stream.clone_htod(&x)?;
        unsafe {
            norm.rms_norm::<T>(
                stream,
                config,
                width,
                self.kind,
                self.layer,
                EPSILON,
                &stream.clone_htod(&x)?,
                &stream.clone_htod(&weights)?,
                &mut y,
            )
        }?;

        let wanted = x.chunks(width).flat_map(|row| self.on_host(row, &weights));
        for (got, wanted) in stream.clone_dtoh(&y)?.into_iter().zip(wanted) {
            let got: f64 = got.into();
            // Near zero, an f16 has fewer digits.
            let allowed = tolerance * wanted.abs().max(1e-3);
            assert!((got - wanted).abs() <= allowed, "{got} is not {wanted}");
        }
        Ok(())
    }

    fn on_host<T: Copy + Into<f64>>(&self, row: &[T], weights: &[T]) -> Vec<f64> {
        let squares: f64 = row.iter().map(|&x| x.into().powi(2)).sum();
        let root = (squares / row.len() as f64 + f64::from(EPSILON)).sqrt();
        let scale = f64::from(layer_scale(self.layer as usize)) / root;
        let offset = match self.kind {
            Weights::OffsetFromOne => 1.0,
            _ => 0.0,
        };
        row.iter()
            .zip(weights)
            .map(|(&x, &weight)| x.into() * scale * (weight.into() + offset))
            .collect()
    }
}
