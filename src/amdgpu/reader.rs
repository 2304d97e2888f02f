//! Reading AMD code objects and bundles back.

use std::collections::HashSet;

use object::LittleEndian as LE;
use object::elf::{EM_AMDGPU, ET_DYN, FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader, Sym};

use super::metadata::Metadata;
use super::{bitcode, bundle, elf_flags};
use crate::product::symbols::may_be_users;
use crate::product::{KernelInfo, ObjectInfo};
use crate::{Error, Format, Resources, Result};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
/// `NT_AMDGPU_METADATA`.
const METADATA_NOTE: u32 = 32;
/// A real object has about ten.
const MAX_SEGMENTS: usize = 64;

type Header = FileHeader64<LE>;

/// Whether a file starts as an AMD code object or an offload bundle does.
#[cfg(feature = "cli")]
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    bundle::recognizes(bytes) || header(bytes).is_some()
}

/// The one code object that a file is, or those in a bundle.
pub(crate) fn read(bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    if !bundle::recognizes(bytes) {
        return Ok(vec![code_object(bytes, Format::Hsaco)?]);
    }
    let plain = bundle::decompressed(bytes)?;
    let mut objects = Vec::new();
    for entry in bundle::device_entries(&plain)? {
        let object = code_object(entry.bytes, Format::OffloadBundle)
            .map_err(|error| error.about(format!("the entry `{:.100}`", entry.id)))?;
        objects.push(object);
    }
    Ok(objects)
}

/// `None` unless the file is an ELF file for an AMD GPU.
fn header(bytes: &[u8]) -> Option<&Header> {
    Header::parse(bytes)
        .ok()
        .filter(|header| header.e_machine(LE) == EM_AMDGPU)
}

/// The dynamic symbols, which are those that a loader sees.
pub(super) fn exported_symbols(bytes: &[u8]) -> Option<HashSet<&[u8]>> {
    let sections = header(bytes)?.sections(LE, bytes).ok()?;
    let symbols = sections.symbols(LE, bytes, SHT_DYNSYM).ok()?;
    symbols
        .iter()
        .map(|symbol| symbols.symbol_name(LE, symbol).ok())
        .collect()
}

pub(super) fn code_object(bytes: &[u8], format: Format) -> Result<ObjectInfo> {
    let header = loadable_header(bytes)?;
    let notes = metadata_notes(header, bytes).ok_or_else(damaged)?;
    let metadata = Metadata::parse(&notes).ok_or_else(damaged)?;
    let flags = header.e_flags(LE).0;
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
    let mut object = ObjectInfo::new(target.to_string(), format, kernels);
    object.variables = exported_variables(header, bytes).unwrap_or_default();
    Ok(object)
}

fn exported_variables(header: &Header, bytes: &[u8]) -> Option<Vec<String>> {
    let symbols = header
        .sections(LE, bytes)
        .ok()?
        .symbols(LE, bytes, SHT_DYNSYM)
        .ok()?;
    let mut variables = Vec::new();
    for symbol in symbols
        .iter()
        .filter(|symbol| symbol.st_type() == object::elf::STT_OBJECT)
    {
        let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol).ok()?);
        // A kernel's descriptor is data too.
        if may_be_users(&name) && !name.ends_with(".kd") {
            // This holds only the first value of a `__managed__` variable, whose own name leads to its storage.
            if !name.ends_with(".managed") {
                variables.push(name.into_owned());
            }
        }
    }
    Some(variables)
}

/// The header of a file that ROCm can load. For any other file, the error says what it is.
fn loadable_header(bytes: &[u8]) -> Result<&Header> {
    if bytes.starts_with(bitcode::MAGIC) {
        return Err(Error::object("it is LLVM bitcode, not an AMD code object")
            .help("build it without `-fgpu-rdc` and `-emit-llvm`"));
    }
    let header = header(bytes)
        .ok_or_else(|| Error::object("it is not an AMD code object or offload bundle"))?;
    if header.e_type(LE) != ET_DYN {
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
    Ok(header)
}

fn damaged() -> Error {
    Error::object("the AMD code object is damaged or cut short")
        .help("copy or build the file again")
}

/// The kernels of an object that is not linked, and so has its notes in sections.
pub(super) fn kernels_in_notes(bytes: &[u8]) -> Option<Vec<KernelInfo>> {
    let mut found = Vec::new();
    for section in header(bytes)?.section_headers(LE, bytes).ok()? {
        if let Some(notes) = section.notes(LE, bytes).ok()? {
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
        if note.name() == b"AMDGPU" && note.n_type(LE).0 == METADATA_NOTE {
            found.push(note.desc());
        }
    }
    Some(())
}

/// Those of a linked object, which has its notes in segments.
fn metadata_notes<'a>(header: &Header, bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    // The section table is last, so it shows whether the file is whole.
    header.section_headers(LE, bytes).ok()?;
    let segments = header.program_headers(LE, bytes).ok()?;
    if segments.is_empty() || segments.len() > MAX_SEGMENTS {
        return None;
    }
    let mut found = Vec::new();
    // Segments that overlap could make a small file slow to read, so together they may be no larger than it.
    let mut bytes_left = bytes.len();
    for segment in segments {
        let size = segment.data(LE, bytes).ok()?.len();
        let Some(notes) = segment.notes(LE, bytes).ok()? else {
            continue;
        };
        bytes_left = bytes_left.checked_sub(size)?;
        add_metadata_notes(notes, &mut found)?;
    }
    Some(found)
}

/// Each kernel has a descriptor, which is the symbol `KERNEL.kd`.
fn kernels_from_descriptors(header: &Header, bytes: &[u8]) -> Option<Vec<KernelInfo>> {
    let sections = header.sections(LE, bytes).ok()?;
    let symbols = sections.symbols(LE, bytes, SHT_DYNSYM).ok()?;
    let mut kernels = Vec::new();
    // Names that overlap could make a small file slow to read, so together they may be no larger than it.
    let mut bytes_left = bytes.len();
    for (index, symbol) in symbols.enumerate() {
        let name = symbols.symbol_name(LE, symbol).ok()?;
        bytes_left = bytes_left.checked_sub(name.len())?;
        let Some(name) = name.strip_suffix(b".kd") else {
            continue;
        };
        let Some(section) = symbols.symbol_section(LE, symbol, index).ok()? else {
            continue;
        };
        let section = sections.section(section).ok()?;
        let offset = symbol.st_value(LE).checked_sub(section.sh_addr(LE))?;
        let data = section.data(LE, bytes).ok()?;
        let descriptor = data.get(usize::try_from(offset).ok()?..)?;
        kernels.push(read_descriptor(str::from_utf8(name).ok()?, descriptor)?);
    }
    Some(kernels)
}

/// A descriptor starts with three sizes of 32 bits. It says nothing about single arguments.
fn read_descriptor(name: &str, descriptor: &[u8]) -> Option<KernelInfo> {
    let (words, _) = descriptor.as_chunks::<4>();
    let [shared_memory, stack, arg_buffer_size] = words.first_chunk()?.map(u32::from_le_bytes);
    Some(KernelInfo {
        name: name.into(),
        arg_buffer_size,
        resources: Resources {
            shared_memory: Some(shared_memory),
            stack: Some(stack),
            ..Resources::default()
        },
        ..KernelInfo::default()
    })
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
