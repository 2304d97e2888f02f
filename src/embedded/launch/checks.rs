//! The mistakes in a launch that are found before the driver is called.

use super::error::{LaunchError, divides};
use crate::embedded::kernel::Kernel;

#[doc(hidden)]
pub fn __check_alignment<E>(
    parameter: &'static str,
    address: u64,
    alignment: usize,
) -> Result<(), LaunchError<E>> {
    if address.is_multiple_of(alignment as u64) {
        return Ok(());
    }
    Err(LaunchError::Misaligned {
        parameter,
        alignment,
    })
}

/// Returns the number of blocks in a cluster. `given` is the cluster that the launch names.
#[doc(hidden)]
pub fn __check_cluster<E>(
    kernel: &'static Kernel,
    grid: [u32; 3],
    given: Option<[u32; 3]>,
) -> Result<u64, LaunchError<E>> {
    let Some(cluster) = kernel.required_cluster().or(given) else {
        if kernel.needs_cluster_size() {
            let kernel = display_name(kernel);
            return Err(LaunchError::MissingCluster { kernel });
        }
        return Ok(1);
    };
    if !divides(cluster, grid) || given.is_some_and(|given| given != cluster) {
        let kernel = display_name(kernel);
        return Err(LaunchError::WrongCluster {
            kernel,
            grid,
            cluster,
        });
    }
    Ok(product(cluster))
}

fn display_name(kernel: &Kernel) -> &'static str {
    kernel.other_names.first().copied().unwrap_or(kernel.name())
}

fn product(sides: [u32; 3]) -> u64 {
    sides
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul)
}

#[doc(hidden)]
pub fn __check_block<E>(kernel: &'static Kernel, block: [u32; 3]) -> Result<(), LaunchError<E>> {
    let name = display_name(kernel);
    if let Some(required) = kernel.required_block
        && required != block
    {
        return Err(LaunchError::WrongBlock {
            kernel: name,
            block,
            required,
        });
    }
    let threads = product(block);
    match kernel.resources().max_threads {
        Some(bound) if threads > bound.into() => Err(LaunchError::BlockTooLarge {
            kernel: name,
            threads,
            bound,
        }),
        _ => Ok(()),
    }
}
