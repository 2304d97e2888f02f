//! Machine code: an ELF file whose `.nv.info` sections describe its kernels.

use std::collections::HashMap;

use object::elf::{FileHeader64, SHT_SYMTAB, STT_OBJECT, SymbolType};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use super::attributes::attributes;
use super::bytes::{Budget, number};
use super::functions::{Elf, Functions, Totals};
use crate::cuda::properties::{Properties, without_reserved_shared_memory};
use crate::embedded::cuda::{Arch, Suffix};
use crate::embedded::runtime::Version;
use crate::product::symbols::may_be_users;
use crate::product::{ArgInfo, KernelInfo, ObjectInfo};
use crate::util::os;
use crate::{ArgKind, Error, Format, Resources, Result};

use object::LittleEndian as LE;

/// The offsets in the ELF header.
mod field {
    pub const ABI_VERSION: usize = 8;
    pub const MACHINE: usize = 18;
    pub const VERSION: usize = 20;
    pub const FLAGS: usize = 48;
}

const MACHINE_CUDA: u64 = 190;
/// From this ABI version on, the architecture is in the second byte of the flags.
const NEW_ABI: u64 = 8;
/// The flag of the suffix `a`, in each ABI.
const OLD_FLAG_SPECIFIC: u64 = 0x800;
const NEW_FLAG_SPECIFIC: u64 = 0x8;
const SYMBOL_IS_KERNEL: u8 = 0x10;

/// Attributes of all functions. With `.NAME` after it, those of one.
const INFO_SECTION: &[u8] = b".nv.info";
const COMPAT_SECTION: &[u8] = b".nv.compat";
/// The banner and the options of each tool that had a part in the cubin.
const TOOLS_SECTION: &[u8] = b".note.nv.tkinfo";

// The attributes in `.nv.info`.
const MAX_THREADS: u8 = 0x05;
const REQUIRED_BLOCK: u8 = 0x10;
const MIN_STACK_SIZE: u8 = 0x12;
const PARAMETER: u8 = 0x17;
const PARAMETERS_SIZE: u8 = 0x19;
const REGISTER_COUNT: u8 = 0x2f;
const REQUIRED_CLUSTER: u8 = 0x3d;
const EXPLICIT_CLUSTER: u8 = 0x3e;
const LARGE_PARAMETER: u8 = 0x45;
/// In `.nv.compat`.
const IS_SPECIFIC: u8 = 0x09;
/// The type of a variable in relocatable code.
const STT_CUDA_OBJECT: SymbolType = SymbolType(13);
/// The address space of a parameter that points to global memory.
const SPACE_GLOBAL: u64 = 5;

/// The oldest release that is known to mark spills in a cubin. 12.4 does not.
const MARKS_SPILLS: Version = Version {
    major: 12,
    minor: 6,
};

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && number::<2>(bytes, field::MACHINE) == Some(MACHINE_CUDA)
}

pub(super) fn read(bytes: &[u8]) -> Result<ObjectInfo> {
    parse(bytes).ok_or_else(|| Error::object("the cubin is damaged or cut short"))
}

struct Section<'a> {
    size: u64,
    /// Empty for a section of which only the size is needed.
    data: &'a [u8],
}

/// By name.
type Sections<'a> = HashMap<&'a [u8], Section<'a>>;

/// The bytes of a section. They are none if the file does not have it.
fn data_of<'a>(sections: &Sections<'a>, name: &[u8]) -> &'a [u8] {
    match sections.get(name) {
        Some(section) => section.data,
        None => &[],
    }
}

fn parse(bytes: &[u8]) -> Option<ObjectInfo> {
    if !recognizes(bytes) {
        return None;
    }
    let header = FileHeader64::<LE>::parse(bytes).ok()?;
    // One of the two tables is last, so they show whether the file is whole.
    header.program_headers(LE, bytes).ok()?;
    let table = header.sections(LE, bytes).ok()?;
    let mut budget = Budget {
        bytes_left: bytes.len().saturating_mul(4),
    };
    let sections = read_sections(bytes, &table, &mut budget)?;
    let symbol_attributes = SymbolAttributes::read(data_of(&sections, INFO_SECTION))?;

    let symbols = table.symbols(LE, bytes, SHT_SYMTAB).ok()?;
    let arch = arch(bytes, &sections)?;
    let cuda_release = cuda_release(bytes, &sections);
    let elf = Elf {
        bytes,
        header,
        sections: table,
        symbols,
    };
    let functions = Functions::read(&elf, arch, &mut budget)?;
    let mut kernels = Vec::new();
    let mut variables = Vec::new();
    for (index, symbol) in symbols.enumerate() {
        if matches!(symbol.st_type(), STT_OBJECT | STT_CUDA_OBJECT) && !symbol.is_undefined(LE) {
            let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol).ok()?);
            budget.spend(name.len())?;
            if may_be_users(&name) {
                variables.push(name.into_owned());
            }
        }
        if symbol.st_other().0 & SYMBOL_IS_KERNEL == 0 || symbol.is_undefined(LE) {
            continue;
        }
        let name = symbols.symbol_name(LE, symbol).ok()?;
        let info = sections.get(&*[b".nv.info.", name].concat())?.data;
        budget.spend(name.len() + info.len())?;
        let mut kernel = kernel(String::from_utf8(name.into()).ok()?, info)?;
        symbol_attributes.fill_in(&mut kernel.resources, index.0 as u64);
        // A kernel's static shared memory is a section of its own.
        let mut shared_bytes = match sections.get(&*[b".nv.shared.", name].concat()) {
            Some(section) => section.size.try_into().ok()?,
            None => 0,
        };
        if !elf.is_relocatable() {
            shared_bytes = without_reserved_shared_memory(arch, shared_bytes);
        }
        kernel.resources.shared_memory = Some(shared_bytes);
        let totals = functions.totals(&elf, index.0 as u64, &mut budget)?;
        kernel.resources.spills = spills(&totals, kernel.resources, cuda_release);
        kernel.needs_cooperative = totals.synchronizes_grid;
        kernels.push(kernel);
    }

    let mut object = ObjectInfo::new(arch.to_string(), Format::Cubin, kernels);
    object.variables = variables;
    let properties = Properties {
        cuda_release,
        ..Properties::default()
    };
    properties.store_in(&mut object);
    Some(object)
}

fn spills(totals: &Totals, resources: Resources, release: Option<Version>) -> Option<u32> {
    if release >= Some(MARKS_SPILLS) && totals.spill_stores.is_some() {
        totals.spill_stores
    } else if resources.stack == Some(0) {
        // There is nowhere to spill to.
        Some(0)
    } else {
        None
    }
}

fn read_sections<'a>(
    bytes: &'a [u8],
    table: &SectionTable<'a, FileHeader64<LE>>,
    budget: &mut Budget,
) -> Option<Sections<'a>> {
    let mut sections = Sections::new();
    for section in table.iter() {
        let name = table.section_name(LE, section).ok()?;
        let needs_data = [INFO_SECTION, COMPAT_SECTION, TOOLS_SECTION]
            .iter()
            .any(|start| name.starts_with(start));
        let data = if needs_data {
            section.data(LE, bytes).ok()?
        } else {
            &[]
        };
        budget.spend(name.len())?;
        let size = section.sh_size(LE);
        sections.insert(name, Section { size, data });
    }
    Some(sections)
}

/// The numbers in the shared `.nv.info`, by attribute and index of symbol.
struct SymbolAttributes(HashMap<(u8, u64), u32>);

impl SymbolAttributes {
    fn read(data: &[u8]) -> Option<Self> {
        let mut values = HashMap::new();
        for (attribute, value) in attributes(data)? {
            if let Some(symbol) = number::<4>(value, 0)
                && let Some(amount) = number::<4>(value, 4)
            {
                values.insert((attribute, symbol), amount as u32);
            }
        }
        Some(Self(values))
    }

    fn fill_in(&self, resources: &mut Resources, symbol: u64) {
        resources.registers = self.0.get(&(REGISTER_COUNT, symbol)).copied();
        match self.0.get(&(MIN_STACK_SIZE, symbol)).copied() {
            // All ones stands for a stack of unknown size, as under recursion.
            Some(u32::MAX) => resources.dynamic_stack = true,
            size => resources.stack = size,
        }
    }
}

/// The release of the toolkit that made the cubin, if it says.
fn cuda_release(bytes: &[u8], sections: &Sections<'_>) -> Option<Version> {
    if number::<1>(bytes, field::ABI_VERSION)? < NEW_ABI {
        // The old ABI has it as the ELF version: 129 is 12.9.
        let release = number::<4>(bytes, field::VERSION)? as u32;
        if !(20..1000).contains(&release) {
            return None;
        }
        return Some(Version {
            major: release / 10,
            minor: release % 10,
        });
    }
    // The new one has the banner of each tool that had a part: "Cuda compilation tools, release 13.0, V13.0.88".
    let notes = String::from_utf8_lossy(data_of(sections, TOOLS_SECTION));
    notes
        .split("tools, release ")
        .skip(1)
        .filter_map(|rest| Version::parse(rest.split_once(',')?.0))
        .max()
}

fn arch(bytes: &[u8], sections: &Sections<'_>) -> Option<Arch> {
    let is_new_abi = number::<1>(bytes, field::ABI_VERSION)? >= NEW_ABI;
    let flags = number::<4>(bytes, field::FLAGS)?;
    let arch_byte = if is_new_abi { flags >> 8 } else { flags } & 0xff;
    if arch_byte < 10 {
        return None;
    }
    let plain = Arch::plain(arch_byte as u32);

    let specific_flag = if is_new_abi {
        NEW_FLAG_SPECIFIC
    } else {
        OLD_FLAG_SPECIFIC
    };
    // Only the assembler's recorded options tell `f` from no suffix.
    let family_option = format!("-arch {plain}f");
    let tools = data_of(sections, TOOLS_SECTION);
    let suffix = if flags & specific_flag != 0 || compat_says_specific(sections)? {
        Suffix::Specific
    } else if os::find_bytes(tools, family_option.as_bytes()).is_some() {
        Suffix::Family
    } else {
        Suffix::Plain
    };
    Some(Arch { suffix, ..plain })
}

/// The suffix `a` may be an attribute in place of a flag. `None` if the section is damaged.
fn compat_says_specific(sections: &Sections<'_>) -> Option<bool> {
    let mut compat = attributes(data_of(sections, COMPAT_SECTION))?.into_iter();
    Some(compat.any(|(attribute, value)| attribute == IS_SPECIFIC && value.first() == Some(&1)))
}

/// The three sides of a block of threads, or of a cluster of blocks.
fn block(value: &[u8]) -> Option<[u32; 3]> {
    let side = |offset| Some(number::<4>(value, offset)? as u32);
    Some([side(0)?, side(4)?, side(8)?])
}

/// `info` is the kernel's own `.nv.info.NAME`.
fn kernel(name: String, info: &[u8]) -> Option<KernelInfo> {
    let mut kernel = KernelInfo {
        name,
        ..KernelInfo::default()
    };
    let mut is_explicit_cluster = false;
    for (attribute, value) in attributes(info)? {
        match attribute {
            PARAMETER | LARGE_PARAMETER => kernel.args.push(parameter(attribute, value)?),
            PARAMETERS_SIZE => kernel.arg_buffer_size = number::<2>(value, 0)? as u32,
            MAX_THREADS => {
                let mut sides = block(value)?.into_iter();
                kernel.resources.max_threads = sides.try_fold(1, u32::checked_mul);
            }
            REQUIRED_BLOCK => kernel.required_block = block(value),
            REQUIRED_CLUSTER => kernel.required_cluster = block(value),
            EXPLICIT_CLUSTER => is_explicit_cluster = true,
            _ => {}
        }
    }
    kernel.needs_cluster_size = is_explicit_cluster && kernel.required_cluster.is_none();
    kernel.args.sort_by_key(|arg| arg.offset);
    Some(kernel)
}

fn parameter(attribute: u8, value: &[u8]) -> Option<ArgInfo> {
    let offset = number::<2>(value, 6)? as u32;
    // The size and the address space share one word. A large parameter has more bits for its size.
    let bits = number::<4>(value, 8)?;
    let size;
    let space;
    if attribute == PARAMETER {
        size = bits >> 18;
        space = (bits >> 8) & 0xf;
    } else {
        size = bits & 0xffff;
        space = (bits >> 24) & 0xf;
    }
    let kind = match (size, space) {
        (8, SPACE_GLOBAL) => ArgKind::Pointer,
        // It may be a pointer or a number.
        (8, _) => ArgKind::Other,
        _ => ArgKind::Value,
    };
    Some(ArgInfo {
        name: None,
        offset,
        size: size as u32,
        kind,
    })
}
