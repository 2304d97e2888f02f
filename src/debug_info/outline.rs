//! A function's type in few words, by which the declarations of two sources are compared.
//!
//! It needs no probe, so it can be had for every function that a source calls.

use std::fmt;

use super::entries::{Entries, Entry, Id};
use super::types::{has_own_name, scalar_name};
use crate::launchers::types::MAX_DEPTH;

const VOID: &str = "void";
/// A reference is passed as one too.
const POINTERS: [gimli::DwTag; 3] = [
    gimli::DW_TAG_pointer_type,
    gimli::DW_TAG_reference_type,
    gimli::DW_TAG_rvalue_reference_type,
];
/// Each level multiplies the text by its number of fields.
const MAX_STRUCT_DEPTH: usize = 3;

/// The result's type, and then each parameter's.
#[derive(Clone, Debug)]
pub(crate) struct Outline(pub Vec<String>);

impl Outline {
    /// `None` if C declares it with no prototype, which fits any parameters.
    pub(super) fn of(entries: &Entries, function: &Entry) -> Option<Self> {
        if function.is_declaration && entries.lacks_prototype(function) {
            return None;
        }
        let mut types = vec![with_details(entries, entries.result_of(function))];
        for parameter in entries.parameters(function) {
            types.push(with_details(entries, parameter.kind));
        }
        if entries.is_variadic(function) {
            types.push("...".into());
        }
        Some(Self(types))
    }

    pub fn fits(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.0.len() == other.0.len()
            && pairs.all(|(one, other)| stands_for(one, other) || stands_for(other, one))
    }
}

/// A file in C often has `void *` for a type that only CUDA knows, such as a stream.
fn stands_for(one: &str, other: &str) -> bool {
    let is_void_pointer = matches!(one.split_once(' '), Some(("*const" | "*mut", VOID)));
    let knows_less = other
        .split_once(": ")
        .is_some_and(|(pointer, _)| pointer == one);
    one == other || knows_less || (is_void_pointer && other.starts_with('*'))
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((result, parameters)) = self.0.split_first() else {
            return Ok(());
        };
        write!(f, "fn({})", parameters.join(", "))?;
        if result != VOID {
            write!(f, " -> {result}")?;
        }
        Ok(())
    }
}

/// A parameter or a result. After a pointer's `: ` follows what this source knows of the target.
fn with_details(entries: &Entries, id: Option<Id>) -> String {
    if !is_pointer(entries, id) {
        return as_passed(entries, id, 0);
    }
    let pointer = spell(entries, id, 0);
    let Some(target) = entries.target_of(id) else {
        return pointer;
    };
    if target.tag == gimli::DW_TAG_subroutine_type && !entries.lacks_prototype(target) {
        let mut parameters = Vec::new();
        for parameter in entries.parameters(target) {
            parameters.push(as_passed(entries, parameter.kind, 0));
        }
        let result = as_passed(entries, target.kind, 0);
        return format!("{pointer}: ({}) -> {result}", parameters.join(", "));
    }
    // Only the size, since a header may give C a `uint16_t` where CUDA gets a `half`. C has empty structs, too.
    match target.size {
        Some(size) if target.is_record() && size > 1 => format!("{pointer}: {size} bytes"),
        _ => pointer,
    }
}

/// Two files may each have their own copy of a struct, so one that is passed by value shows its fields.
fn as_passed(entries: &Entries, id: Option<Id>, depth: usize) -> String {
    if is_pointer(entries, id) {
        return "pointer".into();
    }
    let name = spell(entries, id, 0);
    let Some(record) = entries.peel(id).entry.filter(|entry| entry.is_record()) else {
        return name;
    };
    if depth == MAX_STRUCT_DEPTH {
        return name;
    }
    let mut fields = Vec::new();
    for member in entries.children(record) {
        if let Some(offset) = member.offset {
            let kind = as_passed(entries, member.kind, depth + 1);
            fields.push(format!("{kind} at {offset}"));
        }
    }
    format!("{name} {{ {} }}", fields.join(", "))
}

fn is_pointer(entries: &Entries, id: Option<Id>) -> bool {
    let entry = entries.peel(id).entry;
    entry.is_some_and(|entry| POINTERS.contains(&entry.tag))
}

/// With no typedefs and no namespaces, which C and C++ may well differ in.
fn spell(entries: &Entries, id: Option<Id>, depth: usize) -> String {
    let peeled = entries.peel(id);
    let Some(entry) = peeled.entry.filter(|_| depth < MAX_DEPTH) else {
        return VOID.into();
    };
    match entry.tag {
        gimli::DW_TAG_base_type => scalar_name(entry),
        tag if POINTERS.contains(&tag) => {
            let access = if entries.peel(entry.kind).is_const {
                "const"
            } else {
                "mut"
            };
            format!("*{access} {}", spell(entries, entry.kind, depth + 1))
        }
        gimli::DW_TAG_array_type => {
            let mut text = spell(entries, entry.kind, depth + 1);
            for dimension in entries.children(entry) {
                text += &format!("[{}]", dimension.count.unwrap_or(0));
            }
            text
        }
        gimli::DW_TAG_subroutine_type => "fn".into(),
        _ if has_own_name(entry) => entry.name.clone(),
        _ => peeled
            .typedefs
            .last()
            .map_or("_", |typedef| &typedef.name)
            .into(),
    }
}
