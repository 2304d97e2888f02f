//! The variables that PTX declares in `.const`, `.global` and `.shared` memory.

use std::collections::HashMap;

use crate::error::Result;
use crate::memory::Memory;
use crate::ptx::{Type, word_after};

/// The address of each variable, by its name.
pub type Addresses = HashMap<String, u64>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// `.const` or `.global`.
    Device,
    Shared,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub space: Space,
    element: Type,
    /// 0 for an array without a length.
    size: usize,
    align: usize,
    /// The text of each element's value. The elements after these are zero.
    initializer: Vec<String>,
}

impl Variable {
    /// Reads a declaration such as `.visible .const .align 4 .b8 table[8] = {0, 0, 128, 63};`.
    pub fn parse(statement: &str) -> Option<Self> {
        let statement = statement.trim_end_matches(';');
        let (declaration, values) = statement.split_once('=').unwrap_or((statement, ""));
        let mut words = declaration
            .split_whitespace()
            .skip_while(|word| [".visible", ".weak", ".common", ".extern"].contains(word));
        let space = match words.next()? {
            ".const" | ".global" => Space::Device,
            ".shared" => Space::Shared,
            _ => return None,
        };
        let element = words.find_map(|word| Type::parse(word.strip_prefix('.')?))?;
        let mut name_and_lengths = words.next()?.split('[');
        let name = name_and_lengths.next()?.to_owned();
        let mut size = element.bytes();
        for length in name_and_lengths {
            size *= length.trim_end_matches(']').parse().unwrap_or(0);
        }
        let align = match word_after(declaration, ".align") {
            Some(number) => number.parse().ok()?,
            None => element.bytes(),
        };
        let initializer = values
            .split([',', '{', '}', ' '])
            .filter(|value| !value.is_empty())
            .map(str::to_owned)
            .collect();
        Some(Self {
            name,
            space,
            element,
            size,
            align,
            initializer,
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

/// Gives a module that is being loaded its own copy of each variable.
pub fn allocate(variables: &[Variable], memory: &mut Memory) -> Result<Addresses> {
    // An initializer may hold the address of any variable, so all get theirs first.
    let mut addresses = Addresses::new();
    for variable in variables {
        addresses.insert(variable.name.clone(), memory.allocate(variable.size)?);
    }
    for variable in variables {
        let bytes = memory.slice(addresses[&variable.name], variable.size)?;
        bytes.fill(0);
        let width = variable.element.bytes();
        for (element, text) in bytes.chunks_mut(width).zip(&variable.initializer) {
            element.copy_from_slice(&evaluate(text, &addresses).to_le_bytes()[..width]);
        }
    }
    Ok(addresses)
}

/// The bits of `-7`, `0f3F800000`, `generic(table)+4` or `0xFF00(generic(table))`.
fn evaluate(text: &str, addresses: &Addresses) -> u64 {
    /// Stands for the address of a function, which no kernel can call here.
    const UNKNOWN_ADDRESS: u64 = 0xdead_0000;
    if let Some(number) = parse_number(text) {
        return number;
    }
    // A mask picks one byte of a pointer in a packed struct.
    if let Some((mask, rest)) = text.split_once('(')
        && let Some(mask) = parse_number(mask)
    {
        let pointer = evaluate(rest.trim_end_matches(')'), addresses);
        return (pointer & mask) >> mask.trailing_zeros();
    }
    let (base, offset) = text.split_once('+').unwrap_or((text, "0"));
    let name = base.trim_start_matches("generic(").trim_end_matches(')');
    match (addresses.get(name), parse_number(offset)) {
        (Some(address), Some(offset)) => address.wrapping_add(offset),
        _ => UNKNOWN_ADDRESS,
    }
}

/// The bits of an integer or a floating-point literal.
pub fn parse_number(text: &str) -> Option<u64> {
    let text = text.trim_end_matches('U');
    match text.split_at_checked(2) {
        Some(("0x" | "0X" | "0f" | "0F" | "0d" | "0D", digits)) => {
            u64::from_str_radix(digits, 16).ok()
        }
        _ => Some(text.parse::<i128>().ok()? as u64),
    }
}

/// Where a kernel's variables lie in the shared memory of a block.
#[derive(Clone)]
pub struct SharedLayout {
    pub offsets: Addresses,
    /// Dynamic shared memory starts here.
    pub static_bytes: u32,
}

impl SharedLayout {
    pub fn new(variables: &[Variable]) -> Self {
        // Every `extern __shared__` array names the same memory, which follows the other variables.
        let (dynamic, fixed): (Vec<_>, Vec<_>) =
            variables.iter().partition(|variable| variable.size == 0);
        let mut offsets = Addresses::new();
        let mut end: usize = 0;
        for variable in fixed {
            let start = end.next_multiple_of(variable.align);
            offsets.insert(variable.name.clone(), start as u64);
            end = start + variable.size;
        }
        for variable in &dynamic {
            end = end.next_multiple_of(variable.align);
        }
        for variable in &dynamic {
            offsets.insert(variable.name.clone(), end as u64);
        }
        Self {
            offsets,
            static_bytes: end as u32,
        }
    }
}
