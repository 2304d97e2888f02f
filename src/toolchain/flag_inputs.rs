//! The files and directories that a list of flags names, at any depth of option files.

use std::path::PathBuf;

use super::flags::{self, Flag, Kind};
use crate::env::BuildEnv;
use crate::util::{fs, text};

const MAX_NESTED_OPTION_FILES: usize = 8;

#[derive(Default)]
pub(crate) struct FlagInputs {
    /// Each file once.
    pub files: Vec<PathBuf>,
    /// Those of `files` that are neither headers nor libraries, such as option files. sccache would not see them.
    pub beyond_preprocessor: Vec<PathBuf>,
    /// The directories that flags such as `-I` and `-L` have searched.
    pub search_dirs: Vec<PathBuf>,
}

impl FlagInputs {
    pub fn of(env: &BuildEnv, flags: &[String]) -> Self {
        let words = expand(env, flags);
        // A comma is a separator in `-Wl,-T,x` and in `-Ia,b`, but may also be part of a name.
        let pieces = words.iter().flat_map(|word| word.split([',', '=']));
        let pieces = pieces.map(String::from).collect();
        let mut inputs = Self::default();
        inputs.add_words(env, words);
        inputs.add_words(env, pieces);
        inputs
    }

    fn add_words(&mut self, env: &BuildEnv, mut words: Vec<String>) {
        // It is all one to us which tool reads a file.
        words.retain(|word| !flags::is_forwarder(word));
        for file in flags::libraries(&words, env.root()) {
            if !self.files.contains(&file) {
                self.files.push(file);
            }
        }
        for flag in flags::parse(&words) {
            if matches!(flag.kind, Kind::IncludeDir | Kind::LibraryDir) {
                let dir = flag.value.trim_start_matches('=').trim_matches('"');
                if !dir.is_empty() {
                    self.search_dirs.push(env.absolute(dir));
                }
            } else if flag.kind != Kind::Library {
                self.add_file(env, flag);
            }
        }
    }

    /// We cannot know every option, so any value that names a file counts.
    fn add_file(&mut self, env: &BuildEnv, flag: Flag<'_>) {
        let mut name = flag.value;
        if name.is_empty() {
            name = flag.name;
        }
        if flag.kind == Kind::Macro {
            name = name.split_once('=').map_or("", |(_, value)| value);
        }
        let file = env.absolute(name.trim_start_matches('@').trim_matches('"'));
        if !file.is_file() || self.files.contains(&file) {
            return;
        }
        if flag.kind != Kind::Header {
            self.beyond_preprocessor.push(file.clone());
        }
        self.files.push(file);
    }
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
            let inner = text::split_words(&text, cfg!(windows))
                .unwrap_or_else(|| text.split_whitespace().map(Into::into).collect());
            all.push(format!("@{}", file.display()));
            open.push(file);
            expand_into(env, &inner, open, all);
            open.pop();
        }
    }
}
