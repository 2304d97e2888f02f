//! From the types of DWARF to those that Rust has.

use std::collections::HashMap;

use super::answers::{self, Answer};
use super::entries::{Entries, Entry, Id, Peeled};
use super::routes::{Question, Routes};
use crate::launchers::types::{Form, MAX_DEPTH, Structs, Type};

/// The address classes of AMD's region, local and private memory, whose pointers have 32 bits.
const NARROW_ADDRESSES: [u64; 3] = [2, 3, 5];

/// How a host's functions get their arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Convention {
    /// That of Linux on x86-64.
    #[default]
    SystemV,
    Arm,
    Windows,
}

pub(super) struct TypeReader<'a> {
    pub entries: &'a Entries,
    pub has_scopes: bool,
    /// Set if the types are those of host functions, and not of kernels.
    pub host: Option<Convention>,
    /// The structs that a field of a host type points to. They are read once its owner is done.
    pub pointed_to: Vec<(Option<Id>, Routes)>,
    pub answers: HashMap<Id, Answer>,
    plain_char: Option<&'a Entry>,
    /// The names that `map_type` was given.
    pub mapped: &'a [String],
    pub structs: Structs,
    pub questions: Vec<Question>,
    /// The structs, vectors and enums that have been read. Each is asked about only once.
    known: HashMap<Id, Form>,
    /// The struct whose field is being read.
    pub owner: Option<Id>,
    /// What to call a struct that has no name and no typedef.
    pub name_from_field: String,
    depth: usize,
}

impl<'a> TypeReader<'a> {
    pub fn new(
        entries: &'a Entries,
        answers: HashMap<Id, Answer>,
        has_scopes: bool,
        mapped: &'a [String],
    ) -> Self {
        Self {
            entries,
            has_scopes,
            host: None,
            pointed_to: Vec::new(),
            answers,
            mapped,
            plain_char: answers::plain_char(entries),
            structs: Structs::default(),
            questions: Vec::new(),
            known: HashMap::new(),
            owner: None,
            name_from_field: String::new(),
            depth: 0,
        }
    }

    /// `routes` lead to a value of the type.
    pub fn form(&mut self, id: Option<Id>, routes: &Routes) -> Form {
        let peeled = self.entries.peel(id);
        let Some(entry) = peeled.entry else {
            return Err("`void`".into());
        };
        // Before the memo, since a typedef may be mapped while the type behind it is not.
        if let Some(name) = self.mapped_name(entry, &peeled) {
            return self.mapped_type(name, entry, &peeled, routes);
        }
        if let Some(known) = self.known.get(&entry.id) {
            return known.clone();
        }
        self.nested(|reader| reader.read(entry, &peeled, routes))
    }

    /// Bounds the recursion, whatever the entries are.
    pub fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        if self.depth >= MAX_DEPTH {
            return Err("a type that nests too deeply".into());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn read(&mut self, entry: &'a Entry, peeled: &Peeled<'a>, routes: &Routes) -> Form {
        let typedef = peeled.typedefs.last().copied();
        let form = match entry.tag {
            // Its sign differs between targets, and one declaration serves them all.
            gimli::DW_TAG_base_type if self.host.is_some() && entry.name == "char" => {
                return Type::scalar("c_char");
            }
            gimli::DW_TAG_base_type => return self.number(entry, peeled),
            gimli::DW_TAG_pointer_type => return self.pointer(entry, &routes.to_target()),
            // It is passed as an address. An expression of its type is already its target.
            gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => {
                return self.pointer(entry, routes);
            }
            gimli::DW_TAG_array_type if !entry.is_vector => return self.array(entry, routes),
            gimli::DW_TAG_array_type => self.vector(entry, typedef, routes),
            gimli::DW_TAG_enumeration_type => self.enumeration(entry, typedef, routes),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                self.structure(entry, typedef, routes)
            }
            gimli::DW_TAG_union_type => {
                // Only the answer has its namespace, by which it may turn out to be mapped.
                if !self.has_scopes
                    && !self.mapped.is_empty()
                    && !self.answers.contains_key(&entry.id)
                {
                    self.ask(routes);
                }
                Err(union_in_words(entry, typedef))
            }
            gimli::DW_TAG_ptr_to_member_type => Err("a pointer to a member".into()),
            _ => Err(format!("the type `{}`", entry.name)),
        };
        self.known.insert(entry.id, form.clone());
        form
    }

    /// Has the next probe ask about the type at the end of `routes`.
    pub fn ask(&mut self, routes: &Routes) {
        if !routes.0.is_empty() {
            self.questions.push(routes.0.clone());
        }
    }

    pub fn number(&self, entry: &Entry, peeled: &Peeled<'_>) -> Form {
        let entry = match self.plain_char {
            Some(real) if entry.name == "char" => real,
            _ => entry,
        };
        let name = scalar_name(entry);
        let mut typedefs = peeled.typedefs.iter();
        if name == "u64"
            && typedefs.any(|typedef| matches!(&*typedef.name, "size_t" | "std::size_t"))
        {
            return Type::scalar("usize");
        }
        Type::scalar(&name).map_err(|_| format!("the type `{}`", entry.name))
    }

    fn pointer(&mut self, entry: &Entry, to_target: &Routes) -> Form {
        let is_narrow = entry
            .address_class
            .is_some_and(|class| NARROW_ADDRESSES.contains(&class));
        if is_narrow || entry.size.is_some_and(|size| size != 8) {
            return Err("a pointer to local memory".into());
        }
        if self.host.is_some() {
            return self.host_pointer(entry, to_target);
        }
        if let Some(target) = self.entries.peel(entry.kind).entry {
            if target.tag == gimli::DW_TAG_subroutine_type {
                return Err("a pointer to a function".into());
            }
            if target.name.starts_with("opencl_") {
                return Err("an OpenCL object".into());
            }
        }
        let is_const = self.is_const(entry.kind);
        // A struct's key is a digest of its fields, so it cannot hold its own.
        if self.leads_to_owner(entry.kind) {
            return Ok(Type::pointer(None, is_const));
        }
        let target = self.form(entry.kind, to_target);
        Ok(Type::pointer(target.ok(), is_const))
    }

    /// An array is `const` if its elements are.
    pub fn is_const(&self, mut id: Option<Id>) -> bool {
        for _ in 0..MAX_DEPTH {
            let peeled = self.entries.peel(id);
            match peeled.entry {
                _ if peeled.is_const => return true,
                Some(array) if array.tag == gimli::DW_TAG_array_type => id = array.kind,
                _ => break,
            }
        }
        false
    }

    /// Whether fields and pointers lead from this type back to the struct that is being read.
    fn leads_to_owner(&self, start: Option<Id>) -> bool {
        let Some(owner) = self.owner else {
            return false;
        };
        let mut seen = std::collections::HashSet::new();
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            let Some(entry) = self.entries.get(id).filter(|entry| seen.insert(entry.id)) else {
                continue;
            };
            if entry.id == owner {
                return true;
            }
            pending.push(entry.kind);
            pending.extend(self.members(entry).iter().map(|member| member.kind));
        }
        false
    }

    fn array(&mut self, entry: &Entry, routes: &Routes) -> Form {
        let mut counts = Vec::new();
        let mut routes = routes.clone();
        for dimension in self.entries.children(entry) {
            if counts.len() == MAX_DEPTH {
                return Err("a type that nests too deeply".into());
            }
            counts.push(dimension.count.ok_or("an array of unknown length")?);
            routes = routes.to_target();
        }
        let mut array = self.form(entry.kind, &routes)?;
        for count in counts.into_iter().rev() {
            array = Type::Array(Box::new(array), count);
        }
        Ok(array)
    }
}

/// As `i32`. Rust need not have it.
pub(super) fn scalar_name(entry: &Entry) -> String {
    let bits = u64::from(entry.size.unwrap_or(0)) * 8;
    match entry.encoding {
        Some(gimli::DW_ATE_boolean) if bits == 8 => "bool".into(),
        Some(gimli::DW_ATE_float) if entry.name == "__bf16" => "bf16".into(),
        Some(gimli::DW_ATE_float) => format!("f{bits}"),
        Some(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char) => format!("i{bits}"),
        Some(gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF) => {
            format!("u{bits}")
        }
        _ => String::new(),
    }
}

fn union_in_words(union: &Entry, typedef: Option<&Entry>) -> String {
    match typedef {
        _ if has_own_name(union) => format!("the union `{}`", union.name),
        Some(typedef) => format!("the union `{}`", typedef.name),
        None => "a union".into(),
    }
}

/// nvcc makes up a name where the source gives none.
pub(super) fn has_own_name(entry: &Entry) -> bool {
    let number = entry.name.strip_prefix("__C");
    let is_numbered = number.is_some_and(|number| number.parse::<u64>().is_ok());
    // As in `Outer::{unnamed type#1}`.
    let is_unnamed = entry.name.ends_with('}') || entry.name.starts_with("_Z");
    !entry.name.is_empty() && !is_unnamed && !is_numbered
}
