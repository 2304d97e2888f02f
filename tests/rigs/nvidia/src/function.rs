//! A kernel of a loaded module: its attributes, and the launches that it accepts.

use crate::device::{
    DEFAULT_SHARED_BYTES, Limits, MAX_BLOCK, MAX_GRID, MAX_THREADS_PER_BLOCK, MULTIPROCESSORS,
    PORTABLE_CLUSTER_BLOCKS,
};
use crate::driver::Handle;
use crate::error::{Code, Error, Result};
use crate::ptx::Kernel;

// The values of `CUfunction_attribute`.
const THREADS_PER_BLOCK: i32 = 0;
const SHARED_SIZE_BYTES: i32 = 1;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: i32 = 8;
const PREFERRED_SHARED_MEMORY_CARVEOUT: i32 = 9;
const CLUSTER_SIZE_MUST_BE_SET: i32 = 10;
const REQUIRED_CLUSTER_WIDTH: i32 = 11;
const REQUIRED_CLUSTER_DEPTH: i32 = 13;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: i32 = 14;

/// The shape and the modes that a launch asks for.
#[derive(Clone, Copy, Default)]
pub struct Config {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub is_cooperative: bool,
    pub cluster: Option<[u32; 3]>,
    pub is_programmatic: bool,
}

/// The number of threads in a block, or of blocks in a cluster or a grid.
pub fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

pub struct Function {
    pub module: Handle,
    pub kernel: Kernel,
    limits: Limits,
    max_dynamic_shared_bytes: u32,
    carveout: i32,
    allows_non_portable_cluster: bool,
}

impl Function {
    pub fn new(module: Handle, kernel: Kernel, chip: u32) -> Self {
        Self {
            module,
            limits: Limits::of(chip),
            max_dynamic_shared_bytes: DEFAULT_SHARED_BYTES
                .saturating_sub(kernel.shared.static_bytes),
            carveout: -1,
            allows_non_portable_cluster: false,
            kernel,
        }
    }

    pub fn attribute(&self, attribute: i32) -> Result<i32> {
        Ok(match attribute {
            THREADS_PER_BLOCK => self.max_threads() as i32,
            SHARED_SIZE_BYTES => self.kernel.shared.static_bytes as i32,
            MAX_DYNAMIC_SHARED_SIZE_BYTES => self.max_dynamic_shared_bytes as i32,
            PREFERRED_SHARED_MEMORY_CARVEOUT => self.carveout,
            CLUSTER_SIZE_MUST_BE_SET => self.kernel.needs_cluster.into(),
            REQUIRED_CLUSTER_WIDTH..=REQUIRED_CLUSTER_DEPTH => {
                let size = self.kernel.required_cluster.unwrap_or_default();
                size[(attribute - REQUIRED_CLUSTER_WIDTH) as usize] as i32
            }
            NON_PORTABLE_CLUSTER_SIZE_ALLOWED => self.allows_non_portable_cluster.into(),
            _ => return Err(no_such_attribute(attribute)),
        })
    }

    pub fn set_attribute(&mut self, attribute: i32, value: i32) -> Result<()> {
        match attribute {
            MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                let most = self.limits.shared_bytes as i32 - self.kernel.shared.static_bytes as i32;
                if !(0..=most).contains(&value) {
                    return Err(Code::InvalidValue.because(format!(
                        "a limit of {value} bytes of dynamic shared memory, where the chip allows {most}"
                    )));
                }
                self.max_dynamic_shared_bytes = value as u32;
            }
            PREFERRED_SHARED_MEMORY_CARVEOUT => {
                if !(-1..=100).contains(&value) {
                    return Err(Code::InvalidValue.because(format!("a carveout of {value}%")));
                }
                self.carveout = value;
            }
            NON_PORTABLE_CLUSTER_SIZE_ALLOWED => self.allows_non_portable_cluster = value != 0,
            ..MAX_DYNAMIC_SHARED_SIZE_BYTES | CLUSTER_SIZE_MUST_BE_SET => {
                return Err(
                    Code::InvalidValue.because(format!("attribute {attribute} is read-only"))
                );
            }
            _ => return Err(no_such_attribute(attribute)),
        }
        Ok(())
    }

    fn max_threads(&self) -> u64 {
        let device = u64::from(MAX_THREADS_PER_BLOCK);
        match self.kernel.max_block {
            Some(block) => volume(block).min(device),
            None => device,
        }
    }

    /// How many blocks of this size a multiprocessor holds at once.
    pub fn resident_blocks(&self, threads: u32, dynamic_shared_bytes: usize) -> Result<u32> {
        if threads == 0 {
            return Err(Code::InvalidValue.because("a block of no threads"));
        }
        if u64::from(threads) > self.max_threads() {
            return Ok(0);
        }
        if dynamic_shared_bytes > self.max_dynamic_shared_bytes as usize {
            return Ok(0);
        }
        let shared_bytes = self.kernel.shared.static_bytes as usize + dynamic_shared_bytes;
        Ok(self.limits.resident_blocks(threads, shared_bytes))
    }

    pub fn check_launch(&self, config: Config) -> Result<()> {
        self.check_shape(config)?;
        if config.shared_bytes > self.max_dynamic_shared_bytes {
            return Err(Code::InvalidValue.because(format!(
                "{} bytes of dynamic shared memory, where the function's limit is {}",
                config.shared_bytes, self.max_dynamic_shared_bytes
            )));
        }
        self.check_cluster(config)?;
        if config.is_cooperative {
            self.check_all_resident(config)?;
        }
        Ok(())
    }

    fn check_shape(&self, Config { grid, block, .. }: Config) -> Result<()> {
        if !fits(grid, MAX_GRID) || !fits(block, MAX_BLOCK) {
            return Err(
                Code::InvalidValue.because(format!("a grid of {grid:?} blocks of {block:?}"))
            );
        }
        if volume(block) > self.max_threads() {
            return Err(Code::InvalidValue.because(format!(
                "a block of {block:?}, where the kernel takes {} threads",
                self.max_threads()
            )));
        }
        Ok(())
    }

    fn check_cluster(&self, config: Config) -> Result<()> {
        let refuse = |reason: String| Err(Code::InvalidClusterSize.because(reason));
        let Some(cluster) = config.cluster.or(self.kernel.required_cluster) else {
            if self.kernel.needs_cluster {
                return refuse("the kernel needs a cluster size".into());
            }
            return Ok(());
        };
        if self.limits.cluster_blocks == 0 {
            return refuse("clusters need compute capability 9.0".into());
        }
        if let Some(required) = self.kernel.required_cluster
            && required != cluster
        {
            return refuse(format!(
                "a cluster of {cluster:?}, where the kernel requires {required:?}"
            ));
        }
        for (blocks, length) in config.grid.into_iter().zip(cluster) {
            if !blocks.is_multiple_of(length) {
                return refuse(format!(
                    "the grid {:?} is no multiple of the cluster {cluster:?}",
                    config.grid
                ));
            }
        }
        let most = self.max_cluster_blocks();
        if volume(cluster) > most.into() {
            return refuse(format!(
                "a cluster of {cluster:?}, where {most} blocks are allowed"
            ));
        }
        Ok(())
    }

    fn max_cluster_blocks(&self) -> u32 {
        let device = if self.allows_non_portable_cluster {
            self.limits.cluster_blocks
        } else {
            PORTABLE_CLUSTER_BLOCKS
        };
        device.min(self.kernel.max_cluster_blocks.unwrap_or(device))
    }

    /// Blocks can wait for each other only if the device holds all of them at once.
    fn check_all_resident(&self, config: Config) -> Result<()> {
        let threads = volume(config.block) as u32;
        let most = MULTIPROCESSORS * self.resident_blocks(threads, config.shared_bytes as usize)?;
        if volume(config.grid) > most.into() {
            return Err(Code::CooperativeLaunchTooLarge.because(format!(
                "a grid of {:?}, where the device holds {most} blocks",
                config.grid
            )));
        }
        Ok(())
    }
}

fn fits(size: [u32; 3], most: [u32; 3]) -> bool {
    (0..3).all(|axis| (1..=most[axis]).contains(&size[axis]))
}

fn no_such_attribute(attribute: i32) -> Error {
    Code::NotSupported.because(format!("the rig has no function attribute {attribute}"))
}
