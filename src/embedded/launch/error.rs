//! The error of every launcher.

use core::fmt;

use crate::embedded::module::SelectError;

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
                    f.write_str(": it must not be local to its file, and raw launchers need `export_symbol`")?;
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

/// Whether a grid is made of whole clusters.
pub(super) fn divides(cluster: [u32; 3], grid: [u32; 3]) -> bool {
    grid.iter()
        .zip(cluster)
        .all(|(blocks, side)| blocks.is_multiple_of(side))
}
