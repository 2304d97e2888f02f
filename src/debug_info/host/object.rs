//! The symbols and the DWARF in an object for the host.

use std::collections::HashSet;

use object::{
    Architecture, BinaryFormat, ComdatKind, File, Object, ObjectComdat, ObjectSection,
    ObjectSymbol, RelocationKind, RelocationTarget, SymbolKind,
};

use crate::debug_info::emitted::{Emitted, Symbols};
use crate::debug_info::entries::Sections;
use crate::debug_info::types::Convention;
use crate::{Error, Result};

pub(crate) fn read_object(bytes: &[u8]) -> Result<Emitted> {
    parse(bytes).ok_or_else(|| Error::object("its object with debug info is damaged"))
}

/// `None` for what clang and gcc write with `-flto`, whose symbols are elsewhere.
pub(crate) fn read_symbols(bytes: &[u8]) -> Option<Symbols> {
    let file = File::parse(bytes).ok()?;
    if file.symbol_by_name("__gnu_lto_slim").is_some() {
        return None;
    }
    Some(symbols(&file))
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
        convention: match (file.format(), file.architecture()) {
            (BinaryFormat::Coff, _) => Convention::Windows,
            (_, Architecture::X86_64) => Convention::SystemV,
            _ => Convention::Arm,
        },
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
        // In ELF it is also weak. A function with `target_clones` has such a section, and is not.
        let is_inline = inline_sections.contains(&section)
            && (symbol.is_weak() || file.format() == BinaryFormat::Coff);
        if symbol.kind() == SymbolKind::Text && !is_inline {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::debug_info::{self, Dialect};
    use crate::launchers::signatures::Signatures;
    use crate::launchers::{Interface, Wanted, write_host_functions};
    use crate::util::fuzz;

    fn signatures_in(object: &[u8]) -> Option<Signatures> {
        let description = debug_info::read(&read_object(object).ok()?, Dialect::Host, &[]);
        Some(description.ok()?.signatures)
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        let samples = fuzz::fixtures(&[".host-object"]);
        fuzz::bytes(&samples, |bytes| signatures_in(bytes).is_some());

        let stored = signatures_in(&samples[0]).unwrap().to_text();
        assert!(stored.contains("\ncallback\t"), "{stored}");
        let dir = tempfile::tempdir().unwrap();
        fuzz::records(&[stored.into()], |text| {
            let Some(signatures) = Signatures::parse(text) else {
                return false;
            };
            let wanted = Wanted {
                builder: "b".into(),
                kind: Interface::HostFunctions,
                modules: Vec::new(),
                signatures,
                instance_names: Vec::new(),
                mapped_types: Vec::new(),
                symbols: Default::default(),
                origin: Default::default(),
            };
            write_host_functions(&dir.path().join("b.rs"), "b", &[wanted]).is_ok()
        });
    }
}
