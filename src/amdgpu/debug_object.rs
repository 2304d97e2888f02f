//! A relocatable object with debug info, from which the kernels' types are read.

use std::collections::{BTreeMap, HashMap};

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_SYMTAB, STT_OBJECT};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{SectionIndex, SymbolIndex};

use super::reader;
use crate::debug_info::{Emitted, Sections};
use crate::pipeline::compile::instances;
use crate::product::KernelInfo;
use crate::{Error, Result};

type Header = FileHeader64<LE>;

/// `R_AMDGPU_ABS32`, by which `.debug_info` refers to a string.
const ABSOLUTE_32: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Location {
    section: SectionIndex,
    offset: u64,
}

struct Object<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
}

struct Relocation {
    kind: u32,
    /// The field to fill in.
    field: Location,
    /// What the field points to.
    target: Location,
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
        kernels.insert(kernel.name.clone(), kernel);
    }
    Some(Emitted {
        sections: Sections {
            info: object.relocated(".debug_info", &relocations)?,
            abbreviations: object.relocated(".debug_abbrev", &relocations)?,
            strings: object.relocated(".debug_str", &relocations)?,
        },
        instances: object.instances(&kernels, &relocations)?,
        variables: object.variables()?,
        kernels,
        qualified_names: HashMap::new(),
        has_scopes: true,
        host: None,
    })
}

impl Object<'_> {
    /// `None` for a symbol that this object does not define.
    fn location_of(&self, index: SymbolIndex) -> Option<Location> {
        let symbol = self.symbols.symbol(index).ok()?;
        let section = self.symbols.symbol_section(LE, symbol, index).ok()??;
        let offset = symbol.st_value(LE);
        Some(Location { section, offset })
    }

    /// Those whose target is in this object.
    fn relocations(&self) -> Option<Vec<Relocation>> {
        let mut all = Vec::new();
        for section in self.sections.iter() {
            let Some((entries, _)) = section.rela(LE, self.bytes).ok()? else {
                continue;
            };
            for entry in entries {
                let symbol = entry.symbol(LE, false);
                let Some(mut target) = symbol.and_then(|index| self.location_of(index)) else {
                    continue;
                };
                target.offset = target.offset.wrapping_add_signed(entry.r_addend(LE));
                let field = Location {
                    // A section of relocations names the section that they apply to.
                    section: section.info_link(LE),
                    offset: entry.r_offset(LE),
                };
                all.push(Relocation {
                    kind: entry.r_type(LE, false).0,
                    field,
                    target,
                });
            }
        }
        Some(all)
    }

    /// A section's bytes, with its references filled in. It is empty if the source had nothing to describe.
    fn relocated(&self, name: &str, relocations: &[Relocation]) -> Option<Vec<u8>> {
        let Some((index, section)) = self.sections.section_by_name(LE, name.as_bytes()) else {
            return Some(Vec::new());
        };
        let mut bytes = section.data(LE, self.bytes).ok()?.to_vec();
        for relocation in relocations {
            if relocation.field.section == index && relocation.kind == ABSOLUTE_32 {
                let start = usize::try_from(relocation.field.offset).ok()?;
                let value = u32::try_from(relocation.target.offset).ok()?;
                *bytes.get_mut(start..)?.first_chunk_mut()? = value.to_le_bytes();
            }
        }
        Some(bytes)
    }

    /// Each variable that has storage, with the first bytes of its value as a number.
    fn variables(&self) -> Option<BTreeMap<String, i128>> {
        let mut variables = BTreeMap::new();
        for (index, symbol) in self.symbols.enumerate() {
            let Some(location) = self
                .location_of(index)
                .filter(|_| symbol.st_type() == STT_OBJECT)
            else {
                continue;
            };
            let section = self.sections.section(location.section).ok()?;
            let data = section.data(LE, self.bytes).ok()?;
            // A section of zeros has no data.
            let value = data
                .get(usize::try_from(location.offset).ok()?..)
                .unwrap_or_default();
            let length = value.len().min(symbol.st_size(LE).min(16) as usize);
            let mut bytes = [0; 16];
            bytes[..length].copy_from_slice(&value[..length]);
            let name = String::from_utf8_lossy(self.symbols.symbol_name(LE, symbol).ok()?);
            variables.insert(name.into_owned(), i128::from_le_bytes(bytes));
        }
        Some(variables)
    }

    /// Each template instance's number, and its kernel's symbol.
    ///
    /// An instance has a variable that holds its kernel's address, so a relocation leads from one to the other.
    fn instances(
        &self,
        kernels: &BTreeMap<String, KernelInfo>,
        relocations: &[Relocation],
    ) -> Option<BTreeMap<usize, String>> {
        let mut kernel_at = HashMap::new();
        let mut variable_at = HashMap::new();
        for (index, symbol) in self.symbols.enumerate() {
            let name = String::from_utf8_lossy(self.symbols.symbol_name(LE, symbol).ok()?);
            let Some(location) = self.location_of(index) else {
                continue;
            };
            if let Some(number) = instances::number_in(&name) {
                variable_at.insert(location, number);
            } else if kernels.contains_key(&*name) {
                kernel_at.insert(location, name.into_owned());
            }
        }
        let mut instances = BTreeMap::new();
        for relocation in relocations {
            if let Some(&number) = variable_at.get(&relocation.field)
                && let Some(kernel) = kernel_at.get(&relocation.target)
            {
                instances.insert(number, kernel.clone());
            }
        }
        Some(instances)
    }
}
