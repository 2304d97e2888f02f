//! Enums, with their enumerators.

use super::entries::Entry;
use super::routes::Routes;
use super::types::{TypeReader, has_own_name};
use crate::launchers::types::{Body, Form, Struct, Type};
use crate::product::cpp_names;

impl TypeReader<'_> {
    pub(super) fn enumeration(
        &mut self,
        entry: &Entry,
        typedef: Option<&Entry>,
        routes: &Routes,
    ) -> Form {
        let answer = self.answers.get(&entry.id);
        let Some(integer) = entry.kind.or(answer.and_then(|answer| answer.integer)) else {
            self.ask(routes);
            return Err("an enum whose integer the compiler did not confirm".into());
        };
        // Not through `form`: a mapped typedef of the integer says nothing of the enum.
        let peeled = self.entries.peel(Some(integer));
        let Some(Ok(Type::Scalar(integer))) = peeled.entry.map(|own| self.number(own, &peeled))
        else {
            return Err("an enum that is no integer".into());
        };
        let (size, align) = self.structs.layout(&Type::Scalar(integer));
        if entry.size.is_some_and(|own| own != size) {
            return Err("an enum that has another size than its integer".into());
        }

        let mut enumerators = Vec::new();
        for child in self.entries.children(entry) {
            if child.tag == gimli::DW_TAG_enumerator
                && let Some(value) = child.value
            {
                enumerators.push((plain_name(&child.name), in_range_of(integer, size, value)));
            }
        }
        let name = self.name(entry, typedef, routes).name;
        // nvcc may name an enum after a typedef of the probe's.
        let is_unnamed =
            (typedef.is_none() && !has_own_name(entry)) || name.contains("kernelsmith_");
        // One with no enumerators, as `std::byte`, is only a number. One with no name cannot be told from another.
        if enumerators.is_empty() || is_unnamed {
            return Ok(Type::Scalar(integer));
        }
        let body = Body::Enum {
            integer,
            enumerators,
        };
        self.structs.add(Struct {
            name,
            size,
            align,
            body,
        })
    }
}

/// nvcc gives the mangled name of an enumerator that has a scope.
fn plain_name(name: &str) -> String {
    let Some(full) = cpp_names::of(name).into_iter().next() else {
        return name.to_owned();
    };
    full.rsplit("::").next().unwrap_or(&full).to_owned()
}

/// What the low `size` bytes of `bits` mean to a scalar. DWARF and PTX write a value with either sign.
pub(super) fn in_range_of(scalar: &str, size: u32, bits: i128) -> i128 {
    let unused = 128 - 8 * size.clamp(1, 16);
    if scalar.starts_with('i') {
        (bits << unused) >> unused
    } else {
        (bits.cast_unsigned() << unused >> unused).cast_signed()
    }
}
