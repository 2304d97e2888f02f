//! Keying a step on what its tool reads through flags and environment variables.

use crate::engine::Arg;
use crate::util::text;
use std::path::Path;
use std::path::PathBuf;

use super::flags::{Flag, Kind};
use crate::engine::{Step, Tool};
use crate::env::BuildEnv;
use crate::toolchain::flags;
use crate::util::fs;

/// Variables that add header directories to gcc and clang.
const HEADER_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

const MAX_NESTED_OPTION_FILES: usize = 8;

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
/// A launcher would not see such a file, so set `use_launcher` before this.
pub(crate) fn track_flags(env: &BuildEnv, step: &mut Step, flags: &[String]) {
    track(env, step, &expand(env, flags));
}

/// The flags, each followed by those in the option file that it names.
pub(crate) fn expand(env: &BuildEnv, flags: &[String]) -> Vec<String> {
    let mut all = Vec::new();
    expand_into(env, flags, &mut Vec::new(), &mut all);
    all
}

/// `open` are the option files that are being read, from the outermost to the innermost.
fn expand_into(env: &BuildEnv, words: &[String], open: &mut Vec<PathBuf>, all: &mut Vec<String>) {
    for flag in flags::parse(words) {
        all.extend_from_slice(flag.words);
        let pieces: Vec<_> = flag
            .words
            .iter()
            .flat_map(|word| word.split([',', '=']))
            .map(String::from)
            .collect();
        let mut names = Vec::new();
        if flag.kind == Kind::OptionFile {
            names.push(flag.value);
            names.extend(flag.value.split(','));
        } else {
            // As in `-Xptxas=--options-file,FILE` and `-Wl,@FILE`.
            names.extend(flags::values(&pieces[1..], Kind::OptionFile));
        }
        let mut files = Vec::new();
        for name in names.into_iter().map(|name| name.trim_matches('"')) {
            files.push(env.absolute(name));
            // In a configuration file, clang starts a relative name from that file's directory.
            files.extend(
                open.last()
                    .map(|outer| fs::tidy(&outer.with_file_name(name))),
            );
        }
        for file in text::unique(files) {
            if open.len() >= MAX_NESTED_OPTION_FILES || open.contains(&file) {
                continue;
            }
            let Ok(text) = fs::read_text(&file, 1 << 20) else {
                continue;
            };
            let text = text.replace("<CFGDIR>", &file.with_file_name("").to_string_lossy());
            let inner = crate::util::text::split_words(&text, cfg!(windows))
                .unwrap_or_else(|| text.split_whitespace().map(Into::into).collect());
            all.push(format!("@{}", file.display()));
            open.push(file);
            expand_into(env, &inner, open, all);
            open.pop();
        }
    }
}

/// The files that flags name, at any depth of option files.
pub(crate) fn files_in_flags(env: &BuildEnv, flags: &[String]) -> Vec<PathBuf> {
    let mut step = Step::new("", &Tool::unused(""));
    track_flags(env, &mut step, flags);
    step.inputs.files
}

/// The directories that flags such as `-I` have searched.
pub(crate) fn dirs_in_flags(env: &BuildEnv, flags: &[String]) -> Vec<PathBuf> {
    let mut step = Step::new("", &Tool::unused(""));
    track_flags(env, &mut step, flags);
    step.inputs.search_dirs
}

fn track(env: &BuildEnv, step: &mut Step, words: &[String]) {
    // A comma is a separator in `-Wl,-T,x` and in `-Ia,b`, but may also be part of a name.
    let pieces = words.iter().flat_map(|word| word.split([',', '=']));
    for mut words in [words.to_vec(), pieces.map(String::from).collect()] {
        // It is all one to us which tool reads a file.
        words.retain(|word| !flags::is_forwarder(word));
        for file in flags::libraries(&words, env.root()) {
            if !step.inputs.files.contains(&file) {
                step.inputs.files.push(file);
            }
        }
        for flag in flags::parse(&words) {
            if matches!(flag.kind, Kind::IncludeDir | Kind::LibraryDir) {
                let dir = flag.value.trim_start_matches('=').trim_matches('"');
                if !dir.is_empty() {
                    step.inputs.search_dirs.push(env.absolute(dir));
                }
            } else {
                track_file(env, step, flag);
            }
        }
    }
}

/// We cannot know every option, so any value that names a file counts.
fn track_file(env: &BuildEnv, step: &mut Step, flag: Flag<'_>) {
    let name = if flag.value.is_empty() {
        flag.name
    } else {
        flag.value
    };
    let name = if flag.kind == Kind::Macro {
        name.split_once('=').map_or("", |(_, value)| value)
    } else {
        name
    };
    let file = env.absolute(name.trim_start_matches('@').trim_matches('"'));
    if flag.kind == Kind::Library || !file.is_file() || step.inputs.files.contains(&file) {
        return;
    }
    step.action.use_launcher &= flag.kind == Kind::Header;
    step.inputs.files.push(file);
}

/// Keys a step on environment variables that its tool reads.
pub(crate) fn key_variables(env: &BuildEnv, step: &mut Step, names: &[&str]) {
    for name in names {
        step.action
            .env
            .push((name.to_string(), env.var(name).map(Into::into)));
    }
}

/// Keys a step on the environment variables that every C preprocessor reads.
pub(crate) fn key_preprocessor_variables(env: &BuildEnv, step: &mut Step) {
    key_variables(env, step, &HEADER_VARIABLES);
    for name in HEADER_VARIABLES {
        step.inputs.search_dirs.extend(env.var_paths(name));
    }
    // With either, gcc and clang send the list of headers elsewhere.
    step.remove_env(&["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"]);
}
