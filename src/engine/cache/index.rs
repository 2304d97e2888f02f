//! All the entries of one key in one file, since plain HTTP cannot list a directory.
//!
//! The file starts with a [record](crate::util::record) that names the key and describes each entry. After a NUL
//! come the entries' texts, one after the other.

use crate::util::record::{self, Writer};
use crate::util::{digest, is_digest};

/// No index is larger, and so no entry.
pub(super) const MAX_SIZE: u64 = 64 << 20;
/// Every reader downloads them all, so the oldest go once there are more entries or more bytes than this.
const MAX_ENTRIES: usize = 16;
const ROOM_FOR_OLD_ENTRIES: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SharedEntry {
    pub text: String,
    /// The digest and the size of each output.
    pub blobs: Vec<(String, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Index {
    /// The newest first.
    pub entries: Vec<SharedEntry>,
}

impl Index {
    pub fn has(&self, text: &str) -> bool {
        self.entries.iter().any(|entry| entry.text == text)
    }

    pub fn add(&mut self, new: SharedEntry) {
        self.entries.retain(|entry| entry.text != new.text);
        self.entries.truncate(MAX_ENTRIES - 1);
        let mut size = 0;
        self.entries.retain(|entry| {
            size += entry.text.len();
            size <= ROOM_FOR_OLD_ENTRIES
        });
        self.entries.insert(0, new);
    }

    pub fn to_text(&self, key: &str) -> String {
        let mut writer = Writer::default();
        writer.line(&["key", key]);
        let mut texts = String::new();
        for entry in &self.entries {
            let length = entry.text.len().to_string();
            writer.line(&["entry", &digest(entry.text.as_bytes()), &length]);
            for (name, size) in &entry.blobs {
                writer.line(&["blob", name, &size.to_string()]);
            }
            texts += &entry.text;
        }
        format!("{}\0{texts}", writer.seal())
    }

    /// `None` for a file that is damaged, or that is another key's.
    pub fn parse(bytes: &[u8], key: &str) -> Option<Self> {
        let (header, mut texts) = str::from_utf8(bytes).ok()?.split_once('\0')?;
        let mut index = Self::default();
        let mut has_key = false;
        record::read(header, |fields| {
            match *fields {
                ["key", own] if own == key => has_key = true,
                ["entry", recorded, length] if index.entries.len() < MAX_ENTRIES => {
                    let (text, rest) = texts.split_at_checked(length.parse().ok()?)?;
                    if digest(text.as_bytes()) != recorded {
                        return None;
                    }
                    texts = rest;
                    index.entries.push(SharedEntry {
                        text: text.into(),
                        blobs: Vec::new(),
                    });
                }
                ["blob", name, size] if is_digest(name) => {
                    let blobs = &mut index.entries.last_mut()?.blobs;
                    blobs.push((name.into(), size.parse().ok()?));
                }
                _ => return None,
            }
            Some(())
        })?;
        if has_key { Some(index) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_entries_come_back_and_any_damage_is_seen() {
        let mut index = Index::default();
        for number in (0..20).chain([18]) {
            index.add(SharedEntry {
                text: format!("é\0{number}\n"),
                blobs: vec![(digest(&[number]), number.into())],
            });
        }
        let sizes = index.entries.iter().map(|entry| entry.blobs[0].1);
        assert!(sizes.eq([18, 19].into_iter().chain((4..18).rev())));

        index.entries.truncate(2);
        let bytes = index.to_text("key").into_bytes();
        assert_eq!(Index::parse(&bytes, "key"), Some(index));
        assert_eq!(Index::parse(&bytes, "another"), None);
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 0x10;
            assert_eq!(Index::parse(&flipped, "key"), None, "flipped at {at}");
            assert_eq!(Index::parse(&bytes[..at], "key"), None, "cut at {at}");
        }
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        let mut index = Index::default();
        index.add(SharedEntry {
            text: "é\n".into(),
            blobs: vec![(digest(b""), 0)],
        });
        let whole = index.to_text("key");
        let (header, texts) = whole.split_once('\0').unwrap();
        crate::util::fuzz::records(&[header.into()], |header| {
            Index::parse(format!("{header}\0{texts}").as_bytes(), "key").is_some()
        });
    }
}
