//! A relocatable object with debug info, from which the kernels' types are read.

use std::collections::{BTreeMap, HashMap};

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_SYMTAB};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{SectionIndex, SymbolIndex};

use super::reader;
use crate::debug_info::{Emitted, Sections};
use crate::pipeline::instances;
use crate::{Error, Result};

type Header = FileHeader64<LE>;

/// `R_AMDGPU_ABS32`, by which `.debug_info` refers to a string.
const ABSOLUTE_32: u32 = 6;

/// A section's index, and an offset in it.
type Place = (usize, u64);

struct Object<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
}

struct Relocation {
    kind: u32,
    at: Place,
    target: Place,
}

pub(super) fn read(bytes: &[u8]) -> Result<Emitted> {
    parse(bytes).ok_or_else(|| Error::object("its object with debug info is damaged"))
}

fn parse(bytes: &[u8]) -> Option<Emitted> {
    let sections = Header::parse(bytes).ok()?.sections(LE, bytes).ok()?;
    let symbols = sections.symbols(LE, bytes, SHT_SYMTAB).ok()?;
    let object = Object {
        bytes,
        sections,
        symbols,
    };
    let relocations = object.relocations()?;
    let mut kernels = BTreeMap::new();
    for kernel in reader::kernels_in_notes(bytes)? {
        kernels.insert(kernel.name, kernel.args.len());
    }
    Some(Emitted {
        sections: Sections {
            info: object.relocated(".debug_info", &relocations)?,
            abbreviations: object.relocated(".debug_abbrev", &relocations)?,
            strings: object.relocated(".debug_str", &relocations)?,
        },
        instances: object.instances(&kernels, &relocations)?,
        kernels,
        qualified_names: HashMap::new(),
        has_scopes: true,
    })
}

impl Object<'_> {
    fn place_of(&self, index: SymbolIndex) -> Option<Place> {
        let symbol = self.symbols.symbol(index).ok()?;
        let section = self.symbols.symbol_section(LE, symbol, index).ok()??;
        Some((section.0, symbol.st_value(LE)))
    }

    /// Those whose target is in this object.
    fn relocations(&self) -> Option<Vec<Relocation>> {
        let mut all = Vec::new();
        for section in self.sections.iter() {
            let Some((entries, _)) = section.rela(LE, self.bytes).ok()? else {
                continue;
            };
            let SectionIndex(patched) = section.info_link(LE);
            for entry in entries {
                let symbol = entry.symbol(LE, false);
                if let Some((section, offset)) = symbol.and_then(|index| self.place_of(index)) {
                    all.push(Relocation {
                        kind: entry.r_type(LE, false).0,
                        at: (patched, entry.r_offset(LE)),
                        target: (section, offset.wrapping_add_signed(entry.r_addend(LE))),
                    });
                }
            }
        }
        Some(all)
    }

    /// A section's bytes. They are none if the source had nothing to describe.
    fn relocated(&self, name: &str, relocations: &[Relocation]) -> Option<Vec<u8>> {
        let Some((index, section)) = self.sections.section_by_name(LE, name.as_bytes()) else {
            return Some(Vec::new());
        };
        let mut bytes = section.data(LE, self.bytes).ok()?.to_vec();
        for relocation in relocations {
            if relocation.at.0 == index.0 && relocation.kind == ABSOLUTE_32 {
                let field = bytes.get_mut(usize::try_from(relocation.at.1).ok()?..)?;
                let value = u32::try_from(relocation.target.1).ok()?;
                field.get_mut(..4)?.copy_from_slice(&value.to_le_bytes());
            }
        }
        Some(bytes)
    }

    /// Each instance has a variable that holds its kernel's address.
    fn instances(
        &self,
        kernels: &BTreeMap<String, usize>,
        relocations: &[Relocation],
    ) -> Option<BTreeMap<usize, String>> {
        let mut kernel_at = HashMap::new();
        let mut variable_at = HashMap::new();
        for (index, symbol) in self.symbols.enumerate() {
            let name = String::from_utf8_lossy(self.symbols.symbol_name(LE, symbol).ok()?);
            let Some(place) = self.place_of(index) else {
                continue;
            };
            if let Some(number) = instances::number_in(&name) {
                variable_at.insert(place, number);
            } else if kernels.contains_key(&*name) {
                kernel_at.insert(place, name.into_owned());
            }
        }
        let mut instances = BTreeMap::new();
        for relocation in relocations {
            if let Some(&number) = variable_at.get(&relocation.at)
                && let Some(kernel) = kernel_at.get(&relocation.target)
            {
                instances.insert(number, kernel.clone());
            }
        }
        Some(instances)
    }
}
