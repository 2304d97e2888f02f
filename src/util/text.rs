//! Text as people type it, and text for people to read.

use std::ffi::OsStr;

use super::os::find_bytes;

pub(crate) fn replace_bytes(mut bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::new();
    while let Some(start) = find_bytes(bytes, old).filter(|_| !old.is_empty()) {
        replaced.extend_from_slice(&bytes[..start]);
        replaced.extend_from_slice(new);
        bytes = &bytes[start + old.len()..];
    }
    replaced.extend_from_slice(bytes);
    replaced
}

/// The start of a text, with a line that says how much is left out.
pub(crate) fn first_lines(text: &str, count: usize) -> String {
    let mut lines = text.split_inclusive('\n');
    let start: String = lines.by_ref().take(count).collect();
    match lines.count() {
        0 => start,
        rest => format!("{start}(and {rest} more lines)"),
    }
}

///  Decodes UTF-8 or, after a byte order mark, UTF-16. Drops the mark, and ends every line with `\n`.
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

/// One word for a POSIX shell. Only for commands that people and exports read; we start no shell.
pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    // shlex would also quote `=` and `,`, which most compiler flags hold.
    if !word.is_empty()
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_=+,./:@%".contains(&byte))
    {
        return word.into_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub(crate) fn command_line(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// The same for a program on Windows. Backslashes count only before a quote.
pub(crate) fn quote_for_windows(word: &str) -> String {
    if !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "\"&|<>^()".contains(c)) {
        return word.into();
    }
    let double_end =
        |piece: &str| format!("{piece}{}", &piece[piece.trim_end_matches('\\').len()..]);
    format!(
        "\"{}\"",
        word.split('"')
            .map(double_end)
            .collect::<Vec<_>>()
            .join("\\\"")
    )
}

/// A command as one would type it on this system, to run in `dir`.
pub(crate) fn typed_command(dir: Option<&std::path::Path>, words: &[String]) -> String {
    let quote = |word: &str| {
        if cfg!(windows) {
            quote_for_windows(word)
        } else {
            quote(word)
        }
    };
    let line = words
        .iter()
        .map(|word| quote(word))
        .collect::<Vec<_>>()
        .join(" ");
    let change = if cfg!(windows) { "cd /d" } else { "cd" };
    dir.map_or(line.clone(), |dir| {
        format!("{change} {} && {line}", quote(&dir.to_string_lossy()))
    })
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

/// A JSON string.
pub(crate) fn json_string(text: &str) -> String {
    let mut json = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => json.extend(['\\', c]),
            '\0'..='\x1f' => json.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => json.push(c),
        }
    }
    json + "\""
}

/// The value of a line such as `#define NAME 4` in a header that states a release.
pub(crate) fn defined_number(header: &str, name: &str) -> Option<u32> {
    header.lines().find_map(
        |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", defined, value, ..] if defined == name => value.parse().ok(),
            _ => None,
        },
    )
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
    fn quoted_words_survive_a_shell_and_json() {
        let words = ["-DA=1,2", "", "a b", "it's", "$HOME #x", "é\"\\\n"];
        assert_eq!(shlex::split(&command_line(words)).unwrap(), words);
        assert_eq!(
            split_words(&words.map(quote_for_windows).join(" "), true).unwrap(),
            words
        );
        assert_eq!(
            split_words(r#"-IC:\a\b "C:\c d\\""#, true).unwrap(),
            [r"-IC:\a\b", r"C:\c d\"]
        );
        for word in words {
            assert_eq!(
                serde_json::from_str::<String>(&json_string(word)).unwrap(),
                word
            );
        }
    }

    #[test]
    fn the_nearest_name_comes_first() {
        assert_eq!(
            nearest("GFX9a", ["gfx1100", "all", "gfx90a", "gfx900"])[0],
            "gfx90a"
        );
    }
}
