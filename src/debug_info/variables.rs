//! The variables of a source, and those with which a [probe](super::probe) looks up constants and types.

use std::collections::BTreeMap;

use super::entries::Entry;
use super::enums::in_range_of;
use super::probe;
use super::routes::Routes;
use super::types::TypeReader;
use crate::launchers::signatures::{Constant, Signatures, Variable};
use crate::launchers::types::Type;
use crate::product::{cpp_names, symbols};

/// The vendors' headers define variables in these, such as the objects behind `cuda::std::swap`.
const VENDORS_NAMESPACES: [&str; 7] = [
    "cooperative_groups",
    "cub",
    "cuda",
    "hipcub",
    "rocprim",
    "std",
    "thrust",
];

impl<'a> TypeReader<'a> {
    /// `defined` has the symbol of each variable in global or constant memory, with its first bytes as a number.
    pub(super) fn read_variables(
        &mut self,
        defined: &BTreeMap<String, i128>,
        signatures: &mut Signatures,
    ) {
        let entries = self.entries;
        let mut by_symbol = BTreeMap::new();
        for entry in entries.with_tag(gimli::DW_TAG_variable) {
            let declaration = entries.get(entry.origin).unwrap_or(entry);
            let names = [&entry.symbol, &declaration.symbol, &declaration.name];
            // A function's own variables, the static ones too, are out of the host's reach.
            let scope = entries.get(entry.parent).map(|parent| parent.tag);
            if matches!(
                scope,
                Some(gimli::DW_TAG_compile_unit | gimli::DW_TAG_namespace)
            ) && !entry.is_declaration
                && let Some(symbol) = names.into_iter().find(|name| !name.is_empty())
            {
                by_symbol.insert(symbol, (entry.kind.or(declaration.kind), declaration));
            }
        }
        for (symbol, (kind, declaration)) in by_symbol {
            let Some(&bits) = defined.get(symbol) else {
                continue;
            };
            let name = self.variable_name(symbol, declaration);
            let routes = Routes(vec![format!("::{name}"), name.clone()]);
            self.name_from_field.clone_from(&name);
            if let Some(number) = probe::lookup_number(symbol) {
                if let Ok(kind) = self.form(kind, &routes) {
                    let constant = self.constant(kind, bits);
                    signatures
                        .constants
                        .insert((String::new(), number.to_string()), constant);
                }
                continue;
            }
            let is_const = self.is_const(kind);
            let is_local = !declaration.is_external || symbol.contains("_GLOBAL__N");
            // An AMD loader finds no local variable. A `const` one is most often just a `constexpr`, and gets no note.
            let is_out_of_reach = self.has_scopes && is_local;
            if !is_users(symbol, &name) || (is_out_of_reach && is_const) {
                continue;
            }
            let kind = if is_out_of_reach {
                Err("it is local to its file".into())
            } else {
                self.form(kind, &routes)
                    .map_err(|what| format!("it has no Rust form: {what}"))
            };
            let key = (String::new(), symbols::stable(symbol));
            signatures.variables.insert(
                key,
                Variable {
                    name,
                    kind,
                    is_const,
                },
            );
        }
    }

    /// With its namespaces.
    fn variable_name(&self, symbol: &str, declaration: &Entry) -> String {
        match cpp_names::of(symbol).into_iter().next() {
            Some(demangled) => demangled,
            None if declaration.name.starts_with("_Z") => declaration.name.clone(),
            None => self.entries.qualified_name(declaration),
        }
    }

    fn constant(&self, kind: Type, bits: i128) -> Constant {
        // nvcc forgets that a lookup names `size_t`, and both compilers must give one type.
        let kind = match kind {
            Type::Scalar("usize") => Type::Scalar("u64"),
            Type::Pointer {
                target: Some(target),
                is_const,
            } if *target == Type::Scalar("usize") => {
                Type::pointer(Some(Type::Scalar("u64")), is_const)
            }
            other => other,
        };
        let (size, _) = self.structs.layout(&kind);
        let value = match self.structs.scalar_of(&kind) {
            Some(scalar) => in_range_of(scalar, size, bits),
            None => 0,
        };
        Constant { kind, value }
    }
}

fn is_users(symbol: &str, name: &str) -> bool {
    let outermost = name.split("::").next().unwrap_or(name);
    let is_vendors = name.contains("::") && VENDORS_NAMESPACES.contains(&outermost);
    // C++ reserves names that start with two underscores for the compiler.
    let is_reserved = outermost.starts_with("__") || outermost.starts_with("kernelsmith_");
    symbols::may_be_users(symbol) && !is_vendors && !is_reserved
}
