//! What a run of nvcc depended on.

use crate::engine::{DepfileSyntax, Findings, FinishedRun, Scanner};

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
    let (mut rest, mut bytes) = (path.as_bytes(), Vec::new());
    while let [first, more @ ..] = rest {
        rest = match rest {
            [
                b'\\',
                a @ b'2'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                more @ ..,
            ] => {
                bytes.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                more
            }
            _ => {
                bytes.push(*first);
                more
            }
        };
    }
    // Then it was a directory's name on Windows.
    String::from_utf8(bytes).unwrap_or_else(|_| path.into())
}

fn has_line_directive(text: &str, name: &str) -> bool {
    let quoted = format!("\"{name}\"");
    let mut directives = text
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix('#'))
        .map(str::trim_start);
    directives.any(|rest| {
        (rest.starts_with("line") || rest.starts_with(char::is_numeric)) && rest.contains(&quoted)
    })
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
