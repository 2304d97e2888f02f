//! A cubin's `.debug_frame`, which ptxas writes even without `-G`. It tells which registers a function saves for its
//! caller.

use super::bytes::number;

/// The entries are in DWARF's 64-bit format: this mark, then the length of the rest.
const MARK_64_BIT: u64 = 0xffff_ffff;
const LENGTH_SIZE: usize = 12;
/// The ID of an entry that holds what several functions share.
const COMMON_ENTRY: u64 = u64::MAX;
// The offsets in a function's entry.
const ADDRESS: usize = 20;
const INSTRUCTIONS: usize = 36;

/// `DW_CFA_offset_extended`.
const SAVES_REGISTER: u8 = 0x05;

/// The entry of one function.
pub(super) struct Frame {
    /// Where the section has the function's address. The relocation there names its code.
    pub address_offset: u64,
    pub saved_registers: u32,
}

/// `None` if the section is damaged, or has something that is not known here.
pub(super) fn read(section: &[u8]) -> Option<Vec<Frame>> {
    let mut frames = Vec::new();
    let mut rest = section;
    while !rest.is_empty() {
        if number::<4>(rest, 0)? != MARK_64_BIT {
            return None;
        }
        let start = section.len() - rest.len();
        let length = usize::try_from(number::<8>(rest, 4)?).ok()?;
        let entry = rest.split_off(..length.checked_add(LENGTH_SIZE)?)?;
        if number::<8>(entry, LENGTH_SIZE)? != COMMON_ENTRY {
            frames.push(Frame {
                address_offset: (start + ADDRESS) as u64,
                saved_registers: count_saved_registers(entry.get(INSTRUCTIONS..)?)?,
            });
        }
    }
    Some(frames)
}

fn count_saved_registers(mut instructions: &[u8]) -> Option<u32> {
    let mut count = 0;
    while let Some(&opcode) = instructions.split_off_first() {
        if opcode == SAVES_REGISTER {
            count += 1;
        }
        skip_operands(opcode, &mut instructions)?;
    }
    Some(count)
}

/// For the instructions that ptxas writes. Their names start with `DW_CFA_`.
fn skip_operands(opcode: u8, bytes: &mut &[u8]) -> Option<()> {
    match opcode {
        // nop
        0x00 => {}
        // advance_loc4
        0x04 => *bytes = bytes.get(4..)?,
        // restore_extended, undefined, same_value
        0x06..=0x08 => _ = take_leb128(bytes)?,
        // offset_extended, register, def_cfa
        SAVES_REGISTER | 0x09 | 0x0c => {
            take_leb128(bytes)?;
            take_leb128(bytes)?;
        }
        // expression, val_expression
        0x10 | 0x16 => {
            take_leb128(bytes)?;
            let length = usize::try_from(take_leb128(bytes)?).ok()?;
            *bytes = bytes.get(length..)?;
        }
        _ => return None,
    }
    Some(())
}

fn take_leb128(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
