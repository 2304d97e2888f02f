//! Text that goes to a tool, or comes from one.

use std::ffi::OsStr;

/// The start of a text, with a line that says how much is left out.
pub(crate) fn first_lines(text: &str, count: usize) -> String {
    let mut lines = text.split_inclusive('\n');
    let start: String = lines.by_ref().take(count).collect();
    match lines.count() {
        0 => start,
        rest => format!("{start}(and {rest} more lines)"),
    }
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

/// The commands that install something on Linux, in parentheses. On another system they would mislead.
pub(crate) fn linux_hint(commands: &str) -> String {
    if cfg!(target_os = "linux") {
        format!(" ({commands})")
    } else {
        String::new()
    }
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
    use crate::util::text::split_words;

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
}
