//! The text format of all that we store: lines of tab-separated fields, closed by a checksum.
//!
//! Prebuilt manifests use it, so it cannot change.

use super::hash::digest;

pub(super) const CHECKSUM: &str = "checksum\t";
const ESCAPES: [(char, char); 4] = [('\\', '\\'), ('\t', 't'), ('\n', 'n'), ('\r', 'r')];
/// Stands for an empty field, which an editor would trim from the end of a line.
const EMPTY: &str = r"\e";

#[derive(Debug, Default)]
pub(crate) struct Writer(String);

impl Writer {
    pub fn line(&mut self, fields: &[&str]) {
        for (index, field) in fields.iter().enumerate() {
            if index > 0 {
                self.0.push('\t');
            }
            if field.is_empty() {
                self.0.push_str(EMPTY);
            } else if ESCAPES.iter().any(|(plain, _)| field.contains(*plain)) {
                for c in field.chars() {
                    match ESCAPES.iter().find(|(plain, _)| *plain == c) {
                        Some((_, letter)) => self.0.extend(['\\', *letter]),
                        None => self.0.push(c),
                    }
                }
            } else {
                self.0.push_str(field);
            }
        }
        self.0.push('\n');
    }

    /// A line that starts with `fields` and goes on with any number of `values`.
    pub fn list(&mut self, fields: &[&str], values: &[String]) {
        let mut all = fields.to_vec();
        all.extend(values.iter().map(String::as_str));
        self.line(&all);
    }

    /// Starts each line that `write` adds with the field `label`.
    #[cfg(feature = "cmake")]
    pub fn with_label(&mut self, label: &str, write: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        write(&mut inner);
        for line in inner.0.lines() {
            self.0.extend([label, "\t", line, "\n"]);
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.0.push_str(&format!("# {text}\n"));
    }

    pub fn seal(self) -> String {
        format!("{}{CHECKSUM}{}\n", self.0, digest(self.0.as_bytes()))
    }
}

/// Calls `read` with the fields of each line. `None` when the checksum is wrong or `read` refuses a line.
pub(crate) fn read(text: &str, mut read: impl FnMut(&[&str]) -> Option<()>) -> Option<()> {
    let (body, last) = text.split_at(text.trim_end().rfind('\n').map_or(0, |end| end + 1));
    if last.trim_end().strip_prefix(CHECKSUM)? != digest(body.as_bytes()) {
        return None;
    }
    for line in body.lines().filter(|line| !line.starts_with('#')) {
        if line.contains('\\') {
            let fields: Vec<String> = line.split('\t').map(unescape).collect::<Option<_>>()?;
            read(&fields.iter().map(String::as_str).collect::<Vec<_>>())?;
        } else {
            read(&line.split('\t').collect::<Vec<_>>())?;
        }
    }
    Some(())
}

fn unescape(field: &str) -> Option<String> {
    let mut plain = String::new();
    let mut chars = if field == EMPTY { "" } else { field }.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            let letter = chars.next()?;
            c = ESCAPES.iter().find(|(_, known)| *known == letter)?.0;
        }
        plain.push(c);
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Option<Vec<Vec<String>>> {
        let mut lines = Vec::new();
        read(text, |fields| {
            lines.push(fields.iter().map(|field| field.to_string()).collect());
            Some(())
        })?;
        Some(lines)
    }

    #[test]
    fn any_text_comes_back_and_any_damage_is_seen() {
        let fields = ["key", "", "a\tb\r\n", r"C:\e", r"\e", "é #"];
        let mut writer = Writer::default();
        writer.comment("for people");
        writer.line(&fields);
        let text = writer.seal();
        assert_eq!(lines(&text).unwrap(), [fields]);
        for at in 0..text.len() - 1 {
            let mut flipped = text.clone().into_bytes();
            flipped[at] ^= 1;
            assert_eq!(
                lines(&String::from_utf8_lossy(&flipped)),
                None,
                "flipped at {at}"
            );
            assert_eq!(
                lines(&String::from_utf8_lossy(&text.as_bytes()[..at])),
                None,
                "cut at {at}"
            );
        }
    }
}
