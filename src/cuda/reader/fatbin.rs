//! NVIDIA's container: a header, then entries that each have a header and a cubin or PTX.

use super::{cubin, number, ptx, with_hidden_kernels};
use crate::builder::ObjectInfo;
use crate::embedded::cuda::{Arch, Suffix};
use crate::host::os;
use crate::{Error, Format, Result};

/// The magic number, the version, and the size of the header.
pub(super) const MAGIC: &[u8] = b"\x50\xed\x55\xba\x01\x00\x10\x00";
const HEADER_SIZE: usize = 16;
const LEAST_ENTRY_HEADER: usize = 64;
const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;
/// One bit for each method.
const FLAGS_COMPRESSED: u64 = 0xf000;
const FLAG_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

fn damaged() -> Error {
    Error::object("the fatbin is damaged or cut short")
}

/// The entries of the fatbin with which `bytes` start, and of each later one.
pub(super) fn read_all(mut bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    let mut objects = Vec::new();
    loop {
        let (_, mut entries, rest) =
            split(bytes, HEADER_SIZE).filter(|_| bytes.starts_with(MAGIC)).ok_or_else(damaged)?;
        while !entries.is_empty() {
            let header_size =
                number::<4>(entries, 4).map(|size| size as usize).filter(|size| *size >= LEAST_ENTRY_HEADER);
            let (header, code, later) = header_size.and_then(|size| split(entries, size)).ok_or_else(damaged)?;
            objects.extend(entry(header, code)?);
            entries = later;
        }
        let Some(next) = os::find_bytes(rest, MAGIC) else { return Ok(objects) };
        bytes = &rest[next..];
    }
}

/// A header, the contents whose size it gives, and the rest.
fn split(bytes: &[u8], header_size: usize) -> Option<(&[u8], &[u8], &[u8])> {
    let (header, rest) = bytes.split_at_checked(header_size)?;
    let (contents, rest) = rest.split_at_checked(number::<8>(header, 8)?.try_into().ok()?)?;
    Some((header, contents, rest))
}

/// `None` for other kinds of entry, such as the input of link-time optimization.
fn entry(header: &[u8], code: &[u8]) -> Result<Option<ObjectInfo>> {
    let fields = || Some((number::<2>(header, 0)?, number::<4>(header, 28)?, number::<8>(header, 40)?));
    let (kind, capability, flags) = fields().ok_or_else(damaged)?;
    if kind != KIND_PTX && kind != KIND_CUBIN {
        return Ok(None);
    }
    if !(10..1000).contains(&capability) {
        return Err(damaged());
    }
    let suffixes = [(FLAG_SPECIFIC, Suffix::Specific), (FLAG_FAMILY, Suffix::Family)];
    let suffix = suffixes.iter().find(|(flag, _)| flags & flag != 0).map_or(Suffix::Plain, |(_, suffix)| *suffix);
    let arch = Arch { number: capability as u32, suffix, is_ptx: kind == KIND_PTX }.to_string();
    if flags & FLAGS_COMPRESSED != 0 {
        return Ok(Some(with_hidden_kernels(ObjectInfo::new(arch, Format::Fatbin, Vec::new()))));
    }
    let object = if kind == KIND_PTX { ptx::read(code)? } else { cubin::read(code)? };
    Ok(Some(ObjectInfo { arch, ..object }))
}
