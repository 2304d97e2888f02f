//! Reading AMD code objects and bundles back.

use std::collections::HashSet;

use object::LittleEndian;
use object::elf::{EM_AMDGPU, ET_DYN, FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, ProgramHeader};

use super::bundle;
use super::metadata::Metadata;
use crate::builder::ObjectInfo;
use crate::embedded::amdgpu::TargetId;
use crate::{Error, Format, Result};

const METADATA_NOTE: u32 = 32;
/// A real object has about ten.
const MOST_SEGMENTS: usize = 64;

/// Whether a file starts as one of ours does.
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    bytes.starts_with(bundle::MAGIC) || bytes.starts_with(bundle::COMPRESSED_MAGIC) || header(bytes).is_some()
}

pub(crate) fn read(bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    if bytes.starts_with(bundle::COMPRESSED_MAGIC) {
        return Err(Error::object("it is a compressed offload bundle").help("make it without `--offload-compress`"));
    }
    if !bytes.starts_with(bundle::MAGIC) {
        return Ok(vec![code_object(bytes, Format::Hsaco)?]);
    }
    match bundle::objects(bytes) {
        Some(objects) if objects.is_empty() => Err(Error::object("the offload bundle holds no AMD code object")),
        Some(objects) => objects.into_iter().map(|object| code_object(object, Format::OffloadBundle)).collect(),
        None => Err(Error::object("the offload bundle is damaged or cut short")),
    }
}

fn header(bytes: &[u8]) -> Option<&FileHeader64<LittleEndian>> {
    FileHeader64::parse(bytes).ok().filter(|header| header.e_machine(LittleEndian) == EM_AMDGPU)
}

pub(super) fn exported_symbols(bytes: &[u8]) -> Option<HashSet<&[u8]>> {
    let table = header(bytes)?.sections(LittleEndian, bytes).ok()?.symbols(LittleEndian, bytes, SHT_DYNSYM).ok()?;
    table.iter().map(|symbol| table.symbol_name(LittleEndian, symbol).ok()).collect()
}

pub(super) fn code_object(bytes: &[u8], format: Format) -> Result<ObjectInfo> {
    let header = header(bytes).ok_or_else(|| Error::object("it is not an AMD code object or offload bundle"))?;
    if header.e_type(LittleEndian) != ET_DYN {
        return Err(Error::object("it is an AMD object that has not been linked").help("link it with `ld.lld -shared`"));
    }
    let metadata =
        metadata(header, bytes).ok_or_else(|| Error::object("the AMD code object is damaged or cut short"))?;
    let Some(target) = metadata.target.as_deref().and_then(TargetId::parse) else {
        return Err(
            Error::object("the AMD code object does not name its target").help("use code object version 4 or later")
        );
    };
    Ok(ObjectInfo::new(target.to_string(), format, metadata.kernels))
}

fn metadata(header: &FileHeader64<LittleEndian>, bytes: &[u8]) -> Option<Metadata> {
    // The section table is last, so it shows whether the file is whole.
    header.section_headers(LittleEndian, bytes).ok()?;
    let mut metadata = Metadata::default();
    for segment in header.program_headers(LittleEndian, bytes).ok().filter(|all| all.len() <= MOST_SEGMENTS)? {
        segment.data(LittleEndian, bytes).ok()?;
        let Some(mut notes) = segment.notes(LittleEndian, bytes).ok()? else { continue };
        while let Some(note) = notes.next().ok()? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == METADATA_NOTE {
                metadata.add(note.desc())?;
            }
        }
    }
    Some(metadata)
}
