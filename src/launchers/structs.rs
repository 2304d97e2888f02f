//! Spelling types in Rust, and defining the structs.

use std::collections::HashMap;

use super::names::{Scope, in_docs, upper_camel_case};
use super::signatures::Signatures;
use super::types::{Struct, Structs, Type};

pub(super) struct RustTypes<'a> {
    pub structs: &'a Structs,
    /// Each struct's key and name, in the order of their definitions.
    pub named: Vec<(String, String)>,
    names: HashMap<String, String>,
    /// Otherwise a half is its bits.
    uses_half_crate: bool,
}

/// The names of a struct's fields.
pub(super) fn field_names(found: &Struct) -> Vec<String> {
    let mut scope = Scope::new("");
    found
        .fields
        .iter()
        .map(|field| scope.take(&field.name))
        .collect()
}

impl<'a> RustTypes<'a> {
    pub fn new(signatures: &'a Signatures, scope: &mut Scope, uses_half_crate: bool) -> Self {
        let structs = &signatures.structs;
        let name = |key: String| {
            Some((
                key.clone(),
                scope.take(&upper_camel_case(&structs.0.get(&key)?.name)),
            ))
        };
        let named: Vec<_> = signatures
            .used_structs()
            .into_iter()
            .filter_map(name)
            .collect();
        Self {
            structs,
            names: named.iter().cloned().collect(),
            named,
            uses_half_crate,
        }
    }

    pub fn spell(&self, kind: &Type) -> String {
        match kind {
            Type::Scalar(name @ ("f16" | "bf16")) if self.uses_half_crate => {
                format!("::half::{name}")
            }
            Type::Scalar("f16" | "bf16") => "u16".into(),
            Type::Scalar(name) => (*name).into(),
            Type::Pointer { target, .. } => {
                let target = target
                    .as_ref()
                    .map_or("::core::ffi::c_void".into(), |target| self.spell(target));
                format!("DevicePointer<{target}>")
            }
            Type::Array(item, count) => format!("[{}; {count}]", self.spell(item)),
            Type::Struct(key) => self.names.get(key).cloned().unwrap_or_default(),
        }
    }

    fn zero(&self, kind: &Type) -> String {
        match kind {
            Type::Pointer { .. } => "DevicePointer::null()".into(),
            Type::Array(item, count) => format!("[{}; {count}]", self.zero(item)),
            _ => "::core::default::Default::default()".into(),
        }
    }

    pub fn definitions(&self) -> String {
        self.named
            .iter()
            .filter_map(|(key, name)| Some(self.define(name, self.structs.0.get(key)?)))
            .collect()
    }

    fn define(&self, name: &str, found: &Struct) -> String {
        let (mut fields, mut zeros, mut checks) = (String::new(), String::new(), String::new());
        let mut add = |docs: &str, field: &str, kind: &Type| {
            fields += &format!("    /// {docs}\n    pub {field}: {},\n", self.spell(kind));
            zeros += &format!("            {field}: {},\n", self.zero(kind));
        };
        let padding = |size: u32| Type::Array(Box::new(Type::Scalar("u8")), size);
        let names = field_names(found);
        let mut scope = Scope::new(&names.join(" "));
        let mut end = 0u32;
        for (field, rust_name) in found.fields.iter().zip(names) {
            let (size, align) = self.structs.layout(&field.kind);
            if field.offset > end.next_multiple_of(align) {
                add(
                    "Not used.",
                    &scope.take(&format!("_padding_at_{end}")),
                    &padding(field.offset - end),
                );
            }
            add(
                &format!("At offset {}.", field.offset),
                &rust_name,
                &field.kind,
            );
            checks += &format!(
                "    assert!(::core::mem::offset_of!({name}, {rust_name}) == {});\n",
                field.offset
            );
            end = field.offset + size;
        }
        if found.size > end.next_multiple_of(found.align) {
            add(
                "Not used.",
                &scope.take(&format!("_padding_at_{end}")),
                &padding(found.size - end),
            );
        }
        let Struct { size, align, .. } = found;
        format!(
            "
/// The device's {}.
#[derive(Clone, Copy, Debug)]
#[repr(C, align({align}))]
pub struct {name} {{
{fields}}}

impl ::core::default::Default for {name} {{
    fn default() -> Self {{
        Self {{
{zeros}        }}
    }}
}}

const _: () = {{
    assert!(::core::mem::size_of::<{name}>() == {size});
{checks}}};
",
            in_docs(&found.name)
        )
    }
}
