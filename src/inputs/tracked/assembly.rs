//! The files that inline assembly has the assembler read. They are in no depfile and no preprocessed text.

use crate::util::os::find_bytes;

/// What the strings of a source ask an assembler to read.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct AssemblyReads {
    /// The names after `.incbin` and `.include`.
    pub names: Vec<String>,
    /// Whether there may be more: a name is not written out, or an included file can name others.
    pub is_incomplete: bool,
}

impl AssemblyReads {
    /// `strings` is what the source's string literals hold, one after the other.
    pub(super) fn in_strings(strings: &[u8]) -> Self {
        let mut reads = Self::default();
        // The assembler takes a directive in either case.
        let lowercase = strings.to_ascii_lowercase();
        for directive in [".incbin", ".include"] {
            let mut end = 0;
            while let Some(offset) = find_bytes(&lowercase[end..], directive.as_bytes()) {
                let start = end + offset;
                end = start + directive.len();
                if !stands_alone(&strings[..start], &strings[end..]) {
                    continue;
                }
                match quoted(strings[end..].trim_ascii_start()) {
                    Some(name) => reads.names.push(name),
                    None => reads.is_incomplete = true,
                }
                // An included file is assembly too, and we do not read it for further names.
                reads.is_incomplete |= directive == ".include";
            }
        }
        reads
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && !self.is_incomplete
    }
}

/// Whether the word between these texts can be a directive, as it cannot in "a.include" or ".includes".
fn stands_alone(before: &[u8], after: &[u8]) -> bool {
    let starts_word = before.last().is_none_or(|byte| b" \t\n;:(".contains(byte));
    let ends_word = after.first().is_some_and(|byte| b" \t\"".contains(byte));
    starts_word && ends_word
}

/// What the quotes at the start of a text hold.
fn quoted(text: &[u8]) -> Option<String> {
    let rest = text.strip_prefix(b"\"")?;
    let name = &rest[..find_bytes(rest, b"\"")?];
    String::from_utf8(name.to_vec()).ok()
}

/// Appends what the string literals on one line of preprocessed code hold.
///
/// Literals with nothing but space between them are joined, as the compiler joins them. Any other
/// code becomes a line break.
pub(super) fn append_strings(line: &[u8], strings: &mut Vec<u8>) {
    let mut bytes = line.iter().copied();
    let mut previous = b' ';
    while let Some(byte) = bytes.next() {
        // After a digit, an apostrophe separates thousands.
        let starts_character = byte == b'\'' && !previous.is_ascii_hexdigit();
        if byte == b'"' {
            strings.extend(take_literal(&mut bytes, b'"'));
        } else if starts_character {
            // It is skipped, since it may be `'"'`.
            take_literal(&mut bytes, b'\'');
        } else {
            if !byte.is_ascii_whitespace() && strings.last() != Some(&b'\n') {
                strings.push(b'\n');
            }
            previous = byte;
        }
    }
}

/// Takes the rest of a literal and its closing `quote`, and returns what it holds.
fn take_literal(bytes: &mut impl Iterator<Item = u8>, quote: u8) -> Vec<u8> {
    let mut contents = Vec::new();
    while let Some(byte) = bytes.next() {
        if byte == quote {
            break;
        }
        if byte != b'\\' {
            contents.push(byte);
            continue;
        }
        contents.push(match bytes.next() {
            Some(b'n') | None => b'\n',
            Some(b't') => b'\t',
            Some(other) => other,
        });
    }
    contents
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads(line: &str) -> AssemblyReads {
        let mut strings = Vec::new();
        append_strings(line.as_bytes(), &mut strings);
        AssemblyReads::in_strings(&strings)
    }

    #[test]
    fn a_directive_is_found_however_its_string_is_put_together() {
        for line in [
            r#"asm(".incbin \"k/d.bin\"");"#,
            r#"char c = '"'; int n = 1'000; asm("d:\n\t.INC" "BIN\t\"" "k/d.bin" "\", 4");"#,
        ] {
            assert_eq!(reads(line).names, ["k/d.bin"], "{line}");
            assert!(!reads(line).is_incomplete);
        }
        assert!(reads(r#"asm(".incbin \\file");"#).is_incomplete);
        assert!(reads(r#"asm(".include \"a.s\"");"#).is_incomplete);
        assert!(reads(r#"set.include (".includes b", "a.include ");"#).is_empty());
    }
}
