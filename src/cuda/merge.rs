//! From the cubins and PTX in one file to one object for each architecture.

use std::collections::{BTreeMap, BTreeSet};

use super::arg_layouts::mark_disagreements;
use super::properties::{Compression, DECOMPRESSED, FULL_FACTS, KERNELS, Properties};
use crate::Format;
use crate::embedded::cuda::Arch;
use crate::embedded::runtime::{COMPRESSION, CUDA_RELEASE, PTX_ISA, ZSTD};
use crate::product::ObjectInfo;

const HIDDEN: &str = "unknown (compressed)";

/// One object for each architecture, oldest first.
pub(crate) fn merge(mut objects: Vec<ObjectInfo>, format: Format) -> Vec<ObjectInfo> {
    mark_disagreements(&mut objects);
    share_cooperative_kernels(&mut objects);
    let mut by_arch = BTreeMap::<_, Vec<ObjectInfo>>::new();
    for object in objects {
        by_arch
            .entry(Arch::parse(&object.arch))
            .or_default()
            .push(object);
    }
    let groups = by_arch.into_values();
    groups.map(|parts| merge_one_arch(parts, format)).collect()
}

/// Grid barriers are not recognized in machine code below 7.0, so a kernel has one if any of its code shows one.
pub(super) fn share_cooperative_kernels(objects: &mut [ObjectInfo]) {
    let mut cooperative = BTreeSet::new();
    for kernel in objects.iter().flat_map(|object| &object.kernels) {
        if kernel.needs_cooperative {
            cooperative.insert(kernel.name.clone());
        }
    }
    for kernel in objects.iter_mut().flat_map(|object| &mut object.kernels) {
        kernel.needs_cooperative = cooperative.contains(&kernel.name);
    }
}

fn merge_one_arch(parts: Vec<ObjectInfo>, format: Format) -> ObjectInfo {
    let arch = parts[0].arch.clone();
    let mut properties = Properties::default();
    let mut kernels = Vec::new();
    let mut variables = Vec::new();
    for part in parts {
        properties = properties.join(Properties::of(&part));
        kernels.extend(part.kernels);
        variables.extend(part.variables);
    }
    // This sorts the kernels by name. A kernel that several parts have is listed once.
    let mut object = ObjectInfo::new(arch, format, kernels);
    object.kernels.dedup_by(|repeated, kept| {
        if repeated.name != kept.name {
            return false;
        }
        kept.offsets_unknown |= repeated.offsets_unknown;
        // Any of the copies may be the one that runs.
        let used = &mut kept.resources;
        used.spills = used.spills.max(repeated.resources.spills);
        used.shared_memory = used.shared_memory.max(repeated.resources.shared_memory);
        true
    });
    object.variables = variables;
    properties.store_in(&mut object);
    object
}

impl Properties {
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
        if self.is_zstd {
            object.properties.push((COMPRESSION.into(), ZSTD.into()));
        }
        let (name, value) = FULL_FACTS;
        object.properties.push((name.into(), value.into()));
    }

    /// The properties of code that is loaded together, which needs the driver that its newest part needs.
    pub fn join(self, other: Self) -> Self {
        Self {
            compression: self.compression.max(other.compression),
            is_zstd: self.is_zstd || other.is_zstd,
            ptx_isa: self.ptx_isa.max(other.ptx_isa),
            cuda_release: self.cuda_release.max(other.cuda_release),
        }
    }
}
