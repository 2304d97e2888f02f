//! Text as people type and save it.

use crate::util::os::find_bytes;

/// Decodes UTF-8 or, after a byte order mark, UTF-16. Drops the mark, and ends every line with `\n`.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    };
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    }
}

/// Whether a name is in a list that spaces divide. A final `*` in an item stands for the rest of a name.
pub(crate) fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|item| match item.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == item,
    })
}

/// Drops a UTF-8 byte order mark and turns CRLF into LF, since git and editors change both.
/// Binary data, which is taken to be anything with a NUL, stays as it is.
pub(crate) fn normalize_line_ends(bytes: &[u8]) -> Vec<u8> {
    if find_bytes(bytes, b"\0").is_some() {
        return bytes.to_vec();
    }
    let mut rest = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let mut normalized = Vec::with_capacity(rest.len());
    while let Some(at) = find_bytes(rest, b"\r\n") {
        normalized.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
    }
    normalized.extend_from_slice(rest);
    normalized
}

/// The items of a list split by commas, semicolons or spaces.
pub(crate) fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c == ';' || c.is_whitespace())
        .filter(|item| !item.is_empty())
}

/// Drops repeats, and keeps the order.
pub(crate) fn unique<T: Clone + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect()
}

/// Up to three known names that are closest to a mistyped one.
pub(crate) fn nearest<'a>(typo: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typo: String = typo.to_lowercase().chars().take(100).collect();
    let mut scored: Vec<_> = unique(known)
        .into_iter()
        .map(|name| (distance(&typo, &name.to_lowercase()), name))
        .collect();
    scored.sort_by_key(|(distance, _)| *distance);
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// Levenshtein's distance.
fn distance(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.chars().count()).collect();
    for (i, from) in a.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, to) in b.chars().enumerate() {
            let cost = (diagonal + usize::from(from != to))
                .min(row[j] + 1)
                .min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], cost);
        }
    }
    row[row.len() - 1]
}

/// The words of a command line. `None` if a quote is not closed.
pub(crate) fn split_words(line: &str, on_windows: bool) -> Option<Vec<String>> {
    if !on_windows {
        return shlex::split(line);
    }
    let (mut words, mut word, mut is_quoted, mut backslashes) =
        (Vec::new(), None::<String>, false, 0);
    for c in line.chars() {
        if c.is_whitespace() && !is_quoted {
            words.extend(word.take());
        } else if c == '"' {
            // Before a quote, two backslashes stand for one, and an odd one makes the quote text.
            let word = word.get_or_insert_default();
            word.truncate(word.len() - backslashes + backslashes / 2);
            if backslashes % 2 == 1 {
                word.push('"')
            } else {
                is_quoted = !is_quoted
            }
        } else {
            word.get_or_insert_default().push(c);
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.bytes().any(|byte| byte != b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_windows_saves_them_read_like_clean_ones() {
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb\rc"), "a\nb\nc");
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0"), "a\n");
        assert_eq!(decode(b"\xfe\xff\0a"), "a");
    }

    #[test]
    fn the_nearest_name_comes_first() {
        assert_eq!(
            nearest("GFX9a", ["gfx1100", "all", "gfx90a", "gfx900"])[0],
            "gfx90a"
        );
    }
}
