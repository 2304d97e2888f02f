//! The records of which a cubin's `.nv.info` and `.nv.compat` sections are made.

use super::bytes::number;

/// The format of an attribute whose value has a length. All others have two bytes.
const FORMAT_SIZED: u8 = 4;

/// The attributes of a section, each with its value.
pub(super) fn attributes(mut data: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let mut attributes = Vec::new();
    while let [format, attribute, rest @ ..] = data {
        // These two bytes are the value, or its length.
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
