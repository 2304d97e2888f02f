//! From the types of several instances to one generic type.
//!
//! Debug info has only instances. Their types are laid side by side as a column: what they agree on stays, and each
//! place where they differ becomes a generic parameter.

use std::collections::{HashMap, HashSet};

use super::rust_types::{Item, RustType, RustTypes, Template};

/// One type for each instance.
pub(super) type Column = Vec<RustType>;

/// Finds the one type that stands for a column.
#[derive(Default)]
pub(super) struct Generalizer {
    /// Each column in which the instances differ, and what stands for it.
    pub parameters: Vec<(Column, RustType)>,
}

impl Generalizer {
    /// `name_new` says what stands for a column that no parameter has yet, or `None` if nothing can.
    pub fn generalize(
        &mut self,
        types: &RustTypes,
        column: &[RustType],
        name_new: &mut impl FnMut(&[RustType]) -> Option<RustType>,
    ) -> Option<RustType> {
        if let Some((_, parameter)) = self.parameters.iter().find(|(known, _)| known == column) {
            return Some(parameter.clone());
        }
        let first = column.first()?;
        if column.iter().all(|own| own == first) {
            return Some(first.clone());
        }
        let split: Option<Vec<_>> = column.iter().map(|own| split(types, own)).collect();
        let Some(split) = split.filter(|all| all.iter().all(|(shape, _)| *shape == all[0].0))
        else {
            let parameter = name_new(column)?;
            self.parameters.push((column.to_vec(), parameter.clone()));
            return Some(parameter);
        };
        let (shape, first_parts) = &split[0];
        let mut parts = Vec::new();
        for index in 0..first_parts.len() {
            let inner: Column = split.iter().map(|(_, own)| own[index].clone()).collect();
            parts.push(self.generalize(types, &inner, name_new)?);
        }
        Some(match *shape {
            Shape::Pointer => RustType::Pointer(parts.pop().map(Box::new)),
            Shape::Array(count) => RustType::Array(Box::new(parts.pop()?), count),
            Shape::Template(template) => RustType::Generic(template, parts),
        })
    }
}

/// The outside of a type that is made of others.
#[derive(PartialEq, Eq)]
enum Shape {
    Pointer,
    Array(u32),
    Template(usize),
}

fn split(types: &RustTypes, kind: &RustType) -> Option<(Shape, Vec<RustType>)> {
    match kind {
        RustType::Pointer(Some(target)) => Some((Shape::Pointer, vec![(**target).clone()])),
        RustType::Array(item, count) => Some((Shape::Array(*count), vec![(**item).clone()])),
        RustType::Item(index) => {
            let (template, arguments) = types.instances.get(index)?;
            Some((Shape::Template(*template), arguments.clone()))
        }
        _ => None,
    }
}

/// Makes one generic struct of each template that has several instances, where that gives each its real layout.
///
/// The types in `kept_apart` stay structs of their own.
pub(super) fn find_templates(types: &mut RustTypes, kept_apart: &HashSet<RustType>) {
    // In the order of their first instances, so that a template comes after those that it holds.
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut group_by_name = HashMap::new();
    for (index, item) in types.items.iter().enumerate() {
        let is_instance = item.cpp_name.contains('<') && !item.fields().is_empty();
        if !is_instance || kept_apart.contains(&RustType::Item(index)) {
            continue;
        }
        let field_names: Vec<_> = item.fields().iter().map(|field| &field.name).collect();
        let key = (without_arguments(&item.cpp_name), field_names);
        let group = *group_by_name.entry(key).or_insert(groups.len());
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(index);
    }
    for group in groups.iter().filter(|group| group.len() > 1) {
        add_template(types, group);
    }
}

/// `None`, and no change, if the instances must stay structs of their own.
fn add_template(types: &mut RustTypes, group: &[usize]) -> Option<()> {
    let items: Vec<_> = group.iter().map(|&index| &types.items[index]).collect();
    let align = items.iter().map(|item| item.align).min()?;
    if !items.iter().all(|item| has_plain_layout(item, align)) {
        return None;
    }
    let mut parameters = Vec::new();
    let mut name_new = |column: &[RustType]| {
        // A long array has no `Default`, which the generic struct needs of its parameters.
        if column.iter().any(|own| matches!(own, RustType::Array(..))) {
            return None;
        }
        // No struct of ours has such a name, since theirs are in upper camel case.
        let name = format!("T_{}", parameters.len());
        parameters.push(name.clone());
        Some(RustType::Plain(name))
    };
    let mut generalizer = Generalizer::default();
    let mut fields = Vec::new();
    for (index, field) in items[0].fields().iter().enumerate() {
        let column: Column = items
            .iter()
            .map(|item| item.fields()[index].kind.clone())
            .collect();
        fields.push((
            field.name.clone(),
            generalizer.generalize(types, &column, &mut name_new)?,
        ));
    }
    let template = Template {
        cpp_name: without_arguments(&items[0].cpp_name),
        align,
        parameters,
        fields,
    };
    for (row, &index) in group.iter().enumerate() {
        let arguments = generalizer
            .parameters
            .iter()
            .map(|(column, _)| column[row].clone());
        types
            .instances
            .insert(index, (types.templates.len(), arguments.collect()));
    }
    types.templates.push(template);
    Some(())
}

/// Whether `#[repr(C, align(least_align))]` gives an item's layout with no padding of ours.
fn has_plain_layout(item: &Item, least_align: u32) -> bool {
    let mut end = 0u32;
    let mut align = least_align;
    for field in item.fields() {
        // Its alignment in Rust depends on cudarc's features.
        if field.kind == RustType::TensorMap || field.offset != end.next_multiple_of(field.align) {
            return false;
        }
        end = field.offset + field.size;
        align = align.max(field.align);
    }
    item.align == align && item.size == end.next_multiple_of(align)
}

/// `Outer::Inner` for `Outer<float>::Inner<4>`.
fn without_arguments(name: &str) -> String {
    let mut plain = String::new();
    let mut depth = 0usize;
    for c in name.chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    plain
}
