//! The properties of NVIDIA objects. Prebuilt manifests hold them, so no name or value can change.

use crate::embedded::cuda::Arch;
use crate::embedded::runtime::{COMPRESSION, CUDA_RELEASE, PTX_ISA, Version, ZSTD};
use crate::product::ObjectInfo;

/// Only an object whose code is compressed has this property. Any value but [`DECOMPRESSED`] means that its kernels are not listed.
pub(super) const KERNELS: &str = "kernels";
pub(super) const DECOMPRESSED: &str = "decompressed";
/// An object without this property was recorded with no spills and no needs of a launch, and its kernels' shared memory
/// includes what the system reserves.
pub(super) const FULL_FACTS: (&str, &str) = ("facts", "2");

/// The properties of one object.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Properties {
    pub compression: Compression,
    /// Whether the driver must decompress zstd to load the code.
    pub is_zstd: bool,
    /// The `.version` of the PTX from which the kernels were read.
    pub ptx_isa: Option<Version>,
    /// The toolkit that made the machine code.
    pub cuda_release: Option<Version>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Compression {
    #[default]
    None,
    Decompressed,
    /// Some code was left compressed, so its kernels are not listed.
    HidesKernels,
}

impl Properties {
    pub fn of(object: &ObjectInfo) -> Self {
        let mut properties = Self::default();
        for (name, value) in &object.properties {
            match (name.as_str(), value.as_str()) {
                (KERNELS, DECOMPRESSED) => properties.compression = Compression::Decompressed,
                (KERNELS, _) => properties.compression = Compression::HidesKernels,
                (COMPRESSION, ZSTD) => properties.is_zstd = true,
                (PTX_ISA, version) => properties.ptx_isa = Version::parse(version),
                (CUDA_RELEASE, version) => properties.cuda_release = Version::parse(version),
                _ => {}
            }
        }
        properties
    }
}

/// From 9.0 on, a linked kernel's shared memory starts with 1 KiB for the system, which `ptxas -v` does not count.
pub(super) fn without_reserved_shared_memory(arch: Arch, section_size: u32) -> u32 {
    if arch.number >= 90 {
        section_size.saturating_sub(1024)
    } else {
        section_size
    }
}

pub(crate) fn hides_kernels(object: &ObjectInfo) -> bool {
    Properties::of(object).compression == Compression::HidesKernels
}
