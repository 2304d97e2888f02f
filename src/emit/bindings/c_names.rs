//! How C names the structs and fields that bindgen bound. These are guesses, which clang then confirms.

use std::collections::{BTreeMap, HashSet};

use super::generate::Generated;
use crate::host::text;

/// The most that a record has.
pub(super) const SPELLINGS: usize = 2;

/// A struct or union that C can name by itself.
pub(super) struct Record {
    pub rust: String,
    pub c: String,
    /// Such as `point` and `struct point`, the likeliest first.
    pub spellings: Vec<String>,
    pub fields: Vec<Field>,
}

pub(super) struct Field {
    /// Such as `origin.x`.
    pub path: String,
    /// A flexible array has none.
    pub has_size: bool,
}

struct Names<'a> {
    /// Each record's fields, with their Rust types.
    definitions: BTreeMap<&'a str, Vec<(&'a str, &'a str)>>,
    /// From Rust's name to C's.
    named: BTreeMap<&'a str, &'a str>,
    /// Every identifier in the headers.
    words: HashSet<&'a str>,
}

pub(super) fn records(generated: &Generated) -> Vec<Record> {
    let files = generated.seen.files.iter().filter_map(|file| std::fs::read(file).ok());
    let headers = String::from_utf8_lossy(&files.collect::<Vec<_>>().join(&b'\n')).into_owned();
    let separates = |c: char| !c.is_alphanumeric() && c != '_';
    let tags: HashSet<_> = headers.split('{').filter_map(|before| before.trim_end().rsplit(separates).next()).collect();
    let named = generated.seen.records.iter().filter_map(|(rust, c)| Some((rust.as_str(), c.as_deref()?)));
    let names = Names {
        definitions: definitions(&generated.code),
        named: named.clone().collect(),
        words: headers.split(separates).collect(),
    };
    let is_complete = |rust: &str| {
        names.definitions.get(rust).is_some_and(|fields| fields.iter().all(|(name, _)| *name != "_unused"))
    };
    let record = |(rust, c): (&str, &str)| {
        let keyword = if generated.code.contains(&format!("pub union {rust} ")) { "union" } else { "struct" };
        let mut spellings = vec![c.to_owned(), format!("{keyword} {c}")];
        spellings.rotate_left(usize::from(tags.contains(c)));
        if let Some(scope) = rust.strip_suffix(&format!("_{c}")) {
            spellings = text::unique([format!("{scope}::{c}"), format!("{}::{c}", scope.replace('_', "::"))]);
        }
        Record { rust: rust.into(), c: c.into(), spellings, fields: names.fields(rust) }
    };
    named.filter(|(rust, _)| is_complete(rust) && !names.is_inner(rust)).map(record).collect()
}

impl Names<'_> {
    /// C and C++ scope a struct that is defined inside another differently, so it is reached through its field.
    fn is_inner(&self, rust: &str) -> bool {
        self.named.get(rust).is_none_or(|c| {
            rust.strip_suffix(&format!("_{c}")).is_some_and(|outer| self.definitions.contains_key(outer))
        })
    }

    fn fields(&self, record: &str) -> Vec<Field> {
        let mut fields = Vec::new();
        for &(name, kind) in self.definitions.get(record).into_iter().flatten() {
            let element = kind.trim_start_matches('[').split(';').next().unwrap_or(kind);
            // A longer name also means that this ends.
            let is_nested = element.len() > record.len() && self.is_inner(element);
            let inner = if is_nested { self.fields(element) } else { Vec::new() };
            if name.starts_with("__bindgen_anon_") {
                fields.extend(inner);
            } else if !name.starts_with("__bindgen") && !name.starts_with("_bitfield") {
                // bindgen puts `_` after a name that is a keyword of Rust.
                let keyword = name.strip_suffix('_').filter(|bare| self.words.contains(bare));
                let unchanged = Some(name).filter(|name| keyword.is_none() || self.words.contains(name));
                for name in keyword.into_iter().chain(unchanged) {
                    let first_element = "[0]".repeat(kind.len() - kind.trim_start_matches('[').len());
                    let below =
                        |field: &Field| Field { path: format!("{name}{first_element}.{}", field.path), ..*field };
                    fields.extend(inner.iter().map(below));
                    fields.push(Field { path: name.into(), has_size: !kind.contains("__IncompleteArrayField") });
                }
            }
        }
        fields
    }
}

/// Reads what prettyplease printed.
fn definitions(code: &str) -> BTreeMap<&str, Vec<(&str, &str)>> {
    let (mut records, mut current) = (BTreeMap::<_, Vec<_>>::new(), None);
    for line in code.lines().map(str::trim) {
        let opened = line.strip_prefix("pub struct ").or(line.strip_prefix("pub union "));
        if let Some(name) = opened.and_then(|rest| rest.strip_suffix(" {")) {
            current = Some(records.entry(name).or_default());
        } else if line == "}" {
            current = None;
        } else if let (Some(fields), Some((name, kind))) =
            (&mut current, line.trim_start_matches("pub ").split_once(": "))
            && text::is_identifier(name)
        {
            fields.push((name, kind.trim_end_matches(',')));
        }
    }
    records
}
