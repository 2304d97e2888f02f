//! NVIDIA's container: a header, then entries that each have a header and a payload.
//!
//! A payload is one cubin or PTX, which may be compressed. Under nvcc's `--concat` it can also be several of them,
//! compressed as one. The entry's header then ends with a table that has the header of each.
//!
//! NVIDIA does not document the format. The tests compare what is read here with `cuobjdump`.

use std::ops::Range;

use super::bytes::number;
use super::{cubin, ptx};
use crate::cuda::properties::{Compression, Properties};
use crate::embedded::cuda::{Arch, Suffix};
use crate::embedded::runtime::Version;
use crate::product::ObjectInfo;
use crate::util::decompress::Method;
use crate::util::{decompress, os};
use crate::{Error, Format, Result};

/// The magic number, the version, and the size of the header.
pub(super) const MAGIC: &[u8] = b"\x50\xed\x55\xba\x01\x00\x10\x00";
const HEADER_SIZE: usize = 16;
const MIN_ENTRY_HEADER_SIZE: usize = 64;

/// The offsets in an entry's header.
mod field {
    pub const KIND: usize = 0;
    pub const FORMAT_VERSION: usize = 2;
    pub const HEADER_SIZE: usize = 4;
    /// A header in a table has this in place of its own size.
    pub const OFFSET_IN_PAYLOAD: usize = 4;
    /// With padding. The fatbin's own header has its size here too.
    pub const PAYLOAD_SIZE: usize = 8;
    pub const COMPRESSED_SIZE: usize = 16;
    pub const TABLE_OFFSET: usize = 20;
    pub const CODE_MINOR: usize = 24;
    pub const CODE_MAJOR: usize = 26;
    pub const CAPABILITY: usize = 28;
    pub const FLAGS: usize = 40;
    pub const DECOMPRESSED_SIZE: usize = 56;
}

const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;
const KIND_CONCATENATED: u64 = 0x100;
/// One bit for each method.
const FLAGS_COMPRESSED: u64 = 0xf000;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// What to do with compressed entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compressed {
    /// List their architectures, and no kernels.
    Skip,
    /// Decompress them. Without the feature `decompress` this is `Skip`.
    Read,
}

struct Entry<'a> {
    payload: &'a [u8],
    encoding: Encoding,
    is_zstd: bool,
    images: Vec<Image>,
}

impl Entry<'_> {
    fn size_to_decompress(&self) -> u64 {
        match self.encoding {
            Encoding::Compressed {
                decompressed_size, ..
            } => decompressed_size,
            Encoding::Plain | Encoding::Opaque => 0,
        }
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Plain,
    Compressed {
        method: Method,
        decompressed_size: u64,
    },
    /// Compressed, and to be left so.
    Opaque,
}

/// One cubin or PTX.
struct Image {
    arch: Arch,
    /// For PTX, its `.version`.
    code_version: Version,
    /// Its place in the decompressed payload. `None` for all of it.
    range: Option<Range<usize>>,
}

/// By the magic number alone, so that a fatbin of an unknown version is reported as a fatbin.
pub(super) fn recognizes(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC[..4])
}

/// The fatbin with which `bytes` start, if they do.
#[cfg(feature = "cli")]
pub(super) fn first(bytes: &[u8]) -> Option<&[u8]> {
    let fatbin = bytes.get(..payload_size(bytes)?.checked_add(HEADER_SIZE)?)?;
    parse_entries(fatbin, Compressed::Skip)?;
    Some(fatbin)
}

fn damaged() -> Error {
    Error::object("the fatbin is damaged or cut short")
}

/// The cubins and PTX of the fatbin with which `bytes` start, and of each later one.
pub(super) fn read_all(bytes: &[u8], compressed: Compressed) -> Result<Vec<ObjectInfo>> {
    let entries = parse_entries(bytes, compressed).ok_or_else(damaged)?;
    decompress::check_total(entries.iter().map(Entry::size_to_decompress))?;

    let mut objects = Vec::new();
    for entry in &entries {
        let decompressed;
        let (payload, compression) = match entry.encoding {
            Encoding::Plain => (entry.payload, Compression::None),
            Encoding::Compressed {
                method,
                decompressed_size,
            } => {
                decompressed = decompress::decompress(method, entry.payload, decompressed_size)?;
                (decompressed.as_slice(), Compression::Decompressed)
            }
            Encoding::Opaque => {
                for image in &entry.images {
                    objects.push(image.without_kernels(entry.is_zstd));
                }
                continue;
            }
        };
        for image in &entry.images {
            let mut object = image.read(payload)?;
            let mut properties = Properties::of(&object);
            properties.compression = compression;
            properties.is_zstd = entry.is_zstd;
            properties.store_in(&mut object);
            objects.push(object);
        }
    }
    Ok(objects)
}

impl Image {
    fn read(&self, payload: &[u8]) -> Result<ObjectInfo> {
        let code = match &self.range {
            Some(range) => payload.get(range.clone()).ok_or_else(damaged)?,
            None => payload,
        };
        let object = if self.arch.is_ptx {
            ptx::read(code)?
        } else {
            cubin::read(code)?
        };
        // The entry's header can have a suffix that the code itself does not show.
        Ok(ObjectInfo {
            arch: self.arch.to_string(),
            ..object
        })
    }

    fn without_kernels(&self, is_zstd: bool) -> ObjectInfo {
        let mut object = ObjectInfo::new(self.arch.to_string(), Format::Fatbin, Vec::new());
        let mut properties = Properties {
            compression: Compression::HidesKernels,
            is_zstd,
            ..Properties::default()
        };
        if self.arch.is_ptx {
            properties.ptx_isa = Some(self.code_version);
        }
        properties.store_in(&mut object);
        object
    }
}

/// The entries that hold a cubin or PTX. Others, such as the input of link-time optimization, are left out.
fn parse_entries(mut bytes: &[u8], compressed: Compressed) -> Option<Vec<Entry<'_>>> {
    let mut entries = Vec::new();
    loop {
        if !bytes.starts_with(MAGIC) {
            return None;
        }
        let (_, mut contents) = take_header_and_payload(&mut bytes, HEADER_SIZE)?;
        while !contents.is_empty() {
            let header_size = number::<4>(contents, field::HEADER_SIZE)? as usize;
            if header_size < MIN_ENTRY_HEADER_SIZE {
                return None;
            }
            let (header, payload) = take_header_and_payload(&mut contents, header_size)?;
            let entry = parse_entry(header, payload, compressed)?;
            if !entry.images.is_empty() {
                entries.push(entry);
            }
        }
        // A host library has one fatbin for each of its objects.
        let Some(next) = os::find_bytes(bytes, MAGIC) else {
            return Some(entries);
        };
        bytes = &bytes[next..];
    }
}

/// Removes a header, and the payload whose size it gives, from the start of `bytes`.
fn take_header_and_payload<'a>(
    bytes: &mut &'a [u8],
    header_size: usize,
) -> Option<(&'a [u8], &'a [u8])> {
    let header = bytes.split_off(..header_size)?;
    let payload = bytes.split_off(..payload_size(header)?)?;
    Some((header, payload))
}

fn payload_size(header: &[u8]) -> Option<usize> {
    usize::try_from(number::<8>(header, field::PAYLOAD_SIZE)?).ok()
}

fn parse_entry<'a>(
    header: &[u8],
    mut payload: &'a [u8],
    compressed: Compressed,
) -> Option<Entry<'a>> {
    let mut images = Vec::new();
    if number::<2>(header, field::KIND)? == KIND_CONCATENATED {
        add_images_of_table(header, &mut images)?;
    } else {
        add_image(header, None, &mut images)?;
    }

    let may_decompress =
        decompress::IS_AVAILABLE && compressed == Compressed::Read && !images.is_empty();
    let decompressed_size = number::<8>(header, field::DECOMPRESSED_SIZE)?;
    let method_flag = number::<8>(header, field::FLAGS)? & FLAGS_COMPRESSED;
    let encoding = match method_flag {
        0 => Encoding::Plain,
        FLAG_LZ4 if may_decompress => Encoding::Compressed {
            method: Method::Lz4Block,
            decompressed_size,
        },
        FLAG_ZSTD if may_decompress => Encoding::Compressed {
            method: Method::Zstd,
            decompressed_size,
        },
        _ => Encoding::Opaque,
    };
    if matches!(encoding, Encoding::Compressed { .. }) {
        // LZ4 would take the padding for data.
        payload = payload.get(..number::<4>(header, field::COMPRESSED_SIZE)? as usize)?;
    }
    Some(Entry {
        payload,
        encoding,
        is_zstd: method_flag == FLAG_ZSTD,
        images,
    })
}

/// Adds the image that a header describes, if it is a cubin or PTX. `None` when the header is damaged.
fn add_image(header: &[u8], range: Option<Range<usize>>, images: &mut Vec<Image>) -> Option<()> {
    let kind = number::<2>(header, field::KIND)?;
    if kind != KIND_PTX && kind != KIND_CUBIN {
        return Some(());
    }
    let capability = number::<4>(header, field::CAPABILITY)?;
    if !(10..1000).contains(&capability) {
        return None;
    }
    let flags = number::<8>(header, field::FLAGS)?;
    let suffix = if flags & FLAG_SPECIFIC != 0 {
        Suffix::Specific
    } else if flags & FLAG_FAMILY != 0 {
        Suffix::Family
    } else {
        Suffix::Plain
    };
    let arch = Arch {
        number: capability as u32,
        suffix,
        is_ptx: kind == KIND_PTX,
    };
    let major = number::<2>(header, field::CODE_MAJOR)? as u32;
    let minor = number::<2>(header, field::CODE_MINOR)? as u32;
    images.push(Image {
        arch,
        code_version: Version { major, minor },
        range,
    });
    Some(())
}

/// The table of a concatenated entry has a count, its own size, and then the header of each image.
fn add_images_of_table(entry_header: &[u8], images: &mut Vec<Image>) -> Option<()> {
    let table = entry_header.get(number::<4>(entry_header, field::TABLE_OFFSET)? as usize..)?;
    let count = number::<4>(table, 0)?;
    let mut headers = table.get(8..number::<4>(table, 4)? as usize)?;
    let format_version = number::<2>(entry_header, field::FORMAT_VERSION);
    let mut offset = 0usize;
    for _ in 0..count {
        // These headers do not give their own size, and may end with names and options. The next one is known
        // by its image, which starts where the last one ended.
        while number::<4>(headers, field::OFFSET_IN_PAYLOAD)? != offset as u64
            || number::<2>(headers, field::FORMAT_VERSION) != format_version
        {
            headers = headers.get(8..)?;
        }
        let header = headers.split_off(..MIN_ENTRY_HEADER_SIZE)?;
        let end = offset.checked_add(payload_size(header)?)?;
        add_image(header, Some(offset..end), images)?;
        offset = end;
    }
    // The images must lie within the payload.
    if offset as u64 > number::<8>(entry_header, field::DECOMPRESSED_SIZE)? {
        return None;
    }
    Some(())
}
