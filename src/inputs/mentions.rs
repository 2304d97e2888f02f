//! What the text of a C or C++ file shows without preprocessing it.

use crate::util::os::find_bytes;

const MAX_NAME_LENGTH: usize = 4096;
/// How the names of tests for a file end. Libraries wrap them in macros such as `_CCCL_HAS_INCLUDE`.
const TESTS: [&str; 3] = ["has_include", "HAS_INCLUDE", "has_embed"];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Mentions {
    /// The names after `#include` and `#embed`, where they are written out.
    pub included_names: Vec<String>,
    /// The names in `__has_include(…)` and `__has_embed(…)`.
    pub tested_names: Vec<String>,
    /// Whether such a test takes its name from a macro.
    pub tests_macro: bool,
    /// Whether the text names `__DATE__`, `__TIME__` or `__TIMESTAMP__` outside its comments.
    pub uses_time: bool,
    pub has_pragma_once: bool,
}

impl Mentions {
    pub fn scan(text: &[u8]) -> Self {
        let mut mentions = Self {
            // Few files name one at all, and only those are worth the slow search for comments.
            uses_time: names_time(text) && names_time(&without_comments(text)),
            has_pragma_once: after_each(text, "pragma")
                .any(|rest| skip_spaces(rest).starts_with(b"once")),
            ..Self::default()
        };
        for directive in ["include", "embed"] {
            for rest in after_each(text, directive) {
                let rest = rest.strip_prefix(b"_next").unwrap_or(rest);
                mentions
                    .included_names
                    .extend(header_name(skip_spaces(rest)));
            }
        }
        for test in TESTS {
            for rest in after_each(text, test) {
                mentions.add_test(&text[..text.len() - rest.len()], rest);
            }
        }
        mentions
    }

    /// Notes one test, such as `__has_include`. The text is split where the test's own name ends.
    fn add_test(&mut self, before: &[u8], rest: &[u8]) {
        let rest = rest.strip_prefix(b"_next").unwrap_or(rest);
        let argument = skip_spaces(rest).strip_prefix(b"(");
        if let Some(name) = argument.and_then(|argument| header_name(skip_spaces(argument))) {
            self.tested_names.push(name);
            return;
        }
        // No name is written out, so a macro may give it.
        let line = last_line(before);
        if is_comment(line) {
            return;
        }
        self.tests_macro |= match defined_macro(line) {
            // Each use of such a wrapper is found like the test itself.
            Some(name) if TESTS.iter().any(|test| name.ends_with(test.as_bytes())) => false,
            // Another name for the test hides its uses.
            Some(_) if rest.first().is_none_or(u8::is_ascii_whitespace) => true,
            // `#ifdef __has_include` has no argument, and tests for no file.
            _ => argument.is_some(),
        };
    }
}

/// Without its indentation. Of a very long line, only the end.
fn last_line(text: &[u8]) -> &[u8] {
    let tail = &text[text.len().saturating_sub(MAX_NAME_LENGTH)..];
    let line = tail.rsplit(|&byte| byte == b'\n').next();
    line.unwrap_or_default().trim_ascii_start()
}

fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"//") || line.starts_with(b"/*") || line.starts_with(b"* ")
}

/// The name in a line that starts with `#define`.
fn defined_macro(line: &[u8]) -> Option<&[u8]> {
    let rest = skip_spaces(line.strip_prefix(b"#")?).strip_prefix(b"define")?;
    let name = skip_spaces(rest)
        .split(|byte| b"( \t".contains(byte))
        .next()?;
    Some(name.strip_suffix(b"_next").unwrap_or(name))
}

fn names_time(text: &[u8]) -> bool {
    ["__DATE__", "__TIME__", "__TIMESTAMP__"]
        .iter()
        .any(|name| find_bytes(text, name.as_bytes()).is_some())
}

/// Where it is unsure, this keeps text: a comment that follows a quote on its line stays.
fn without_comments(mut text: &[u8]) -> Vec<u8> {
    // A raw string can span lines, and hold what looks like a comment.
    if find_bytes(text, b"R\"").is_some() {
        return text.to_vec();
    }
    let mut kept = Vec::new();
    let mut after_quote = false;
    while let Some(&byte) = text.first() {
        let length = match text {
            [b'/', b'/', ..] if !after_quote => find_bytes(text, b"\n").unwrap_or(text.len()),
            [b'/', b'*', rest @ ..] if !after_quote => match find_bytes(rest, b"*/") {
                Some(inner_length) => inner_length + b"/**/".len(),
                None => text.len(),
            },
            _ => {
                if byte == b'"' {
                    after_quote = true;
                } else if byte == b'\n' && !kept.trim_ascii_end().ends_with(b"\\") {
                    after_quote = false;
                }
                kept.push(byte);
                1
            }
        };
        text = &text[length..];
    }
    kept
}

/// What follows each `#embed` of a text: a name, or `None` where a macro gives it.
#[cfg(feature = "_build")]
pub(crate) fn embedded_names(text: &[u8]) -> Vec<Option<String>> {
    let mut names = Vec::new();
    for directive in after_each(text, "#") {
        if let Some(rest) = skip_spaces(directive).strip_prefix(b"embed") {
            names.push(header_name(skip_spaces(rest)));
        }
    }
    names
}

/// The names that a text includes or tests for.
pub(crate) fn header_names(text: &[u8]) -> impl Iterator<Item = String> {
    let mentions = Mentions::scan(text);
    mentions
        .included_names
        .into_iter()
        .chain(mentions.tested_names)
}

/// The rest of the text after each occurrence of `needle`.
fn after_each<'a>(mut text: &'a [u8], needle: &'a str) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        text = &text[find_bytes(text, needle.as_bytes())? + needle.len()..];
        Some(text)
    })
}

/// A backslash continues the line, and so counts as a space.
fn skip_spaces(text: &[u8]) -> &[u8] {
    let spaces = text
        .iter()
        .take_while(|byte| byte.is_ascii_whitespace() || **byte == b'\\');
    &text[spaces.count()..]
}

/// The name in the `"…"` or `<…>` with which a text starts.
fn header_name(text: &[u8]) -> Option<String> {
    let (close, rest) = match text {
        [b'"', rest @ ..] => (b'"', rest),
        [b'<', rest @ ..] => (b'>', rest),
        _ => return None,
    };
    let mut bytes = rest.iter().take(MAX_NAME_LENGTH);
    let end = bytes.position(|&byte| byte == close || byte == b'\n')?;
    if rest[end] != close {
        return None;
    }
    Some(String::from_utf8_lossy(&rest[..end]).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_for_headers_are_found_in_every_spelling() {
        let text = b"#if __has_include ( \"a b.h\") || __has_include_next(\\\n<sys/c.h>) \
            || LIB_HAS_INCLUDE(<d>)\n#ifdef __has_include\n";
        let tested_names = ["a b.h", "sys/c.h", "d"].map(String::from).into();
        assert_eq!(
            Mentions::scan(text),
            Mentions {
                tested_names,
                ..Mentions::default()
            }
        );
        for (text, is_computed) in [
            ("#if __has_include(NAME)", true),
            ("#define HAS(x) __has_include(x)", true),
            ("#define HAS __has_include\n", true),
            ("#define LIB_HAS_INCLUDE(x) __has_include(x)", false),
            ("#  define __has_include(x) 0", false),
            ("// Use __has_include(x) here.", false),
        ] {
            let mentions = Mentions::scan(text.as_bytes());
            assert_eq!(mentions.tests_macro, is_computed, "{text}");
        }
        assert!(Mentions::scan(b"char t[] = __TIME__;").uses_time);
    }
}
