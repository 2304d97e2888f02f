//! The Rust that defines the structs and enums, and checks their layouts.

use super::names::{Scope, in_docs};
use super::rust_types::{
    Item, ItemBody, RustField, RustType, RustTypes, Template, TypeNames, with_generics,
};

/// The sources' authors chose the names, the comments and the number of parameters, and a program may use only some.
pub(super) const ALLOWED: &str = "dead_code, improper_ctypes, missing_copy_implementations, \
    non_camel_case_types, non_snake_case, non_upper_case_globals, private_bounds, \
    private_interfaces, unreachable_patterns, unreachable_pub, unused, clippy::all, clippy::pedantic, clippy::nursery, rustdoc::all";

/// The user's paths mean what they mean where the file is included. So each gets an alias there, and one in our module.
pub(super) struct MappedAliases {
    pub outside: String,
    pub inside: String,
}

impl MappedAliases {
    pub fn new(types: &RustTypes, module: &str) -> Self {
        let mut outside = String::new();
        let mut inside = String::new();
        for (index, path) in types.mapped.iter().enumerate() {
            outside += &format!(
                "#[allow(dead_code, non_camel_case_types)]\ntype {module}_{index} = {path};\n"
            );
            inside += &format!("pub(super) type __Mapped{index} = super::{module}_{index};\n");
        }
        Self { outside, inside }
    }
}

pub(super) struct Definitions<'a> {
    pub types: &'a RustTypes,
    pub names: &'a TypeNames,
    /// Whether the types get cudarc's traits, so that its buffers can hold them.
    pub is_for_cudarc: bool,
}

impl Definitions<'_> {
    pub fn code(&self) -> String {
        let mut code = String::new();
        for mapping in &self.types.mappings {
            let rust = self.names.spell(&RustType::Mapped(mapping.rust));
            let size = mapping.size;
            let align = mapping.align;
            let path = &self.types.mapped[mapping.rust];
            let message = format!(
                "map_type(): `{}` has size {size} and alignment {align}, and `{path}` has not",
                mapping.cpp_name
            );
            code += &format!(
                "\nconst _: () = assert!(::core::mem::size_of::<{rust}>() == {size} && ::core::mem::align_of::<{rust}>() == {align}, \"{{}}\", {message:?});\n"
            );
        }
        for (index, template) in self.types.templates.iter().enumerate() {
            code += &self.template(&self.names.templates[&index], template);
        }
        for (index, item) in self.types.items.iter().enumerate() {
            let name = &self.names.items[&index];
            code += &format!("\n/// The source's {}.\n", in_docs(&item.cpp_name));
            if let Some((template, arguments)) = self.types.instances.get(&index) {
                let generic = self
                    .names
                    .spell(&RustType::Generic(*template, arguments.clone()));
                code += &format!("pub type {name} = {generic};\n");
            } else if let ItemBody::Enum {
                integer,
                enumerators,
            } = &item.body
            {
                code += &enumeration(name, integer, enumerators);
                code += &self.cudarc_traits(name, &[], &[]);
            } else {
                code += &self.structure(name, item);
            }
            code += &layout_checks(name, item);
        }
        code
    }

    fn structure(&self, name: &str, item: &Item) -> String {
        let field_names: Vec<_> = item
            .fields()
            .iter()
            .map(|field| field.name.as_str())
            .collect();
        let mut scope = Scope::new(&field_names.join(" "));
        let mut padding = |from: u32, to: u32| {
            let bytes = RustType::Array(Box::new(RustType::Plain("u8".into())), to - from);
            (
                "Not used.".to_owned(),
                scope.take(&format!("_padding_at_{from}")),
                bytes,
            )
        };
        let mut fields = Vec::new();
        let mut end = 0u32;
        for field in item.fields() {
            if field.offset > end.next_multiple_of(least_alignment(field)) {
                fields.push(padding(end, field.offset));
            }
            fields.push((
                format!("At offset {}.", field.offset),
                field.name.clone(),
                field.kind.clone(),
            ));
            end = field.offset + field.size;
        }
        if item.size > end.next_multiple_of(item.align) {
            fields.push(padding(end, item.size));
        }
        self.with_fields(name, &[], item.align, &fields)
    }

    fn template(&self, name: &str, template: &Template) -> String {
        let mut fields = Vec::new();
        for (field, kind) in &template.fields {
            fields.push((
                format!("The source's {}.", in_docs(field)),
                field.clone(),
                kind.clone(),
            ));
        }
        let definition = self.with_fields(name, &template.parameters, template.align, &fields);
        format!(
            "\n/// The source's template {}.\n{definition}",
            in_docs(&template.cpp_name)
        )
    }

    /// Each field has its doc comment, its name and its type.
    fn with_fields(
        &self,
        name: &str,
        parameters: &[String],
        align: u32,
        fields: &[(String, String, RustType)],
    ) -> String {
        let mut declared = String::new();
        let mut zeros = String::new();
        let mut foreign = Vec::new();
        for (docs, field, kind) in fields {
            declared += &format!(
                "    /// {docs}\n    pub {field}: {},\n",
                self.names.spell(kind)
            );
            zeros += &format!("            {field}: {},\n", zero(kind));
            self.types.foreign_types_in(kind, &mut foreign);
        }
        let whole = with_generics(name, parameters);
        let default = self.impl_head("::core::default::Default", name, parameters, &foreign);
        let traits = self.cudarc_traits(name, parameters, &foreign);
        format!(
            "#[derive(Clone, Copy, Debug)]
#[repr(C, align({align}))]
pub struct {whole} {{
{declared}}}

{default} {{
    fn default() -> Self {{
        Self {{
{zeros}        }}
    }}
}}
{traits}"
        )
    }

    fn cudarc_traits(&self, name: &str, parameters: &[String], foreign: &[RustType]) -> String {
        if !self.is_for_cudarc {
            return String::new();
        }
        let repr = self.impl_head("driver::DeviceRepr", name, parameters, &[]);
        let zero = self.impl_head("driver::ValidAsZeroBits", name, parameters, foreign);
        format!(
            "\n// SAFETY: it has the device's layout, and zero is a value of each field.\nunsafe {repr} {{}}\nunsafe {zero} {{}}\n"
        )
    }

    /// `impl TRAIT for TYPE`, which holds if the parameters and the `foreign` types have the trait.
    fn impl_head(
        &self,
        name_of_trait: &str,
        name: &str,
        parameters: &[String],
        foreign: &[RustType],
    ) -> String {
        let bounded: Vec<_> = parameters
            .iter()
            .map(|own| format!("{own}: Copy + {name_of_trait}"))
            .collect();
        let mut head = format!(
            "{} {name_of_trait} for {}",
            with_generics("impl", &bounded),
            with_generics(name, parameters)
        );
        for (index, kind) in foreign.iter().enumerate() {
            head += if index == 0 { " where " } else { ", " };
            // With `for<'a>`, a bound that does not hold only takes the `impl` away, and is no error.
            head += &format!("for<'a> {}: {name_of_trait}", self.names.spell(kind));
        }
        head
    }
}

/// cudarc aligns its tensor map to 64 or to 128, depending on its features.
fn least_alignment(field: &RustField) -> u32 {
    let mut kind = &field.kind;
    while let RustType::Array(item, _) = kind {
        kind = item;
    }
    if *kind == RustType::TensorMap {
        64
    } else {
        field.align
    }
}

fn zero(kind: &RustType) -> String {
    match kind {
        RustType::Array(item, count) => format!("[{}; {count}]", zero(item)),
        RustType::TensorMap => "driver::sys::CUtensorMap { opaque: [0; 16] }".into(),
        _ => "::core::default::Default::default()".into(),
    }
}

/// A C++ enum may hold any value of its integer, such as several flags at once, which a Rust `enum` must not.
fn enumeration(name: &str, integer: &str, enumerators: &[(String, i128)]) -> String {
    // A `bool` cannot hold whatever a buffer may.
    let integer = if integer == "bool" { "u8" } else { integer };
    let mut scope = Scope::new("");
    let mut constants = String::new();
    let mut arms = String::new();
    for (cpp_name, value) in enumerators {
        let own = scope.take(cpp_name);
        constants +=
            &format!("    /// The value {value}.\n    pub const {own}: Self = Self({value});\n");
        arms += &format!("            Self::{own} => f.write_str({own:?}),\n");
    }
    format!(
        "#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct {name}(pub {integer});

impl {name} {{
{constants}}}

impl ::core::fmt::Debug for {name} {{
    fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{
        match *self {{
{arms}            Self(other) => f.debug_tuple({name:?}).field(&other).finish(),
        }}
    }}
}}
"
    )
}

fn layout_checks(name: &str, item: &Item) -> String {
    let mut checks = format!(
        "    assert!(::core::mem::size_of::<{name}>() == {});\n",
        item.size
    );
    for field in item.fields() {
        checks += &format!(
            "    assert!(::core::mem::offset_of!({name}, {}) == {});\n",
            field.name, field.offset
        );
    }
    format!("\nconst _: () = {{\n{checks}}};\n")
}
