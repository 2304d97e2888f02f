//! Where and how a kernel runs.

use std::ffi::c_void;

/// A `CUstream`, a `cudaStream_t` or a `hipStream_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(pub(super) *mut c_void);

// SAFETY: both drivers let any thread use a stream.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    /// The null stream.
    pub const DEFAULT: Self = Self(std::ptr::null_mut());

    /// The stream behind a handle of your binding's.
    ///
    /// # Safety
    ///
    /// Whenever the result is used, the handle must be alive, and belong to the device that the module was loaded for.
    pub const unsafe fn from_raw<T>(handle: *mut T) -> Self {
        Self(handle.cast())
    }
}

/// The shape and the mode of a launch.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Launch {
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) shared_bytes: u32,
    pub(super) is_cooperative: bool,
    pub(super) cluster: Option<[u32; 3]>,
    pub(super) is_programmatic: bool,
}

impl Launch {
    /// The blocks in the grid, and the threads in each block.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            shared_bytes: 0,
            is_cooperative: false,
            cluster: None,
            is_programmatic: false,
        }
    }

    /// Gives each block this many bytes of dynamic shared memory.
    pub const fn shared_memory(mut self, bytes: u32) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// Has all blocks run at once, so that they can wait for each other.
    ///
    /// A kernel that calls `this_grid().sync()` gets this without being asked.
    pub const fn cooperative(mut self) -> Self {
        self.is_cooperative = true;
        self
    }

    /// Groups the blocks into clusters of this many. It needs compute capability 9.0, and is an error on AMD.
    pub const fn cluster(mut self, blocks: [u32; 3]) -> Self {
        self.cluster = Some(blocks);
        self
    }

    /// Lets the kernel start before the one ahead of it on the stream has ended. On AMD it waits all the same.
    ///
    /// The kernel must call `cudaGridDependencySynchronize()` before it reads what that one writes.
    pub const fn programmatic(mut self) -> Self {
        self.is_programmatic = true;
        self
    }
}
