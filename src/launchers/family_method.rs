//! One method for all instances of a family.
//!
//! Its types become generics, bounded by a trait that each built choice of types implements. That trait holds the table in
//! which the values then find their kernel.

use std::collections::HashMap;

use super::method::{Method, Passing, RustParam};
use super::names::{Scope, upper_camel_case};
use super::rust_types::{BuilderTypes, ItemBody, RustType, RustTypes, TypeNames, with_generics};
use super::signatures::{Constant, FamilySignature, Member};
use super::templates::{Column, Generalizer};
use super::types::Param;
use super::types::Type;

/// A member of a family, with what its module knows of it.
pub(super) struct Instance<'a> {
    pub member: &'a Member,
    /// Among the module's kernels.
    pub index: usize,
    pub params: &'a [Param],
}

/// A type for each generic, and the numbers of the instances that have those types.
type TypeChoice = (Vec<RustType>, Vec<usize>);

/// Makes one method of a family's instances.
pub(super) struct FamilyMethod<'a> {
    pub name: String,
    pub family: &'a FamilySignature,
    /// There is at least one.
    pub instances: Vec<Instance<'a>>,
    pub types: &'a RustTypes,
    pub builder: &'a BuilderTypes,
    pub names: &'a TypeNames,
}

impl FamilyMethod<'_> {
    /// The method, and the trait that bounds its generics. The error completes a sentence after "since".
    pub fn generate(
        &self,
        type_scope: &mut Scope,
        mut scope: Scope,
    ) -> Result<(Method, String), String> {
        let trait_name = type_scope.take(&format!("{}Type", upper_camel_case(&self.name)));
        // A generic parameter would hide a struct of its name.
        let mut generic_scope = type_scope.clone();
        let generics: Vec<_> = self
            .family
            .type_names
            .iter()
            .map(|name| generic_scope.take(name))
            .collect();
        // With several types, the first implements the trait for each choice of the others.
        let bound = with_generics(&trait_name, generics.get(1..).unwrap_or_default());
        let as_trait = format!(
            "<{} as {bound}>",
            generics.first().map_or("", String::as_str)
        );

        let mut generalizer = Generalizer::default();
        for (position, generic) in generics.iter().enumerate() {
            let column = self
                .instances
                .iter()
                .map(|own| self.type_argument(&own.member.types[position]));
            generalizer
                .parameters
                .push((column.collect(), RustType::Plain(generic.clone())));
        }
        // A type that is none of the generics, but follows from them, becomes an associated type of the trait.
        let mut associated: Vec<Column> = Vec::new();
        let mut name_new = |column: &[RustType]| {
            if generics.is_empty() || !self.follows_from_types(column) {
                return None;
            }
            associated.push(column.to_vec());
            Some(RustType::Plain(format!(
                "{as_trait}::Type{}",
                associated.len()
            )))
        };
        let params = self.params(&mut scope, |column| {
            generalizer.generalize(self.types, column, &mut name_new)
        })?;

        let mut method = Method {
            name: self.name.clone(),
            generics: generics
                .iter()
                .map(|generic| format!("{generic}: Copy"))
                .collect(),
            leading: Vec::new(),
            params,
            kernel: String::new(),
        };
        let values = self.add_values(&mut method, &mut scope)?;
        let mut definition = String::new();
        let table = if let Some(first) = generics.first() {
            method.generics[0] = format!("{first}: {bound}");
            definition = self.define_trait(&trait_name, &generics, &associated)?;
            format!("{as_trait}::__INSTANCES")
        } else {
            self.table(&Vec::from_iter(0..self.instances.len()))
        };
        let names = &self.family.value_names;
        // `?` could not tell which error to convert from.
        method.kernel = format!(
            "match ({table}).choose({:?}, &{names:?}, &[{}]) {{ Ok(index) => index, Err(error) => return Err(error) }}",
            self.name,
            values.join(", ")
        );
        Ok((method, definition))
    }

    /// Without the `half` crate both kinds of half are `u16`, and a generic argument must tell them apart.
    fn type_argument(&self, kind: &Type) -> RustType {
        let rust_type = self.builder.rust_type(kind);
        let is_bits = rust_type == RustType::Plain("u16".into());
        match kind {
            Type::Scalar("f16") if is_bits => RustType::Plain("::kernelsmith::launch::F16".into()),
            Type::Scalar("bf16") if is_bits => {
                RustType::Plain("::kernelsmith::launch::Bf16".into())
            }
            _ => rust_type,
        }
    }

    fn type_arguments(&self, instance: &Instance<'_>) -> Vec<RustType> {
        instance
            .member
            .types
            .iter()
            .map(|kind| self.type_argument(kind))
            .collect()
    }

    /// Whether the instances that have the same type arguments agree on a column.
    fn follows_from_types(&self, column: &[RustType]) -> bool {
        let mut first = HashMap::new();
        let mut rows = self.instances.iter().zip(column);
        rows.all(|(instance, kind)| {
            let arguments = self.type_arguments(instance);
            let resolved: Vec<_> = arguments
                .iter()
                .map(|own| self.types.resolve(own))
                .collect();
            *first.entry(resolved).or_insert(kind) == kind
        })
    }

    fn params(
        &self,
        scope: &mut Scope,
        mut generalize: impl FnMut(&[RustType]) -> Option<RustType>,
    ) -> Result<Vec<RustParam>, String> {
        let mut named = self.instances[0].params.to_vec();
        for instance in &self.instances {
            if instance.params.len() != named.len() {
                return Err("its instances take different numbers of parameters".into());
            }
            // nvcc may not name a parameter where the code does not use it.
            for (param, other) in named.iter_mut().zip(instance.params) {
                if param.name.is_empty() {
                    param.name.clone_from(&other.name);
                }
            }
        }
        let mut params = Vec::new();
        for (position, name) in scope.take_params(&named).into_iter().enumerate() {
            let kinds: Vec<_> = self
                .instances
                .iter()
                .map(|own| &own.params[position].kind)
                .collect();
            let passing = Passing::of(kinds[0]);
            let differs = format!(
                "the type of its parameter `{name}` differs between instances that have the same types"
            );
            if kinds.iter().any(|kind| Passing::of(kind) != passing) {
                return Err(format!(
                    "its parameter `{name}` is not the same kind of pointer in every instance"
                ));
            }
            let column: Column = kinds
                .iter()
                .map(|kind| self.builder.rust_type(kind))
                .collect();
            let kind = match (generalize(&column), passing) {
                (Some(kind), Passing::Value) | (Some(kind @ RustType::Pointer(_)), _) => kind,
                (None, Passing::Value) => return Err(differs),
                // As for any pointer whose target has no Rust form.
                (_, Passing::ConstPointer | Passing::MutablePointer) => RustType::Pointer(None),
            };
            params.push(RustParam {
                name,
                kind,
                passing,
            });
        }
        Ok(params)
    }

    /// Declares the leading arguments, and returns the expression that makes a number of each.
    fn add_values(&self, method: &mut Method, scope: &mut Scope) -> Result<Vec<String>, String> {
        let mut numbers = Vec::new();
        for (position, cpp_name) in self.family.value_names.iter().enumerate() {
            let name = scope.take(&cpp_name.to_lowercase());
            let kinds: Vec<_> = self
                .instances
                .iter()
                .map(|own| &own.member.values[position].kind)
                .collect();
            let is_integer = |kind: &&Type| matches!(kind, Type::Scalar(name) if *name != "bool");
            if kinds.iter().all(is_integer) {
                // Callers hold sizes as `usize`, `u32` or `i32`.
                method
                    .leading
                    .push(format!("{name}: impl ::core::convert::TryInto<i128>"));
                numbers.push(format!(
                    "::core::convert::TryInto::try_into({name}).unwrap_or(i128::MAX)"
                ));
                continue;
            }
            if kinds.iter().any(|kind| *kind != kinds[0]) {
                return Err(format!("the values of `{cpp_name}` have different types"));
            }
            let rust_type = self.builder.rust_type(kinds[0]);
            method
                .leading
                .push(format!("{name}: {}", self.names.spell(&rust_type)));
            let field = if matches!(rust_type, RustType::Item(_)) {
                ".0"
            } else {
                ""
            };
            numbers.push(format!("{name}{field} as i128"));
        }
        Ok(numbers)
    }

    /// The `launch::__Instances` of these rows.
    fn table(&self, rows: &[usize]) -> String {
        let mut entries = Vec::new();
        let mut built = Vec::new();
        for instance in rows.iter().map(|&row| &self.instances[row]) {
            let values: Vec<_> = instance.member.values.iter().map(|own| own.value).collect();
            entries.push(format!("(&{values:?}, {})", instance.index));
            let mut named = Vec::new();
            for (name, value) in self.family.value_names.iter().zip(&instance.member.values) {
                named.push(format!("{name} = {}", self.in_words(value)));
            }
            built.push(named.join(" and "));
        }
        format!(
            "::kernelsmith::launch::__Instances {{ kernels: &[{}], in_words: {:?} }}",
            entries.join(", "),
            built.join(", ")
        )
    }

    fn in_words(&self, constant: &Constant) -> String {
        if constant.kind == Type::Scalar("bool") {
            return (constant.value != 0).to_string();
        }
        if let RustType::Item(index) = self.builder.rust_type(&constant.kind)
            && let ItemBody::Enum { enumerators, .. } = &self.types.items[index].body
            && let Some((name, value)) = enumerators
                .iter()
                .find(|(_, value)| *value == constant.value)
        {
            // The error has only the number of the value that was given.
            return format!("{name} ({value})");
        }
        constant.value.to_string()
    }

    fn rows_by_types(&self) -> Result<Vec<TypeChoice>, String> {
        let mut groups: Vec<TypeChoice> = Vec::new();
        let mut group_by_types = HashMap::new();
        let mut kernel_by_choice = HashMap::new();
        for (row, instance) in self.instances.iter().enumerate() {
            let arguments = self.type_arguments(instance);
            let values: Vec<_> = instance.member.values.iter().map(|own| own.value).collect();
            // As with `long` and `long long`, a call could not say which kernel it means.
            let resolved: Vec<_> = arguments
                .iter()
                .map(|own| self.types.resolve(own))
                .collect();
            let kernel = kernel_by_choice.entry((resolved.clone(), values));
            if *kernel.or_insert(instance.index) != instance.index {
                let shown = self.shown(&arguments).join(", ");
                return Err(format!("two of its types are both `{shown}` in Rust"));
            }
            let group = *group_by_types.entry(resolved).or_insert(groups.len());
            if group == groups.len() {
                groups.push((arguments, Vec::new()));
            }
            groups[group].1.push(row);
        }
        Ok(groups)
    }

    /// `associated` has the instances' types for each associated type.
    fn define_trait(
        &self,
        name: &str,
        generics: &[String],
        associated: &[Column],
    ) -> Result<String, String> {
        let mut impls = String::new();
        let mut built = Vec::new();
        for (arguments, rows) in &self.rows_by_types()? {
            let spelled = self.spell_all(arguments);
            impls += &format!(
                "\nimpl {} for {} {{\n",
                with_generics(name, &spelled[1..]),
                spelled[0]
            );
            for (number, column) in (1..).zip(associated) {
                impls += &format!(
                    "    type Type{number} = {};\n",
                    self.names.spell(&column[rows[0]])
                );
            }
            impls += &format!(
                "    const __INSTANCES: ::kernelsmith::launch::__Instances = {};\n}}\n",
                self.table(rows)
            );
            built.push(format!("`{}`", self.shown(arguments).join(", ")));
        }
        let mut declared = String::new();
        for number in 1..=associated.len() {
            declared += &format!(
                "    /// A type in the kernel's parameters that follows from its template's.\n    type Type{number}: Copy;\n"
            );
        }
        let family = &self.name;
        let built = built.join(", ");
        let mut message = format!("`{family}` was not built for `{{Self}}`");
        if generics.len() > 1 {
            message += " with these other types";
        }
        let note = format!("it was built for {built}");
        let whole = with_generics(name, &generics[1..]);
        Ok(format!(
            "
/// The types that `{family}` was built for: {built}.
#[diagnostic::on_unimplemented(message = {message:?}, note = {note:?})]
pub trait {whole}: Copy + 'static {{
{declared}    #[doc(hidden)]
    const __INSTANCES: ::kernelsmith::launch::__Instances;
}}
{impls}"
        ))
    }

    fn spell_all(&self, kinds: &[RustType]) -> Vec<String> {
        kinds.iter().map(|kind| self.names.spell(kind)).collect()
    }

    /// As the user would write them.
    fn shown(&self, kinds: &[RustType]) -> Vec<String> {
        let shown = |kind: &RustType| match kind {
            RustType::Mapped(index) => self.types.mapped[*index].clone(),
            _ => self.names.spell(kind).trim_start_matches("::").to_owned(),
        };
        kinds.iter().map(shown).collect()
    }
}
