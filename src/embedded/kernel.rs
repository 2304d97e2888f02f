//! A kernel's signature and resources, as read back from its object.

/// An entry point that a driver can launch.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    name: &'static str,
    args: &'static [Arg],
    arg_buffer_size: u32,
    resources: Resources,
    pub(super) offsets_unknown: bool,
    pub(super) required_block: Option<[u32; 3]>,
    pub(super) required_cluster: Option<[u32; 3]>,
    pub(super) needs_cluster_size: bool,
    pub(super) needs_cooperative: bool,
    pub(super) other_names: &'static [&'static str],
}

impl Kernel {
    #[doc(hidden)]
    pub const fn __new(
        name: &'static str,
        args: &'static [Arg],
        arg_buffer_size: u32,
        limits: [Option<u32>; 7],
    ) -> Self {
        Self {
            name,
            args,
            arg_buffer_size,
            resources: Resources::from_array(limits),
            offsets_unknown: false,
            required_block: None,
            required_cluster: None,
            needs_cluster_size: false,
            needs_cooperative: false,
            other_names: &[],
        }
    }

    #[doc(hidden)]
    pub const fn __with_names(self, other_names: &'static [&'static str]) -> Self {
        Self {
            other_names,
            ..self
        }
    }

    #[doc(hidden)]
    pub const fn __with_unknown_offsets(self) -> Self {
        Self {
            offsets_unknown: true,
            ..self
        }
    }

    #[doc(hidden)]
    pub const fn __with_required_block(self, block: [u32; 3]) -> Self {
        Self {
            required_block: Some(block),
            ..self
        }
    }

    #[doc(hidden)]
    pub const fn __with_required_cluster(self, cluster: [u32; 3]) -> Self {
        Self {
            required_cluster: Some(cluster),
            ..self
        }
    }

    #[doc(hidden)]
    pub const fn __with_cluster_size_needed(self) -> Self {
        Self {
            needs_cluster_size: true,
            ..self
        }
    }

    #[doc(hidden)]
    pub const fn __with_cooperative_launch(self) -> Self {
        Self {
            needs_cooperative: true,
            ..self
        }
    }

    /// The symbol to ask the driver for: mangled if it is C++, and without AMD's `.kd`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The arguments that the caller passes, in order. AMD's hidden arguments are not among them.
    pub const fn args(&self) -> &'static [Arg] {
        self.args
    }

    /// The size in bytes of the argument buffer, with the room for hidden arguments.
    pub const fn arg_buffer_size(&self) -> usize {
        self.arg_buffer_size as usize
    }

    /// What the kernel takes from the device.
    pub const fn resources(&self) -> Resources {
        self.resources
    }

    /// Whether this kernel synchronizes the grid, as with `this_grid().sync()`, so that a plain launch fails.
    ///
    /// It is read from the code. Below `sm_70`, only PTX in the same file shows it. On AMD, it does not show in a
    /// kernel that is not optimized, or that calls through a pointer.
    pub const fn needs_cooperative_launch(&self) -> bool {
        self.needs_cooperative
    }

    /// The blocks in each cluster, if this CUDA kernel fixes them with `__cluster_dims__`.
    pub const fn required_cluster(&self) -> Option<[u32; 3]> {
        self.required_cluster
    }

    /// Whether this CUDA kernel runs only in clusters, and leaves their size to the launch: `__cluster_dims__()`.
    pub const fn needs_cluster_size(&self) -> bool {
        self.needs_cluster_size
    }
}

/// One argument's place in a kernel's argument buffer.
#[derive(Clone, Copy, Debug)]
pub struct Arg {
    name: Option<&'static str>,
    offset: u32,
    size: u32,
    kind: ArgKind,
}

impl Arg {
    #[doc(hidden)]
    pub const fn __new(name: Option<&'static str>, offset: u32, size: u32, kind: ArgKind) -> Self {
        Self {
            name,
            offset,
            size,
            kind,
        }
    }

    /// The name in the source, which compilers mostly leave out.
    pub const fn name(&self) -> Option<&'static str> {
        self.name
    }

    /// The distance in bytes from the start of the buffer.
    ///
    /// It does not hold on every device for a kernel that [`Kernel::pack`] refuses with
    /// [`PackError::UnknownOffsets`](crate::PackError::UnknownOffsets).
    pub const fn offset(&self) -> usize {
        self.offset as usize
    }

    /// The size in bytes.
    pub const fn size(&self) -> usize {
        self.size as usize
    }

    /// How it is passed.
    pub const fn kind(&self) -> ArgKind {
        self.kind
    }
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgKind {
    /// A scalar or a struct.
    Value,
    /// A pointer to device memory.
    Pointer,
    /// A pointer to shared memory whose size is given at launch.
    SharedPointer,
    /// Something else, such as an image, or the format does not say.
    Other,
}

/// What a kernel takes from the device. A field is `None` when the format does not hold it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Registers per thread; on AMD, vector registers.
    pub registers: Option<u32>,
    /// AMD's scalar registers per wave.
    pub scalar_registers: Option<u32>,
    /// Bytes of statically sized shared memory (AMD: LDS) per block, without what NVIDIA's driver reserves.
    pub shared_memory: Option<u32>,
    /// Bytes of private memory, or stack, per thread.
    pub stack: Option<u32>,
    /// On AMD, the registers spilled to memory. On NVIDIA, the bytes of spill stores that `ptxas -v` reports for the
    /// kernel and for the functions that it calls.
    pub spills: Option<u32>,
    /// The largest block that the kernel was compiled for.
    pub max_threads: Option<u32>,
    /// Whether the stack can outgrow [`Self::stack`], through recursion or `alloca`.
    pub dynamic_stack: bool,
}

impl Resources {
    pub(crate) const fn from_array(values: [Option<u32>; 7]) -> Self {
        let [
            registers,
            scalar_registers,
            shared_memory,
            stack,
            spills,
            max_threads,
            dynamic,
        ] = values;
        Self {
            registers,
            scalar_registers,
            shared_memory,
            stack,
            spills,
            max_threads,
            dynamic_stack: dynamic.is_some(),
        }
    }
}
