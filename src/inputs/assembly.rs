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
        let lowercase = strings.to_ascii_lowercase();
        for directive in [".incbin", ".include"] {
            let mut position = 0;
            while let Some(found) = find_bytes(&lowercase[position..], directive.as_bytes()) {
                let before = strings[..position + found].last();
                position += found + directive.len();
                let rest = &strings[position..];
                // As in "a.include" and ".includes", which are no directives.
                let starts_word = before.is_none_or(|byte| b" \t\n;:(".contains(byte));
                let ends_word = rest.first().is_some_and(|byte| b" \t\"".contains(byte));
                if !starts_word || !ends_word {
                    continue;
                }
                match quoted(rest.trim_ascii_start()) {
                    Some(name) => reads.names.push(name),
                    None => reads.is_incomplete = true,
                }
                reads.is_incomplete |= directive == ".include";
            }
        }
        reads
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && !self.is_incomplete
    }
}

fn quoted(text: &[u8]) -> Option<String> {
    let rest = text.strip_prefix(b"\"")?;
    let name = &rest[..find_bytes(rest, b"\"")?];
    String::from_utf8(name.to_vec()).ok()
}

/// Appends what the string literals on one line of preprocessed code hold.
pub(super) fn append_strings(line: &[u8], strings: &mut Vec<u8>) {
    let mut quote = None;
    let mut bytes = line.iter().copied();
    let mut previous = b' ';
    while let Some(mut byte) = bytes.next() {
        match quote {
            // After a digit, an apostrophe separates thousands.
            None if byte == b'"' || byte == b'\'' && !previous.is_ascii_hexdigit() => {
                quote = Some(byte);
            }
            None => {
                // Only literals with nothing but space between them are joined.
                if !byte.is_ascii_whitespace() && strings.last() != Some(&b'\n') {
                    strings.push(b'\n');
                }
                previous = byte;
            }
            Some(open) if byte == open => quote = None,
            Some(open) => {
                if byte == b'\\' {
                    byte = match bytes.next() {
                        Some(b'n') | None => b'\n',
                        Some(b't') => b'\t',
                        Some(other) => other,
                    };
                }
                if open == b'"' {
                    strings.push(byte);
                }
            }
        }
    }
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
