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
    symbol: &'static CStr,
    kernel: &'static Kernel,
}

impl<const COUNT: usize, const SIZE: usize> Call<COUNT, SIZE> {
    #[doc(hidden)]
    pub fn __new(kernel: &'static Kernel, symbol: &'static CStr, offsets: [usize; COUNT]) -> Self {
        Self {
            bytes: [0; SIZE],
            offsets,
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

    /// Fails if a block of this shape has more threads than the kernel allows.
    pub fn check_block(&self, block: [u32; 3]) -> Result<(), LaunchError> {
        __check_block(self.kernel, block)
    }

    /// A pointer to each argument, as `hipModuleLaunchKernel` and `cuLaunchKernel` take them. They point into `self`.
    pub fn pointers(&mut self) -> [*mut c_void; COUNT] {
        let start = self.bytes.as_mut_ptr();
        self.offsets.map(|offset| start.wrapping_add(offset).cast())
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

#[doc(hidden)]
pub fn __find<E>(
    code: &'static CodeObject,
    symbol: &str,
    name: &'static str,
) -> Result<&'static Kernel, LaunchError<E>> {
    // The kernels are sorted by symbol.
    let found = code
        .kernels()
        .binary_search_by(|kernel| kernel.name().cmp(symbol));
    found
        .map(|index| &code.kernels()[index])
        .map_err(|_| LaunchError::MissingKernel {
            kernel: name,
            arch: code.arch(),
        })
}

#[doc(hidden)]
pub fn __check_block<E>(kernel: &'static Kernel, block: [u32; 3]) -> Result<(), LaunchError<E>> {
    let threads = block
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul);
    match kernel.resources().max_threads {
        Some(bound) if threads > bound.into() => {
            let kernel = kernel.other_names.first().copied().unwrap_or(kernel.name());
            Err(LaunchError::BlockTooLarge {
                kernel,
                threads,
                bound,
            })
        }
        _ => Ok(()),
    }
}
