//! Completing the facts in a prebuilt folder that an earlier reader recorded.
//!
//! The first release took PTX's offsets for granted, and listed no kernel of compressed code. Its folders are
//! known by their objects, which have no version among their properties.

use super::arg_layouts::{
    have_same_layout, machine_code_major, mark_disagreements, offsets_depend_on_chip,
};
use super::compiler::read_again;
use super::properties::{Properties, hides_kernels};
use crate::embedded::cuda::Arch;
use crate::pipeline::Context;
use crate::product::{KernelInfo, ModuleInfo, ObjectInfo};

/// The objects' files must be in the builder's directory.
pub(super) fn complete(cx: &Context<'_>, module: &mut ModuleInfo) {
    for objects in module
        .objects
        .chunk_by_mut(|one, other| one.path == other.path)
    {
        if objects.iter().any(is_incomplete) {
            let in_file = read_again(cx, &objects[0].path);
            for object in objects.iter_mut().filter(|object| is_incomplete(object)) {
                complete_object(object, &in_file);
            }
        }
        mark_disagreements(objects);
    }
}

fn is_incomplete(object: &ObjectInfo) -> bool {
    let properties = Properties::of(object);
    let is_from_first_release = properties.ptx_isa.is_none() && properties.cuda_release.is_none();
    hides_kernels(object)
        || is_from_first_release
            && object
                .kernels
                .iter()
                .any(|kernel| may_be_misplaced(&object.arch, kernel))
}

/// `in_file` is what today's reader finds in the object's file.
fn complete_object(object: &mut ObjectInfo, in_file: &[ObjectInfo]) {
    if let Some(read) = in_file
        .iter()
        .find(|read| read.arch == object.arch && !hides_kernels(read))
    {
        object.kernels = read.kernels.clone();
        object.properties = read.properties.clone();
        return;
    }
    // The code stays compressed. On 9.x every alignment above 16 moves its argument, so machine code for 9.x that
    // agrees with the PTX proves that there is none.
    let witness = in_file
        .iter()
        .find(|read| machine_code_major(read) == Some(9));
    let witnesses = witness.map_or(&[][..], |witness| &witness.kernels);
    for kernel in &mut object.kernels {
        let found = witnesses.binary_search_by(|other| other.name.cmp(&kernel.name));
        let is_proved = found.is_ok_and(|index| have_same_layout(kernel, &witnesses[index]));
        kernel.offsets_unknown |= !is_proved && may_be_misplaced(&object.arch, kernel);
    }
}

/// Whether the facts came from PTX, and an argument's alignment, which was not recorded, could move it.
fn may_be_misplaced(arch: &str, kernel: &KernelInfo) -> bool {
    let is_from_ptx = kernel.resources.registers.is_none();
    let Some(arch) = Arch::parse(arch).filter(|_| is_from_ptx) else {
        return false;
    };
    kernel.args.iter().any(|arg| {
        // An alignment divides both the size and the offset.
        let largest_alignment = 1 << (arg.size | arg.offset).trailing_zeros().min(31);
        offsets_depend_on_chip(arch, largest_alignment)
    })
}
