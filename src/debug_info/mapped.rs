//! The types that `map_type` names. Only their size and alignment are read, so they may hold anything.

use super::entries::{Entry, Peeled};
use super::routes::Routes;
use super::types::TypeReader;
use crate::launchers::types::{Body, Form, Struct};

impl<'a> TypeReader<'a> {
    /// The name under which the user mapped this type. The outermost typedef wins.
    pub(super) fn mapped_name(&self, entry: &Entry, peeled: &Peeled<'_>) -> Option<&'a String> {
        if self.mapped.is_empty() {
            return None;
        }
        for typedef in &peeled.typedefs {
            let name = self.entries.qualified_name(typedef);
            // nvcc does not tell a typedef's namespace.
            let is_meant = |own: &&String| {
                is_same_name(own, &name)
                    || (!self.has_scopes && own.ends_with(&format!("::{name}")))
            };
            if let Some(mapped) = self.mapped.iter().find(is_meant) {
                return Some(mapped);
            }
        }
        let answer = self.answers.get(&entry.id);
        let name = match answer.and_then(|answer| answer.name.clone()) {
            Some(whole) if !self.has_scopes => whole,
            _ => self.entries.qualified_name(entry),
        };
        self.mapped.iter().find(|own| is_same_name(own, &name))
    }

    pub(super) fn mapped_type(
        &mut self,
        name: &str,
        entry: &Entry,
        peeled: &Peeled<'_>,
        routes: &Routes,
    ) -> Form {
        let (size, align) = match entry.tag {
            gimli::DW_TAG_pointer_type => (8, 8),
            gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => {
                let size = entry
                    .size
                    .ok_or(format!("`{name}`, whose size is not known"))?;
                (size, size)
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                let routes = self
                    .name(entry, peeled.typedefs.last().copied(), routes)
                    .routes;
                let Some(size) = entry
                    .size
                    .filter(|size| *size != 0 && !entry.is_declaration)
                else {
                    self.ask(&routes);
                    return Err(format!("`{name}`, whose definition is not known"));
                };
                (size, self.alignment(entry, size, name, &routes)?)
            }
            _ => {
                return Err(format!(
                    "`{name}`, which is an array or a vector, and so cannot be mapped"
                ));
            }
        };
        self.structs.add(Struct {
            name: name.into(),
            size,
            align,
            body: Body::Mapped,
        })
    }
}

/// People and compilers put blanks in different places, and may start from `::`.
fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |name: &str| name.trim_start_matches("::").replace(' ', "");
    plain(one) == plain(other)
}
