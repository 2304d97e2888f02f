//! What a run of nvcc depended on.

use crate::engine::scanner::{DepfileSyntax, Findings, FinishedRun, Scanner};

/// Reads nvcc's depfile, which has one path on each line and escapes only spaces.
#[derive(Debug)]
pub(super) struct NvccDepfile;

impl Scanner for NvccDepfile {
    fn scan(&self, run: &FinishedRun<'_>) -> Option<Findings> {
        let listed = parse_depfile(run.depfile)?;
        let (mut present, mut absent): (Vec<_>, Vec<_>) = listed
            .into_iter()
            .partition(|name| run.absolute(name).exists());
        // nvcc lists the name in `#line 1 "NAME"` as if it had read that file.
        for file in &present {
            if absent.is_empty() {
                break;
            }
            let bytes = std::fs::read(run.absolute(file)).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            absent.retain(|name| !has_line_directive(&text, name));
        }
        // Any other file that is gone was read, and still counts.
        present.extend(absent);
        Some(Findings {
            files: present.iter().map(|name| run.absolute(name)).collect(),
            ..Findings::default()
        })
    }

    fn depfile_syntax(&self) -> Option<DepfileSyntax> {
        Some(DepfileSyntax::OnlySpacesEscaped)
    }
}

/// The prerequisites of the first rule. `None` if there is no rule.
pub(super) fn parse_depfile(text: &str) -> Option<Vec<String>> {
    let (_, prerequisites) = text.split_once(" : ")?;
    let mut paths = Vec::new();
    for line in prerequisites
        .lines()
        .take_while(|line| !line.trim().is_empty())
    {
        let path = line
            .trim_start()
            .trim_end_matches(" \\")
            .replace("\\ ", " ");
        if !path.is_empty() && path != "\\" {
            paths.push(from_octal(&path));
        }
    }
    Some(paths)
}

/// nvcc copies names from the preprocessor's output, in which clang writes each byte past ASCII as in `\303`.
fn from_octal(path: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = path.as_bytes();
    while let Some(&first) = rest.first() {
        if let Some(byte) = octal_escape(rest) {
            bytes.push(byte);
            rest = &rest[4..];
        } else {
            bytes.push(first);
            rest = &rest[1..];
        }
    }
    // If that is no UTF-8, the digits were a directory's name on Windows, as in `C:\2024`.
    String::from_utf8(bytes).unwrap_or_else(|_| path.into())
}

/// The byte that an escape from `\200` to `\377` at the start of `text` stands for.
fn octal_escape(text: &[u8]) -> Option<u8> {
    let digits = text.strip_prefix(b"\\")?.get(..3)?;
    let byte = u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?;
    if byte.is_ascii() { None } else { Some(byte) }
}

/// Whether the text has `#line 1 "NAME"`, or its short form `# 1 "NAME"`.
fn has_line_directive(text: &str, name: &str) -> bool {
    let quoted = format!("\"{name}\"");
    for line in text.lines() {
        let Some(directive) = line.trim_start().strip_prefix('#') else {
            continue;
        };
        let directive = directive.trim_start();
        let sets_line = directive.starts_with("line") || directive.starts_with(char::is_numeric);
        if sets_line && directive.contains(&quoted) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spaces_are_unescaped_where_only_spaces_are_escaped() {
        let text = "o ut.ptx : k.cu \\\n    a\\ b/#1$$.h \\\n    /t/bin/..//include/x.h\n";
        assert_eq!(
            parse_depfile(text).unwrap(),
            ["k.cu", "a b/#1$$.h", "/t/bin/..//include/x.h"]
        );
        let text = "o : \\303\\251.h \\\n C:\\2024\\x.h\n";
        assert_eq!(parse_depfile(text).unwrap(), ["é.h", "C:\\2024\\x.h"]);
    }
}
