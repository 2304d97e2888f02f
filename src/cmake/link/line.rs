//! Reading the link line that CMake would use for an executable.

use serde_json::Value;

use super::implied;
use crate::Result;
use crate::cmake::file_api::{Model, OBJECTS, items, split_fragment};
use crate::cmake::platform::var_for_target;
use crate::env::BuildEnv;
use crate::library::link::item::Item;
use crate::library::link::parser::Parser;

/// Of what a C++ or GPU compiler links unasked, these are left out: rustc links them, or only that compiler finds them.
const C_RUNTIME: &str =
    "c gcc gcc_s gcc_eh System mingw32 mingwex moldname msvcrt unwind pthread dl";

/// The probe's link line, and what its compiler would add to that. `built` are the targets that were built for it.
pub(in crate::cmake) fn read(
    env: &BuildEnv,
    model: &Model,
    probe: &Value,
    built: &[String],
) -> Result<Vec<Item>> {
    let mut line = Vec::new();
    let mut archives = Vec::new();
    for name in built {
        let Some(target) = model.target(name)? else {
            continue;
        };
        implied::warn_of_slim_objects(env, model, target);
        if target["type"] == "STATIC_LIBRARY"
            && let Some(file) = model.file_of(target)
        {
            archives.push(file.clone());
            // An executable gets every one of these objects, whether it refers to them or not.
            if name == OBJECTS {
                line.push(Item::Archive { file, whole: true });
            }
        }
    }

    let language = probe["link"]["language"].as_str().unwrap_or("C");
    let parser = Parser::new(&model.build_dir, archives);
    line.extend(parse_fragments(env, model, probe, language, parser));
    line.extend(language_runtime(env, model, language));
    let dirs = implied::toolkit_dirs(model, &line);
    line.extend(dirs);
    Ok(line)
}

fn parse_fragments(
    env: &BuildEnv,
    model: &Model,
    probe: &Value,
    language: &str,
    mut parser: Parser,
) -> Vec<Item> {
    let ldflags = split_fragment(&env.var("LDFLAGS").unwrap_or_default(), cfg!(windows));
    let mut openmp = Vec::new();
    for fragment in items(&probe["link"]["commandFragments"]) {
        // A target's option has a backtrace. What comes from `CMAKE_EXE_LINKER_FLAGS` and the like has none.
        let is_from_variable = fragment["role"] == "flags" && fragment["backtrace"].is_null();
        let text = fragment["fragment"].as_str().unwrap_or_default();
        // Both Ninja and make take `$$` for one `$`.
        let words = split_fragment(&text.replace("$$", "$"), cfg!(windows));
        let mut previous = "";
        for word in &words {
            // Variables also hold the compiler's flags, which rustc has its own of. Cargo never applies LDFLAGS.
            parser.keeps_flags = if is_from_variable {
                changes_symbols(previous, word) && !ldflags.contains(word)
            } else {
                true
            };
            if let Some(items) = implied::openmp(model, language, word) {
                openmp.extend(items);
            } else if !implied::is_for_gpu_driver(word) {
                parser.add_word(word);
            }
            previous = word;
        }
    }
    // The OpenMP library must follow its users.
    [parser.items, openmp].concat()
}

/// The libraries that a language needs beyond those of C, such as `stdc++`.
fn language_runtime(env: &BuildEnv, model: &Model, language: &str) -> Vec<Item> {
    let names = match (language, var_for_target(env, "CXXSTDLIB")) {
        ("C", _) => Vec::new(),
        ("CXX", Some((_, name))) => vec![name],
        _ => model.implicit_libraries(language),
    };
    let mut libraries = Vec::new();
    for name in names {
        let is_file = name.contains(['/', ':']);
        if is_file || C_RUNTIME.split(' ').any(|own| own == name) {
            continue;
        }
        // `CXXSTDLIB` may give a kind, as in `static=stdc++`.
        if name.contains('=') {
            libraries.push(Item::Named(name));
        } else {
            libraries.push(Item::dylib(&name));
        }
    }
    libraries
}

/// Whether a word for the compiler's driver, which follows `previous`, changes how symbols or libraries are found.
///
/// Other options in variables, such as a map file or a version script, are for the project's own programs.
fn changes_symbols(previous: &str, word: &str) -> bool {
    const OPTIONS: [&str; 7] = [
        "wrap",
        "defsym",
        "u",
        "undefined",
        "rpath",
        "export-dynamic",
        "rdynamic",
    ];
    if previous == "-u" {
        return true;
    }
    // The value of these would be a further word, which could not be told from another option's.
    if word == "-Wl,-rpath" || (previous == "-Xlinker" && !word.contains('=')) {
        return false;
    }
    let option = word.strip_prefix("-Wl,").unwrap_or(word);
    let name = option
        .trim_start_matches('-')
        .split(['=', ','])
        .next()
        .unwrap_or_default();
    option.starts_with('-') && OPTIONS.contains(&name)
}
