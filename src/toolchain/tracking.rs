//! Keying a step on what its tool reads through flags and environment variables.

use std::path::{Path, PathBuf};

use super::flag_inputs::FlagInputs;
use super::flags::{self, Kind};
use crate::engine::{Arg, Step};
use crate::env::BuildEnv;

/// Variables that add header directories to gcc and clang.
const HEADER_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// Appends the user's flags as they are, and [tracks](track_flags) them.
pub(crate) fn add_flags(env: &BuildEnv, step: &mut Step, flags: &[String]) {
    for flag in flags::parse(flags) {
        let Some((last, before)) = flag.words.split_last() else {
            continue;
        };
        step.args(before);
        // The key then holds the path relative to its root, and serves other checkouts.
        let names_path = matches!(
            flag.kind,
            Kind::IncludeDir | Kind::Header | Kind::OptionFile
        );
        match last.strip_suffix(flag.value) {
            Some(option) if names_path && Path::new(flag.value).is_absolute() => {
                step.arg(Arg::from(option).then(Arg::absolute(flag.value)))
            }
            _ => step.arg(last),
        };
    }
    track_flags(env, step, flags);
}

/// Makes each file that a flag names an input, and has each directory that one searches checked for shadowing.
///
/// A compiler wrapper would not see such a file, so set `use_compiler_wrapper` before this.
pub(crate) fn track_flags(env: &BuildEnv, step: &mut Step, flags: &[String]) {
    let named = FlagInputs::of(env, flags);
    step.inputs.search_dirs.extend(named.search_dirs);
    for file in named.files {
        if step.inputs.files.contains(&file) {
            continue;
        }
        if named.beyond_preprocessor.contains(&file) {
            step.action.use_compiler_wrapper = false;
        }
        step.inputs.files.push(file);
    }
}

/// Keys a step on environment variables that its tool reads.
pub(crate) fn key_variables(env: &BuildEnv, step: &mut Step, names: &[&str]) {
    for name in names {
        match env.var(name) {
            Some(value) => _ = step.env(name, value),
            None => step.remove_env(&[name]),
        }
    }
}

/// The directories of headers that variables such as `CPATH` add.
pub(crate) fn dirs_in_variables(env: &BuildEnv) -> Vec<PathBuf> {
    HEADER_VARIABLES
        .iter()
        .flat_map(|name| env.var_paths(name))
        .collect()
}

/// Keys a step on the environment variables that every C preprocessor reads.
pub(crate) fn key_preprocessor_variables(env: &BuildEnv, step: &mut Step) {
    key_variables(env, step, &HEADER_VARIABLES);
    step.inputs.search_dirs.extend(dirs_in_variables(env));
    // With either, gcc and clang send the list of headers elsewhere.
    step.remove_env(&["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"]);
}
