//! The arguments of one launch, for any API.

use core::ffi::{CStr, c_void};

use super::checks::__check_block;
use super::error::LaunchError;
use super::tables::__Kernel;
use crate::embedded::kernel::Kernel;
use crate::embedded::object::CodeObject;
use crate::embedded::pack::PackError;

/// One kernel with its arguments, in the forms that launch APIs take. It has `COUNT` arguments in `SIZE` bytes.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
#[must_use = "this launches nothing by itself"]
pub struct Call<const COUNT: usize, const SIZE: usize> {
    bytes: [u8; SIZE],
    args: &'static [(usize, &'static [(usize, usize)])],
    pointers: Pointers<COUNT>,
    symbol: &'static CStr,
    kernel: &'static Kernel,
}

/// Where [`Call::pointers`] keeps its result, so that the borrow checker ties it to the call.
#[derive(Clone, Debug)]
struct Pointers<const COUNT: usize>([*mut c_void; COUNT]);

// SAFETY: nothing reads them but the caller of `Call::pointers`, which writes them anew each time.
unsafe impl<const COUNT: usize> Send for Pointers<COUNT> {}
// SAFETY: as above, and that method needs `&mut`.
unsafe impl<const COUNT: usize> Sync for Pointers<COUNT> {}

impl<const COUNT: usize, const SIZE: usize> Call<COUNT, SIZE> {
    #[doc(hidden)]
    pub fn __new(code: &'static CodeObject, entry: &__Kernel) -> Result<Self, LaunchError> {
        let (kernel, symbol) = entry.find(code)?;
        Ok(Self {
            bytes: [0; SIZE],
            args: entry.args,
            pointers: Pointers([core::ptr::null_mut(); COUNT]),
            symbol,
            kernel,
        })
    }

    /// `T` must be the argument's type.
    #[doc(hidden)]
    pub fn __put<T: Copy>(&mut self, index: usize, value: &T) {
        let (offset, ranges) = self.args[index];
        for &(start, end) in ranges {
            assert!(start <= end && end <= size_of::<T>());
            // SAFETY: these bytes lie within the value, and the generator lists none that is padding.
            let data = unsafe {
                core::slice::from_raw_parts(
                    core::ptr::from_ref(value).cast::<u8>().add(start),
                    end - start,
                )
            };
            self.bytes[offset + start..offset + end].copy_from_slice(data);
        }
    }

    /// The name to look the function up by. HSA wants `.kd` after it.
    pub fn symbol(&self) -> &'static CStr {
        self.symbol
    }

    /// The kernel that is called. It tells whether the launch must be cooperative, or in clusters.
    pub fn kernel(&self) -> &'static Kernel {
        self.kernel
    }

    /// Fails if a block of this shape has more threads than the kernel allows, or is not the one that it needs.
    pub fn check_block(&self, block: [u32; 3]) -> Result<(), LaunchError> {
        __check_block(self.kernel, block)
    }

    /// A pointer to each argument, as `hipModuleLaunchKernel` and `cuLaunchKernel` take them. They point into `self`.
    pub fn pointers(&mut self) -> &mut [*mut c_void; COUNT] {
        let start = self.bytes.as_mut_ptr();
        self.pointers.0 =
            core::array::from_fn(|index| start.wrapping_add(self.args[index].0).cast());
        &mut self.pointers.0
    }

    /// Writes the arguments as one buffer, as HSA takes them. See [`Kernel::pack`].
    pub fn pack<'b>(&self, buffer: &'b mut [u8]) -> Result<&'b mut [u8], PackError> {
        let args: [&[u8]; COUNT] = core::array::from_fn(|index| {
            let size = self.kernel.args().get(index).map_or(0, |arg| arg.size());
            self.bytes[self.args[index].0..]
                .get(..size)
                .unwrap_or_default()
        });
        self.kernel.pack(buffer, &args)
    }
}
