//! Completing the facts in a prebuilt folder that an earlier reader recorded.
//!
//! The first release took PTX's offsets for granted, and listed no kernel of compressed code. Its folders are
//! known by their objects, which have no version among their properties. Objects without [`FULL_FACTS`] lack more.

use super::arg_layouts::{
    have_same_layout, machine_code_major, mark_disagreements, offsets_depend_on_chip,
};
use super::compiler::read_again;
use super::properties::{FULL_FACTS, Properties, hides_kernels, without_reserved_shared_memory};
use crate::embedded::cuda::Arch;
use crate::embedded::runtime::{COMPRESSION, ZSTD};
use crate::pipeline::Context;
use crate::product::{KernelInfo, ModuleInfo, ObjectInfo};

/// The objects' files must be in the builder's directory.
pub(super) fn complete(cx: &Context<'_>, module: &mut ModuleInfo) {
    add_later_facts(cx, &mut module.objects);
    // The objects of one fatbin share its path.
    let by_file = module
        .objects
        .chunk_by_mut(|one, other| one.path == other.path);
    for objects in by_file {
        if objects.iter().any(is_incomplete) {
            let in_file = read_again(cx, &objects[0].path);
            for object in objects.iter_mut().filter(|object| is_incomplete(object)) {
                complete_object(object, &in_file);
            }
        }
        mark_disagreements(objects);
    }
}

/// Gives the kernels of older objects their spills, their own shared memory, and the needs of their launch.
/// The objects also learn whether they need a driver that reads zstd.
pub(super) fn add_later_facts(cx: &Context<'_>, objects: &mut [ObjectInfo]) {
    for objects in objects.chunk_by_mut(|one, other| one.path == other.path) {
        if objects.iter().all(has_full_facts) {
            continue;
        }
        let in_file = read_again(cx, &objects[0].path);
        for object in objects {
            let read = in_file.iter().find(|read| read.arch == object.arch);
            if read.is_some_and(|read| Properties::of(read).is_zstd) {
                object.properties.push((COMPRESSION.into(), ZSTD.into()));
            }
            let read = read.map_or(&[][..], |read| &read.kernels);
            for kernel in &mut object.kernels {
                match read.binary_search_by(|other| other.name.cmp(&kernel.name)) {
                    Ok(index) => copy_later_facts(&read[index], kernel),
                    Err(_) => correct_shared_memory(&object.arch, kernel),
                }
            }
        }
    }
}

fn has_full_facts(object: &ObjectInfo) -> bool {
    let mut properties = object.properties.iter();
    properties.any(|(name, value)| (name.as_str(), value.as_str()) == FULL_FACTS)
}

fn copy_later_facts(read: &KernelInfo, stored: &mut KernelInfo) {
    stored.resources.spills = read.resources.spills;
    stored.resources.shared_memory = read.resources.shared_memory;
    stored.needs_cooperative = read.needs_cooperative;
    stored.required_cluster = read.required_cluster;
    stored.needs_cluster_size = read.needs_cluster_size;
}

/// This much needs no reader.
fn correct_shared_memory(arch: &str, kernel: &mut KernelInfo) {
    if let Some(arch) = Arch::parse(arch)
        && let Some(bytes) = &mut kernel.resources.shared_memory
    {
        *bytes = without_reserved_shared_memory(arch, *bytes);
    }
}

fn is_incomplete(object: &ObjectInfo) -> bool {
    if hides_kernels(object) {
        return true;
    }
    let properties = Properties::of(object);
    let is_from_first_release = properties.ptx_isa.is_none() && properties.cuda_release.is_none();
    let mut kernels = object.kernels.iter();
    is_from_first_release && kernels.any(|kernel| may_be_misplaced(&object.arch, kernel))
}

/// `in_file` is what today's reader finds in the object's file.
fn complete_object(object: &mut ObjectInfo, in_file: &[ObjectInfo]) {
    if let Some(read) = in_file
        .iter()
        .find(|read| read.arch == object.arch && !hides_kernels(read))
    {
        object.kernels = read.kernels.clone();
        object.variables = read.variables.clone();
        object.properties = read.properties.clone();
        return;
    }
    // The code stays compressed. On 9.x every alignment above 16 moves its argument, so machine code for 9.x that
    // agrees with the PTX proves that there is none.
    let for_9x = in_file
        .iter()
        .find(|read| machine_code_major(read) == Some(9));
    for kernel in &mut object.kernels {
        let is_proved = for_9x.is_some_and(|code| has_with_same_layout(code, kernel));
        if !is_proved && may_be_misplaced(&object.arch, kernel) {
            kernel.offsets_unknown = true;
        }
    }
}

fn has_with_same_layout(object: &ObjectInfo, kernel: &KernelInfo) -> bool {
    let found = object
        .kernels
        .binary_search_by(|other| other.name.cmp(&kernel.name));
    found.is_ok_and(|index| have_same_layout(kernel, &object.kernels[index]))
}

/// Whether the facts came from PTX, and an argument's alignment, which was not recorded, could move it.
fn may_be_misplaced(arch: &str, kernel: &KernelInfo) -> bool {
    // Only machine code has a count of registers.
    if kernel.resources.registers.is_some() {
        return false;
    }
    let Some(arch) = Arch::parse(arch) else {
        return false;
    };
    kernel.args.iter().any(|arg| {
        // An alignment divides both the size and the offset.
        let largest_alignment = 1 << (arg.size | arg.offset).trailing_zeros().min(31);
        offsets_depend_on_chip(arch, largest_alignment)
    })
}
