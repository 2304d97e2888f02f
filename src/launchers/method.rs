//! A launcher's parameters and the way in which it chooses its kernel, whichever API it calls.

use super::names::Scope;
use super::rust_types::{BuilderTypes, RustType, with_generics};
use super::types::Param;
use super::types::Type;

/// What a parameter cannot be called in a launcher.
const RESERVED: &str = "call config kernel stream Err None Ok Some";

/// The names that parameters can take. Rust lets none hide a tuple struct, which is what an enum becomes.
pub(super) fn param_scope<'a>(type_names: impl Iterator<Item = &'a String>) -> Scope {
    let mut reserved = RESERVED.to_owned();
    for name in type_names {
        reserved += &format!(" {name}");
    }
    Scope::new(&reserved)
}

pub(super) struct Method {
    pub name: String,
    /// With their bounds.
    pub generics: Vec<String>,
    /// A family's values, as declarations.
    pub leading: Vec<String>,
    pub params: Vec<RustParam>,
    /// An expression that gives the kernel's index among the module's.
    pub kernel: String,
}

pub(super) struct RustParam {
    pub name: String,
    pub kind: RustType,
    pub passing: Passing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Value,
    ConstPointer,
    MutablePointer,
}

impl Passing {
    pub fn of(kind: &Type) -> Self {
        match kind {
            Type::Pointer { is_const: true, .. } => Self::ConstPointer,
            Type::Pointer { .. } => Self::MutablePointer,
            _ => Self::Value,
        }
    }
}

impl Method {
    pub fn of_kernel(
        name: String,
        index: usize,
        params: &[Param],
        builder: &BuilderTypes,
        mut scope: Scope,
    ) -> Self {
        let mut rust_params = Vec::new();
        for (param, name) in params.iter().zip(scope.take_params(params)) {
            rust_params.push(RustParam {
                name,
                kind: builder.rust_type(&param.kind),
                passing: Passing::of(&param.kind),
            });
        }
        Self {
            name,
            generics: Vec::new(),
            leading: Vec::new(),
            params: rust_params,
            kernel: index.to_string(),
        }
    }

    /// Its name with its generics.
    pub fn head(&self) -> String {
        with_generics(&self.name, &self.generics)
    }
}
