//! The one parser of flags for gcc, clang, nvcc and linkers, with a table of the options that we know.

use std::path::{Path, PathBuf};

use crate::util::fs;
use crate::{Error, Result};

use Kind::*;
use Syntax::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A directory in which headers are looked up.
    IncludeDir,
    LibraryDir,
    Library,
    /// A header that is included first. The preprocessor shows it like any other.
    Header,
    Macro,
    /// A file with more flags.
    OptionFile,
    /// Flags for another tool, as after `-Xcompiler`.
    Forwarded,
    Standard,
    Optimization,
    HostCompiler,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    /// `-Idir` or `-I dir`.
    JoinedOrNext,
    /// `-arch=sm_80` or `-arch sm_80`.
    EqualsOrNext,
    /// `-O3`.
    Joined,
}

/// The options that take a value. Any other flag is one word, and has a value only after `=`.
const OPTIONS: &[(Kind, Syntax, &[&str])] = &[
    (
        IncludeDir,
        JoinedOrNext,
        &["-I", "-isystem", "-iquote", "-idirafter"],
    ),
    (
        IncludeDir,
        EqualsOrNext,
        &["--include-path", "--system-include", "--embed-dir"],
    ),
    (LibraryDir, JoinedOrNext, &["-L"]),
    (Library, JoinedOrNext, &["-l"]),
    (Header, JoinedOrNext, &["-include", "-imacros"]),
    (Header, EqualsOrNext, &["--pre-include"]),
    (Macro, JoinedOrNext, &["-D", "-U"]),
    (
        OptionFile,
        EqualsOrNext,
        &["--options-file", "-optf", "--config"],
    ),
    (OptionFile, Joined, &["@"]),
    (Standard, EqualsOrNext, &["-std", "--std"]),
    (Standard, Joined, &["/std:", "-std:"]),
    (Optimization, Joined, &["-O"]),
    (Optimization, EqualsOrNext, &["--optimize"]),
    (HostCompiler, EqualsOrNext, &["-ccbin", "--compiler-bindir"]),
    (
        Other,
        EqualsOrNext,
        &[
            "-gencode",
            "--generate-code",
            "-arch",
            "--gpu-architecture",
            "-code",
            "--gpu-code",
            "-dopt",
            "--dopt",
            "-rdc",
            "--relocatable-device-code",
        ],
    ),
    (
        Other,
        EqualsOrNext,
        &["-x", "-mllvm", "-framework", "-force_load"],
    ),
    (Other, JoinedOrNext, &["-isysroot", "-F"]),
];

/// With these, compiles that run at once write files of the same name, and read one another's.
const SHARED_TEMPORARIES: [&str; 4] = ["save-temps", "save-temps=cwd", "keep", "keep-dir"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flag<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// Empty when there is none.
    pub value: &'a str,
    /// The one or two words that it was written as.
    pub words: &'a [String],
}

pub(crate) fn parse(mut words: &[String]) -> Vec<Flag<'_>> {
    let mut flags = Vec::new();
    while let Some(word) = words.first() {
        let (kind, name, value) = split(word);
        let length = if value.is_none() {
            words.len().min(2)
        } else {
            1
        };
        let value = value
            .or(words.get(1).map(String::as_str))
            .unwrap_or_default();
        flags.push(Flag {
            kind,
            name,
            value,
            words: &words[..length],
        });
        words = &words[length..];
    }
    flags
}

/// A word's kind, option and value. The value is `None` when it is the next word.
pub(crate) fn split(word: &str) -> (Kind, &str, Option<&str>) {
    let (name, value) = match word.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (word, None),
    };
    if is_forwarder(name) {
        return (Forwarded, name, value);
    }
    for &(kind, syntax, options) in OPTIONS {
        for &option in options {
            match (syntax, word.strip_prefix(option)) {
                (EqualsOrNext, _) if name == option => return (kind, option, value),
                (JoinedOrNext, Some("")) => return (kind, option, None),
                // A dash goes on with the name, as in `-include-pch`.
                (JoinedOrNext, Some(rest)) if !rest.starts_with('-') => {
                    return (kind, option, Some(rest));
                }
                (Joined, Some(rest)) => return (kind, option, Some(rest)),
                _ => {}
            }
        }
    }
    (Other, name, value.or(Some("")))
}

/// Whether an option hands its value to another tool, as `-Xptxas` and `--compiler-options` do.
pub(crate) fn is_forwarder(option: &str) -> bool {
    let is_named_so = option.starts_with("-X") && option.len() > 2
        || option.starts_with("--") && option.ends_with("-options");
    is_named_so && !option.contains('=')
}

/// The values of all flags of one kind.
pub(crate) fn values(words: &[String], kind: Kind) -> Vec<&str> {
    let flags = parse(words).into_iter().filter(|flag| flag.kind == kind);
    flags.map(|flag| flag.value).collect()
}

/// The files that a `-l` could name in a directory of `-L`. Relative directories start from `root`.
pub(crate) fn libraries(words: &[String], root: &Path) -> Vec<PathBuf> {
    let dirs = values(words, LibraryDir);
    let mut files = Vec::new();
    for library in values(words, Library) {
        let names = match library.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None => vec![format!("lib{library}.so"), format!("lib{library}.a")],
        };
        for dir in &dirs {
            files.extend(
                names
                    .iter()
                    .map(|name| fs::tidy(&root.join(dir).join(name))),
            );
        }
    }
    files.retain(|file| file.is_file());
    files
}

pub(crate) fn refuse_shared_temporaries(flags: &[String]) -> Result<()> {
    for flag in flags.iter().filter(|flag| flag.starts_with('-')) {
        let name = flag.trim_start_matches('-');
        if SHARED_TEMPORARIES.contains(&name) || name.starts_with("keep-dir=") {
            let headline = format!(
                "with `{flag}`, compiles that run at once would overwrite one another's files"
            );
            return Err(Error::input(headline).help("add it to a command that KERNELSMITH_VERBOSE=on or `dry_run` shows, and run that by hand"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::flags::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn a_value_is_joined_follows_an_equals_sign_or_is_the_next_word() {
        let line = words("-Ia -I b=c --include-path=d -isystem e -include-pch f -I");
        assert_eq!(values(&line, IncludeDir), ["a", "b=c", "d", "e", ""]);
        assert!(!has(&line, Header));
        let written: Vec<_> = parse(&line)
            .iter()
            .flat_map(|flag| flag.words)
            .cloned()
            .collect();
        assert_eq!(written, line);
    }

    #[test]
    fn a_flag_for_another_tool_is_not_the_compilers_own() {
        assert!(!has(
            &words("-Xptxas -O1 --compiler-options -O2 -Xcompiler=-O0"),
            Optimization
        ));
        assert!(has(&words("-Xptxas=-v -O2"), Optimization));
        assert!(!has(&words("-stdlib=libc++"), Standard));
    }
}
