//! What the device says about itself.

use std::ffi::CStr;

use crate::error::{Code, Result};

/// No real GPU has this name, so a program can tell where it runs.
pub const NAME: &CStr = c"kernelsmith stand-in";

pub const WARP_SIZE: u32 = 32;
pub const MAX_THREADS_PER_BLOCK: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// The shared memory that a block may have without asking for more.
pub const DEFAULT_SHARED_BYTES: u32 = 48 * 1024;
/// Few, so that a cooperative launch that fills the device is quick to run.
pub const MULTIPROCESSORS: u32 = 4;
pub const PORTABLE_CLUSTER_BLOCKS: u32 = 8;

/// The limits that differ between chips.
pub struct Limits {
    /// The most shared memory that a block can opt in to.
    pub shared_bytes: u32,
    /// What the system takes for itself, for each block.
    reserved_shared_bytes: u32,
    threads_per_multiprocessor: u32,
    blocks_per_multiprocessor: u32,
    /// The size of the largest cluster, portable or not. 0 if the chip has no clusters.
    pub cluster_blocks: u32,
}

impl Limits {
    pub fn of(chip: u32) -> Self {
        let (shared_kib, threads, blocks, cluster_blocks) = match chip {
            ..70 => (48, 2048, 32, 0),
            70..75 => (96, 2048, 32, 0),
            75..80 => (64, 1024, 16, 0),
            80 => (163, 2048, 32, 0),
            87 => (163, 1536, 16, 0),
            89 => (99, 1536, 24, 0),
            81..90 => (99, 1536, 16, 0),
            90..110 => (227, 2048, 32, 16),
            110..120 => (227, 1536, 24, 8),
            120.. => (99, 1536, 24, 8),
        };
        Self {
            shared_bytes: shared_kib * 1024,
            reserved_shared_bytes: if chip >= 80 { 1024 } else { 0 },
            threads_per_multiprocessor: threads,
            blocks_per_multiprocessor: blocks,
            cluster_blocks,
        }
    }

    fn shared_bytes_per_multiprocessor(&self) -> u32 {
        self.shared_bytes + self.reserved_shared_bytes
    }

    /// How many such blocks a multiprocessor holds at once. Registers are not counted: PTX does not tell them.
    pub fn resident_blocks(&self, threads: u32, shared_bytes: usize) -> u32 {
        let by_threads = self.threads_per_multiprocessor / threads.next_multiple_of(WARP_SIZE);
        let taken = shared_bytes.saturating_add(self.reserved_shared_bytes as usize);
        let by_memory = self.shared_bytes_per_multiprocessor() as usize / taken.max(1);
        self.blocks_per_multiprocessor
            .min(by_threads)
            .min(by_memory as u32)
    }
}

/// The value of a `CUdevice_attribute`.
pub fn attribute(chip: u32, attribute: i32) -> Result<u32> {
    const THREADS_PER_BLOCK: i32 = 1;
    const MAX_BLOCK_DIM_X: i32 = 2;
    const MAX_BLOCK_DIM_Z: i32 = 4;
    const MAX_GRID_DIM_X: i32 = 5;
    const MAX_GRID_DIM_Z: i32 = 7;
    const MAX_SHARED_MEMORY_PER_BLOCK: i32 = 8;
    const TOTAL_CONSTANT_MEMORY: i32 = 9;
    const THREADS_PER_WARP: i32 = 10;
    const MULTIPROCESSOR_COUNT: i32 = 16;
    const MAX_THREADS_PER_MULTIPROCESSOR: i32 = 39;
    const UNIFIED_ADDRESSING: i32 = 41;
    const COMPUTE_CAPABILITY_MAJOR: i32 = 75;
    const COMPUTE_CAPABILITY_MINOR: i32 = 76;
    const MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: i32 = 81;
    const MANAGED_MEMORY: i32 = 83;
    const CONCURRENT_MANAGED_ACCESS: i32 = 89;
    const COOPERATIVE_LAUNCH: i32 = 95;
    const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: i32 = 97;
    const MAX_BLOCKS_PER_MULTIPROCESSOR: i32 = 106;
    const RESERVED_SHARED_MEMORY_PER_BLOCK: i32 = 111;
    const MEMORY_POOLS_SUPPORTED: i32 = 115;
    const CLUSTER_LAUNCH: i32 = 120;
    const TENSOR_MAP_ACCESS_SUPPORTED: i32 = 127;
    let limits = Limits::of(chip);
    Ok(match attribute {
        THREADS_PER_BLOCK => MAX_THREADS_PER_BLOCK,
        MAX_BLOCK_DIM_X..=MAX_BLOCK_DIM_Z => MAX_BLOCK[(attribute - MAX_BLOCK_DIM_X) as usize],
        MAX_GRID_DIM_X..=MAX_GRID_DIM_Z => MAX_GRID[(attribute - MAX_GRID_DIM_X) as usize],
        MAX_SHARED_MEMORY_PER_BLOCK => DEFAULT_SHARED_BYTES,
        TOTAL_CONSTANT_MEMORY => 64 * 1024,
        THREADS_PER_WARP => WARP_SIZE,
        MULTIPROCESSOR_COUNT => MULTIPROCESSORS,
        MAX_THREADS_PER_MULTIPROCESSOR => limits.threads_per_multiprocessor,
        COMPUTE_CAPABILITY_MAJOR => chip / 10,
        COMPUTE_CAPABILITY_MINOR => chip % 10,
        MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => limits.shared_bytes_per_multiprocessor(),
        UNIFIED_ADDRESSING | MANAGED_MEMORY | CONCURRENT_MANAGED_ACCESS | COOPERATIVE_LAUNCH => 1,
        MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => limits.shared_bytes,
        MAX_BLOCKS_PER_MULTIPROCESSOR => limits.blocks_per_multiprocessor,
        RESERVED_SHARED_MEMORY_PER_BLOCK => limits.reserved_shared_bytes,
        MEMORY_POOLS_SUPPORTED => 0,
        CLUSTER_LAUNCH | TENSOR_MAP_ACCESS_SUPPORTED => u32::from(chip >= 90),
        _ => {
            let reason = format!("the rig has no device attribute {attribute}");
            return Err(Code::NotSupported.because(reason));
        }
    })
}
