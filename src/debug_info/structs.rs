//! Structs, and the vectors that become structs in Rust.

use super::entries::Entry;
use super::routes::Routes;
use super::types::{TypeReader, has_own_name};
use crate::launchers::types::{Body, Field, Form, Struct, Type};
use crate::product::cpp_names;

/// The vendors' own structs that are numbers in Rust.
const HALVES: [(&str, &str); 4] = [
    ("__half", "f16"),
    ("__nv_bfloat16", "bf16"),
    ("__hip_bfloat16", "bf16"),
    ("hip_bfloat16", "bf16"),
];
const HALF_PAIR: &str = "__half2";
pub(super) const HIP_VECTOR: &str = "HIP_vector_type<";
/// Older releases of nvcc show a base class as a member whose name starts like this.
const BASE_PREFIX: &str = "__b_";
/// Before the mangled name of a base class without the padding at its end.
const UNPADDED_PREFIX: &str = "__SO__";
/// The members that nvcc, clang and gcc add for virtual functions and virtual bases.
const VIRTUAL_PREFIXES: [&str; 3] = ["__vptr", "_vptr$", "_vptr."];

/// A struct's name and routes.
pub(super) struct Named {
    pub name: String,
    pub routes: Routes,
}

/// The struct into which fields go, those of its bases and anonymous structs too.
#[derive(Clone, Copy)]
struct Owner<'a> {
    name: &'a str,
    routes: &'a Routes,
    /// The base class that is being read.
    base: Option<&'a str>,
}

impl<'a> TypeReader<'a> {
    /// The members that take room in a value.
    pub(super) fn members(&self, entry: &'a Entry) -> Vec<&'a Entry> {
        let tags = [gimli::DW_TAG_member, gimli::DW_TAG_inheritance];
        let children = self.entries.children(entry);
        // A static member is only declared.
        children
            .filter(|child| tags.contains(&child.tag) && !child.is_declaration)
            .collect()
    }

    pub(super) fn structure(
        &mut self,
        entry: &'a Entry,
        typedef: Option<&Entry>,
        routes: &Routes,
    ) -> Form {
        let Named { name, routes } = self.name(entry, typedef, routes);
        let Some(size) = entry
            .size
            .filter(|size| *size != 0 && !entry.is_declaration)
        else {
            // nvcc tells only the definitions that the code needs. clang tells all, but a template's
            // instance has none until something needs it.
            if !self.has_scopes || name.ends_with('>') {
                self.ask(&routes);
            }
            return Err(format!("`{name}`, whose definition is not known"));
        };
        if let Some(scalar) = half_named(&name).filter(|_| size == 2) {
            return Type::scalar(scalar);
        }
        if let Some((name, item, count)) = self.vendors_vector(entry) {
            let align = self.alignment(entry, size, &name, &routes)?;
            return self.structs.add_vector(&name, item?, count, size, align);
        }

        // Its fields are the library's own business, and differ between releases.
        if self.host.is_some() && name.starts_with("std::") && !name.starts_with("std::array<") {
            return Err(format!("`{name}`, a class of the C++ library"));
        }

        // Both are read before either fails, so that one probe asks all that is open.
        let outer = self.owner.replace(entry.id);
        let fields = self.fields(
            entry,
            &Owner {
                name: &name,
                routes: &routes,
                base: None,
            },
        );
        self.owner = outer;
        let align = self.alignment(entry, size, &name, &routes);
        self.structs.add(Struct {
            body: Body::Fields(fields?),
            align: align?,
            name,
            size,
        })
    }

    /// A type with the attribute `vector_size` or `ext_vector_type`, as OpenCL's `float4`.
    pub(super) fn vector(
        &mut self,
        entry: &Entry,
        typedef: Option<&Entry>,
        routes: &Routes,
    ) -> Form {
        let routes = self.name(entry, typedef, routes).routes;
        let name = typedef.map_or("vector", |typedef| &typedef.name);
        let item = self.form(entry.kind, &Routes::default())?;
        let dimension = self.entries.children(entry).next();
        let count = dimension.and_then(|dimension| dimension.count);
        let count = count.ok_or("a vector of unknown length")?;
        // DWARF gives a size only if there is padding.
        let (item_size, _) = self.structs.layout(&item);
        let size = entry.size.unwrap_or(item_size.saturating_mul(count));
        let align = self.alignment(entry, size, name, &routes)?;
        self.structs.add_vector(name, item, count, size, align)
    }

    pub(super) fn name(&self, entry: &Entry, typedef: Option<&Entry>, routes: &Routes) -> Named {
        let named = if has_own_name(entry) {
            Some(entry)
        } else {
            typedef
        };
        let Some(named) = named else {
            return Named {
                name: self.name_from_field.clone(),
                routes: routes.clone(),
            };
        };
        if !self.has_scopes {
            let answer = self.answers.get(&entry.id);
            let name = answer.and_then(|answer| answer.name.as_ref());
            return Named {
                name: name.unwrap_or(&named.name).clone(),
                routes: routes.clone(),
            };
        }
        let name = self.entries.qualified_name(named);
        // C needs the keyword, and so does C++ where a function has the struct's name.
        let keyword = match named.tag {
            gimli::DW_TAG_typedef => "",
            gimli::DW_TAG_union_type => "union ",
            gimli::DW_TAG_enumeration_type => "enum ",
            _ => "struct ",
        };
        let mut routes = routes.clone();
        // The debug info's own name is not always C++, as with an array for a template's argument.
        if let Some(typedef) = typedef.filter(|_| self.host.is_some() && has_own_name(entry)) {
            routes = routes.or_by_name(&self.entries.qualified_name(typedef));
        }
        Named {
            routes: routes.or_by_name(&format!("{keyword}{name}")),
            name,
        }
    }

    pub(super) fn alignment(
        &mut self,
        entry: &Entry,
        size: u32,
        name: &str,
        routes: &Routes,
    ) -> Result<u32, String> {
        if let Some(answer) = self.answers.get(&entry.id) {
            return Ok(answer.align);
        }
        // An alignment divides the size. So for an odd size, only a namespace can be unknown.
        let is_odd = !size.is_multiple_of(2);
        let is_name_whole = self.has_scopes || name.starts_with("__nv_");
        if !is_odd || !is_name_whole {
            self.ask(routes);
        }
        if is_odd {
            return Ok(1);
        }
        Err(format!(
            "`{name}`, whose alignment the compiler did not confirm"
        ))
    }

    /// HIP builds its vectors from unions. This gives the name, the item and the count of one.
    fn vendors_vector(&mut self, entry: &Entry) -> Option<(String, Form, u32)> {
        if entry.name == HALF_PAIR {
            return Some((entry.name.clone(), Type::scalar("f16"), 2));
        }
        // As in `HIP_vector_type<unsigned int, 4U>`.
        let (item_name, rest) = entry.name.strip_prefix(HIP_VECTOR)?.rsplit_once(", ")?;
        let count = rest.trim_end_matches(['U', '>']).parse().ok()?;
        let mut children = self.entries.children(entry);
        let item = children.find(|child| child.tag == gimli::DW_TAG_template_type_parameter)?;
        let item_name = item_name.replace("unsigned ", "u").replace(' ', "");
        let item = self.form(item.kind, &Routes::default());
        Some((format!("{item_name}{count}"), item, count))
    }

    fn fields(&mut self, entry: &'a Entry, owner: &Owner<'_>) -> Result<Vec<Field>, String> {
        let name = owner.name;
        let members = self.members(entry);
        for member in &members {
            if member.is_bit_field {
                return Err(format!("`{name}`, which has a bit-field"));
            }
            let is_virtual = VIRTUAL_PREFIXES
                .iter()
                .any(|own| member.name.starts_with(own));
            if is_virtual || member.offset.is_none() {
                return Err(format!("`{name}`, which has a virtual function or base"));
            }
        }
        let mut results = Vec::new();
        for member in members {
            results.push(self.member(member, owner));
        }
        let mut fields = Vec::new();
        for result in results {
            fields.extend(result?);
        }
        Ok(fields)
    }

    /// One field, or all those of a base or an anonymous struct.
    fn member(&mut self, member: &Entry, owner: &Owner<'_>) -> Result<Vec<Field>, String> {
        let offset = member.offset.unwrap_or_default();
        let is_base =
            member.tag == gimli::DW_TAG_inheritance || member.name.starts_with(BASE_PREFIX);
        let inner = self.entries.peel(member.kind).entry;
        let inner = inner.filter(|inner| inner.tag != gimli::DW_TAG_union_type);
        if let Some(inner) = inner
            && (is_base || member.name.is_empty())
        {
            let class = plain_class_name(&inner.name);
            let base = if is_base { Some(&*class) } else { owner.base };
            // A later field may lie in a base's padding, so the base cannot be a field itself.
            let mut fields =
                self.nested(|reader| reader.fields(inner, &Owner { base, ..*owner }))?;
            for field in &mut fields {
                field.offset = field.offset.saturating_add(offset);
            }
            return Ok(fields);
        }

        self.name_from_field = format!("{}_{}", owner.name, member.name);
        match self.form(
            member.kind,
            &owner.routes.to_member(&member.name, owner.base),
        ) {
            Ok(kind) => Ok(vec![Field {
                name: member.name.clone(),
                offset,
                kind,
            }]),
            Err(what) => Err(format!("{what}, in `{}`", owner.name)),
        }
    }
}

/// The scalar that a vendor's struct of this name stands for.
pub(super) fn half_named(name: &str) -> Option<&'static str> {
    let (_, scalar) = HALVES.iter().find(|(own, _)| *own == name)?;
    Some(scalar)
}

/// Whether it is a half or a vector, which has another name in Rust than in C++.
pub(super) fn is_vendors_number(entry: &Entry) -> bool {
    half_named(&entry.name).is_some()
        || entry.name == HALF_PAIR
        || entry.name.starts_with(HIP_VECTOR)
}

/// The name by which a derived class knows its base, with no namespace and no template arguments.
fn plain_class_name(name: &str) -> String {
    let demangled = name
        .strip_prefix(UNPADDED_PREFIX)
        .and_then(cpp_names::type_name);
    let name = demangled.as_deref().unwrap_or(name);
    let path = name.split('<').next().unwrap_or(name);
    path.rsplit("::").next().unwrap_or(path).to_owned()
}
