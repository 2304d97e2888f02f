//! The readable names of C++ kernels.

use cpp_demangle::{DemangleOptions, Symbol};

use super::facts::ObjectInfo;
use super::symbols;

/// Nobody types a longer name, and each is embedded in the program.
const MAX_LENGTH: usize = 1024;
/// For a name that only a compiler reads.
const MAX_LENGTH_FOR_CODE: usize = 1 << 16;

/// The namespaces of the vendors' template libraries, whose kernels their own host code launches.
const VENDORS_LIBRARIES: [&str; 4] = ["cub", "thrust", "hipcub", "rocprim"];

/// Refuses more text, since a short symbol can stand for a name of any length.
struct Limited {
    text: String,
    limit: usize,
}

impl std::fmt::Write for Limited {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.text.push_str(text);
        if self.text.len() > self.limit {
            Err(std::fmt::Error)
        } else {
            Ok(())
        }
    }
}

/// Without the parameters, and with them.
fn demangle(symbol: &str, limit: usize) -> Vec<String> {
    let symbol = symbols::stable(symbol);
    if !symbol.starts_with("_Z") || symbol.len() > limit {
        return Vec::new();
    }
    let Ok(parsed) = Symbol::new(&symbol) else {
        return Vec::new();
    };
    let full = DemangleOptions::new().no_return_type();
    let mut names = Vec::new();
    for options in [full.no_params(), full] {
        let text = String::new();
        let mut name = Limited { text, limit };
        if parsed.structured_demangle(&mut name, &options).is_ok() {
            names.push(symbols::readable(&name.text));
        }
    }
    names
}

/// Without the parameters, and with them. There are none for a symbol that is not mangled.
pub(crate) fn of(symbol: &str) -> Vec<String> {
    let names = demangle(symbol, MAX_LENGTH);
    names.iter().map(|name| without_casts(name)).collect()
}

/// A function's name, and its parameters with their parentheses, as a compiler takes them.
pub(crate) fn in_code(symbol: &str) -> Option<(String, String)> {
    let [name, full] = &demangle(symbol, MAX_LENGTH_FOR_CODE)[..] else {
        return None;
    };
    // The demangler writes C's keyword, and always after a star or another qualifier.
    let mut parameters = full.strip_prefix(name)?.to_owned();
    for before in ["*", "const", "volatile"] {
        parameters = parameters.replace(
            &format!("{before} restrict"),
            &format!("{before} __restrict"),
        );
    }
    Some((name.clone(), parameters))
}

/// A mangled type, as C++ has it.
pub(crate) fn type_name(mangled: &str) -> Option<String> {
    let (_, in_parentheses) = in_code(&format!("_Z1f{mangled}"))?;
    let name = in_parentheses.strip_prefix('(')?.strip_suffix(')')?;
    Some(name.to_owned())
}

pub(crate) fn is_of_vendors_library(symbol: &str) -> bool {
    let symbol = symbols::stable(symbol);
    let mut libraries = VENDORS_LIBRARIES.iter();
    libraries.any(|name| symbol.starts_with(&format!("_ZN{}{name}", name.len())))
}

/// Nobody writes a template's argument as `(unsigned int)4`.
fn without_casts(name: &str) -> String {
    let mut pieces = name.split('(');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(')') {
            Some((_, value)) if value.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
                plain += value
            }
            _ => plain.extend(["(", piece]),
        }
    }
    plain
}

pub(crate) fn add<'a>(objects: impl IntoIterator<Item = &'a mut ObjectInfo>) {
    for kernel in objects.into_iter().flat_map(|object| &mut object.kernels) {
        if kernel.other_names.is_empty() {
            kernel.other_names = of(&kernel.name);
        }
    }
}
