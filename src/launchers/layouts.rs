//! Whether the Rust form of a type of CUDA's also serves AMD's.

use super::signatures::{Constant, Member};
use super::types::{Body, Field, Param, Structs, Type};

/// Each method takes what is CUDA's first.
pub(super) struct Layouts<'a> {
    pub cuda: &'a Structs,
    pub amd: &'a Structs,
}

impl Layouts<'_> {
    /// It completes a sentence after "since".
    pub fn describe_difference(&self, params: &[Param], others: &[Param]) -> Option<String> {
        if params.len() != others.len() {
            return Some("it has other parameters for AMD than for CUDA".into());
        }
        for (number, (param, other)) in (1..).zip(params.iter().zip(others)) {
            if !self.agree(&param.kind, &other.kind) {
                let name = match param.name.as_str() {
                    "" => number.to_string(),
                    name => format!("`{name}`"),
                };
                return Some(format!(
                    "the type of its parameter {name} differs between CUDA and AMD"
                ));
            }
        }
        None
    }

    pub fn same_arguments(&self, member: &Member, other: &Member) -> bool {
        all_agree(&member.types, &other.types, |a, b| self.agree(a, b))
            && all_agree(&member.values, &other.values, |a, b| {
                self.same_constant(a, b)
            })
    }

    pub fn same_constant(&self, constant: &Constant, other: &Constant) -> bool {
        constant.value == other.value && self.agree(&constant.kind, &other.kind)
    }

    pub fn agree(&self, kind: &Type, other: &Type) -> bool {
        match (kind, other) {
            // The compilers do not keep the same typedefs.
            (Type::Scalar("usize" | "u64"), Type::Scalar("usize" | "u64")) => true,
            (Type::Scalar(name), Type::Scalar(other)) => name == other,
            (Type::Array(item, count), Type::Array(other, other_count)) => {
                count == other_count && self.agree(item, other)
            }
            (Type::Struct(key), Type::Struct(other)) => self.structs_agree(key, other),
            (
                Type::Pointer { target, is_const },
                Type::Pointer {
                    target: other,
                    is_const: is_other_const,
                },
            ) => {
                is_const == is_other_const
                    && match (target, other) {
                        (Some(target), Some(other)) => self.agree(target, other),
                        // A pointer to `c_void` promises nothing.
                        (None, _) => true,
                        (Some(_), None) => false,
                    }
            }
            _ => false,
        }
    }

    pub fn structs_agree(&self, key: &str, other_key: &str) -> bool {
        let (Some(own), Some(other)) = (self.cuda.0.get(key), self.amd.0.get(other_key)) else {
            return false;
        };
        if own.size != other.size || own.align != other.align {
            return false;
        }
        let same_field = |a: &Field, b: &Field| {
            a.name == b.name && a.offset == b.offset && self.agree(&a.kind, &b.kind)
        };
        match (&own.body, &other.body) {
            (Body::Mapped, _) | (_, Body::Mapped) => true,
            (Body::Fields(fields), Body::Fields(others)) => all_agree(fields, others, same_field),
            // nvcc and clang give a plain enum integers of different signs.
            (
                Body::Enum { enumerators, .. },
                Body::Enum {
                    enumerators: others,
                    ..
                },
            ) => enumerators == others,
            _ => false,
        }
    }
}

fn all_agree<T>(items: &[T], others: &[T], agree: impl Fn(&T, &T) -> bool) -> bool {
    items.len() == others.len()
        && items
            .iter()
            .zip(others)
            .all(|(item, other)| agree(item, other))
}
