//! When the offsets of a kernel's arguments can be relied on.

use std::collections::{HashMap, HashSet};

use crate::embedded::cuda::Arch;
use crate::product::{KernelInfo, ObjectInfo};

/// The driver gets the whole file and makes its own selection. So a kernel's offsets are unknown when the code from
/// which it chooses for one device has more than one layout.
///
/// Machine code of two major versions never serves one device, and the driver prefers machine code to PTX as
/// `select` does. Those may differ.
pub(crate) fn mark_disagreements(objects: &mut [ObjectInfo]) {
    let mut first_seen = HashMap::new();
    let mut disputed = HashSet::new();
    for object in objects.iter() {
        let major = machine_code_major(object);
        for kernel in &object.kernels {
            let first = *first_seen.entry((major, &kernel.name)).or_insert(kernel);
            if !have_same_layout(first, kernel) {
                disputed.insert((major, kernel.name.clone()));
            }
        }
    }
    if disputed.is_empty() {
        return;
    }
    for object in objects {
        let major = machine_code_major(object);
        for kernel in &mut object.kernels {
            kernel.offsets_unknown |= disputed.contains(&(major, kernel.name.clone()));
        }
    }
}

/// Whether the chips that run PTX for `arch` disagree on the place of an argument with this alignment.
///
/// From 7.0 to 9.0, ptxas aligns an argument within the constant bank, where the arguments start at a multiple of
/// 16 that differs from chip to chip. From 10.0 on it aligns within the argument buffer, as the PTX reads.
pub(crate) fn offsets_depend_on_chip(arch: Arch, alignment: u32) -> bool {
    alignment > 16 && arch.number < 100
}

/// `None` for PTX.
pub(crate) fn machine_code_major(object: &ObjectInfo) -> Option<u32> {
    Arch::parse(&object.arch)
        .filter(|arch| !arch.is_ptx)
        .map(|arch| arch.number / 10)
}

pub(crate) fn have_same_layout(one: &KernelInfo, other: &KernelInfo) -> bool {
    one.args.len() == other.args.len()
        && one
            .args
            .iter()
            .zip(&other.args)
            .all(|(a, b)| a.offset == b.offset && a.size == b.size)
}
