//! What a kernel in a cubin does together with the functions that it calls: its spills, and its grid barriers.
//!
//! The unit is a section of code. Without `-G` or `-rdc`, a kernel's section has a copy of each function that it calls.
//! Otherwise each function has its own, and `.nv.callgraph` lists the calls.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use object::elf::{ET_REL, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};

use super::attributes::attributes;
use super::bytes::{Budget, number};
use super::frames;
use super::sass::{self, BarrierSteps, Instruction};
use crate::embedded::cuda::Arch;

/// An attribute in `.nv.info.NAME`: pairs of a kind and the offset of an instruction.
const ANNOTATIONS: u8 = 0x55;
const ANNOTATION_SIZE: usize = 8;
const KIND_SPILL_OR_REFILL: u64 = 1;
/// An attribute's length has 16 bits. ptxas lets it wrap, which cuts a longer list short.
const MAX_ANNOTATIONS: usize = u16::MAX as usize / ANNOTATION_SIZE;

// `.nv.callgraph` is pairs of numbers, in parts. A pair of 0 and one of these starts a part.
/// A caller and a callee.
const DIRECT_CALLS: u64 = 0xffff_ffff;
/// A function and its prototype.
const ADDRESSES_TAKEN: u64 = 0xffff_fffe;
/// A caller and a prototype.
const INDIRECT_CALLS: u64 = 0xffff_fffd;

const REGISTER_SIZE: u32 = 4;
/// How the names of ptxas's own routines start, such as that for 64-bit division: alone, and inside a kernel's section.
const ROUTINE_PREFIXES: [&[u8]; 2] = [b"__cuda_sm", b"$__internal_"];

pub(super) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: &'a FileHeader64<LE>,
    pub sections: SectionTable<'a, FileHeader64<LE>>,
    pub symbols: SymbolTable<'a, FileHeader64<LE>>,
}

impl<'a> Elf<'a> {
    /// Whether it has yet to go through nvlink.
    pub fn is_relocatable(&self) -> bool {
        self.header.e_type(LE) == ET_REL
    }

    fn data_of(&self, name: &str) -> Option<&'a [u8]> {
        let (_, section) = self.sections.section_by_name(LE, name.as_bytes())?;
        section.data(LE, self.bytes).ok()
    }

    /// The index of the section that holds a symbol. `None` if it is defined elsewhere.
    fn section_of(&self, symbol: u64) -> Option<usize> {
        let index = SymbolIndex(usize::try_from(symbol).ok()?);
        let symbol = self.symbols.symbol(index).ok()?;
        Some(self.symbols.symbol_section(LE, symbol, index).ok()??.0)
    }
}

#[derive(Default)]
struct Function {
    /// In bytes. `None` if the cubin does not tell.
    spill_stores: Option<u32>,
    /// Whether the whole section is one of ptxas's own routines.
    is_routine: bool,
    barrier: BarrierSteps,
    callees: Vec<usize>,
    calls_indirectly: bool,
}

/// Of a kernel and all that it may call.
pub(super) struct Totals {
    pub spill_stores: Option<u32>,
    pub synchronizes_grid: bool,
}

#[derive(Default)]
pub(super) struct Functions {
    /// By the index of the section of code.
    by_section: HashMap<usize, Function>,
    address_taken: Vec<usize>,
}

impl Functions {
    /// `None` if the file is damaged.
    pub fn read(elf: &Elf<'_>, arch: Arch, budget: &mut Budget) -> Option<Self> {
        let mut functions = Self::default();
        if !sass::is_understood(arch) {
            return Some(functions);
        }
        let mut code_sections = HashMap::new();
        let mut infos = HashMap::new();
        for (index, section) in elf.sections.enumerate() {
            let name = elf.sections.section_name(LE, section).ok()?;
            if name.starts_with(b".text.") {
                code_sections.insert(index.0, section.data(LE, elf.bytes).ok()?);
            } else if name.starts_with(b".nv.info.") {
                let code_section = section.sh_info(LE) as usize;
                infos.insert(code_section, section.data(LE, elf.bytes).ok()?);
            }
        }
        let mut routines = own_routines(elf)?;
        for (index, code) in code_sections {
            let routines = routines.remove(&index).unwrap_or_default();
            let info = infos.get(&index).copied().unwrap_or_default();
            budget.spend(code.len() + info.len())?;
            budget.spend(routines.len().checked_mul(info.len() / ANNOTATION_SIZE)?)?;
            let function = Function {
                spill_stores: annotated_stores(code, info, &routines),
                is_routine: routines.iter().any(|routine| routine.start == 0),
                barrier: BarrierSteps::of(code, arch),
                ..Function::default()
            };
            functions.by_section.insert(index, function);
        }
        if functions.add_saved_registers(elf).is_none() {
            for function in functions.by_section.values_mut() {
                function.spill_stores = None;
            }
        }
        functions.add_calls(elf)?;
        Some(functions)
    }

    /// `ptxas -v` also counts as spills the registers that a function saves for its caller, which have no annotation.
    fn add_saved_registers(&mut self, elf: &Elf<'_>) -> Option<()> {
        let symbols = frame_relocations(elf)?;
        for frame in frames::read(elf.data_of(".debug_frame")?)? {
            // A function that nvlink has dropped leaves its entry behind.
            if let Some(&symbol) = symbols.get(&frame.address_offset)
                && let Some(function) = self.function_of(elf, symbol)
                && !function.is_routine
                && let Some(bytes) = &mut function.spill_stores
            {
                *bytes = bytes.checked_add(frame.saved_registers.checked_mul(REGISTER_SIZE)?)?;
            }
        }
        Some(())
    }

    fn add_calls(&mut self, elf: &Elf<'_>) -> Option<()> {
        let graph = elf.data_of(".nv.callgraph").unwrap_or_default();
        let mut part = DIRECT_CALLS;
        for pair in graph.chunks_exact(8) {
            let first = number::<4>(pair, 0)?;
            let second = number::<4>(pair, 4)?;
            if first == 0 {
                part = second;
                continue;
            }
            let Some(function) = self.function_of(elf, first) else {
                continue;
            };
            match part {
                DIRECT_CALLS => match elf.section_of(second) {
                    Some(callee) => function.callees.push(callee),
                    None if elf.is_relocatable() => function.spill_stores = None,
                    // It is one of the driver's, such as `vprintf`.
                    None => {}
                },
                INDIRECT_CALLS => function.calls_indirectly = true,
                ADDRESSES_TAKEN => self.address_taken.extend(elf.section_of(first)),
                _ => {}
            }
        }
        Some(())
    }

    fn function_of(&mut self, elf: &Elf<'_>, symbol: u64) -> Option<&mut Function> {
        self.by_section.get_mut(&elf.section_of(symbol)?)
    }

    /// Each function counts once, however often it is called. `None` if the budget is used up.
    pub fn totals(&self, elf: &Elf<'_>, kernel: u64, budget: &mut Budget) -> Option<Totals> {
        let mut spill_stores = Some(0u32);
        let mut barrier = BarrierSteps::default();
        let mut seen = HashSet::new();
        let mut indirect_callees = &self.address_taken[..];
        let mut pending = Vec::from_iter(elf.section_of(kernel));
        while let Some(section) = pending.pop() {
            budget.spend(1)?;
            if !seen.insert(section) {
                continue;
            }
            let Some(function) = self.by_section.get(&section) else {
                spill_stores = None;
                continue;
            };
            spill_stores = match (spill_stores, function.spill_stores) {
                (Some(so_far), Some(more)) => so_far.checked_add(more),
                _ => None,
            };
            barrier.add(function.barrier);
            pending.extend(&function.callees);
            if function.calls_indirectly {
                pending.extend(std::mem::take(&mut indirect_callees));
            }
        }
        Some(Totals {
            spill_stores,
            synchronizes_grid: barrier.are_complete(),
        })
    }
}

/// Where each section has ptxas's own routines. `ptxas -v` leaves their spills out.
fn own_routines(elf: &Elf<'_>) -> Option<HashMap<usize, Vec<Range<u64>>>> {
    let mut routines = HashMap::<_, Vec<_>>::new();
    for (index, symbol) in elf.symbols.enumerate() {
        let name = elf.symbols.symbol_name(LE, symbol).ok()?;
        if ROUTINE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
            && let Some(section) = elf.section_of(index.0 as u64)
        {
            let start = symbol.st_value(LE);
            let end = start.checked_add(symbol.st_size(LE))?;
            routines.entry(section).or_default().push(start..end);
        }
    }
    Some(routines)
}

/// The bytes stored by the instructions that ptxas has marked as spills, outside `routines`.
fn annotated_stores(code: &[u8], info: &[u8], routines: &[Range<u64>]) -> Option<u32> {
    let mut attributes = attributes(info)?.into_iter();
    let Some((_, annotations)) = attributes.find(|(attribute, _)| *attribute == ANNOTATIONS) else {
        return Some(0);
    };
    if may_be_cut_short(code) {
        return None;
    }
    let mut bytes = 0;
    for annotation in annotations.chunks(ANNOTATION_SIZE) {
        // Another kind may have another size.
        if number::<4>(annotation, 0)? != KIND_SPILL_OR_REFILL {
            return None;
        }
        let offset = number::<4>(annotation, 4)?;
        if !routines.iter().any(|routine| routine.contains(&offset)) {
            bytes += Instruction::at(code, offset as usize)?.bytes_stored_on_stack();
        }
    }
    Some(bytes)
}

fn may_be_cut_short(code: &[u8]) -> bool {
    let accesses = sass::instructions(code).filter(|instruction| instruction.accesses_stack());
    accesses.count() > MAX_ANNOTATIONS
}

/// The symbol of each relocation in `.debug_frame`, by its offset.
fn frame_relocations(elf: &Elf<'_>) -> Option<HashMap<u64, u64>> {
    let mut symbols = HashMap::new();
    for (name, entry_size) in [(".rel.debug_frame", 16), (".rela.debug_frame", 24)] {
        for entry in elf.data_of(name).unwrap_or_default().chunks(entry_size) {
            symbols.insert(number::<8>(entry, 0)?, number::<4>(entry, 12)?);
        }
    }
    Some(symbols)
}
