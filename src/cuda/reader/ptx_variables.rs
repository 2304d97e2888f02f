//! The variables that PTX defines in global and constant memory.

use std::collections::BTreeMap;

use crate::util::os::find_bytes;

/// Each symbol, with the first 16 bytes of its value as a number.
///
/// They come from lines such as `.global .align 4 .f32 scale = 0f3FC00000;` and `.visible .const .align 4 .b8 table[64];`.
pub(super) fn variables(code: &[u8]) -> BTreeMap<String, i128> {
    let mut variables = BTreeMap::new();
    let mut rest = code;
    // Only what is outside every function starts its line with a dot.
    while let Some(at) = find_bytes(rest, b"\n.") {
        rest = &rest[at + 1..];
        let end = find_bytes(rest, b"\n").unwrap_or(rest.len());
        // A table's initializer can take megabytes, of which we need only the start.
        let line = String::from_utf8_lossy(&rest[..end.min(1 << 17)]);
        let line = line.trim_end().trim_end_matches(';');
        let (declaration, initializer) = line.split_once(" = ").unwrap_or((line, "0"));
        let words: Vec<_> = declaration.split_whitespace().collect();
        let is_in_memory = words.contains(&".global") || words.contains(&".const");
        if is_in_memory
            && !words.contains(&".extern")
            && let Some(name) = words.last().and_then(|word| word.split('[').next())
        {
            variables.insert(name.to_owned(), initial_bits(initializer));
        }
    }
    variables
}

/// It is 0 for an address.
fn initial_bits(initializer: &str) -> i128 {
    if let Some(list) = initializer.strip_prefix('{') {
        let mut bytes = [0; 16];
        for (byte, text) in bytes.iter_mut().zip(list.trim_end_matches('}').split(',')) {
            *byte = text.trim().parse().unwrap_or(0);
        }
        return i128::from_le_bytes(bytes);
    }
    for prefix in ["0f", "0d", "0x"] {
        if let Some(digits) = initializer.strip_prefix(prefix) {
            return i128::from_str_radix(digits, 16).unwrap_or(0);
        }
    }
    initializer.parse().unwrap_or(0)
}
