//! PTX from `nvcc -G`, which ends in the sections of DWARF, written as lists of numbers.

use std::collections::{BTreeMap, HashMap};

use super::{ptx, ptx_variables};
use crate::debug_info::{Emitted, Sections};
use crate::pipeline::compile::instances;
use crate::util::os::find_bytes;
use crate::{Error, Result};

/// `stub` is the host code that nvcc's front end wrote for the same source. It may be empty.
pub(in crate::cuda) fn read(bytes: &[u8], stub: &str) -> Result<Emitted> {
    // The function bodies are most of the text, and only `find_bytes` is quick in a build script.
    let start = find_bytes(bytes, b"\t.section\t.debug_").unwrap_or(bytes.len());
    let (code, debug_info) = bytes.split_at(start);
    let debug_info = String::from_utf8_lossy(debug_info);
    let mut kernels = BTreeMap::new();
    for kernel in ptx::read(code)?.kernels {
        kernels.insert(kernel.name.clone(), kernel);
    }
    Ok(Emitted {
        sections: Sections {
            info: section(&debug_info, ".debug_info")?,
            abbreviations: section(&debug_info, ".debug_abbrev")?,
            strings: Vec::new(),
        },
        kernels,
        variables: ptx_variables::variables(code),
        instances: instance_symbols(code),
        qualified_names: qualified_names(stub),
        has_scopes: false,
        host: None,
    })
}

fn section(text: &str, name: &str) -> Result<Vec<u8>> {
    assemble(text, name).ok_or_else(|| Error::object("its debug info is damaged"))
}

/// The bytes of one section. They are none if the text does not have it.
fn assemble(text: &str, name: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let Some((_, rest)) = text.split_once(&format!(".section\t{name}")) else {
        return Some(bytes);
    };
    let (_, rest) = rest.split_once('{')?;
    let (body, _) = rest.split_once('}')?;
    for line in body.lines() {
        let Some((directive, values)) = line.trim_start().split_once(' ') else {
            continue;
        };
        let width = match directive {
            ".b8" => 1,
            ".b16" => 2,
            ".b32" => 4,
            ".b64" => 8,
            _ => continue,
        };
        for value in values.split(',') {
            // Anything else is an address in the code, or the start of a section.
            let number = value.trim().parse::<i128>().unwrap_or(0);
            bytes.extend_from_slice(&number.to_le_bytes()[..width]);
        }
    }
    Some(bytes)
}

/// The symbol of each instance, by its number, from lines such as
/// `.global .align 8 .u64 kernelsmith_instance_0_ops = _Z5scaleIfEvPT_;`.
fn instance_symbols(mut code: &[u8]) -> BTreeMap<usize, String> {
    let mut symbols = BTreeMap::new();
    while let Some(at) = find_bytes(code, instances::MARK.as_bytes()) {
        let end = find_bytes(&code[at..], b"\n").map_or(code.len(), |length| at + length);
        let line = String::from_utf8_lossy(&code[at..end]);
        if let Some((variable, value)) = line.split_once(" = ")
            && let Some(number) = instances::number_in(variable)
        {
            symbols.insert(number, value.trim_end().trim_end_matches(';').to_owned());
        }
        code = &code[end..];
    }
    symbols
}

/// The C++ name of each symbol, from calls such as
/// `__cudaRegisterEntry(handle, ((void ( *)(int))ns::fill), fill, (-1));`.
fn qualified_names(stub: &str) -> HashMap<String, String> {
    let mut names = HashMap::new();
    for rest in stub.split("__cudaRegisterEntry(").skip(1) {
        let arguments = rest.split(';').next().unwrap_or_default();
        if let Some((symbol, name)) = registered_entry(arguments) {
            let name = name.replace("_NV_ANON_NAMESPACE::", "");
            names.insert(symbol.to_owned(), name.trim_start_matches("::").to_owned());
        }
    }
    names
}

/// The symbol and the name in one call. It is read from the end, since the cast may hold commas.
fn registered_entry(arguments: &str) -> Option<(&str, &str)> {
    let (before_last, _) = arguments.rsplit_once(", ")?;
    let (up_to_function, symbol) = before_last.rsplit_once(", ")?;
    let (_cast, name) = up_to_function.trim_end_matches(')').rsplit_once(')')?;
    Some((symbol, name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::debug_info::{self, Dialect};
    use crate::launchers::signatures::Signatures;
    use crate::launchers::{self, Wanted};
    use crate::util::fuzz;

    fn signatures_in(ptx: &[u8]) -> Option<Signatures> {
        let description = debug_info::read(&read(ptx, "").ok()?, Dialect::Cxx, &[]);
        Some(description.ok()?.signatures)
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        let samples = fuzz::fixtures(&[".debug-ptx"]);
        fuzz::text(&samples, |text| signatures_in(text.as_bytes()).is_some());

        // The stored form, and the Rust that is generated from whatever it may hold.
        let stored = signatures_in(&samples[0]).unwrap().to_text();
        assert!(stored.contains("\nstruct\t"), "{stored}");
        let dir = tempfile::tempdir().unwrap();
        fuzz::records(&[stored.into()], |text| {
            let Some(signatures) = Signatures::parse(text) else {
                return false;
            };
            let wanted = [crate::Launchers::Cudarc, crate::Launchers::Raw].map(|kind| Wanted {
                origin: Default::default(),
                builder: "b".into(),
                kind: launchers::Interface::Launchers(kind),
                modules: vec![String::new()],
                signatures: signatures.clone(),
                instance_names: Vec::new(),
                mapped_types: Vec::new(),
                symbols: BTreeMap::new(),
            });
            launchers::write(&dir.path().join("b.rs"), "b.rs", &wanted).is_ok()
        });
    }
}
