//! Imports go one way: between the layers, and between the modules inside each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A layer may import only those before it. Those in one string may not import each other.
const LAYERS: [&str; 14] = [
    "embedded",
    "driver error",
    "util",
    "env",
    "cache_dir remote",
    "inputs",
    "product",
    "prebuilt engine launchers",
    "debug_info toolchain",
    "pipeline",
    "bindings library python_pass",
    "amdgpu ascend cuda",
    "cmake",
    "cli",
];

type Module = Vec<String>;

/// Generated code and messages hold paths too, which import nothing.
fn without_strings(code: &str) -> String {
    let code = code
        .replace(r"\\", "")
        .replace("'\"'", "' '")
        .replace("\\\"", "");
    let mut outside_raw = String::new();
    for (index, piece) in code.split("r#\"").enumerate() {
        outside_raw += match piece.split_once("\"#") {
            Some((_, after)) if index > 0 => after,
            _ => piece,
        };
    }
    let pieces: Vec<_> = outside_raw.split('"').collect();
    assert!(pieces.len() % 2 == 1, "a string does not end in:\n{code}");
    pieces.into_iter().step_by(2).collect()
}

/// Each module's code, without comments, strings and unit tests.
fn read_modules(dir: &Path, parent: &Module, modules: &mut BTreeMap<Module, String>) {
    for entry in dir.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.clone();
        if !["mod", "lib"].contains(&name) {
            module.push(name.into());
        }
        if path.is_dir() && name != "bin" {
            read_modules(&path, &module, modules);
        } else if path.extension().is_some_and(|end| end == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code: Vec<_> = lines
                .filter(|line| !line.trim().starts_with("//"))
                .collect();
            modules.insert(module, without_strings(&code.join("\n")));
        }
    }
}

/// The absolute form of each path in the code that starts with `crate` or `super`.
fn paths_in(module: &Module, code: &str) -> Vec<Module> {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:$".contains(c);
    let mut paths = Vec::new();
    for (at, _) in code
        .match_indices("crate::")
        .chain(code.match_indices("super::"))
    {
        if code[..at].ends_with(is_in_path) || code[..at].ends_with("pub(in ") {
            continue;
        }
        let (start, rest) = code[at..].split_at(code[at..].find(|c| !is_in_path(c)).unwrap());
        let group = rest.strip_prefix('{').filter(|_| start.ends_with("::"));
        let ends = group.map_or("", |group| group.split('}').next().unwrap());
        assert!(!ends.contains('{'), "{module:?} nests braces in an import");
        // `use super::*` is for a module that shares its parent's file.
        if rest.starts_with('*') {
            continue;
        }
        for end in ends.trim().trim_end_matches(',').split(',') {
            let mut path = module.clone();
            for part in format!("{start}{}", end.trim()).split("::") {
                match part {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "self" => {}
                    name => path.push(name.into()),
                }
            }
            paths.push(path);
        }
    }
    paths
}

/// The module that defines what a path names, behind any re-export.
fn definer<'a>(modules: &'a BTreeMap<Module, String>, path: &Module) -> &'a Module {
    let named = modules
        .keys()
        .rfind(|module| path.starts_with(module))
        .unwrap();
    let Some(item) = path.get(named.len()) else {
        return named;
    };
    let defines = |code: &str| {
        if !code.contains(item.as_str()) {
            return false;
        }
        let words: Vec<_> = code
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let keywords = [
            "struct",
            "enum",
            "trait",
            "type",
            "fn",
            "const",
            "macro_rules",
        ];
        words
            .windows(2)
            .any(|pair| keywords.contains(&pair[0]) && pair[1] == item)
    };
    let mut below: Vec<_> = modules
        .iter()
        .filter(|(module, _)| module.starts_with(named))
        .collect();
    below.sort_by_key(|(module, _)| module.len());
    below
        .into_iter()
        .find(|(_, code)| defines(code))
        .map_or(named, |(module, _)| module)
}

/// Pairs of a module and one that it imports. Both are cut off where their paths part.
fn imports() -> BTreeSet<(Module, Module)> {
    let mut modules = BTreeMap::new();
    read_modules(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        &Vec::new(),
        &mut modules,
    );
    let mut imports = BTreeSet::new();
    let mut definers = BTreeMap::new();
    for (from, code) in &modules {
        for path in paths_in(from, code) {
            let to = *definers
                .entry(path)
                .or_insert_with_key(|path| definer(&modules, path));
            let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
            if shared == from.len() {
                continue;
            }
            // A parent imports its children, so one that they import is half of a cycle.
            if shared == to.len() {
                imports.insert((from.clone(), to.clone()));
                imports.insert((to.clone(), from.clone()));
                continue;
            }
            imports.insert((from[..=shared].to_vec(), to[..=shared].to_vec()));
        }
    }
    assert!(imports.len() > 100, "the imports were not found");
    imports
}

#[test]
fn a_layer_imports_only_the_layers_before_it() {
    let rank = |name: &str| {
        let rank = LAYERS
            .iter()
            .position(|layer| layer.split(' ').any(|own| own == name));
        rank.unwrap_or_else(|| panic!("add `{name}` to LAYERS"))
    };
    for (from, to) in imports()
        .iter()
        .filter(|(from, to)| from.len() == 1 && to.len() == 1)
    {
        assert!(rank(&to[0]) < rank(&from[0]), "{from:?} imports {to:?}");
    }
}

#[test]
fn no_modules_import_each_other_at_any_depth() {
    let imports = imports();
    let mut cycles = Vec::new();
    for (from, to) in &imports {
        let mut reached = vec![to];
        let mut next = 0;
        while let Some(&module) = reached.get(next) {
            for (importer, imported) in &imports {
                if importer == module && !reached.contains(&imported) {
                    reached.push(imported);
                }
            }
            next += 1;
        }
        if reached.contains(&from) {
            cycles.push(format!("{} -> {}", from.join("::"), to.join("::")));
        }
    }
    assert!(cycles.is_empty(), "{cycles:#?}");
}
