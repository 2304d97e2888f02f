//! Many files as one. Each has a line with its size and its path, and then its bytes.

use std::collections::BTreeMap;

use crate::pipeline::git_headers::is_plain_path;

pub(super) fn pack(files: &BTreeMap<String, Vec<u8>>) -> Vec<u8> {
    let mut archive = Vec::new();
    for (path, contents) in files {
        archive.extend_from_slice(format!("{} {path}\n", contents.len()).as_bytes());
        archive.extend_from_slice(contents);
    }
    archive
}

/// `None` if the archive is damaged, or if a path leads out of it.
pub(super) fn unpack(mut archive: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    let mut files = Vec::new();
    while !archive.is_empty() {
        let (size, path) = take_line(&mut archive)?.split_once(' ')?;
        if !is_plain_path(path) {
            return None;
        }
        let size: usize = size.parse().ok()?;
        files.push((path, archive.split_off(..size)?));
    }
    Some(files)
}

/// Removes the first line, and returns it without its end.
pub(super) fn take_line<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let end = bytes.iter().position(|byte| *byte == b'\n')?;
    let line = bytes.split_off(..=end)?;
    str::from_utf8(&line[..end]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out_of_an_archive() {
        assert_eq!(unpack(b"1 a/b c\nx").unwrap(), [("a/b c", &b"x"[..])]);
        for archive in [
            "1 ../a\nx",
            "1 a/../../b\nx",
            "1 /a\nx",
            "1 \nx",
            "2 a\nx",
            "1 a",
        ] {
            assert_eq!(unpack(archive.as_bytes()), None, "{archive}");
        }
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        let sample = b"3 a/b.h\nabc0 c\n5 d/e/f.h\n12345".to_vec();
        crate::util::fuzz::bytes(&[sample], |bytes| unpack(bytes).is_some());
    }
}
