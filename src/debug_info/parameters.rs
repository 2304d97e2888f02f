//! A kernel's parameters. nvcc leaves a large struct out of them if the code does not use it.

use std::collections::HashMap;

use super::entries::{Entries, Entry, Id};
use crate::util::digest;

/// The start of the name of the struct that says which kernel a list of types is for.
const TAG: &str = "kernelsmith_kernel_";
/// No kernel takes more bytes than this.
const MAX_PARAMETERS: usize = 1 << 15;

pub(super) struct Parameter {
    /// Empty if it is not known.
    pub name: String,
    pub kind: Option<Id>,
}

impl Parameter {
    pub fn of(entry: &Entry) -> Self {
        Self {
            name: entry.name.clone(),
            kind: entry.kind,
        }
    }
}

fn tag_of(symbol: &str) -> String {
    format!("{TAG}{}", &digest(symbol.as_bytes())[..32])
}

/// An expression whose type lists the types of all of a kernel's parameters.
pub(super) fn question(symbol: &str, kernel: &str) -> String {
    format!(
        "kernelsmith_signature_of<struct {}>({kernel})",
        tag_of(symbol)
    )
}

/// The answers to those questions.
pub(super) struct TypeLists<'a> {
    entries: &'a Entries,
    /// The first link of each list, by its tag.
    lists: HashMap<&'a str, &'a Entry>,
}

impl<'a> TypeLists<'a> {
    pub fn new(entries: &'a Entries) -> Self {
        let mut lists = HashMap::new();
        for signature in entries.with_tag(gimli::DW_TAG_structure_type) {
            let mut members = entries.children(signature);
            if let Some(tag) = members.next().and_then(|tag| entries.target_of(tag.kind))
                && tag.name.starts_with(TAG)
                && let Some(list) = members
                    .next()
                    .and_then(|list| entries.peel(list.kind).entry)
            {
                lists.insert(tag.name.as_str(), list);
            }
        }
        Self { entries, lists }
    }

    /// All of a kernel's parameters. Those that `listed` has keep their names and their typedefs.
    pub fn complete(&self, symbol: &str, listed: &[&Entry]) -> Option<Vec<Parameter>> {
        let entries = self.entries;
        let mut link = *self.lists.get(tag_of(symbol).as_str())?;
        let mut listed = listed.iter().peekable();
        let mut parameters = Vec::new();
        // Each link has a pointer to one type, and then the rest of the list.
        while let [first, rest] = link.children[..]
            && parameters.len() < MAX_PARAMETERS
        {
            let real = entries.target_of(entries.get(Some(first))?.kind)?;
            let is_same = |own: &&&Entry| {
                entries
                    .peel(own.kind)
                    .entry
                    .is_some_and(|own| own.id == real.id)
            };
            let may_be_missing = real.is_record();
            parameters.push(
                match listed.next_if(|own| !may_be_missing || is_same(own)) {
                    Some(own) => Parameter::of(own),
                    None => Parameter {
                        name: String::new(),
                        kind: Some(real.id),
                    },
                },
            );
            link = entries.peel(entries.get(Some(rest))?.kind).entry?;
        }
        listed.next().is_none().then_some(parameters)
    }
}
