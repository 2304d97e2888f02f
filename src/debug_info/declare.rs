//! Putting what was read into signatures.

use crate::launchers::signatures::{Signature, Signatures};
use crate::launchers::types::{Body, Field, Form, Param, Struct, Structs, Type};

/// Each parameter comes with its name. The error completes a sentence after "since".
pub(super) fn params_of(forms: Vec<(String, Form)>) -> Result<Vec<Param>, String> {
    let mut params = Vec::new();
    for (index, (name, form)) in forms.into_iter().enumerate() {
        match form {
            Ok(kind) => params.push(Param { name, kind }),
            Err(what) => {
                let which = if name.is_empty() {
                    (index + 1).to_string()
                } else {
                    format!("`{name}`")
                };
                return Err(format!("its parameter {which} has no Rust form: {what}"));
            }
        }
    }
    Ok(params)
}

impl Signatures {
    /// Adds a kernel with no module. Each parameter comes with its name.
    pub fn declare(&mut self, symbol: &str, forms: Vec<(String, Form)>) {
        self.insert(symbol, params_of(forms));
    }

    /// Adds a kernel with no module and no launcher. `reason` completes a sentence after "since".
    pub fn leave_out(&mut self, symbol: &str, reason: &str) {
        self.insert(symbol, Err(reason.into()));
    }

    fn insert(&mut self, symbol: &str, params: Result<Vec<Param>, String>) {
        let key = (String::new(), symbol.into());
        self.kernels.insert(key, Signature::new(Vec::new(), params));
    }
}

impl Type {
    pub fn pointer(target: Option<Type>, is_const: bool) -> Self {
        Self::Pointer {
            target: target.map(Box::new),
            is_const,
        }
    }
}

impl Structs {
    /// The scalar that holds a number's or an enum's value.
    pub fn scalar_of(&self, kind: &Type) -> Option<&'static str> {
        match kind {
            Type::Scalar(name) => Some(name),
            Type::Struct(key) => match self.0.get(key)?.body {
                Body::Enum { integer, .. } => Some(integer),
                _ => None,
            },
            Type::Pointer { .. } | Type::Array(..) => None,
        }
    }

    /// As `float4`, with the fields `x`, `y`, `z` and `w`. A longer one holds an array.
    pub fn add_vector(
        &mut self,
        name: &str,
        item: Type,
        count: u32,
        size: u32,
        align: u32,
    ) -> Form {
        let (item_size, _) = self.layout(&item);
        let field = |(index, name): (u32, &str)| Field {
            name: name.into(),
            offset: index.saturating_mul(item_size),
            kind: item.clone(),
        };
        let fields = if count <= 4 {
            (0..count).zip(["x", "y", "z", "w"]).map(field).collect()
        } else {
            vec![Field {
                name: "s".into(),
                offset: 0,
                kind: Type::Array(Box::new(item), count),
            }]
        };
        self.add(Struct {
            name: name.into(),
            size,
            align,
            body: Body::Fields(fields),
        })
    }
}
