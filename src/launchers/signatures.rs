//! What the compiler says of a builder's kernels, variables, constants and host functions.

use std::collections::BTreeMap;

use super::types::{Param, Prototype, Structs, Type};

/// A module, and a name in it. What one compile says has no module.
pub(crate) type Key = (String, String);

/// Host functions belong to no module. This stands for them where a module's name is asked for.
pub(crate) const HOST_CODE: &str = "";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    /// The kernel's other names. The best comes first, and the most exact last.
    pub names: Vec<String>,
    /// Or why the kernel has no launcher.
    pub params: Result<Vec<Param>, String>,
    /// The lines of its `///` comment.
    pub comment: Vec<String>,
    /// Its `__launch_bounds__`, on the architecture that allows the fewest threads.
    pub max_threads: Option<u32>,
}

impl Signature {
    pub fn new(names: Vec<String>, params: Result<Vec<Param>, String>) -> Self {
        Self {
            names,
            params,
            comment: Vec::new(),
            max_threads: None,
        }
    }
}

/// A `__constant__` or `__device__` variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Variable {
    /// With its namespaces.
    pub name: String,
    /// Or why it has no handle.
    pub kind: Result<Type, String>,
    /// The compiler may have put a `const` variable's value into the code, so it cannot be set.
    pub is_const: bool,
}

/// A number, a `bool` or an enumerator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    pub kind: Type,
    /// For a floating-point number, its bits.
    pub value: i128,
}

/// The instances of a template that share one method.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FamilySignature {
    /// The names of the parameters that are types, and of those that are values.
    pub type_names: Vec<String>,
    pub value_names: Vec<String>,
    pub members: Vec<Member>,
}

/// One instance, with an argument for each of its family's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub symbol: String,
    pub types: Vec<Type>,
    pub values: Vec<Constant>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Signatures {
    pub structs: Structs,
    /// By module and [stable](crate::product::symbols::stable) symbol.
    pub kernels: BTreeMap<Key, Signature>,
    /// Likewise.
    pub variables: BTreeMap<Key, Variable>,
    /// By module and the text that `constant` was given.
    pub constants: BTreeMap<Key, Constant>,
    pub families: BTreeMap<Key, FamilySignature>,
    /// A library's `extern "C"` functions by their symbols, or why one has no declaration.
    pub functions: BTreeMap<String, Result<Prototype, String>>,
    /// That version holds only kernels' parameters, in which an enum is its integer.
    pub is_version_1: bool,
}

impl Signatures {
    /// Adds what only `other` has, in the modules that `is_wanted` accepts.
    pub fn add_missing(&mut self, other: &Self, is_wanted: impl Fn(&str) -> bool) {
        add_missing_entries(&mut self.kernels, &other.kernels, &is_wanted);
        add_missing_entries(&mut self.variables, &other.variables, &is_wanted);
        add_missing_entries(&mut self.constants, &other.constants, &is_wanted);
        add_missing_entries(&mut self.families, &other.families, &is_wanted);
        if is_wanted(HOST_CODE) {
            for (name, function) in &other.functions {
                self.functions
                    .entry(name.clone())
                    .or_insert(function.clone());
            }
        }
        self.structs.0.extend(other.structs.0.clone());
    }

    /// The type of each parameter, result, variable, constant and family's argument.
    fn types_in_use(&self) -> Vec<&Type> {
        let mut kinds = Vec::new();
        for signature in self.kernels.values() {
            kinds.extend(signature.params.iter().flatten().map(|param| &param.kind));
        }
        kinds.extend(self.variables.values().flat_map(|variable| &variable.kind));
        kinds.extend(self.constants.values().map(|constant| &constant.kind));
        for member in self.families.values().flat_map(|family| &family.members) {
            kinds.extend(&member.types);
            kinds.extend(member.values.iter().map(|value| &value.kind));
        }
        for prototype in self.functions.values().flatten() {
            kinds.extend(prototype.types());
        }
        kinds
    }

    /// The structs that are in use, each after those that it needs.
    pub fn used_structs(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for kind in self.types_in_use() {
            self.structs.collect(kind, &mut keys);
        }
        self.structs.collect_definitions(&mut keys);
        keys
    }

    /// Whether both give the same Rust. Launch bounds are left out, since they vary with the user's architectures.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let comparable = |signatures: &Self| {
            let mut copy = signatures.clone();
            for signature in copy.kernels.values_mut() {
                signature.max_threads = None;
            }
            copy.structs = Structs::default();
            copy
        };
        comparable(self) == comparable(other) && self.used_structs() == other.used_structs()
    }
}

fn add_missing_entries<T: Clone>(
    known: &mut BTreeMap<Key, T>,
    other: &BTreeMap<Key, T>,
    is_wanted: &impl Fn(&str) -> bool,
) {
    for (key, value) in other {
        if is_wanted(&key.0) && !known.contains_key(key) {
            known.insert(key.clone(), value.clone());
        }
    }
}

/// One module's entries of a map, by their names.
pub(crate) fn of_module<'a, T>(map: &'a BTreeMap<Key, T>, module: &str) -> Vec<(&'a str, &'a T)> {
    let mut entries = Vec::new();
    for ((own_module, name), value) in map.range((module.to_owned(), String::new())..) {
        if own_module != module {
            break;
        }
        entries.push((name.as_str(), value));
    }
    entries
}
