//! The user's flags for the linker.

use std::path::PathBuf;

use super::item::Item;
use super::parser::Parser;
use crate::env::BuildEnv;
use crate::toolchain::flags;
use crate::util::fs;

/// The driver's options that go straight to the linker, with their value in the next word.
const FOR_LINKER: [&str; 4] = ["-Xlinker", "-u", "-z", "-T"];

pub(crate) struct LinkFlags {
    /// As gcc takes them.
    #[cfg(feature = "_build")]
    pub words: Vec<String>,
    /// The libraries, files and directories among them.
    pub items: Vec<Item>,
    /// Those of `items` that follow `--no-as-needed`.
    pub always_needed: Vec<Item>,
    /// The linker's own options, such as `-Wl,--wrap=malloc`.
    pub linker_words: Vec<String>,
    /// The rest, such as `-fopenmp`.
    pub driver_words: Vec<String>,
}

impl LinkFlags {
    pub fn new(env: &BuildEnv, words: Vec<String>) -> Self {
        let mut parser = Parser::new(env.root(), Vec::new());
        for word in &words {
            parser.add_word(word);
        }
        let mut sorted = Self {
            #[cfg(feature = "_build")]
            words,
            items: Vec::new(),
            always_needed: Vec::new(),
            linker_words: Vec::new(),
            driver_words: Vec::new(),
        };
        let mut is_value = false;
        let mut is_always_needed = false;
        for item in parser.items {
            match item {
                Item::Argument(word) => {
                    if word.contains("as-needed") {
                        is_always_needed = word.contains("no-as-needed");
                    }
                    let takes_value = !is_value && FOR_LINKER.contains(&word.as_str());
                    if is_value || takes_value || word.starts_with("-Wl,") || word == "-rdynamic" {
                        sorted.linker_words.push(word);
                    } else {
                        sorted.driver_words.push(word);
                    }
                    is_value = takes_value;
                }
                // All libraries are linked as one group anyway, and its members are items too.
                Item::Group(_) => {}
                item => {
                    if is_always_needed {
                        sorted.always_needed.push(item.clone());
                    }
                    sorted.items.push(item);
                }
            }
        }
        sorted
    }

    /// The directories of `-L`.
    pub fn dirs(&self) -> Vec<PathBuf> {
        let dirs = self.items.iter().filter_map(Item::search_dir);
        dirs.map(fs::tidy).collect()
    }
}

/// Rewrites the options that only nvcc knows as gcc takes them. People copy them from nvcc's command line.
#[cfg(any(feature = "cuda", feature = "prebuilt"))]
pub(crate) fn from_nvcc_spelling(env: &BuildEnv, words: &[String]) -> crate::Result<Vec<String>> {
    let mut rewritten = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (name, attached) = split_nvcc_option(word);
        let prefix = match name {
            // gcc knows this form too, and takes the next word whole.
            "-Xlinker" if attached.is_none() => {
                rewritten.push(word.clone());
                rewritten.extend(words.next().cloned());
                continue;
            }
            "-Xlinker" | "--linker-options" => "-Wl,",
            "-Xcompiler" | "--compiler-options" => "",
            "-l" | "--library" => "-l",
            "-L" | "--library-path" => "-L",
            "-optf" | "--options-file" => {
                let headline = format!("link_flag(): `{name}` is not read");
                return Err(crate::Error::input(headline).help("pass each of its flags by itself"));
            }
            _ => {
                rewritten.push(word.clone());
                continue;
            }
        };
        let list = match attached {
            Some(list) => list,
            None => words.next().map_or("", String::as_str),
        };
        // For gcc it is one directory, and its name may have a comma.
        if prefix == "-L" && env.absolute(list).is_dir() {
            rewritten.push(format!("-L{list}"));
            continue;
        }
        // A backslash keeps a comma from ending an item.
        for item in list.replace("\\,", "\0").split(',') {
            if !item.is_empty() {
                rewritten.push(format!("{prefix}{}", item.replace('\0', ",")));
            }
        }
    }
    Ok(rewritten)
}

/// An option's name, and the value that is attached to it.
#[cfg(any(feature = "cuda", feature = "prebuilt"))]
fn split_nvcc_option(word: &str) -> (&str, Option<&str>) {
    for name in ["-l", "-L"] {
        if let Some(value) = word.strip_prefix(name).filter(|value| !value.is_empty()) {
            return (name, Some(value.strip_prefix('=').unwrap_or(value)));
        }
    }
    match word.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (word, None),
    }
}

/// Those of a compiler's flags that are meant for the link.
pub(crate) fn among_compile_flags(words: &[String]) -> Vec<String> {
    let mut for_link = Vec::new();
    for flag in flags::parse(words) {
        // `-l` would also match nvcc's `-lineinfo`. The driver's own link line tells the libraries.
        let is_dir = flag.kind == flags::Kind::LibraryDir || flag.name == "--library-path";
        let is_for_linker = matches!(flag.name, "-Xlinker" | "--linker-options");
        if is_dir || is_for_linker || flag.name.starts_with("-Wl,") {
            for_link.extend_from_slice(flag.words);
        }
    }
    for_link
}
