//! Kernels' signatures, from the DWARF that a device compiler writes.
//!
//! DWARF has every size and offset, but not every alignment. nvcc's also lacks namespaces, the
//! integer behind an enum, and the fields of a struct that is only pointed to. For each such gap the
//! reader gives a [`Question`]. The source is then compiled again with a [`probe`] after it, whose
//! debug info holds the answers. A type with no answer gets no Rust form.

mod answers;
mod declare;
mod entries;
mod parameters;
pub(crate) mod probe;
mod routes;
mod structs;
mod types;

use std::collections::{BTreeMap, HashMap};

use self::entries::Entries;
use self::parameters::{Parameter, TypeLists};
use self::routes::Routes;
use self::types::TypeReader;
use crate::Result;
use crate::launchers::signatures::Signatures;
use crate::product::{cpp_names, symbols};

pub(crate) use entries::Sections;
pub(crate) use probe::Dialect;
pub(crate) use routes::Question;

/// What one run of a compiler wrote, once the vendor's container is taken off.
#[derive(Debug, Default)]
pub(crate) struct Emitted {
    pub sections: Sections,
    /// Each kernel's symbol, and how many parameters its code takes.
    pub kernels: BTreeMap<String, usize>,
    /// The symbol of each instance from `instantiate`, by its number.
    pub instances: BTreeMap<usize, String>,
    /// The C++ name of each `extern "C"` kernel, where the DWARF has no namespaces.
    pub qualified_names: HashMap<String, String>,
    /// Whether types stand in their namespaces and classes, so that the probe can name them.
    pub has_scopes: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Description {
    /// By their stable symbols, with no module.
    pub signatures: Signatures,
    /// The stable symbol of each instance, by its number.
    pub instances: BTreeMap<usize, String>,
    /// The stable symbols of the kernels that are local to their file.
    pub locals: Vec<String>,
    pub questions: Vec<Question>,
}

pub(crate) fn read(emitted: &Emitted, dialect: Dialect) -> Result<Description> {
    let entries = Entries::read(&emitted.sections)?;
    let functions = entries.functions();
    let answers = answers::read(&entries, &functions);
    let mut reader = TypeReader::new(&entries, answers, emitted.has_scopes);
    let type_lists = TypeLists::new(&entries);
    let mut locals = Vec::new();
    let mut signatures = Signatures::default();
    for (symbol, &count) in &emitted.kernels {
        let is_instance = emitted.instances.values().any(|own| own == symbol);
        if !is_instance && cpp_names::is_of_vendors_library(symbol) {
            continue;
        }
        let stable = symbols::stable(symbol);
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
    }
    signatures.structs = reader.structs;
    let mut instances = BTreeMap::new();
    for (&number, symbol) in &emitted.instances {
        instances.insert(number, symbols::stable(symbol));
    }
    Ok(Description {
        signatures,
        instances,
        locals,
        questions: reader.questions,
    })
}
