//! Taking the empty entries out of a shared library's run path.
//!
//! CMake ends the run path of a library that has an install rule with colons, to keep room for the
//! installed one. To the loader, each empty entry is the working directory.

use std::ops::Range;

use object::Endianness;
use object::elf::{DT_RPATH, DT_RUNPATH, FileHeader32, FileHeader64};
use object::read::elf::{Dyn, FileHeader, SectionHeader};

/// Leaves a file alone that is no ELF or has no run path.
pub(super) fn remove_empty_entries(library: &mut [u8]) {
    let found = locate::<FileHeader64<Endianness>>(library)
        .or_else(|| locate::<FileHeader32<Endianness>>(library));
    let Some(path) = found.and_then(|range| library.get_mut(range)) else {
        return;
    };
    let mut entries: Vec<&[u8]> = path.split(|&byte| byte == b':').collect();
    entries.retain(|entry| !entry.is_empty());
    let mut shorter = entries.join(&b':');
    shorter.resize(path.len(), 0);
    path.copy_from_slice(&shorter);
}

/// Where in the file the run path's text lies.
fn locate<Elf: FileHeader<Endian = Endianness>>(file: &[u8]) -> Option<Range<usize>> {
    let header = Elf::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, file).ok()?;
    let (entries, strings) = sections
        .iter()
        .find_map(|section| section.dynamic(endian, file).ok()?)?;
    let entry = entries
        .iter()
        .find(|entry| [DT_RUNPATH, DT_RPATH].contains(&entry.tag(endian)))?;
    let table: u64 = sections.section(strings).ok()?.sh_offset(endian).into();
    let start = usize::try_from(table.checked_add(entry.d_val(endian).into())?).ok()?;
    let length = file.get(start..)?.iter().position(|&byte| byte == 0)?;
    Some(start..start + length)
}
