//! What a configure looked at, from CMake's trace of the commands that it ran.
//!
//! This tells Cargo what to watch, and when a tree is due to be configured again. It is not
//! complete, since a project can run any program, and so no cache key rests on it.
//!
//! The trace is read in its plain form, since writing it as JSON makes a configure a fifth slower.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::util::fs;
use crate::util::os::find_bytes;

/// The subcommands of `file` whose next argument is a file that they read.
const READERS: &str = "READ STRINGS SIZE TIMESTAMP MD5 SHA1 SHA224 SHA256 SHA384 SHA512 COPY_FILE";
/// The commands whose lines are worth parsing. A large project has a hundred thousand others.
const COMMANDS: &str = "file include configure_file aux_source_directory execute_process \
    try_compile try_run add_custom_command add_custom_target find_package find_library \
    find_path find_file find_program externalproject_add fetchcontent_declare fetchcontent_populate";
const MAX_SPACES_IN_NAME: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Trace {
    /// The files that were read, or would have been.
    pub read: BTreeSet<PathBuf>,
    /// The paths of which only the presence was asked.
    pub tested: BTreeSet<PathBuf>,
    /// The directories in which a glob or a check may have looked.
    pub dirs: BTreeSet<PathBuf>,
    /// The environment variables that a `find_*` command names after `ENV`.
    pub variables: BTreeSet<String>,
    /// The names given to `find_package`.
    pub packages: BTreeSet<String>,
    /// Where git was run.
    pub git_dirs: BTreeSet<PathBuf>,
    // `LastConfigure` keeps the rest, and says what each means.
    pub named_paths: BTreeSet<PathBuf>,
    pub has_globs: bool,
    pub runs_programs: bool,
    pub outputs: BTreeSet<String>,
    pub targets_with_commands: BTreeSet<String>,
}

/// One command, with its variables expanded.
struct Call<'a> {
    args: Vec<&'a str>,
    /// The file that holds it.
    file: &'a Path,
    /// Where its relative paths start: beside the last `CMakeLists.txt` that ran a command.
    dir: &'a Path,
}

impl Call<'_> {
    fn path(&self, argument: &str) -> PathBuf {
        fs::tidy(&self.dir.join(argument))
    }

    /// The argument after each use of a keyword.
    fn values_of(&self, keyword: &str) -> impl Iterator<Item = &str> {
        let pairs = self.args.windows(2).filter(move |pair| pair[0] == keyword);
        pairs.map(|pair| pair[1])
    }

    /// The arguments from a keyword up to the next one.
    fn list_after(&self, keyword: &str) -> impl Iterator<Item = &str> {
        let is_keyword = |arg: &str| arg.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let rest = self.args.iter().skip_while(move |arg| **arg != keyword);
        rest.skip(1)
            .copied()
            .take_while(move |arg| !is_keyword(arg))
    }

    fn is_in_cmakes_modules(&self) -> bool {
        let file = fs::with_slashes(self.file);
        file.contains("/share/cmake") && file.contains("/Modules/")
    }

    /// Whether it belongs to CMake's own look at the system and its compilers.
    fn is_internal(&self) -> bool {
        self.is_in_cmakes_modules() && !fs::file_name(self.file).starts_with("Find")
    }

    /// Each absolute path in the arguments, also after `-I` or `NAME=`.
    fn named_paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for piece in self.args.iter().flat_map(|arg| arg.split('=')) {
            let path = Path::new(piece.trim().trim_start_matches("-I"));
            if path.is_absolute() {
                paths.push(fs::tidy(path));
            }
        }
        paths
    }
}

impl Trace {
    /// Reads what `--trace-expand` writes. The scripts in `own_dir` are ours, and do not count.
    pub fn parse(mut text: &[u8], source: &Path, own_dir: &Path) -> Self {
        let commands: BTreeSet<&str> = COMMANDS.split_whitespace().collect();
        let mut trace = Self::default();
        let mut dir = source;
        while let Some(end) = find_bytes(text, b"\n") {
            let line = str::from_utf8(&text[..end]).unwrap_or_default();
            text = &text[end + 1..];
            let Some((location, name, args)) = split_line(line) else {
                continue;
            };
            if let Some(end) = find_bytes(location.as_bytes(), b"/CMakeLists.txt(") {
                dir = Path::new(&location[..end]);
            }
            let name = name.to_ascii_lowercase();
            let has = |word: &str| find_bytes(args.as_bytes(), word.as_bytes()).is_some();
            let is_wanted = match name.as_str() {
                "if" | "elseif" => has("EXISTS") || has("IS_DIRECTORY"),
                name => commands.contains(name),
            };
            if !is_wanted {
                continue;
            }
            let file = Path::new(location.rsplit_once('(').map_or(location, |(file, _)| file));
            if file.is_absolute() && file.parent() != Some(own_dir) {
                let words = split_arguments(args.trim_end().trim_end_matches(')'));
                let args = words.iter().map(String::as_str).collect();
                trace.add(&name, &Call { args, file, dir }, source);
            }
        }
        trace
    }

    fn add(&mut self, name: &str, call: &Call<'_>, source: &Path) {
        match (name, &call.args[..]) {
            ("try_compile" | "try_run", _) => self.add_check(call),
            // This form adds a command before or after a target's link.
            ("add_custom_command", ["TARGET", target, ..]) => {
                self.targets_with_commands.insert(target.to_string());
                self.add_named_files(call);
            }
            ("add_custom_command" | "add_custom_target", _) => {
                let outputs = call
                    .list_after("OUTPUT")
                    .chain(call.list_after("BYPRODUCTS"));
                self.outputs.extend(outputs.map(String::from));
                self.add_named_files(call);
                self.add_git(call, source);
            }
            ("configure_file", [_, output, ..]) => {
                self.outputs.insert(output.to_string());
            }
            ("file", _) => self.add_file_command(call),
            // The commands below count only in the project and in `Find` modules.
            _ if call.is_internal() => {}
            ("if" | "elseif", _) => {
                let paths = call
                    .values_of("EXISTS")
                    .chain(call.values_of("IS_DIRECTORY"));
                self.tested.extend(paths.map(|path| call.path(path)));
            }
            ("include", [file, "OPTIONAL", ..]) => {
                self.tested.insert(call.path(file));
            }
            ("aux_source_directory", [dir, ..]) => self.add_glob(call.path(dir)),
            ("externalproject_add" | "fetchcontent_declare" | "fetchcontent_populate", _) => {
                self.add_other_project(call);
            }
            ("execute_process", _) if !call.is_in_cmakes_modules() => {
                self.runs_programs = true;
                let paths = call.named_paths().into_iter();
                self.read.extend(paths.filter(|path| path.is_file()));
                self.add_git(call, source);
            }
            (_, [first, ..]) if name.starts_with("find_") => {
                self.variables
                    .extend(call.values_of("ENV").map(String::from));
                if name == "find_package" {
                    self.packages.insert(first.to_string());
                } else if !call.is_in_cmakes_modules() {
                    self.add_search(call, name == "find_library");
                }
            }
            _ => {}
        }
    }

    fn add_glob(&mut self, dir: PathBuf) {
        self.has_globs = true;
        self.named_paths.insert(dir.clone());
        self.dirs.insert(dir);
    }

    /// A custom command need not declare the files that it reads.
    fn add_named_files(&mut self, call: &Call<'_>) {
        let paths = call.named_paths().into_iter();
        self.named_paths.extend(paths.filter(|path| path.is_file()));
    }

    /// Another project has a CMake of its own, which we do not trace. Its sources are a directory or an archive.
    fn add_other_project(&mut self, call: &Call<'_>) {
        self.add_named_files(call);
        for location in call.values_of("SOURCE_DIR").chain(call.values_of("URL")) {
            let path = call.path(location.trim_start_matches("file://"));
            if path.is_file() {
                self.read.insert(path);
            } else if path.is_dir() {
                self.named_paths.insert(path);
            }
        }
    }

    /// The paths that a `find_*` command names itself.
    fn add_search(&mut self, call: &Call<'_>, is_for_library: bool) {
        // Both `find_x(VAR name ...)` and `find_x(VAR NAMES a b ...)` are allowed.
        let mut names: Vec<_> = call.list_after("NAMES").collect();
        names.extend(call.args.get(1).copied());
        for dir in call.list_after("HINTS").chain(call.list_after("PATHS")) {
            for suffix in call.list_after("PATH_SUFFIXES").chain([""]) {
                let dir = call.path(dir).join(suffix);
                for name in &names {
                    self.tested.insert(dir.join(name));
                    if is_for_library {
                        self.tested
                            .extend(["a", "so"].map(|end| dir.join(format!("lib{name}.{end}"))));
                    }
                }
            }
        }
    }

    fn add_check(&mut self, call: &Call<'_>) {
        // These modules try out the compilers, and read nothing of the project's.
        let module = fs::file_name(call.file);
        if module.starts_with("CMakeDetermine") || module.starts_with("CMakeTest") {
            return;
        }
        self.runs_programs = true;
        for path in call.named_paths() {
            if path.is_file() {
                self.read.insert(path);
            } else {
                self.dirs.insert(path);
            }
        }
    }

    fn add_file_command(&mut self, call: &Call<'_>) {
        match call.args[..] {
            ["WRITE" | "APPEND" | "TOUCH", output, ..]
            | ["GENERATE" | "CONFIGURE", "OUTPUT", output, ..]
            | ["COPY_FILE" | "RENAME" | "CREATE_LINK", _, output, ..] => {
                self.outputs.insert(output.into());
            }
            _ => {}
        }
        if call.is_internal() {
            return;
        }
        match call.args[..] {
            [verb, file, ..] if READERS.split(' ').any(|reader| reader == verb) => {
                self.read.insert(call.path(file));
            }
            ["COPY" | "INSTALL", ..] => {
                for copied in call.list_after(call.args[0]) {
                    self.add_copy(call, copied);
                }
            }
            ["GLOB" | "GLOB_RECURSE", _, ref rest @ ..] if !call.is_in_cmakes_modules() => {
                self.has_globs = true;
                for pattern in rest.iter().filter(|arg| has_wildcard(arg)) {
                    // The glob looks below the last directory that has no wildcard in its path.
                    let pattern = call.path(pattern);
                    let start = pattern
                        .ancestors()
                        .find(|dir| !has_wildcard(&dir.to_string_lossy()));
                    if let Some(dir) = start {
                        self.add_glob(dir.to_owned());
                    }
                }
            }
            _ => {}
        }
    }

    /// A file or a directory that `file(COPY)` or `file(INSTALL)` copies.
    fn add_copy(&mut self, call: &Call<'_>, copied: &str) {
        self.outputs.insert(copied.into());
        let path = call.path(copied);
        if !path.is_dir() {
            self.read.insert(path);
            return;
        }
        // The copies keep their times, so the build tool would not see another take their place.
        for file in fs::files_below(&path) {
            self.outputs.insert(fs::with_slashes(&file));
        }
        self.dirs.insert(path);
    }

    /// Notes where a command runs git, if it does.
    fn add_git(&mut self, call: &Call<'_>, source: &Path) {
        let mut words = call.args.iter().flat_map(|arg| arg.split('='));
        if !words.any(|word| Path::new(word).file_stem() == Some("git".as_ref())) {
            return;
        }
        let mut dirs = call
            .values_of("-C")
            .chain(call.values_of("WORKING_DIRECTORY"));
        let dir = dirs.next().map_or(source.to_owned(), |dir| call.path(dir));
        self.git_dirs.insert(dir);
    }
}

fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The three parts of `FILE(LINE):  COMMAND(ARGUMENTS )`. Arguments that go on in further lines are lost.
fn split_line(line: &str) -> Option<(&str, &str, &str)> {
    let (location, rest) = line.split_at(find_bytes(line.as_bytes(), b":  ")?);
    let (name, args) = rest.split_at(find_bytes(rest.as_bytes(), b"(")?);
    Some((location, name.get(":  ".len()..)?, &args[1..]))
}

/// The trace has a space between arguments, and no quotes. So a space is part of a path if such a path exists.
fn split_arguments(text: &str) -> Vec<String> {
    let mut args = Vec::new();
    for item in text.split(';') {
        let words: Vec<_> = item.split(' ').filter(|word| !word.is_empty()).collect();
        let mut rest = &words[..];
        while let [first, after @ ..] = rest {
            let mut arg = first.to_string();
            rest = after;
            while let Some(count) = words_that_continue(&arg, rest) {
                arg = format!("{arg} {}", rest[..count].join(" "));
                rest = &rest[count..];
            }
            args.push(arg);
        }
    }
    args
}

/// How many of `words` complete the name with which the path in `arg` ends.
fn words_that_continue(arg: &str, words: &[&str]) -> Option<usize> {
    let mut path = arg.rsplit('=').next()?.trim_start_matches("-I").to_owned();
    if !Path::new(&path).is_absolute() {
        return None;
    }
    for (index, word) in words.iter().take(MAX_SPACES_IN_NAME).enumerate() {
        let name = word.split('/').next()?;
        path = format!("{path} {name}");
        if !name.is_empty() && Path::new(&path).exists() {
            return Some(index + 1);
        }
        // A slash has ended the name, and no such file exists.
        if name != *word {
            break;
        }
    }
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const TRACE: &str = "/p/CMakeLists.txt(1):  FILE(READ ../v.txt v )
/p/CMakeLists.txt(2):  if(NOT EXISTS /p/extra )
/p/CMakeLists.txt(3):  file(GLOB all /q/*/*.c )
/p/CMakeLists.txt(4):DEFERRED:__0:  execute_process(COMMAND /bin/git;describe )
";

    #[test]
    fn a_path_keeps_its_spaces() {
        let dir = tempfile::tempdir().unwrap();
        let spaced = dir.path().join("Program Files (x86)/a b");
        fs::create_dir(&spaced).unwrap();
        let path = format!("{}/absent", spaced.display());
        let args = split_arguments(&format!("READ {path} into;-I{path} "));
        assert_eq!(args, ["READ", &path, "into", &format!("-I{path}")]);
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        let parse = |text: &str| Trace::parse(text.as_bytes(), "/p".as_ref(), "/own".as_ref());
        assert!(parse(TRACE).runs_programs && parse(TRACE).tested.len() == 1);
        crate::util::fuzz::text(&[TRACE.into()], |text| parse(text).has_globs);
    }
}
