//! What a shared library tells the loader.
//!
//! It is read by hand, since a build that only reads a prebuilt folder has no ELF reader, and
//! piece by piece, since a vendor's library can have hundreds of megabytes.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

const ELF_64_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
/// Of the file's header, and also of each section's.
const HEADER_SIZE: usize = 64;
const SHT_DYNAMIC: u64 = 6;
const SHT_DYNSYM: u64 = 11;
const DT_NEEDED: u64 = 1;
const DT_SONAME: u64 = 14;
const DT_RPATH: u64 = 15;
const DT_RUNPATH: u64 = 29;
const ENTRY_SIZE: usize = 16;
const SYMBOL_SIZE: usize = 24;
/// `STB_GLOBAL` with no type, with `STT_OBJECT` and with `STT_FUNC`.
const GLOBAL_SYMBOLS: [u8; 3] = [0x10, 0x11, 0x12];
/// No more is read of one section.
const MAX_PIECE: u64 = 1 << 26;
const MAX_STRING: u64 = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct DynamicSection {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// Directories, which may start with `$ORIGIN`.
    pub run_path: Vec<String>,
}

/// A library's functions and variables. Weak ones are left out, since a program starts without them.
#[derive(Debug, Default)]
pub(super) struct DynamicSymbols {
    pub defined: BTreeSet<String>,
    pub undefined: BTreeSet<String>,
}

/// Where a section's bytes lie in the file.
struct Extent {
    offset: u64,
    size: u64,
}

/// The section of this type, and the one with its strings.
fn find_section(file: &mut File, kind: u64) -> Option<(Extent, Extent)> {
    let header = piece(file, 0, HEADER_SIZE as u64)?;
    if !header.starts_with(ELF_64_LITTLE_ENDIAN) {
        return None;
    }
    let table_offset = number(&header, 40, 8)?;
    let table_size = number(&header, 60, 2)? * HEADER_SIZE as u64;
    let table = piece(file, table_offset, table_size)?;
    let sections: Vec<_> = table.chunks_exact(HEADER_SIZE).collect();

    // A section's header has its type at 4, its offset at 24, its size at 32, and its strings' section at 40.
    let extent = |section: &[u8]| {
        Some(Extent {
            offset: number(section, 24, 8)?,
            size: number(section, 32, 8)?,
        })
    };
    let is_wanted = |section: &&&[u8]| number(section, 4, 4) == Some(kind);
    let found = sections.iter().find(is_wanted)?;
    let strings = sections.get(number(found, 40, 4)? as usize)?;
    Some((extent(found)?, extent(strings)?))
}

/// `None` for anything but a shared library of a 64-bit, little-endian machine.
pub(super) fn read_symbols(path: &Path) -> Option<DynamicSymbols> {
    let mut file = File::open(path).ok()?;
    let (table, strings) = find_section(&mut file, SHT_DYNSYM)?;
    let table = piece(&mut file, table.offset, table.size)?;
    let strings = piece(&mut file, strings.offset, strings.size)?;

    let mut symbols = DynamicSymbols::default();
    // A symbol has its name's offset at 0, its binding and type at 4, and its section at 6.
    for symbol in table.chunks_exact(SYMBOL_SIZE) {
        if !GLOBAL_SYMBOLS.contains(&symbol[4]) {
            continue;
        }
        let name = strings.get(number(symbol, 0, 4)? as usize..)?;
        let name = CStr::from_bytes_until_nul(name).ok()?.to_string_lossy();
        if number(symbol, 6, 2)? == 0 {
            symbols.undefined.insert(name.into());
        } else {
            symbols.defined.insert(name.into());
        }
    }
    Some(symbols)
}

/// `None` for anything but a shared library of a 64-bit, little-endian machine.
pub(super) fn read(path: &Path) -> Option<DynamicSection> {
    let mut file = File::open(path).ok()?;
    let (dynamic, strings) = find_section(&mut file, SHT_DYNAMIC)?;
    let entries = piece(&mut file, dynamic.offset, dynamic.size)?;

    let mut section = DynamicSection::default();
    for entry in entries.chunks_exact(ENTRY_SIZE) {
        let tag = number(entry, 0, 8)?;
        if ![DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH].contains(&tag) {
            continue;
        }
        let offset = strings.offset.checked_add(number(entry, 8, 8)?)?;
        let bytes = piece(&mut file, offset, MAX_STRING)?;
        let text = CStr::from_bytes_until_nul(&bytes).ok()?;
        let text = text.to_string_lossy().into_owned();
        match tag {
            DT_NEEDED => section.needed.push(text),
            DT_SONAME => section.soname = Some(text),
            _ => section.run_path.extend(text.split(':').map(String::from)),
        }
    }
    Some(section)
}

/// Up to `size` bytes from `offset` on.
fn piece(file: &mut File, offset: u64, size: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.take(size.min(MAX_PIECE))
        .read_to_end(&mut bytes)
        .ok()?;
    Some(bytes)
}

fn number(bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
    let mut number = [0; 8];
    number[..width].copy_from_slice(bytes.get(offset..offset + width)?);
    Some(u64::from_le_bytes(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("lib.so");
        // A code object is a shared library too.
        fuzz::bytes(&fuzz::fixtures(&["gfx90a.so"]), |bytes| {
            std::fs::write(&file, bytes).unwrap();
            read(&file).is_some() & read_symbols(&file).is_some()
        });
    }
}
