//! The Rust types of all the builders of one `Kernels`. What two builders have in common is one type.

use std::collections::{BTreeSet, HashMap};

use super::names::{Scope, upper_camel_case};
use super::types::{Body, Prototype, Struct, Structs, Type};
use super::wanted::{Interface, Wanted};

/// The struct behind CUDA's `CUtensorMap`.
const TENSOR_MAP: &str = "CUtensorMap_st";
const VOID: &str = "::core::ffi::c_void";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum RustType {
    /// A name that needs no definition of ours, such as `f32` or a generic parameter.
    Plain(String),
    /// A type of the user's, by its index in [`RustTypes::mapped`].
    Mapped(usize),
    /// cudarc's own.
    TensorMap,
    /// With no target it points to `c_void`.
    Pointer(Option<Box<RustType>>),
    /// A raw pointer, as host functions take.
    HostPointer {
        target: Box<RustType>,
        is_const: bool,
    },
    /// The target of a host pointer, by its name in C++.
    Opaque(String),
    Callback(Box<RustPrototype>),
    Array(Box<RustType>, u32),
    /// By its index in [`RustTypes::items`].
    Item(usize),
    /// One of [`RustTypes::templates`], with its arguments.
    Generic(usize, Vec<RustType>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct RustPrototype {
    pub params: Vec<RustType>,
    pub result: Option<RustType>,
    pub is_variadic: bool,
}

/// A struct or an enum that we define.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub cpp_name: String,
    pub size: u32,
    pub align: u32,
    pub body: ItemBody,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ItemBody {
    Struct(Vec<RustField>),
    Enum {
        integer: &'static str,
        enumerators: Vec<(String, i128)>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct RustField {
    pub name: String,
    pub kind: RustType,
    pub offset: u32,
    pub size: u32,
    pub align: u32,
}

impl Item {
    pub fn fields(&self) -> &[RustField] {
        match &self.body {
            ItemBody::Struct(fields) => fields,
            ItemBody::Enum { .. } => &[],
        }
    }
}

/// A generic struct, which stands for several instances of one C++ template.
pub(super) struct Template {
    pub cpp_name: String,
    pub align: u32,
    pub parameters: Vec<String>,
    /// Each field's name and type, in which the parameters stand.
    pub fields: Vec<(String, RustType)>,
}

/// One use of `map_type`.
#[derive(PartialEq, Eq)]
pub(super) struct Mapping {
    pub cpp_name: String,
    /// An index into [`RustTypes::mapped`].
    pub rust: usize,
    pub size: u32,
    pub align: u32,
}

#[derive(Default)]
pub(super) struct RustTypes {
    /// Each comes after those that it holds.
    pub items: Vec<Item>,
    index_of_item: HashMap<Item, usize>,
    pub templates: Vec<Template>,
    /// For an item that is a template's instance, that template and its arguments.
    pub instances: HashMap<usize, (usize, Vec<RustType>)>,
    /// The paths of the user's own types, each once.
    pub mapped: Vec<String>,
    pub mappings: Vec<Mapping>,
    /// The name in each [`RustType::Opaque`].
    pub opaque: BTreeSet<String>,
}

/// How one builder's types are called in Rust.
pub(super) struct BuilderTypes {
    /// By their keys in its [`Structs`].
    by_key: HashMap<String, RustType>,
    /// The items that it uses, in a fixed order.
    pub items: Vec<usize>,
    /// Otherwise a half is its bits.
    uses_half_crate: bool,
    has_host_pointers: bool,
}

impl BuilderTypes {
    pub fn rust_type(&self, kind: &Type) -> RustType {
        match kind {
            Type::Scalar(name @ ("f16" | "bf16")) if self.uses_half_crate => {
                RustType::Plain(format!("::half::{name}"))
            }
            Type::Scalar("f16" | "bf16") => RustType::Plain("u16".into()),
            Type::Scalar("c_char") => RustType::Plain("::core::ffi::c_char".into()),
            Type::Scalar(name) => RustType::Plain(name.to_string()),
            Type::Pointer { target, is_const } if self.has_host_pointers => {
                let target = match target {
                    Some(target) => self.rust_type(target),
                    None => RustType::Plain(VOID.into()),
                };
                RustType::HostPointer {
                    target: Box::new(target),
                    is_const: *is_const,
                }
            }
            Type::Pointer { target, .. } => RustType::Pointer(
                target
                    .as_ref()
                    .map(|target| Box::new(self.rust_type(target))),
            ),
            Type::Array(item, count) => RustType::Array(Box::new(self.rust_type(item)), *count),
            Type::Struct(key) => self
                .by_key
                .get(key)
                .cloned()
                .unwrap_or(RustType::Plain("()".into())),
        }
    }

    pub fn rust_prototype(&self, prototype: &Prototype) -> RustPrototype {
        let params = prototype.params.iter();
        RustPrototype {
            params: params.map(|param| self.rust_type(&param.kind)).collect(),
            result: prototype.result.as_ref().map(|kind| self.rust_type(kind)),
            is_variadic: prototype.is_variadic,
        }
    }
}

impl RustTypes {
    pub fn add_builder(&mut self, wanted: &Wanted) -> BuilderTypes {
        let structs = &wanted.signatures.structs;
        let mut own = BuilderTypes {
            by_key: HashMap::new(),
            items: Vec::new(),
            uses_half_crate: wanted.is_for_cudarc(),
            has_host_pointers: wanted.kind == Interface::HostFunctions,
        };
        for key in wanted.signatures.used_structs() {
            let Some(found) = structs.0.get(&key) else {
                continue;
            };
            let mapped = wanted
                .mapped_types
                .iter()
                .find(|(name, _)| *name == found.name);
            let rust_type = if let Some((_, path)) = mapped {
                self.add_mapping(found, path)
            } else if found.name == TENSOR_MAP && wanted.is_for_cudarc() {
                RustType::TensorMap
            } else if found.body == Body::Opaque {
                self.opaque.insert(found.name.clone());
                RustType::Opaque(found.name.clone())
            } else if let Body::Callback(prototype) = &found.body {
                RustType::Callback(Box::new(own.rust_prototype(prototype)))
            } else {
                let index = self.add_item(item_of(found, structs, &own));
                own.items.push(index);
                RustType::Item(index)
            };
            own.by_key.insert(key, rust_type);
        }
        own
    }

    fn add_item(&mut self, item: Item) -> usize {
        if let Some(&index) = self.index_of_item.get(&item) {
            return index;
        }
        self.index_of_item.insert(item.clone(), self.items.len());
        self.items.push(item);
        self.items.len() - 1
    }

    fn add_mapping(&mut self, found: &Struct, path: &str) -> RustType {
        let rust = self
            .mapped
            .iter()
            .position(|known| known == path)
            .unwrap_or(self.mapped.len());
        if rust == self.mapped.len() {
            self.mapped.push(path.into());
        }
        let mapping = Mapping {
            cpp_name: found.name.clone(),
            rust,
            size: found.size,
            align: found.align,
        };
        // An opaque type has no size to check.
        if found.body != Body::Opaque && !self.mappings.contains(&mapping) {
            self.mappings.push(mapping);
        }
        RustType::Mapped(rust)
    }

    /// The type behind our aliases, so that two are equal if they are one to rustc.
    pub fn resolve(&self, kind: &RustType) -> RustType {
        match kind {
            RustType::Mapped(index) => self.resolve(&RustType::Plain(self.mapped[*index].clone())),
            RustType::Plain(path) => RustType::Plain(path.trim_start_matches("::").into()),
            RustType::Pointer(Some(target)) => RustType::Pointer(Some(self.resolve(target).into())),
            RustType::Array(item, count) => RustType::Array(self.resolve(item).into(), *count),
            RustType::Item(index) => match self.instances.get(index) {
                Some((template, arguments)) => RustType::Generic(
                    *template,
                    arguments.iter().map(|own| self.resolve(own)).collect(),
                ),
                None => kind.clone(),
            },
            _ => kind.clone(),
        }
    }

    /// The types within a value that we do not define, and so know nothing of. What it points to does not count.
    pub fn foreign_types_in(&self, kind: &RustType, found: &mut Vec<RustType>) {
        match kind {
            RustType::Mapped(_) if !found.contains(kind) => found.push(kind.clone()),
            RustType::Array(item, _) => self.foreign_types_in(item, found),
            RustType::Item(index) => {
                for field in self.items[*index].fields() {
                    self.foreign_types_in(&field.kind, found);
                }
            }
            _ => {}
        }
    }
}

fn item_of(found: &Struct, structs: &Structs, builder: &BuilderTypes) -> Item {
    let body = match &found.body {
        Body::Enum {
            integer,
            enumerators,
        } => ItemBody::Enum {
            integer,
            enumerators: enumerators.clone(),
        },
        // A stored file may still have a type that is no longer mapped. It becomes plain bytes.
        _ => {
            let mut scope = Scope::new("");
            let mut fields = Vec::new();
            for field in found.fields() {
                let (size, align) = structs.layout(&field.kind);
                fields.push(RustField {
                    name: scope.take(&field.name),
                    kind: builder.rust_type(&field.kind),
                    offset: field.offset,
                    size,
                    align,
                });
            }
            ItemBody::Struct(fields)
        }
    };
    Item {
        cpp_name: found.name.clone(),
        size: found.size,
        align: found.align,
        body,
    }
}

/// The names that the items and templates have in one generated module.
#[derive(Clone, Default)]
pub(super) struct TypeNames {
    pub items: HashMap<usize, String>,
    pub templates: HashMap<usize, String>,
    /// By their names in C++.
    pub opaque: HashMap<String, String>,
}

impl TypeNames {
    pub fn spell(&self, kind: &RustType) -> String {
        match kind {
            RustType::Plain(name) => name.clone(),
            RustType::Mapped(index) => format!("__Mapped{index}"),
            RustType::TensorMap => "driver::sys::CUtensorMap".into(),
            RustType::Pointer(Some(target)) => format!("DevicePointer<{}>", self.spell(target)),
            RustType::Pointer(None) => format!("DevicePointer<{VOID}>"),
            RustType::HostPointer { target, is_const } => {
                let access = if *is_const { "const" } else { "mut" };
                format!("*{access} {}", self.spell(target))
            }
            RustType::Opaque(name) => self.opaque.get(name).map_or(VOID, String::as_str).into(),
            RustType::Callback(prototype) => {
                let rest = self.spell_prototype(prototype, &[]);
                format!("Option<unsafe extern \"C\" fn{rest}>")
            }
            RustType::Array(item, count) => format!("[{}; {count}]", self.spell(item)),
            RustType::Item(index) => self.items.get(index).cloned().unwrap_or_default(),
            RustType::Generic(template, arguments) => {
                let name = self.templates.get(template).map_or("", String::as_str);
                let arguments: Vec<_> = arguments.iter().map(|own| self.spell(own)).collect();
                with_generics(name, &arguments)
            }
        }
    }

    /// What follows a function's name. `param_names` may be empty.
    pub fn spell_prototype(&self, prototype: &RustPrototype, param_names: &[String]) -> String {
        let mut params = Vec::new();
        for (index, kind) in prototype.params.iter().enumerate() {
            let name = param_names.get(index).map_or("_", String::as_str);
            params.push(format!("{name}: {}", self.spell(kind)));
        }
        if prototype.is_variadic {
            params.push("...".into());
        }
        let params = params.join(", ");
        match &prototype.result {
            Some(result) => format!("({params}) -> {}", self.spell(result)),
            None => format!("({params})"),
        }
    }
}

/// Names these items, and the templates of those that are instances.
pub(super) fn name_types(types: &RustTypes, items: &[usize], scope: &mut Scope) -> TypeNames {
    let mut names = TypeNames::default();
    for &index in items {
        let cpp_name = &types.items[index].cpp_name;
        names
            .items
            .entry(index)
            .or_insert_with(|| scope.take(&upper_camel_case(cpp_name)));
    }
    for (template, _) in items.iter().filter_map(|index| types.instances.get(index)) {
        let cpp_name = &types.templates[*template].cpp_name;
        names
            .templates
            .entry(*template)
            .or_insert_with(|| scope.take(&upper_camel_case(cpp_name)));
    }
    names
}

/// `Name<A, B>`, or only the name if there are none.
pub(super) fn with_generics(name: &str, generics: &[String]) -> String {
    if generics.is_empty() {
        return name.into();
    }
    format!("{name}<{}>", generics.join(", "))
}
