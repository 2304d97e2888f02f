//! The signatures of kernels and host functions, from the DWARF that a compiler writes.
//!
//! DWARF has every size and offset, but not every alignment. nvcc's also lacks namespaces, the
//! integer behind an enum, and the fields of a struct that is only pointed to. For each such gap the
//! reader gives a [`Question`]. The source is then compiled again with a [`probe`] after it, whose
//! debug info holds the answers. A type with no answer gets no Rust form.

mod answers;
mod declare;
mod description;
mod emitted;
mod entries;
mod enums;
pub(crate) mod host;
mod mapped;
mod outline;
mod parameters;
pub(crate) mod probe;
mod routes;
mod structs;
mod types;
mod variables;

use std::collections::{BTreeMap, HashSet};

use self::entries::Entries;
use self::parameters::{Parameter, TypeLists};
use self::routes::Routes;
use self::types::TypeReader;
use crate::Result;
use crate::launchers::signatures::Signatures;
use crate::product::{cpp_names, symbols};

pub(crate) use description::Description;
pub(crate) use emitted::{Emitted, Symbols};
pub(crate) use entries::Sections;
pub(crate) use outline::Outline;
pub(crate) use probe::Dialect;
pub(crate) use routes::Question;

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
