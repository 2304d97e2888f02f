//! The types that generated launchers use. See [`include_launchers!`](crate::include_launchers).

use core::ffi::{CStr, c_void};
use core::fmt;
use core::marker::PhantomData;

use super::kernel::Kernel;
use super::module::SelectError;
use super::object::CodeObject;
use super::pack::PackError;

/// The address of a `T` on a device. The host cannot read through it.
#[repr(transparent)]
pub struct DevicePointer<T> {
    address: u64,
    target: PhantomData<fn() -> T>,
}

impl<T> DevicePointer<T> {
    /// The pointer with this address, as a driver gives it.
    pub const fn new(address: u64) -> Self {
        Self {
            address,
            target: PhantomData,
        }
    }

    /// The null pointer.
    pub const fn null() -> Self {
        Self::new(0)
    }

    /// The address.
    pub const fn address(self) -> u64 {
        self.address
    }
}

impl<T> Clone for DevicePointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePointer<T> {}

impl<T> fmt::Debug for DevicePointer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePointer({:#x})", self.address)
    }
}

/// Why a module was not loaded, or a kernel not launched. `E` is the driver's error.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum LaunchError<E = core::convert::Infallible> {
    /// No code suits the device.
    Select(SelectError),
    /// The code for this device lacks the kernel.
    #[non_exhaustive]
    MissingKernel {
        /// The name of its launcher.
        kernel: &'static str,
        /// The architecture of the code.
        arch: &'static str,
    },
    /// The block has more threads than the kernel's `__launch_bounds__` allow.
    #[non_exhaustive]
    BlockTooLarge {
        /// The kernel's name.
        kernel: &'static str,
        /// The threads in the block.
        threads: u64,
        /// The most that the kernel allows.
        bound: u32,
    },
    /// The kernel was compiled for one shape of block, as with `reqd_workgroup_size`, and this is another.
    #[non_exhaustive]
    WrongBlock {
        /// The kernel's name.
        kernel: &'static str,
        /// The block that was given.
        block: [u32; 3],
        /// The block that the kernel needs.
        required: [u32; 3],
    },
    /// The driver refused.
    Driver(E),
}

impl<E: fmt::Debug> fmt::Display for LaunchError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Select(error) => error.fmt(f),
            Self::MissingKernel { kernel, arch } => {
                write!(f, "the code for {arch} has no kernel `{kernel}`")
            }
            Self::BlockTooLarge {
                kernel,
                threads,
                bound,
            } => write!(
                f,
                "`{kernel}` allows {bound} threads in a block, and was given {threads}"
            ),
            Self::WrongBlock {
                kernel,
                block,
                required,
            } => write!(
                f,
                "`{kernel}` needs a block of {required:?}, and was given {block:?}"
            ),
            Self::Driver(error) => write!(f, "{error:?}"),
        }
    }
}

impl<E: fmt::Debug> fmt::Debug for LaunchError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<E: fmt::Debug> core::error::Error for LaunchError<E> {}

/// One kernel with its arguments, in the forms that launch APIs take. It has `COUNT` arguments in `SIZE` bytes.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
#[must_use = "this launches nothing by itself"]
pub struct Call<const COUNT: usize, const SIZE: usize> {
    bytes: [u8; SIZE],
    offsets: [usize; COUNT],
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
    pub fn __new(
        (kernel, symbol): (&'static Kernel, &'static CStr),
        offsets: [usize; COUNT],
    ) -> Self {
        Self {
            bytes: [0; SIZE],
            offsets,
            pointers: Pointers([core::ptr::null_mut(); COUNT]),
            symbol,
            kernel,
        }
    }

    #[doc(hidden)]
    pub fn __put(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// The name to look the function up by. HSA wants `.kd` after it.
    pub fn symbol(&self) -> &'static CStr {
        self.symbol
    }

    /// Fails if a block of this shape has more threads than the kernel allows, or is not the one that it needs.
    pub fn check_block(&self, block: [u32; 3]) -> Result<(), LaunchError> {
        __check_block(self.kernel, block)
    }

    /// A pointer to each argument, as `hipModuleLaunchKernel` and `cuLaunchKernel` take them. They point into `self`.
    pub fn pointers(&mut self) -> &mut [*mut c_void; COUNT] {
        let start = self.bytes.as_mut_ptr();
        self.pointers.0 = self.offsets.map(|offset| start.wrapping_add(offset).cast());
        &mut self.pointers.0
    }

    /// Writes the arguments as one buffer, as HSA takes them. See [`Kernel::pack`].
    pub fn pack<'b>(&self, buffer: &'b mut [u8]) -> Result<&'b mut [u8], PackError> {
        let args: [&[u8]; COUNT] = core::array::from_fn(|index| {
            let size = self.kernel.args().get(index).map_or(0, |arg| arg.size());
            self.bytes[self.offsets[index]..]
                .get(..size)
                .unwrap_or_default()
        });
        self.kernel.pack(buffer, &args)
    }
}

/// `symbols` are those that one kernel has in the module's objects. Each ends in a NUL.
#[doc(hidden)]
pub fn __find<E>(
    code: &'static CodeObject,
    symbols: &[&'static str],
    name: &'static str,
) -> Result<(&'static Kernel, &'static CStr), LaunchError<E>> {
    let kernels = code.kernels();
    for symbol in symbols {
        let wanted = symbol.trim_end_matches('\0');
        // The kernels are sorted by symbol.
        if let Ok(index) = kernels.binary_search_by(|kernel| kernel.name().cmp(wanted))
            && let Ok(symbol) = CStr::from_bytes_with_nul(symbol.as_bytes())
        {
            return Ok((&kernels[index], symbol));
        }
    }
    Err(LaunchError::MissingKernel {
        kernel: name,
        arch: code.arch(),
    })
}

#[doc(hidden)]
pub fn __check_block<E>(kernel: &'static Kernel, block: [u32; 3]) -> Result<(), LaunchError<E>> {
    let name = kernel.other_names.first().copied().unwrap_or(kernel.name());
    if let Some(required) = kernel.required_block
        && required != block
    {
        return Err(LaunchError::WrongBlock {
            kernel: name,
            block,
            required,
        });
    }
    let threads = block
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul);
    match kernel.resources().max_threads {
        Some(bound) if threads > bound.into() => Err(LaunchError::BlockTooLarge {
            kernel: name,
            threads,
            bound,
        }),
        _ => Ok(()),
    }
}
