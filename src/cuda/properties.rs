//! The properties of NVIDIA objects. Prebuilt manifests hold them, so no name or value can change.

use crate::embedded::runtime::{CUDA_RELEASE, PTX_ISA, Version};
use crate::product::ObjectInfo;

/// Only an object whose code is compressed has this property. Its value is one of the next two.
const KERNELS: &str = "kernels";
const HIDDEN: &str = "unknown (compressed)";
const DECOMPRESSED: &str = "decompressed";

/// The properties of one object.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Properties {
    pub compression: Compression,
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
                (PTX_ISA, version) => properties.ptx_isa = Version::parse(version),
                (CUDA_RELEASE, version) => properties.cuda_release = Version::parse(version),
                _ => {}
            }
        }
        properties
    }

    /// Replaces the object's properties.
    pub fn store_in(self, object: &mut ObjectInfo) {
        object.properties.clear();
        match self.compression {
            Compression::None => {}
            Compression::Decompressed => object
                .properties
                .push((KERNELS.into(), DECOMPRESSED.into())),
            Compression::HidesKernels => object.properties.push((KERNELS.into(), HIDDEN.into())),
        }
        for (name, version) in [(PTX_ISA, self.ptx_isa), (CUDA_RELEASE, self.cuda_release)] {
            if let Some(version) = version {
                object.properties.push((name.into(), version.to_string()));
            }
        }
    }

    /// The properties of code that is loaded together, which needs the driver that its newest part needs.
    pub fn join(self, other: Self) -> Self {
        Self {
            compression: self.compression.max(other.compression),
            ptx_isa: self.ptx_isa.max(other.ptx_isa),
            cuda_release: self.cuda_release.max(other.cuda_release),
        }
    }
}

pub(crate) fn hides_kernels(object: &ObjectInfo) -> bool {
    Properties::of(object).compression == Compression::HidesKernels
}
