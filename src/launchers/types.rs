//! The types that kernels and host functions take, as far as Rust has them.

use std::collections::{BTreeMap, HashMap};

use crate::util::digest;

/// Rust's name and the size. `f16` and `bf16` stand for the `half` crate's. Only host functions have `c_char`.
const SCALARS: [(&str, u32); 17] = [
    ("bool", 1),
    ("c_char", 1),
    ("i8", 1),
    ("u8", 1),
    ("i16", 2),
    ("u16", 2),
    ("f16", 2),
    ("bf16", 2),
    ("i32", 4),
    ("u32", 4),
    ("f32", 4),
    ("i64", 8),
    ("u64", 8),
    ("f64", 8),
    ("usize", 8),
    ("i128", 16),
    ("u128", 16),
];
/// Types nest no deeper than this.
pub(crate) const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Scalar(&'static str),
    /// There is no target for `void`, nor for a type that has no Rust form.
    Pointer {
        target: Option<Box<Type>>,
        is_const: bool,
    },
    Array(Box<Type>, u32),
    /// Any other type, by its key in [`Structs`].
    Struct(String),
}

/// A type, or what it is that has no Rust form, as in "a union".
pub(crate) type Form = Result<Type, String>;

impl Type {
    pub fn scalar(name: &str) -> Form {
        let known = SCALARS.iter().find(|(known, _)| *known == name);
        known
            .map(|(name, _)| Self::Scalar(name))
            .ok_or_else(|| format!("the type `{name}`"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Param {
    /// Empty if it has none.
    pub name: String,
    pub kind: Type,
}

/// The type of a host function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Prototype {
    pub params: Vec<Param>,
    /// `None` is `void`.
    pub result: Option<Type>,
    pub is_variadic: bool,
}

impl Prototype {
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        let params = self.params.iter().map(|param| &param.kind);
        params.chain(&self.result)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub name: String,
    pub offset: u32,
    pub kind: Type,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Struct {
    pub name: String,
    pub size: u32,
    pub align: u32,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Fields(Vec<Field>),
    Enum {
        /// A scalar's name.
        integer: &'static str,
        enumerators: Vec<(String, i128)>,
    },
    /// `map_type` names it, so what it holds is the business of the user's own type.
    Mapped,
    /// The target of a host pointer, known only by its name. Another source may define it.
    Opaque,
    /// A pointer to a host function.
    Callback(Prototype),
}

impl Struct {
    pub fn fields(&self) -> &[Field] {
        match &self.body {
            Body::Fields(fields) => fields,
            _ => &[],
        }
    }

    /// The types that it is made of.
    fn parts(&self) -> Vec<&Type> {
        match &self.body {
            Body::Callback(prototype) => prototype.types().collect(),
            _ => self.fields().iter().map(|field| &field.kind).collect(),
        }
    }
}

/// Each key stands for a name and a layout, so two files may have different structs of one name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Structs(pub BTreeMap<String, Struct>);

impl Structs {
    /// The size and the alignment.
    pub fn layout(&self, kind: &Type) -> (u32, u32) {
        match kind {
            Type::Scalar(name) => {
                let size = SCALARS
                    .iter()
                    .find(|(known, _)| known == name)
                    .map_or(1, |(_, size)| *size);
                (size, size)
            }
            Type::Pointer { .. } => (8, 8),
            Type::Array(item, count) => {
                let (size, align) = self.layout(item);
                (size.saturating_mul(*count), align)
            }
            Type::Struct(key) => self
                .0
                .get(key)
                .map_or((0, 1), |found| (found.size, found.align)),
        }
    }

    /// Refuses a layout that `#[repr(C)]` with padding cannot give.
    pub fn add(&mut self, mut new: Struct) -> Form {
        let refusal = format!("`{}`, which is packed or has overlapping fields", new.name);
        if let Body::Fields(fields) = new.body {
            new.body = Body::Fields(self.without_overlapping_empties(fields));
        }
        let mut end = 0u32;
        for field in new.fields() {
            let (size, align) = self.layout(&field.kind);
            if field.offset < end || field.offset % align != 0 || align > new.align {
                return Err(refusal);
            }
            end = field.offset.saturating_add(size);
        }
        if end > new.size || !new.align.is_power_of_two() || !new.size.is_multiple_of(new.align) {
            return Err(refusal);
        }
        // No kernel takes one, and `repr(align)` stops there.
        if new.size >= 1 << 29 {
            return Err(format!("`{}`, which is too large", new.name));
        }
        let key = digest(format!("{new:?}").as_bytes())[..12].to_owned();
        self.0.insert(key.clone(), new);
        Ok(Type::Struct(key))
    }

    /// An empty struct with `[[no_unique_address]]` shares its byte with another field, and holds nothing.
    fn without_overlapping_empties(&self, fields: Vec<Field>) -> Vec<Field> {
        let is_empty = |field: &Field| match &field.kind {
            Type::Struct(key) => self
                .0
                .get(key)
                .is_some_and(|own| own.body == Body::Fields(Vec::new())),
            _ => false,
        };
        let end_of = |field: &Field| field.offset.saturating_add(self.layout(&field.kind).0);
        let mut kept: Vec<Field> = Vec::new();
        for field in fields {
            let overlaps = |last: &Field| field.offset < end_of(last);
            if is_empty(&field) && kept.last().is_some_and(overlaps) {
                continue;
            }
            while kept
                .last()
                .is_some_and(|last| is_empty(last) && overlaps(last))
            {
                kept.pop();
            }
            kept.push(field);
        }
        kept
    }

    /// The keys of the structs that a type needs, each after those that it needs itself.
    pub fn collect(&self, kind: &Type, keys: &mut Vec<String>) {
        match kind {
            Type::Pointer {
                target: Some(inner),
                ..
            }
            | Type::Array(inner, _) => self.collect(inner, keys),
            Type::Struct(key) if !keys.contains(key) => {
                for part in self.0.get(key).iter().flat_map(|found| found.parts()) {
                    self.collect(part, keys);
                }
                keys.push(key.clone());
            }
            _ => {}
        }
    }

    /// Adds the definitions of the opaque types among `keys`, and all that those need.
    pub fn collect_definitions(&self, keys: &mut Vec<String>) {
        let mut by_name = HashMap::<&str, Vec<&String>>::new();
        for (key, found) in &self.0 {
            by_name.entry(&found.name).or_default().push(key);
        }
        let mut next = 0;
        while let Some(key) = keys.get(next) {
            next += 1;
            if let Some(found) = self.0.get(key)
                && found.body == Body::Opaque
            {
                for &namesake in &by_name[found.name.as_str()] {
                    self.collect(&Type::Struct(namesake.clone()), keys);
                }
            }
        }
    }
}
