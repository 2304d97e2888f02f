//! The symbols and the DWARF in an object for the host.

use std::collections::{BTreeSet, HashSet};

use object::{
    BinaryFormat, ComdatKind, File, Object, ObjectComdat, ObjectSection, ObjectSymbol,
    RelocationKind, RelocationTarget, SymbolKind,
};

use crate::debug_info::{Emitted, Sections};
use crate::{Error, Result};

/// An object's functions whose names are not mangled.
#[derive(Debug, Default)]
pub(crate) struct Symbols {
    pub defined: BTreeSet<String>,
    /// Variables are among them, since an object does not tell the two apart.
    pub undefined: BTreeSet<String>,
    pub is_for_windows: bool,
}

pub(crate) fn read_object(bytes: &[u8]) -> Result<Emitted> {
    parse(bytes).ok_or_else(|| Error::object("its object with debug info is damaged"))
}

/// `None` for anything but an object, such as bitcode.
pub(crate) fn read_symbols(bytes: &[u8]) -> Option<Symbols> {
    Some(symbols(&File::parse(bytes).ok()?))
}

fn parse(bytes: &[u8]) -> Option<Emitted> {
    let file = File::parse(bytes).ok()?;
    Some(Emitted {
        sections: Sections {
            info: relocated(&file, ".debug_info")?,
            abbreviations: relocated(&file, ".debug_abbrev")?,
            strings: relocated(&file, ".debug_str")?,
        },
        has_scopes: true,
        host: Some(symbols(&file)),
        ..Emitted::default()
    })
}

fn symbols(file: &File<'_>) -> Symbols {
    // An inline function lies in such a section. Whether it is there at all is up to the optimizer.
    let mut inline_sections = HashSet::new();
    for group in file.comdats() {
        if group.kind() == ComdatKind::Any {
            inline_sections.extend(group.sections());
        }
    }
    let mut symbols = Symbols {
        is_for_windows: file.format() == BinaryFormat::Coff,
        ..Symbols::default()
    };
    for symbol in file.symbols().filter(ObjectSymbol::is_global) {
        let name = symbol.name().unwrap_or_default();
        if name.is_empty() || name.starts_with("_Z") || name.starts_with('?') {
            continue;
        }
        let Some(section) = symbol.section_index() else {
            symbols.undefined.insert(name.into());
            continue;
        };
        if symbol.kind() == SymbolKind::Text && !inline_sections.contains(&section) {
            symbols.defined.insert(name.into());
        }
    }
    symbols
}

/// A section's bytes, with its offsets into other sections filled in. It is empty if there is no such section.
fn relocated(file: &File<'_>, name: &str) -> Option<Vec<u8>> {
    let Some(section) = file.section_by_name(name) else {
        return Some(Vec::new());
    };
    let mut bytes = section.data().ok()?.to_vec();
    for (offset, relocation) in section.relocations() {
        // In COFF the offset is already in its place. What has 64 bits is an address, which we do not read.
        if relocation.kind() == RelocationKind::Absolute
            && relocation.size() == 32
            && !relocation.has_implicit_addend()
            && let RelocationTarget::Symbol(index) = relocation.target()
        {
            let start = file.symbol_by_index(index).ok()?.address();
            let value = u32::try_from(start.wrapping_add_signed(relocation.addend())).ok()?;
            let field = bytes.get_mut(usize::try_from(offset).ok()?..)?;
            *field.first_chunk_mut()? = value.to_le_bytes();
        }
    }
    Some(bytes)
}
