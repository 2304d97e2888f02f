//! What was read back from the objects. These are the build-time twins of the run-time types.

use std::path::PathBuf;

use crate::{ArgKind, Format, Resources};

/// A module, as `build.rs` sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModuleInfo {
    /// See [`Module::name`](crate::Module::name).
    pub name: String,
    /// One per architecture.
    pub objects: Vec<ObjectInfo>,
}

/// A code object, as `build.rs` sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectInfo {
    /// The file that holds it.
    pub path: PathBuf,
    /// See [`CodeObject::arch`](crate::CodeObject::arch).
    pub arch: String,
    /// The kind of file.
    pub format: Format,
    /// Sorted by name.
    pub kernels: Vec<KernelInfo>,
    /// The symbols of the variables that a loader can look up.
    pub(crate) variables: Vec<String>,
    /// Facts that only one vendor has. A key may repeat.
    pub(crate) properties: Vec<(String, String)>,
    /// Whether it was made elsewhere, and so not by the builder's toolchain.
    pub(crate) is_foreign: bool,
}

impl ObjectInfo {
    /// An object whose `path` is yet to be set, as readers return it.
    pub(crate) fn new(
        arch: impl Into<String>,
        format: Format,
        mut kernels: Vec<KernelInfo>,
    ) -> Self {
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            path: PathBuf::new(),
            arch: arch.into(),
            format,
            kernels,
            variables: Vec::new(),
            properties: Vec::new(),
            is_foreign: false,
        }
    }
}

/// A kernel, as `build.rs` sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// See [`Kernel::name`](crate::Kernel::name).
    pub name: String,
    /// See [`Kernel::args`](crate::Kernel::args).
    pub args: Vec<ArgInfo>,
    /// See [`Kernel::arg_buffer_size`](crate::Kernel::arg_buffer_size).
    pub arg_buffer_size: u32,
    /// What the kernel takes from the device.
    pub resources: Resources,
    /// See [`PackError::UnknownOffsets`](crate::PackError::UnknownOffsets).
    pub(crate) offsets_unknown: bool,
    /// The only shape of a block that the kernel takes.
    pub(crate) required_block: Option<[u32; 3]>,
    /// See [`Kernel::needs_cooperative_launch`](crate::Kernel::needs_cooperative_launch).
    pub(crate) needs_cooperative: bool,
    /// See [`Kernel::required_cluster`](crate::Kernel::required_cluster).
    pub(crate) required_cluster: Option<[u32; 3]>,
    /// Whether the kernel runs only in clusters, and leaves their size to the launch.
    pub(crate) needs_cluster_size: bool,
    /// The name from `instantiate`, then the C++ name without and with its parameters.
    pub(crate) other_names: Vec<String>,
}

impl KernelInfo {
    /// The name for messages.
    pub(crate) fn display_name(&self) -> &str {
        self.other_names.first().unwrap_or(&self.name)
    }
}

impl Resources {
    /// The fields' names in stored facts, in the order of [`Self::to_array`].
    pub(crate) const NAMES: [&str; 7] = [
        "registers",
        "scalar-registers",
        "shared-memory",
        "stack",
        "spills",
        "max-threads",
        "dynamic-stack",
    ];

    pub(crate) const fn to_array(self) -> [Option<u32>; 7] {
        let dynamic = if self.dynamic_stack { Some(1) } else { None };
        [
            self.registers,
            self.scalar_registers,
            self.shared_memory,
            self.stack,
            self.spills,
            self.max_threads,
            dynamic,
        ]
    }
}

/// A kernel's argument, as `build.rs` sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgInfo {
    /// The name in the source, which compilers mostly leave out.
    pub name: Option<String>,
    /// See [`Arg::offset`](crate::Arg::offset).
    pub offset: u32,
    /// The size in bytes.
    pub size: u32,
    /// How it is passed.
    pub kind: ArgKind,
}

/// All that one builder made. A prebuilt manifest stores exactly this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Product {
    /// The compiler and its version, as in `nvcc 13.0.88`.
    pub toolchain: String,
    /// The architectures, spelled as in the objects. Each becomes a `kernelsmith_arch` cfg.
    pub archs: Vec<String>,
    /// What is embedded. Their files lie in the builder's directory.
    pub modules: Vec<ModuleInfo>,
    /// Code that is linked and not embedded. Budgets apply to it too.
    pub linked: Vec<ObjectInfo>,
    /// More files in the builder's directory that the user gets, such as side files.
    pub other_files: Vec<PathBuf>,
    /// The static or shared library for the host, if one was made. It also is in one of the lists above.
    pub library: Option<PathBuf>,
    /// The static library and what its compiler links with it, as `rustc-link-lib` takes them.
    pub link_libs: Vec<String>,
    /// What those and the link flags come to on this machine. A manifest leaves it out.
    pub cargo_link: CargoLink,
    /// Further cfgs, by name and value. [`Backend::cfg_names`](super::Backend::cfg_names) declares them.
    pub cfgs: Vec<(String, String)>,
}

/// The values of Cargo's `rustc-link-search`, `rustc-link-lib` and `rustc-link-arg`, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CargoLink {
    pub dirs: Vec<PathBuf>,
    pub libraries: Vec<String>,
    pub arguments: Vec<String>,
}

impl Product {
    pub fn objects(&self) -> impl Iterator<Item = &ObjectInfo> {
        self.modules
            .iter()
            .flat_map(|module| &module.objects)
            .chain(&self.linked)
    }

    /// Every file, once.
    pub fn files(&self) -> Vec<PathBuf> {
        let paths = self
            .objects()
            .map(|object| &object.path)
            .chain(&self.other_files)
            .chain(&self.library);
        crate::util::text::unique(paths.cloned())
    }

    pub fn objects_mut(&mut self) -> impl Iterator<Item = &mut ObjectInfo> {
        self.modules
            .iter_mut()
            .flat_map(|module| &mut module.objects)
            .chain(&mut self.linked)
    }

    pub fn map_paths(&mut self, change: impl Fn(&std::path::Path) -> PathBuf) {
        for object in self.objects_mut() {
            object.path = change(&object.path);
        }
        for path in self.other_files.iter_mut().chain(&mut self.library) {
            *path = change(path);
        }
    }
}

/// rustc cannot embed more.
pub(crate) const MAX_OBJECT_SIZE: u64 = 2 << 30;
