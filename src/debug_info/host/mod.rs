//! The `extern "C"` functions of host code.
//!
//! An object's symbols say which there are, and its DWARF has their types. Microsoft's compiler writes
//! no DWARF, so there the device compiler is asked for each function by its name.

mod by_value;
mod object;
mod prototype;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::description::Description;
use super::emitted::Symbols;
use super::entries::{Entries, Entry};
use super::outline::Outline;
use super::probe::{FUNCTION_VARIABLE, LAYOUT};
use super::types::TypeReader;

pub(crate) use self::object::{read_object, read_symbols};

/// Why a function has no declaration, if only its symbol is known.
pub(crate) const NO_DEBUG_INFO: &str = "the compiler's debug info does not have it";

/// The start of the names of the functions with which nvcc and clang launch a kernel.
const STUB: &str = "__device_stub_";

#[cfg(feature = "cuda")]
impl super::emitted::Emitted {
    /// What a device compile with lookups of functions wrote, to be read for those functions.
    pub fn with_looked_up_functions(self) -> Self {
        let mut symbols = Symbols {
            convention: super::types::Convention::Windows,
            ..Symbols::default()
        };
        for variable in self.variables.keys() {
            if let Some(name) = variable.strip_prefix(FUNCTION_VARIABLE)
                && !self.kernels.contains_key(name)
            {
                symbols.defined.insert(name.into());
            }
        }
        Self {
            host: Some(symbols),
            ..self
        }
    }
}

pub(super) fn describe(mut reader: TypeReader<'_>, symbols: &Symbols) -> Description {
    reader.host = Some(symbols.convention);
    let entries = reader.entries;
    let functions = Functions::of(entries);
    let mut description = Description::default();
    let mut read = BTreeMap::new();
    for symbol in &symbols.defined {
        if symbol.starts_with(STUB) || symbol.starts_with(LAYOUT) {
            continue;
        }
        let Some(&function) = functions.defined.get(symbol.as_str()) else {
            read.insert(symbol.clone(), Err(NO_DEBUG_INFO.into()));
            continue;
        };
        if functions.stands_for_device_code(function) {
            continue;
        }
        if let Some(outline) = Outline::of(entries, function) {
            description.outlines.insert(symbol.clone(), outline);
        }
        read.insert(symbol.clone(), reader.host_function(symbol, function));
    }
    for symbol in &symbols.undefined {
        if let Some(function) = functions.declared.get(symbol.as_str())
            && let Some(outline) = Outline::of(entries, function)
        {
            description.outlines.insert(symbol.clone(), outline);
        }
    }
    reader.read_pointed_to();
    description.signatures.functions = read;
    description.signatures.structs = reader.structs;
    description.questions = reader.questions;
    description
}

/// The entries of functions, by their symbols.
struct Functions<'a> {
    entries: &'a Entries,
    defined: HashMap<&'a str, &'a Entry>,
    declared: HashMap<&'a str, &'a Entry>,
    /// The names of nvcc's functions that launch a kernel.
    stubs: HashSet<&'a str>,
}

impl<'a> Functions<'a> {
    fn of(entries: &'a Entries) -> Self {
        let mut functions = Self {
            entries,
            defined: HashMap::new(),
            declared: HashMap::new(),
            stubs: HashSet::new(),
        };
        for function in entries.with_tag(gimli::DW_TAG_subprogram) {
            functions.add(function);
        }
        for variable in entries.with_tag(gimli::DW_TAG_variable) {
            if let Some(name) = variable.name.strip_prefix(FUNCTION_VARIABLE)
                && let Some(function) = entries.target_of(variable.kind)
            {
                functions.defined.insert(name, function);
            }
        }
        functions
    }

    fn add(&mut self, function: &'a Entry) {
        let declaration = self.entries.declaration_of(function);
        if declaration.name.starts_with(STUB) {
            self.stubs.insert(&declaration.name);
        }
        // gcc gives a local function or its method no mangled name, so it could pass for a namesake.
        let is_method = self
            .entries
            .get(declaration.parent)
            .is_some_and(Entry::is_record);
        if is_method || !declaration.is_external {
            return;
        }
        let Some(symbol) = self.entries.symbol_of(function) else {
            return;
        };
        if function.is_declaration {
            self.declared.insert(symbol, function);
        } else {
            self.defined.insert(symbol, function);
        }
    }

    /// nvcc gives the host a function of the same name for each kernel, and for each `__device__` function.
    fn stands_for_device_code(&self, function: &'a Entry) -> bool {
        // A kernel's first parameter is `__cuda_0`. The other kind only exits, with the value of `___`.
        let mut children = self.entries.children(function);
        if children.any(|child| child.name == "__cuda_0" || child.name == "___") {
            return true;
        }
        // That leaves a kernel with no parameters, whose stub has the name that C++ would give the kernel.
        if !self.entries.parameters(function).is_empty() {
            return false;
        }
        let name = self
            .entries
            .qualified_name(self.entries.declaration_of(function));
        let mut mangled = String::new();
        for part in name.split("::") {
            mangled += &format!("{}{part}", part.len());
        }
        if name.contains("::") {
            mangled = format!("N{mangled}E");
        }
        self.stubs.contains(format!("{STUB}_Z{mangled}v").as_str())
    }
}
