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

    /// The same address, as that of another type.
    pub const fn cast<U>(self) -> DevicePointer<U> {
        DevicePointer::new(self.address)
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

impl<T> Default for DevicePointer<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> fmt::Debug for DevicePointer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePointer({:#x})", self.address)
    }
}

/// Names `__half` as a generic argument of a raw launcher, whose values are bits in a `u16`.
#[derive(Clone, Copy, Debug)]
pub enum F16 {}

/// Likewise for bfloat16.
#[derive(Clone, Copy, Debug)]
pub enum Bf16 {}

/// The name of a device's variable that holds a `T`.
pub struct VariableSymbol<T> {
    symbol: &'static CStr,
    value: PhantomData<fn() -> T>,
}

impl<T> VariableSymbol<T> {
    /// The name to look it up by, as with `hipModuleGetGlobal` or `cuModuleGetGlobal`.
    pub fn symbol(&self) -> &'static CStr {
        self.symbol
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        size_of::<T>()
    }

    /// The address that the driver gave for it, with its type.
    pub fn at(&self, address: u64) -> DevicePointer<T> {
        DevicePointer::new(address)
    }
}

impl<T> fmt::Debug for VariableSymbol<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VariableSymbol({:?})", self.symbol)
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
    /// The code for this device lacks the variable.
    #[non_exhaustive]
    MissingVariable {
        /// Its name in the source.
        variable: &'static str,
        /// The architecture of the code.
        arch: &'static str,
    },
    /// A family has no instance for the values that were given.
    #[non_exhaustive]
    NotInFamily {
        /// The family's name.
        family: &'static str,
        /// The first parameter whose value leaves no instance.
        parameter: &'static str,
        /// That value, or the nearest that an `i64` holds.
        value: i64,
        /// The values of each instance that has the given types, in words.
        built: &'static str,
    },
    /// The grid does not divide into the kernel's clusters, or the launch names another cluster than the kernel does.
    #[non_exhaustive]
    WrongCluster {
        /// The kernel's name.
        kernel: &'static str,
        /// The grid that was given.
        grid: [u32; 3],
        /// The blocks in a cluster, by the kernel if it says so and otherwise by the launch.
        cluster: [u32; 3],
    },
    /// The kernel runs only in clusters and leaves their size to the launch, which names none.
    #[non_exhaustive]
    MissingCluster {
        /// The kernel's name.
        kernel: &'static str,
    },
    /// A buffer does not start where the parameter's type must.
    #[non_exhaustive]
    Misaligned {
        /// The parameter's name.
        parameter: &'static str,
        /// The alignment that it needs, in bytes.
        alignment: usize,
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
            Self::MissingVariable { variable, arch } => {
                write!(f, "the code for {arch} has no variable `{variable}`")?;
                if arch.starts_with("gfx") {
                    f.write_str(": keep it with `export_symbol` in the build script")?;
                }
                Ok(())
            }
            Self::NotInFamily {
                family,
                parameter,
                value,
                built,
            } => write!(
                f,
                "`{family}` was not built for {parameter} = {value} with these arguments, only for {built}"
            ),
            Self::WrongCluster {
                kernel,
                grid,
                cluster,
            } if divides(*cluster, *grid) => {
                write!(
                    f,
                    "`{kernel}` is compiled for clusters of {cluster:?}, and was given others"
                )
            }
            Self::WrongCluster {
                kernel,
                grid,
                cluster,
            } => write!(
                f,
                "the grid {grid:?} of `{kernel}` does not divide into clusters of {cluster:?}"
            ),
            Self::MissingCluster { kernel } => {
                write!(
                    f,
                    "`{kernel}` runs only in clusters: give their size with `Launch::cluster`"
                )
            }
            Self::Misaligned {
                parameter,
                alignment,
            } => {
                write!(
                    f,
                    "the buffer for `{parameter}` must start at a multiple of {alignment} bytes"
                )
            }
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

/// What generated code knows of a kernel.
#[doc(hidden)]
#[derive(Debug)]
pub struct __Kernel {
    pub name: &'static str,
    /// Those that it has in the module's objects. Each ends in a NUL.
    pub symbols: &'static [&'static str],
    /// For a [`Call`], each argument's offset, and the start and the end of each run of its bytes that is no padding.
    pub args: &'static [(usize, &'static [(usize, usize)])],
}

impl __Kernel {
    pub fn find<E>(
        &self,
        code: &'static CodeObject,
    ) -> Result<(&'static Kernel, &'static CStr), LaunchError<E>> {
        let kernels = code.kernels();
        for symbol in self.symbols {
            let wanted = symbol.trim_end_matches('\0');
            // The kernels are sorted by symbol.
            if let Ok(index) = kernels.binary_search_by(|kernel| kernel.name().cmp(wanted))
                && let Ok(symbol) = CStr::from_bytes_with_nul(symbol.as_bytes())
            {
                return Ok((&kernels[index], symbol));
            }
        }
        Err(LaunchError::MissingKernel {
            kernel: self.name,
            arch: code.arch(),
        })
    }
}

/// What generated code knows of a variable.
#[doc(hidden)]
#[derive(Debug)]
pub struct __Variable {
    pub name: &'static str,
    /// The architecture of each object that has it, and its symbol there, which ends in a NUL.
    pub symbols: &'static [(&'static str, &'static str)],
}

impl __Variable {
    pub fn find<T, E>(
        &self,
        code: &'static CodeObject,
    ) -> Result<VariableSymbol<T>, LaunchError<E>> {
        for (arch, symbol) in self.symbols {
            if *arch == code.arch()
                && let Ok(symbol) = CStr::from_bytes_with_nul(symbol.as_bytes())
            {
                let value = PhantomData;
                return Ok(VariableSymbol { symbol, value });
            }
        }
        Err(LaunchError::MissingVariable {
            variable: self.name,
            arch: code.arch(),
        })
    }
}

/// The instances of a family that have the same types.
#[doc(hidden)]
#[derive(Debug)]
pub struct __Instances {
    /// Each one's values, and its index among the module's kernels.
    pub kernels: &'static [(&'static [i128], usize)],
    pub in_words: &'static str,
}

impl __Instances {
    /// The index of the kernel with these values. `names` are those of the values' parameters.
    pub fn choose<E>(
        &self,
        family: &'static str,
        names: &[&'static str],
        values: &[i128],
    ) -> Result<usize, LaunchError<E>> {
        // The most leading values that any instance has.
        let mut matched = 0;
        for (own, index) in self.kernels {
            if *own == values {
                return Ok(*index);
            }
            matched = matched.max(
                own.iter()
                    .zip(values)
                    .take_while(|(own, given)| own == given)
                    .count(),
            );
        }
        let given = values.get(matched).copied().unwrap_or_default();
        Err(LaunchError::NotInFamily {
            family,
            parameter: names.get(matched).copied().unwrap_or_default(),
            value: given.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
            built: self.in_words,
        })
    }
}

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

fn divides(cluster: [u32; 3], grid: [u32; 3]) -> bool {
    grid.iter()
        .zip(cluster)
        .all(|(blocks, side)| blocks.is_multiple_of(side))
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
