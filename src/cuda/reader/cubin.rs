//! Machine code: an ELF file whose `.nv.info` sections describe its kernels.

use std::collections::HashMap;

use object::elf::{FileHeader64, SHT_SYMTAB};
use object::read::elf::{FileHeader, SectionHeader, Sym};

use super::bytes::number;
use crate::cuda::properties::Properties;
use crate::embedded::cuda::{Arch, Suffix};
use crate::embedded::runtime::Version;
use crate::product::{ArgInfo, KernelInfo, ObjectInfo};
use crate::util::os;
use crate::{ArgKind, Error, Format, Resources, Result};

use object::LittleEndian as LE;

const MACHINE_CUDA: u64 = 190;
/// From this ABI version on, the architecture is in the second byte of the flags.
const NEW_ABI: u64 = 8;
/// The flag of the suffix `a`, in the old ABI and in the new.
const FLAG_SPECIFIC: [u64; 2] = [0x800, 0x8];
const SYMBOL_IS_KERNEL: u8 = 0x10;
/// The format of an attribute whose value has a length. All others have two bytes.
const FORMAT_SIZED: u8 = 4;
const MAX_THREADS: u8 = 0x05;
const REQUIRED_BLOCK: u8 = 0x10;
const MIN_STACK_SIZE: u8 = 0x12;
const PARAMETER: u8 = 0x17;
const PARAMETERS_SIZE: u8 = 0x19;
const REGISTER_COUNT: u8 = 0x2f;
const LARGE_PARAMETER: u8 = 0x45;
/// In `.nv.compat`.
const IS_SPECIFIC: u8 = 0x09;
const SPACE_GLOBAL: u64 = 5;

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && number::<2>(bytes, 18) == Some(MACHINE_CUDA)
}

pub(super) fn read(bytes: &[u8]) -> Result<ObjectInfo> {
    parse(bytes)
        .filter(|_| recognizes(bytes))
        .ok_or_else(|| Error::object("the cubin is damaged or cut short"))
}

/// A section's size, and its bytes.
type Sections<'a> = HashMap<&'a [u8], (u64, &'a [u8])>;

fn parse(bytes: &[u8]) -> Option<ObjectInfo> {
    let header = FileHeader64::<LE>::parse(bytes).ok()?;
    // One of the two tables is last, so they show whether the file is whole.
    header.program_headers(LE, bytes).ok()?;
    let table = header.sections(LE, bytes).ok()?;
    // A damaged file can name the same bytes over and over. A real one shares few.
    let mut allowance = bytes.len().saturating_mul(4);
    let mut spend = |size: usize| allowance.checked_sub(size).map(|left| allowance = left);

    let mut sections = Sections::new();
    for section in table.iter() {
        let name = table.section_name(LE, section).ok()?;
        let is_read = [&b".nv.info"[..], b".nv.compat", b".note.nv.tkinfo"]
            .iter()
            .any(|start| name.starts_with(start));
        let data = if is_read {
            section.data(LE, bytes).ok()?
        } else {
            &[]
        };
        spend(name.len())?;
        sections.insert(name, (section.sh_size(LE), data));
    }
    let mut by_symbol = HashMap::new();
    for (attribute, value) in
        attributes(sections.get(&b".nv.info"[..]).map_or(&[], |(_, data)| data))?
    {
        by_symbol.extend(
            number::<4>(value, 0)
                .zip(number::<4>(value, 4))
                .map(|(symbol, n)| ((attribute, symbol), n)),
        );
    }

    let symbols = table.symbols(LE, bytes, SHT_SYMTAB).ok()?;
    let mut kernels = Vec::new();
    for (index, symbol) in symbols.enumerate() {
        if symbol.st_other().0 & SYMBOL_IS_KERNEL == 0 || symbol.is_undefined(LE) {
            continue;
        }
        let name = symbols.symbol_name(LE, symbol).ok()?;
        let section = |prefix: &[u8]| sections.get(&*[prefix, name].concat()).copied();
        let (_, info) = section(b".nv.info.")?;
        spend(name.len() + info.len())?;
        let mut kernel = kernel(String::from_utf8(name.into()).ok()?, info)?;
        // All ones stands for a stack of unknown size, as under recursion.
        let fact = |attribute| {
            by_symbol
                .get(&(attribute, index.0 as u64))
                .map(|n| *n as u32)
        };
        let dynamic_stack = fact(MIN_STACK_SIZE) == Some(u32::MAX);
        kernel.resources = Resources {
            registers: fact(REGISTER_COUNT),
            stack: fact(MIN_STACK_SIZE).filter(|_| !dynamic_stack),
            dynamic_stack,
            shared_memory: Some(
                section(b".nv.shared.")
                    .map_or(0, |(size, _)| size)
                    .try_into()
                    .ok()?,
            ),
            ..kernel.resources
        };
        kernels.push(kernel);
    }
    let mut object = ObjectInfo::new(arch(bytes, &sections)?.to_string(), Format::Cubin, kernels);
    Properties {
        cuda_release: cuda_release(bytes, &sections),
        ..Properties::default()
    }
    .store_in(&mut object);
    Some(object)
}

/// The release of the toolkit that made the cubin, if it says.
fn cuda_release(bytes: &[u8], sections: &Sections<'_>) -> Option<Version> {
    if number::<1>(bytes, 8)? < NEW_ABI {
        // The old ABI has it as the ELF version: 129 is 12.9.
        let release = number::<4>(bytes, 20).filter(|release| (20..1000).contains(release))? as u32;
        return Some(Version {
            major: release / 10,
            minor: release % 10,
        });
    }
    // The new one has the banner of each tool that had a part: "Cuda compilation tools, release 13.0, V13.0.88".
    let (_, notes) = sections.get(&b".note.nv.tkinfo"[..])?;
    let notes = String::from_utf8_lossy(notes);
    notes
        .split("tools, release ")
        .skip(1)
        .filter_map(|rest| Version::parse(rest.split_once(',')?.0))
        .max()
}

fn arch(bytes: &[u8], sections: &Sections<'_>) -> Option<Arch> {
    let (is_new, flags) = (number::<1>(bytes, 8)? >= NEW_ABI, number::<4>(bytes, 48)?);
    let plain = Arch::plain((if is_new { flags >> 8 } else { flags } & 0xff) as u32);
    let data = |name: &[u8]| sections.get(name).map_or(&[][..], |(_, data)| data);
    let is_specific = flags & FLAG_SPECIFIC[usize::from(is_new)] != 0
        || attributes(data(b".nv.compat"))?
            .iter()
            .any(|(id, value)| *id == IS_SPECIFIC && value.first() == Some(&1));
    // Only the assembler's recorded options tell `f` from no suffix.
    let is_family = os::find_bytes(
        data(b".note.nv.tkinfo"),
        format!("-arch {plain}f").as_bytes(),
    )
    .is_some();
    let suffix = match (is_specific, is_family) {
        (true, _) => Suffix::Specific,
        (_, true) => Suffix::Family,
        _ => Suffix::Plain,
    };
    (plain.number >= 10).then_some(Arch { suffix, ..plain })
}

/// The attributes of a section, each with its value.
fn attributes(mut data: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let mut attributes = Vec::new();
    while let [format, attribute, rest @ ..] = data {
        let (short, rest) = rest.split_at_checked(2)?;
        let (value, rest) = if *format == FORMAT_SIZED {
            rest.split_at_checked(number::<2>(short, 0)? as usize)?
        } else {
            (short, rest)
        };
        attributes.push((*attribute, value));
        data = rest;
    }
    Some(attributes)
}

fn block(value: &[u8]) -> Option<[u32; 3]> {
    let side = |offset| Some(number::<4>(value, offset)? as u32);
    Some([side(0)?, side(4)?, side(8)?])
}

fn kernel(name: String, info: &[u8]) -> Option<KernelInfo> {
    let mut kernel = KernelInfo {
        name,
        ..KernelInfo::default()
    };
    for (attribute, value) in attributes(info)? {
        match attribute {
            PARAMETER | LARGE_PARAMETER => {
                let (offset, bits) = (number::<2>(value, 6)? as u32, number::<4>(value, 8)?);
                let (size, space) = if attribute == PARAMETER {
                    (bits >> 18, bits >> 8)
                } else {
                    (bits & 0xffff, bits >> 24)
                };
                let kind = match (size, space & 0xf) {
                    (8, SPACE_GLOBAL) => ArgKind::Pointer,
                    (8, _) => ArgKind::Other,
                    _ => ArgKind::Value,
                };
                kernel.args.push(ArgInfo {
                    name: None,
                    offset,
                    size: size as u32,
                    kind,
                });
            }
            PARAMETERS_SIZE => kernel.arg_buffer_size = number::<2>(value, 0)? as u32,
            MAX_THREADS => {
                let mut sides = block(value)?.into_iter();
                kernel.resources.max_threads = sides.try_fold(1, u32::checked_mul);
            }
            REQUIRED_BLOCK => kernel.required_block = block(value),
            _ => {}
        }
    }
    kernel.args.sort_by_key(|arg| arg.offset);
    Some(kernel)
}
