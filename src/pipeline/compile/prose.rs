//! Telling a source's code from the text in it that only looks like code.

use std::path::Path;

use crate::util::fs;

const MAX_SOURCE_SIZE: u64 = 64 << 20;

/// It is empty if the file cannot be read, which the compiler reports.
pub(crate) fn read_source(file: &Path) -> String {
    fs::read_text(file, MAX_SOURCE_SIZE).unwrap_or_default()
}

/// Takes out the comments, the strings and what `#if 0` turns off, all of which may name a template.
pub(crate) fn without_prose(text: &str) -> String {
    let mut code = String::new();
    let mut rest = text;
    while let Some(at) = rest.find(['/', '"', '\'']) {
        let (before, from) = rest.split_at(at);
        code += before;
        let length = prose_length(&code, from);
        let is_header_name = code.trim_end().ends_with("include");
        if length == 0 || is_header_name {
            code += &from[..length.max(1)];
        } else {
            code.push(' ');
        }
        rest = &from[length.max(1)..];
    }
    without_disabled_lines(&(code + rest))
}

/// The length of the comment or the literal that starts `text`, or else 0.
fn prose_length(before: &str, text: &str) -> usize {
    let through = |end: &str| match text[2..].find(end) {
        Some(at) => 2 + at + end.len(),
        None => text.len(),
    };
    if text.starts_with("//") {
        return text.find('\n').unwrap_or(text.len());
    }
    if text.starts_with("/*") {
        return through("*/");
    }
    if before.ends_with('R')
        && let Some((delimiter, _)) = text.strip_prefix('"').and_then(|raw| raw.split_once('('))
        && !delimiter.contains(char::is_whitespace)
        && text.is_char_boundary(2)
    {
        return through(&format!("){delimiter}\""));
    }
    // After a digit, an apostrophe only groups a number.
    let is_separator =
        text.starts_with('\'') && before.ends_with(|c: char| c.is_ascii_alphanumeric());
    if text.starts_with('/') || is_separator {
        return 0;
    }
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[0] {
            return at + 1;
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    0
}

fn without_disabled_lines(code: &str) -> String {
    let mut kept = String::new();
    // How many conditionals are open, from the `#if 0` on.
    let mut depth = 0;
    for line in code.split_inclusive('\n') {
        let directive = line
            .trim()
            .strip_prefix('#')
            .unwrap_or_default()
            .trim_start();
        if depth == 0 && directive.split_whitespace().eq(["if", "0"]) {
            depth = 1;
        } else if depth == 0 {
            kept += line;
        } else if directive.starts_with("if") {
            depth += 1;
        } else if directive.starts_with("endif") || depth == 1 && directive.starts_with("el") {
            depth -= 1;
        }
    }
    kept
}
