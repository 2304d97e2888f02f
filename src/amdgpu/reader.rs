//! Reading AMD code objects and bundles back.

use std::collections::HashSet;

use object::LittleEndian;
use object::elf::{EM_AMDGPU, ET_DYN, FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader, Sym};

use super::metadata::Metadata;
use super::{bundle, elf_flags};
use crate::product::{KernelInfo, ObjectInfo};
use crate::{Error, Format, Resources, Result};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const METADATA_NOTE: u32 = 32;
/// A real object has about ten.
const MAX_SEGMENTS: usize = 64;

type Header = FileHeader64<LittleEndian>;

/// Whether a file starts as one of ours does.
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    bundle::recognizes(bytes) || header(bytes).is_some()
}

pub(crate) fn read(bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    if !bundle::recognizes(bytes) {
        return Ok(vec![code_object(bytes, Format::Hsaco)?]);
    }
    let plain = bundle::decompressed(bytes)?;
    let mut objects = Vec::new();
    for entry in bundle::device_entries(&plain)? {
        let object = code_object(entry.bytes, Format::OffloadBundle);
        objects
            .push(object.map_err(|error| error.about(format!("the entry `{:.100}`", entry.id)))?);
    }
    Ok(objects)
}

fn header(bytes: &[u8]) -> Option<&Header> {
    Header::parse(bytes)
        .ok()
        .filter(|header| header.e_machine(LittleEndian) == EM_AMDGPU)
}

pub(super) fn exported_symbols(bytes: &[u8]) -> Option<HashSet<&[u8]>> {
    let table = header(bytes)?
        .sections(LittleEndian, bytes)
        .ok()?
        .symbols(LittleEndian, bytes, SHT_DYNSYM)
        .ok()?;
    table
        .iter()
        .map(|symbol| table.symbol_name(LittleEndian, symbol).ok())
        .collect()
}

pub(super) fn code_object(bytes: &[u8], format: Format) -> Result<ObjectInfo> {
    if bytes.starts_with(b"BC\xc0\xde") {
        return Err(Error::object("it is LLVM bitcode, not an AMD code object")
            .help("build it without `-fgpu-rdc` and `-emit-llvm`"));
    }
    let header = header(bytes)
        .ok_or_else(|| Error::object("it is not an AMD code object or offload bundle"))?;
    if header.e_type(LittleEndian) != ET_DYN {
        return Err(
            Error::object("it is an AMD object that has not been linked")
                .help("link it with `ld.lld -shared`"),
        );
    }
    if header.e_ident.os_abi.0 != ELFOSABI_AMDGPU_HSA {
        return Err(
            Error::object("it is an AMD object for another runtime than ROCm")
                .help("build it for the target `amdgcn-amd-amdhsa`"),
        );
    }
    let damaged = || {
        Error::object("the AMD code object is damaged or cut short")
            .help("copy or build the file again")
    };
    let notes = metadata_notes(header, bytes).ok_or_else(damaged)?;
    let metadata = Metadata::parse(&notes).ok_or_else(damaged)?;
    let flags = header.e_flags(LittleEndian).0;
    let target = elf_flags::target_id(
        header.e_ident.abi_version,
        flags,
        metadata.target.as_deref(),
    )?;
    let mut kernels = metadata.kernels;
    // Assembly for HSA needs no metadata at all.
    if notes.is_empty() {
        kernels = kernels_from_descriptors(header, bytes).ok_or_else(damaged)?;
        if kernels.is_empty() {
            return Err(Error::object(
                "the AMD code object has no metadata and exports no kernel descriptor",
            )
            .help(
                "in assembly, describe each kernel with `.amdhsa_kernel`, and make it `.globl`",
            ));
        }
    }
    Ok(ObjectInfo::new(target.to_string(), format, kernels))
}

/// The kernels of an object that is not linked, and so has its notes in sections.
pub(super) fn kernels_in_notes(bytes: &[u8]) -> Option<Vec<KernelInfo>> {
    let mut found = Vec::new();
    for section in header(bytes)?.section_headers(LittleEndian, bytes).ok()? {
        if let Some(notes) = section.notes(LittleEndian, bytes).ok()? {
            add_metadata_notes(notes, &mut found)?;
        }
    }
    Some(Metadata::parse(&found)?.kernels)
}

fn add_metadata_notes<'a>(
    mut notes: NoteIterator<'a, Header>,
    found: &mut Vec<&'a [u8]>,
) -> Option<()> {
    while let Some(note) = notes.next().ok()? {
        if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == METADATA_NOTE {
            found.push(note.desc());
        }
    }
    Some(())
}

fn metadata_notes<'a>(header: &Header, bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    // The section table is last, so it shows whether the file is whole.
    header.section_headers(LittleEndian, bytes).ok()?;
    let segments = header.program_headers(LittleEndian, bytes).ok()?;
    if segments.is_empty() || segments.len() > MAX_SEGMENTS {
        return None;
    }
    let mut found = Vec::new();
    // Segments that overlap could make a small file cost much.
    let mut unclaimed = bytes.len();
    for segment in segments {
        let size = segment.data(LittleEndian, bytes).ok()?.len();
        let Some(notes) = segment.notes(LittleEndian, bytes).ok()? else {
            continue;
        };
        unclaimed = unclaimed.checked_sub(size)?;
        add_metadata_notes(notes, &mut found)?;
    }
    Some(found)
}

/// A descriptor, the symbol `KERNEL.kd`, starts with three sizes. It says nothing about single arguments.
fn kernels_from_descriptors(header: &Header, bytes: &[u8]) -> Option<Vec<KernelInfo>> {
    let sections = header.sections(LittleEndian, bytes).ok()?;
    let symbols = sections.symbols(LittleEndian, bytes, SHT_DYNSYM).ok()?;
    let mut kernels = Vec::new();
    // Names that overlap could make a small file cost much.
    let mut unclaimed = bytes.len();
    for (index, symbol) in symbols.enumerate() {
        let name = symbols.symbol_name(LittleEndian, symbol).ok()?;
        unclaimed = unclaimed.checked_sub(name.len())?;
        let Some(name) = name.strip_suffix(b".kd") else {
            continue;
        };
        let Some(section) = symbols.symbol_section(LittleEndian, symbol, index).ok()? else {
            continue;
        };
        let section = sections.section(section).ok()?;
        let offset = symbol
            .st_value(LittleEndian)
            .checked_sub(section.sh_addr(LittleEndian))?;
        let descriptor = section
            .data(LittleEndian, bytes)
            .ok()?
            .get(usize::try_from(offset).ok()?..)?;
        let sizes = descriptor.as_chunks().0.first_chunk()?;
        let [shared_memory, stack, arg_buffer_size] = sizes.map(u32::from_le_bytes);
        kernels.push(KernelInfo {
            name: str::from_utf8(name).ok()?.into(),
            args: Vec::new(),
            arg_buffer_size,
            offsets_unknown: false,
            required_block: None,
            other_names: Vec::new(),
            resources: Resources {
                shared_memory: Some(shared_memory),
                stack: Some(stack),
                ..Resources::default()
            },
        });
    }
    Some(kernels)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        fuzz::bytes(
            &fuzz::fixtures(&["gfx90a.so", "generic.so", ".hipfb"]),
            |bytes| read(bytes).is_ok(),
        );
    }
}
