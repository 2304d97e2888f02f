//! Whether Rust passes a value to a function as the host's compiler does.
//!
//! A kernel gets its arguments as bytes. A function gets small ones in registers, which are chosen by what a
//! struct holds. So the same layout is not enough, and what Rust would pass another way is refused.

use crate::debug_info::entries::{Entry, Id};
use crate::debug_info::routes::Routes;
use crate::debug_info::structs::{HIP_VECTOR, half_named};
use crate::debug_info::types::{Convention, TypeReader};
use crate::launchers::types::{Body, Form, MAX_DEPTH, Type};

/// x86-64 and aarch64 pass any struct up to this size in registers.
const SMALL: u32 = 16;
/// aarch64 also passes up to four floats or vectors so, and x86-64 one vector of AVX-512.
const LARGEST_IN_REGISTERS: u32 = 64;

/// What a value holds, at any depth.
#[derive(Default)]
struct Contents {
    has_integer: bool,
    /// A vector or a 16-bit float of the compiler's own. Rust has arrays and integers in their place.
    has_special_number: bool,
    /// A base, or a field whose declaration aligns it. Rust can only align the whole struct.
    has_aligned_part: bool,
}

impl<'a> TypeReader<'a> {
    /// The form of a parameter or a result.
    pub(super) fn passed_value(&mut self, id: Option<Id>, routes: &Routes) -> Form {
        self.name_from_field = "unnamed".into();
        let form = self.form(id, routes);
        let peeled = self.entries.peel(id);
        let Some(entry) = peeled.entry else {
            return form;
        };
        if !entry.is_record() {
            if is_special_number(entry) {
                return Err("a vector or a 16-bit float, passed by value".into());
            }
            return form;
        }
        let named = self.name(entry, peeled.typedefs.last().copied(), routes);
        let name = named.name;
        let Some(answer) = self.answers.get(&entry.id) else {
            self.ask(&named.routes);
            return form.and(Err(format!("`{name}`, which the compiler did not confirm")));
        };
        let kind = form?;
        if !answer.is_copied_as_bytes {
            return Err(format!("`{name}`, which has a destructor or copies itself"));
        }
        // Windows goes by the size alone.
        if self.host != Some(Convention::Windows) && self.takes_other_registers(entry, &kind) {
            return Err(format!(
                "`{name}`, which Rust would pass in other registers"
            ));
        }
        Ok(kind)
    }

    fn takes_other_registers(&self, entry: &'a Entry, kind: &Type) -> bool {
        let (size, align) = self.structs.layout(kind);
        if size > LARGEST_IN_REGISTERS {
            return false;
        }
        let mut contents = Contents::default();
        self.add_contents(entry, 0, &mut contents);
        if size > SMALL && contents.has_integer {
            return false;
        }
        // The bytes that fill a gap count as integers to Rust, and as nothing to C.
        let has_gap = size <= SMALL && self.has_gap(kind);
        // aarch64 starts such a struct in an even register, or aligns it on the stack.
        let is_realigned =
            align >= SMALL && contents.has_aligned_part && !self.is_aligned_by_a_field(kind);
        contents.has_special_number || has_gap || is_realigned
    }

    fn add_contents(&self, entry: &'a Entry, depth: usize, contents: &mut Contents) {
        if is_special_number(entry) {
            contents.has_special_number = true;
        } else if entry.name.starts_with(HIP_VECTOR) && self.host == Some(Convention::SystemV) {
            // It is a union of a vector and of plain fields, and there the fields decide.
        } else if entry.tag == gimli::DW_TAG_array_type {
            self.add_contents_of(entry.kind, depth, contents);
        } else if entry.is_record() && half_named(&entry.name).is_none() {
            for member in self.members(entry) {
                let typedefs = self.entries.peel(member.kind).typedefs;
                contents.has_aligned_part |= member.tag == gimli::DW_TAG_inheritance
                    || member.name.is_empty()
                    || member.align.is_some()
                    || typedefs.iter().any(|typedef| typedef.align.is_some());
                self.add_contents_of(member.kind, depth, contents);
            }
        } else if entry.encoding != Some(gimli::DW_ATE_float) {
            contents.has_integer = true;
        }
    }

    fn add_contents_of(&self, id: Option<Id>, depth: usize, contents: &mut Contents) {
        if let Some(entry) = self.entries.peel(id).entry
            && depth < MAX_DEPTH
        {
            self.add_contents(entry, depth + 1, contents);
        }
    }

    /// Whether the Rust struct needs a field of padding, as it does for an empty struct.
    fn has_gap(&self, kind: &Type) -> bool {
        let found = match kind {
            Type::Array(item, _) => return self.has_gap(item),
            Type::Struct(key) => &self.structs.0[key],
            Type::Scalar(_) | Type::Pointer { .. } => return false,
        };
        let Body::Fields(fields) = &found.body else {
            return false;
        };
        let mut end = 0u32;
        for field in fields {
            let (size, align) = self.structs.layout(&field.kind);
            if field.offset > end.next_multiple_of(align) || self.has_gap(&field.kind) {
                return true;
            }
            end = field.offset + size;
        }
        found.size > end.next_multiple_of(found.align)
    }

    /// Whether a field's own type gives the struct its alignment, which Rust then sees too.
    fn is_aligned_by_a_field(&self, kind: &Type) -> bool {
        let Type::Struct(key) = kind else {
            return false;
        };
        let found = &self.structs.0[key];
        let mut fields = found.fields().iter();
        fields.any(|field| self.structs.layout(&field.kind).1 == found.align)
    }
}

fn is_special_number(entry: &Entry) -> bool {
    entry.is_vector || (entry.encoding == Some(gimli::DW_ATE_float) && entry.size == Some(2))
}
