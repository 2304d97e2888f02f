//! Writing static libraries in GNU's format.

pub(crate) const MAGIC: &[u8] = b"!<arch>\n";

/// A member's header has its name, time, owner, group, mode and size, as text. The next starts at an even offset.
pub(crate) fn member(name: &str, data: &[u8]) -> Vec<u8> {
    let size = data.len();
    let header = format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644);
    let padding = &b"\n"[..size % 2];
    [header.as_bytes(), data, padding].concat()
}
