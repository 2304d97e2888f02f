//! A list of sources in a Bazel `.bzl` file.

use std::path::{Component, Path, PathBuf};

use crate::env::BuildEnv;
use crate::util::fs;
use crate::{Error, Result};

const SIZE_LIMIT: u64 = 1 << 20;

/// The files that `variable` lists, which are relative to the `.bzl` file.
pub(super) fn sources(env: &BuildEnv, file: &Path, variable: &str) -> Result<Vec<PathBuf>> {
    env.watch(file);
    let error = |problem: String| Error::input(format!("{}: {problem}", env.show(file)));
    let text = fs::read_text(file, SIZE_LIMIT)?;
    let mut sources = Vec::new();
    for entry in string_list(&text, variable).map_err(error)? {
        let path = fs::tidy(&file.with_file_name(&entry));
        if let Some(problem) = problem_with(&entry, &path) {
            return Err(error(format!(
                "the entry `{entry}` of {variable} {problem}"
            )));
        }
        sources.push(path);
    }
    Ok(sources)
}

fn problem_with(entry: &str, path: &Path) -> Option<&'static str> {
    let stays_below = Path::new(entry)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !stays_below {
        Some("must be relative and free of `..`")
    } else if !entry.to_ascii_lowercase().ends_with(".c") {
        Some("is not a C source")
    } else if !path.is_file() {
        Some("does not exist")
    } else {
        None
    }
}

/// The strings of the first `VARIABLE = [...]` that starts a line.
fn string_list(text: &str, variable: &str) -> Result<Vec<String>, String> {
    let Some(value) = find_assignment(text, variable) else {
        return Err(format!("nothing is assigned to {variable}"));
    };
    list_literal(value).ok_or_else(|| format!("{variable} must be a literal list of strings"))
}

/// All that follows the first `VARIABLE =` that starts a line, outside strings and comments.
fn find_assignment<'a>(text: &'a str, variable: &str) -> Option<&'a str> {
    let mut rest = text;
    let mut starts_line = true;
    while !rest.is_empty() {
        if starts_line && let Some(value) = strip_assignment(rest, variable) {
            return Some(value);
        }
        starts_line = rest.starts_with('\n');
        rest = match string_literal(rest) {
            Some((_, after)) => after,
            None => skip_char_or_comment(rest),
        };
    }
    None
}

fn strip_assignment<'a>(line: &'a str, variable: &str) -> Option<&'a str> {
    let after_name = line.strip_prefix(variable)?.trim_start_matches([' ', '\t']);
    if after_name.starts_with("==") {
        return None;
    }
    after_name.strip_prefix('=')
}

/// The strings of the list with which a text starts. `None` for anything that would need evaluating.
fn list_literal(text: &str) -> Option<Vec<String>> {
    let mut rest = skip_blanks(skip_blanks(text).strip_prefix('[')?);
    let mut entries = Vec::new();
    while !rest.starts_with(']') {
        let (entry, after) = string_literal(rest)?;
        entries.push(entry);
        rest = skip_blanks(after);
        // The last entry needs no comma.
        if !rest.starts_with(']') {
            rest = skip_blanks(rest.strip_prefix(',')?);
        }
    }
    // `[...] + MORE` would otherwise lose sources without a word.
    let rest_of_line = rest[1..].lines().next().unwrap_or_default();
    if !skip_blanks(rest_of_line).is_empty() {
        return None;
    }
    Some(entries)
}

/// A comment's newline is left.
fn skip_char_or_comment(text: &str) -> &str {
    let length = match text.chars().next() {
        Some('#') => text.find('\n').unwrap_or(text.len()),
        Some(other) => other.len_utf8(),
        None => 0,
    };
    &text[length..]
}

/// Skips white space and comments.
fn skip_blanks(mut text: &str) -> &str {
    while text.starts_with(|c: char| c == '#' || c.is_whitespace()) {
        text = skip_char_or_comment(text);
    }
    text
}

/// The string literal with which a text starts, and what follows it.
fn string_literal(text: &str) -> Option<(String, &str)> {
    let quote = ["\"\"\"", "'''", "\"", "'"]
        .into_iter()
        .find(|quote| text.starts_with(quote))?;
    let mut chars = text[quote.len()..].chars();
    let mut value = String::new();
    loop {
        if let Some(after) = chars.as_str().strip_prefix(quote) {
            return Some((value, after));
        }
        match chars.next()? {
            '\\' => value.push(chars.next()?),
            // Only triple quotes span lines.
            '\n' if quote.len() == 1 => return None,
            c => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::string_list;

    #[test]
    fn only_the_real_assignment_is_read() {
        let text = "\"\"\"Doc.\nSRCS = ['doc.c']\n\"\"\"\n# SRCS = ['it's.c']\nSRCS_OLD = ['old.c']\nMY_SRCS = []\n\
                    SRCS=[  # first\n  \"a#1.c\",\n  # \"off.c\",\n  'b c.c'\n]  # done\n";
        assert_eq!(string_list(text, "SRCS").unwrap(), ["a#1.c", "b c.c"]);
        assert_eq!(
            string_list(text, "OTHER").unwrap_err(),
            "nothing is assigned to OTHER"
        );
    }

    #[test]
    fn what_needs_evaluating_is_refused() {
        for value in [
            "glob(['*.c'])",
            "['a.c'] + MORE",
            "['a.c' 'b.c']",
            "[NAME]",
            "['a.c'",
            "['a.c]",
        ] {
            assert_eq!(
                string_list(&format!("S = {value}\n"), "S").unwrap_err(),
                "S must be a literal list of strings"
            );
        }
    }
}
