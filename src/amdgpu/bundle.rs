//! Clang offload bundles: a table of IDs, offsets and sizes, then the code objects.
//!
//! A compressed bundle is a short header, and then a whole bundle as one zstd frame or zlib stream.

use std::borrow::Cow;

use md5::{Digest, Md5};

use crate::toolchain::llvm::TRIPLE;
use crate::util::decompress;
use crate::util::decompress::Method;
use crate::{Error, Result};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// The only version of the compressed form that ROCm 6.2 and 6.3 load. Later releases load it too.
pub(super) const PORTABLE_VERSION: u16 = 2;
const METHOD_ZLIB: u16 = 0;
/// HIP's runtime maps the objects where they lie.
pub(super) const ALIGNMENT: usize = 4096;
/// Empty, and ignored by the runtime, but clang's tools need one. It is the same for every host.
pub(super) const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// A larger count is taken for damage.
const MAX_ENTRIES: u64 = 1024;
/// An entry of the table has its object's offset and size and its ID's length, in 8 bytes each. The ID follows.
const ENTRY_HEADER_SIZE: usize = 3 * 8;

/// The ID of a target's entry.
pub(super) fn id(target: &str) -> String {
    format!("hipv4-{TRIPLE}--{target}")
}

/// An uncompressed bundle of these targets and their code objects.
pub(super) fn write(objects: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut entries: Vec<(String, &[u8])> = vec![(HOST_ID.to_owned(), &[])];
    for (target, bytes) in objects {
        entries.push((id(target), bytes));
    }
    let mut table = MAGIC.to_vec();
    table.extend((entries.len() as u64).to_le_bytes());

    // The table holds the objects' offsets, so room is left for it, and it is copied in last.
    let mut table_size = table.len();
    for (id, _) in &entries {
        table_size += ENTRY_HEADER_SIZE + id.len();
    }
    let mut bundle = vec![0; table_size];
    for (id, bytes) in entries {
        let offset = bundle.len().next_multiple_of(ALIGNMENT);
        bundle.resize(offset, 0);
        bundle.extend(bytes);
        for number in [offset, bytes.len(), id.len()] {
            table.extend((number as u64).to_le_bytes());
        }
        table.extend(id.as_bytes());
    }
    bundle[..table_size].copy_from_slice(&table);
    bundle
}

/// The compressed form of a bundle.
///
/// The method is zlib, for which Rust has a mature encoder. The runtime hands either method to LLVM.
pub(super) fn compress(bundle: &[u8]) -> Vec<u8> {
    const HEADER_SIZE: usize = 24;
    let stream = miniz_oxide::deflate::compress_to_vec_zlib(bundle, 6);
    let file_size = u32::try_from(HEADER_SIZE + stream.len());
    let (Ok(file_size), Ok(plain_size)) = (file_size, u32::try_from(bundle.len())) else {
        // This version cannot hold 4 GiB.
        return bundle.to_vec();
    };
    let mut compressed = COMPRESSED_MAGIC.to_vec();
    compressed.extend(PORTABLE_VERSION.to_le_bytes());
    compressed.extend(METHOD_ZLIB.to_le_bytes());
    compressed.extend(file_size.to_le_bytes());
    compressed.extend(plain_size.to_le_bytes());
    // ROCm keys its cache of unpacked bundles on this header alone, so the hash must be a real one.
    compressed.extend(&Md5::digest(bundle)[..8]);
    compressed.extend(stream);
    compressed
}

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// The bundle inside a compressed one. Any other bytes are returned as they are.
pub(super) fn decompressed(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let Some(mut rest) = bytes.strip_prefix(COMPRESSED_MAGIC) else {
        return Ok(Cow::Borrowed(bytes));
    };
    let version = take_number(&mut rest, 2)?;
    let method = take_number(&mut rest, 2)?;
    // Version 2 added the size of the whole file, and version 3 widened both sizes.
    let (file_size, plain_size) = match version {
        1 => (bytes.len() as u64, take_number(&mut rest, 4)?),
        2 => (take_number(&mut rest, 4)?, take_number(&mut rest, 4)?),
        3 => (take_number(&mut rest, 8)?, take_number(&mut rest, 8)?),
        _ => return Err(unknown("version", version)),
    };
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => return Err(unknown("compression method", method)),
    };
    // HIP does not check it.
    let _hash = take_number(&mut rest, 8)?;
    let header_size = bytes.len() - rest.len();
    let compressed_size = file_size
        .checked_sub(header_size as u64)
        .ok_or_else(damaged)?;
    let compressed = take(&mut rest, compressed_size)?;
    decompress::decompress(method, compressed, plain_size).map(Cow::Owned)
}

pub(super) struct Entry<'a> {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    pub id: &'a str,
    pub bytes: &'a [u8],
}

/// The entries of an uncompressed bundle that hold AMD machine code. There is at least one.
pub(super) fn device_entries(bundle: &[u8]) -> Result<Vec<Entry<'_>>> {
    let mut table = bundle.strip_prefix(MAGIC).ok_or_else(damaged)?;
    let count = take_number(&mut table, 8)?;
    if count > MAX_ENTRIES {
        return Err(damaged());
    }
    let mut entries = Vec::new();
    // Entries that overlap could make a small file slow to read, so together they may be no larger than it.
    let mut bytes_left = bundle.len() as u64;
    for _ in 0..count {
        let offset = take_number(&mut table, 8)?;
        let size = take_number(&mut table, 8)?;
        let id_length = take_number(&mut table, 8)?;
        let id = str::from_utf8(take(&mut table, id_length)?).map_err(|_| damaged())?;
        bytes_left = bytes_left.checked_sub(size).ok_or_else(damaged)?;
        if is_machine_code(id) {
            let mut rest = bundle;
            take(&mut rest, offset)?;
            let bytes = take(&mut rest, size)?;
            entries.push(Entry { id, bytes });
        }
    }
    if entries.is_empty() {
        return Err(Error::object("the offload bundle holds no AMD code object")
            .help("build it for a chip, as with `--offload-arch=gfx942`"));
    }
    Ok(entries)
}

/// The triple's first part varies: `amdgcn`, `amdgpu9.42`, or `spirv64` for code that is not yet compiled.
fn is_machine_code(id: &str) -> bool {
    id.contains("-amd-amdhsa") && !id.contains("spirv")
}

/// Splits `length` bytes off the front.
fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8]> {
    let length = usize::try_from(length).map_err(|_| damaged())?;
    bytes.split_off(..length).ok_or_else(damaged)
}

/// A little-endian number of up to 8 bytes.
fn take_number(bytes: &mut &[u8], width: usize) -> Result<u64> {
    let mut number = [0; 8];
    number[..width].copy_from_slice(take(bytes, width as u64)?);
    Ok(u64::from_le_bytes(number))
}

fn damaged() -> Error {
    Error::object("the offload bundle is damaged or cut short").help("copy or build the file again")
}

fn unknown(field: &str, value: u64) -> Error {
    let headline = format!("the compressed offload bundle has the unknown {field} {value}");
    Error::object(headline).help(
        "if the file is not damaged, update kernelsmith, or build the file with `--no-offload-compress`",
    )
}
