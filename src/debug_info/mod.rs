//! The signatures of kernels and host functions, from the DWARF that a compiler writes.
//!
//! DWARF has every size and offset, but not every alignment. nvcc's also lacks namespaces, the
//! integer behind an enum, and the fields of a struct that is only pointed to. For each such gap the
//! reader gives a [`Question`]. The source is then compiled again with a [`probe`] after it, whose
//! debug info holds the answers. A type with no answer gets no Rust form.

mod answers;
mod declare;
mod entries;
mod enums;
pub(crate) mod host;
mod mapped;
mod parameters;
pub(crate) mod probe;
mod routes;
mod structs;
mod types;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};

use self::entries::Entries;
use self::parameters::{Parameter, TypeLists};
use self::routes::Routes;
use self::types::TypeReader;
use crate::Result;
use crate::launchers::signatures::Signatures;
use crate::product::{KernelInfo, cpp_names, symbols};

pub(crate) use entries::Sections;
pub(crate) use probe::Dialect;
pub(crate) use routes::Question;

/// What one run of a compiler wrote, once the vendor's container is taken off.
#[derive(Debug, Default)]
pub(crate) struct Emitted {
    pub sections: Sections,
    /// By their symbols.
    pub kernels: BTreeMap<String, KernelInfo>,
    /// The symbol of each variable in global or constant memory, with the first 16 bytes of its value as a number.
    pub variables: BTreeMap<String, i128>,
    /// The symbol of each instance from `instantiate`, by its number.
    pub instances: BTreeMap<usize, String>,
    /// The C++ name of each `extern "C"` kernel, where the DWARF has no namespaces.
    pub qualified_names: HashMap<String, String>,
    /// Whether types stand in their namespaces and classes, so that the probe can name them.
    pub has_scopes: bool,
    /// Set if host functions are to be read, and not kernels.
    pub host: Option<host::Symbols>,
}

#[derive(Debug, Default)]
pub(crate) struct Description {
    /// They have no module. The constants are the probe's lookups, by their numbers.
    pub signatures: Signatures,
    /// The stable symbol of each instance, by its number.
    pub instances: BTreeMap<usize, String>,
    /// The stable symbols of the kernels that are local to their file.
    pub locals: Vec<String>,
    /// Likewise those that synchronize the grid.
    pub cooperative: Vec<String>,
    /// The symbols of the kernels, in a compile that looked up host functions.
    pub kernel_names: Vec<String>,
    /// Of each function that host code defines or calls, by its symbol.
    pub outlines: BTreeMap<String, host::Outline>,
    pub questions: Vec<Question>,
}

/// `mapped` are the names that `map_type` was given.
pub(crate) fn read(emitted: &Emitted, dialect: Dialect, mapped: &[String]) -> Result<Description> {
    let entries = Entries::read(&emitted.sections)?;
    let functions = entries.functions();
    let answers = answers::read(&entries, &functions);
    let mut reader = TypeReader::new(&entries, answers, emitted.has_scopes, mapped);
    if let Some(symbols) = &emitted.host {
        return Ok(Description {
            kernel_names: emitted.kernels.keys().cloned().collect(),
            ..host::describe(reader, symbols)
        });
    }
    let type_lists = TypeLists::new(&entries);
    let mut locals = Vec::new();
    let mut cooperative = Vec::new();
    let mut signatures = Signatures::default();
    let instance_symbols: HashSet<_> = emitted.instances.values().collect();
    for (symbol, info) in &emitted.kernels {
        let count = info.args.len();
        if !instance_symbols.contains(symbol) && cpp_names::is_of_vendors_library(symbol) {
            continue;
        }
        let stable = symbols::stable(symbol);
        if info.needs_cooperative {
            cooperative.push(stable.clone());
        }
        let qualified_name = emitted.qualified_names.get(symbol);
        let kernel = routes::kernel_expressions(&stable, qualified_name, dialect);
        let function = functions.get(&stable);
        if function.is_some_and(|function| function.is_local) {
            locals.push(stable.clone());
        }
        let listed = function.map_or(&[][..], |function| &function.params);
        let declared = if listed.len() == count {
            Some(listed.iter().copied().map(Parameter::of).collect())
        } else {
            type_lists.complete(&stable, listed)
        };
        let Some(declared) = declared.filter(|all| all.len() == count) else {
            let question = kernel
                .iter()
                .map(|kernel| parameters::question(&stable, kernel));
            reader.ask(&Routes(question.collect()));
            signatures.leave_out(&stable, "the compiler did not tell its parameters");
            continue;
        };
        let mut params = Vec::new();
        for (index, param) in declared.iter().enumerate() {
            let routes = Routes::of_parameter(&kernel, index);
            reader.name_from_field = "unnamed".into();
            params.push((param.name.clone(), reader.form(param.kind, &routes)));
        }
        signatures.declare(&stable, params);
        if let Some(signature) = signatures.kernels.get_mut(&(String::new(), stable)) {
            signature.max_threads = info.resources.max_threads;
        }
    }
    reader.read_variables(&emitted.variables, &mut signatures);
    signatures.structs = reader.structs;
    let mut instances = BTreeMap::new();
    for (&number, symbol) in &emitted.instances {
        instances.insert(number, symbols::stable(symbol));
    }
    Ok(Description {
        signatures,
        instances,
        locals,
        cooperative,
        questions: reader.questions,
        ..Description::default()
    })
}
