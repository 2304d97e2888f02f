//! How C names the structs and fields that bindgen bound. These are guesses, which clang then confirms.

use std::collections::{BTreeMap, HashSet};

use super::generate::Generated;
use crate::util::text;

/// Each that is wrong costs a run of clang.
const MAX_SPELLINGS: usize = 8;
/// bindgen's name for an anonymous struct or union, whose fields C reaches as if they were the outer one's.
const ANONYMOUS_FIELD: &str = "__bindgen_anon_";
/// How the fields start that bindgen adds for padding, alignment and bit-fields.
const MADE_UP_FIELDS: [&str; 3] = ["__bindgen", "_bindgen", "_bitfield"];

/// A struct or union that C can name by itself.
pub(super) struct Record {
    pub rust_name: String,
    pub c_name: String,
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

/// The records whose layout can be checked.
pub(super) fn records(generated: &Generated) -> Vec<Record> {
    let headers = text_of_headers(generated);
    let mut named = Vec::new();
    for (rust_name, c_name) in &generated.report.records {
        if let Some(c_name) = c_name {
            named.push((rust_name.as_str(), c_name.as_str()));
        }
    }
    let names = Names {
        definitions: definitions(&generated.syntax),
        c_names: named.iter().copied().collect(),
        words: headers.split(is_between_words).collect(),
        tags: headers.split('{').filter_map(last_word).collect(),
    };

    let mut records = Vec::new();
    for (rust_name, c_name) in named {
        let Some(definition) = names.definitions.get(rust_name) else {
            continue;
        };
        if definition.is_only_declared() || names.is_inner(rust_name) {
            continue;
        }
        records.push(Record {
            rust_name: rust_name.into(),
            c_name: c_name.into(),
            spellings: names.spellings(rust_name, c_name, definition.keyword),
            fields: names.fields(rust_name),
        });
    }
    records
}

fn text_of_headers(generated: &Generated) -> String {
    let files = generated.report.files.iter();
    let contents: Vec<_> = files.filter_map(|file| std::fs::read(file).ok()).collect();
    String::from_utf8_lossy(&contents.join(&b'\n')).into_owned()
}

fn is_between_words(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
}

fn last_word(text: &str) -> Option<&str> {
    text.trim_end().rsplit(is_between_words).next()
}

/// What the guesses go by.
struct Names<'a> {
    /// By Rust's name.
    definitions: BTreeMap<String, Definition>,
    /// By Rust's name. An anonymous record has none.
    c_names: BTreeMap<&'a str, &'a str>,
    /// Every identifier in the headers.
    words: HashSet<&'a str>,
    /// Those that stand right before a `{`, as in `struct point {`.
    tags: HashSet<&'a str>,
}

impl Names<'_> {
    fn spellings(&self, rust_name: &str, c_name: &str, keyword: &str) -> Vec<String> {
        if let Some(scope) = scope_of(rust_name, c_name) {
            let scopes = self.as_namespaces(scope).into_iter().take(MAX_SPELLINGS);
            return scopes.map(|scope| format!("{scope}{c_name}")).collect();
        }
        let with_keyword = format!("{keyword} {c_name}");
        // In C a tag needs its keyword, and a typedef cannot have one.
        if self.tags.contains(c_name) {
            vec![with_keyword, c_name.into()]
        } else {
            vec![c_name.into(), with_keyword]
        }
    }

    /// The ways to read `a_b_c` as namespaces, such as `a_b::c::`. bindgen joins them with `_`, which a name may hold.
    fn as_namespaces(&self, joined: &str) -> Vec<String> {
        let parts: Vec<_> = joined.split('_').collect();
        // `readings[n]` has the ways to read the first `n` parts.
        let mut readings = vec![vec![String::new()]];
        for end in 1..=parts.len() {
            let mut longer = Vec::new();
            for (start, outer_readings) in readings.iter().enumerate() {
                let innermost = parts[start..end].join("_");
                if innermost.is_empty() || !self.words.contains(innermost.as_str()) {
                    continue;
                }
                for outer in outer_readings {
                    longer.push(format!("{outer}{innermost}::"));
                }
            }
            longer.truncate(MAX_SPELLINGS);
            readings.push(longer);
        }
        let mut of_all_parts = readings.pop().unwrap_or_default();
        // A macro may have put the names together, and then the headers do not have them as words.
        of_all_parts.push(format!("{joined}::"));
        of_all_parts.push(format!("{}::", parts.join("::")));
        text::unique(of_all_parts)
    }

    /// C and C++ scope a struct that is defined inside another differently, so it is reached through its field.
    fn is_inner(&self, rust_name: &str) -> bool {
        let Some(c_name) = self.c_names.get(rust_name) else {
            // An anonymous record can be reached in no other way.
            return true;
        };
        scope_of(rust_name, c_name).is_some_and(|outer| self.definitions.contains_key(outer))
    }

    /// A record's fields, and those of the records that are defined inside it.
    fn fields(&self, record: &str) -> Vec<Field> {
        let Some(definition) = self.definitions.get(record) else {
            return Vec::new();
        };
        let mut fields = Vec::new();
        for field in &definition.fields {
            let inner_fields = self.inner_fields(record, field);
            if field.name.starts_with(ANONYMOUS_FIELD) {
                fields.extend(inner_fields);
                continue;
            }
            if MADE_UP_FIELDS
                .iter()
                .any(|start| field.name.starts_with(start))
            {
                continue;
            }
            let first_element = "[0]".repeat(field.dimensions);
            for name in self.c_names_of_field(&field.name) {
                for inner in &inner_fields {
                    fields.push(Field {
                        path: format!("{name}{first_element}.{}", inner.path),
                        has_size: inner.has_size,
                    });
                }
                fields.push(Field {
                    path: name.into(),
                    has_size: !field.is_flexible_array,
                });
            }
        }
        fields
    }

    /// Those of a field's own type, if that is defined inside `record`.
    fn inner_fields(&self, record: &str, field: &RustField) -> Vec<Field> {
        match &field.element_type {
            // bindgen names an inner type after the outer one. A name that must grow also ends the recursion.
            Some(name) if name.len() > record.len() && self.is_inner(name) => self.fields(name),
            _ => Vec::new(),
        }
    }

    /// bindgen puts `_` after a name that is a keyword of Rust, so `type_` may be `type` or `type_` in C.
    fn c_names_of_field<'n>(&self, name: &'n str) -> Vec<&'n str> {
        let Some(bare) = name.strip_suffix('_') else {
            return vec![name];
        };
        if !self.words.contains(bare) {
            vec![name]
        } else if !self.words.contains(name) {
            vec![bare]
        } else {
            vec![bare, name]
        }
    }
}

/// The `outer` of `outer_inner`, which is bindgen's name for `inner` in a namespace or another record.
fn scope_of<'a>(rust_name: &'a str, c_name: &str) -> Option<&'a str> {
    rust_name.strip_suffix(c_name)?.strip_suffix('_')
}

/// A struct or union, as bindgen wrote it.
struct Definition {
    keyword: &'static str,
    fields: Vec<RustField>,
}

impl Definition {
    /// bindgen gives this field to a type that the headers declare and never define.
    fn is_only_declared(&self) -> bool {
        self.fields.iter().any(|field| field.name == "_unused")
    }
}

struct RustField {
    name: String,
    /// The `T` of `T` or `[[T; 2]; 3]`, if it is a plain name.
    element_type: Option<String>,
    /// How many arrays are around that.
    dimensions: usize,
    is_flexible_array: bool,
}

impl RustField {
    /// `None` for a field of a tuple struct.
    fn of(field: &syn::Field) -> Option<Self> {
        let mut element = &field.ty;
        let mut dimensions = 0;
        while let syn::Type::Array(array) = element {
            element = &array.elem;
            dimensions += 1;
        }
        let mut element_type = None;
        let mut is_flexible_array = false;
        if let syn::Type::Path(syn::TypePath { path, .. }) = element {
            element_type = path.get_ident().map(ToString::to_string);
            let mut segments = path.segments.iter();
            is_flexible_array = segments.any(|part| part.ident == "__IncompleteArrayField");
        }
        Some(Self {
            name: field.ident.as_ref()?.to_string(),
            element_type,
            dimensions,
            is_flexible_array,
        })
    }
}

/// The structs and unions that have named fields, by name.
fn definitions(bindings: &syn::File) -> BTreeMap<String, Definition> {
    let mut definitions = BTreeMap::new();
    for item in &bindings.items {
        let (keyword, name, generics, fields) = match item {
            syn::Item::Struct(item) => ("struct", &item.ident, &item.generics, item.fields.iter()),
            syn::Item::Union(item) => (
                "union",
                &item.ident,
                &item.generics,
                item.fields.named.iter(),
            ),
            _ => continue,
        };
        let fields: Vec<_> = fields.filter_map(RustField::of).collect();
        // A template has no layout of its own.
        if generics.params.is_empty() && !fields.is_empty() {
            definitions.insert(name.to_string(), Definition { keyword, fields });
        }
    }
    definitions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_reached_as_c_reaches_them() {
        let bindings = syn::parse_file(
            "pub struct job {
                pub type_: u32,
                pub done: Option<
                    unsafe extern \"C\" fn(
                        status: i32,
                    ),
                >,
                pub __bindgen_anon_1: job__bindgen_ty_1,
                pub cells: [[job_cell; 2usize]; 3usize],
                pub _bitfield_1: __BindgenBitfieldUnit<[u8; 1usize]>,
                pub rest: __IncompleteArrayField<u8>,
            }
            pub union job__bindgen_ty_1 { pub raw: u64 }
            pub struct job_cell { pub x: f32 }
            pub struct pair<T> { pub first: T }
            pub struct mode(pub u32);",
        );
        let names = Names {
            definitions: definitions(&bindings.unwrap()),
            c_names: BTreeMap::from([("job", "job"), ("job_cell", "cell")]),
            words: HashSet::from(["type"]),
            tags: HashSet::new(),
        };
        let defined: Vec<_> = names.definitions.keys().collect();
        assert_eq!(defined, ["job", "job__bindgen_ty_1", "job_cell"]);

        let fields = names.fields("job");
        let paths: Vec<_> = fields.iter().map(|field| &field.path).collect();
        assert_eq!(
            paths,
            ["type", "done", "raw", "cells[0][0].x", "cells", "rest"]
        );
        assert!(
            fields
                .iter()
                .all(|field| field.has_size == (field.path != "rest"))
        );
    }
}
