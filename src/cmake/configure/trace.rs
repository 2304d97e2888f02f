//! What a configure looked at, from CMake's trace of the commands that it ran.
//!
//! This tells Cargo what to watch, and when a tree is due to be configured again. It is not
//! complete, since a project can run any program, and so no cache key rests on it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cmake::file_api::texts;
use crate::util::fs;
use crate::util::os::find_bytes;

/// The subcommands of `file` whose next argument is a file that they read.
const READERS: &str = "READ STRINGS SIZE TIMESTAMP MD5 SHA1 SHA224 SHA256 SHA384 SHA512 COPY_FILE";
/// The commands whose lines are worth parsing. A large project has a hundred thousand others.
const COMMANDS: &str = "file include configure_file aux_source_directory execute_process \
    try_compile try_run add_custom_command add_custom_target find_package find_library \
    find_path find_file find_program";

#[derive(Debug, Default)]
pub(super) struct Trace {
    /// The files that were read, or would have been.
    pub read: BTreeSet<PathBuf>,
    /// The paths of which only the presence was asked.
    pub tested: BTreeSet<PathBuf>,
    /// The directories in which a glob or a check may have looked.
    pub dirs: BTreeSet<PathBuf>,
    pub variables: BTreeSet<String>,
    pub packages: BTreeSet<String>,
    /// Where git was run.
    pub git_dirs: BTreeSet<PathBuf>,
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
}

impl Call<'_> {
    fn path(&self, argument: &str) -> PathBuf {
        fs::tidy(&self.file.with_file_name(argument))
    }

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
    /// Reads `--trace-format=json-v1`. The scripts in `own_dir` are ours, and do not count.
    pub fn parse(mut text: &[u8], source: &Path, own_dir: &Path) -> Self {
        let commands: BTreeSet<&str> = COMMANDS.split_whitespace().collect();
        let mut trace = Self::default();
        while let Some(end) = find_bytes(text, b"\n") {
            let line = &text[..end];
            text = &text[end + 1..];
            let Some(name) = command_name(line) else {
                continue;
            };
            let is_wanted = match name.as_str() {
                "if" | "elseif" => {
                    find_bytes(line, b"EXISTS").is_some() || find_bytes(line, b"IS_DIR").is_some()
                }
                name => commands.contains(name),
            };
            if !is_wanted {
                continue;
            }
            let json: Value = serde_json::from_slice(line).unwrap_or_default();
            let lists = texts(&json["args"]).flat_map(|list| list.split(';'));
            let call = Call {
                args: lists.filter(|arg| !arg.is_empty()).collect(),
                file: Path::new(json["file"].as_str().unwrap_or_default()),
            };
            if call.file.parent() != Some(own_dir) {
                trace.add(&name, &call, source);
            }
        }
        trace
    }

    fn add(&mut self, name: &str, call: &Call<'_>, source: &Path) {
        match (name, &call.args[..]) {
            ("try_compile" | "try_run", _)
                if !fs::file_name(call.file).starts_with("CMakeDetermine") =>
            {
                self.add_check(call);
            }
            ("add_custom_command", ["TARGET", target, ..]) => {
                self.targets_with_commands.insert(target.to_string());
            }
            ("add_custom_command" | "add_custom_target", _) => {
                let outputs = call
                    .list_after("OUTPUT")
                    .chain(call.list_after("BYPRODUCTS"));
                self.outputs.extend(outputs.map(String::from));
                self.add_git(call, source);
            }
            ("configure_file", [_, output, ..]) => drop(self.outputs.insert(output.to_string())),
            ("file", _) => self.add_file_command(call),
            _ if call.is_internal() => {}
            ("if" | "elseif", _) => {
                let paths = call
                    .values_of("EXISTS")
                    .chain(call.values_of("IS_DIRECTORY"));
                self.tested.extend(paths.map(|path| call.path(path)));
            }
            ("include", [file, "OPTIONAL", ..]) => drop(self.tested.insert(call.path(file))),
            ("aux_source_directory", [dir, ..]) => {
                self.has_globs = true;
                self.dirs.insert(call.path(dir));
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
                }
            }
            _ => {}
        }
    }

    fn add_check(&mut self, call: &Call<'_>) {
        if fs::file_name(call.file).starts_with("CMakeTest") {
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
                    self.outputs.insert(copied.into());
                    let path = call.path(copied);
                    if path.is_dir() {
                        self.dirs.insert(path);
                    } else {
                        self.read.insert(path);
                    }
                }
            }
            ["GLOB" | "GLOB_RECURSE", _, ref rest @ ..] if !call.is_in_cmakes_modules() => {
                self.has_globs = true;
                let is_pattern = |text: &str| text.contains(['*', '?', '[']);
                for pattern in rest.iter().filter(|arg| is_pattern(arg)) {
                    let pattern = call.path(pattern);
                    let mut dirs = pattern.ancestors();
                    let fixed = dirs.find(|dir| !is_pattern(&dir.to_string_lossy()));
                    self.dirs.extend(fixed.map(Path::to_owned));
                }
            }
            _ => {}
        }
    }

    fn add_git(&mut self, call: &Call<'_>, source: &Path) {
        let mut words = call.args.iter().flat_map(|arg| arg.split([' ', '=']));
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

/// In lower case. No argument can hold the mark, since JSON escapes its quotes.
fn command_name(line: &[u8]) -> Option<String> {
    const MARK: &[u8] = b"\"cmd\":\"";
    let rest = &line[find_bytes(line, MARK)? + MARK.len()..];
    let name = str::from_utf8(&rest[..find_bytes(rest, b"\"")?]).ok()?;
    Some(name.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = r#"{"args":["READ","../v.txt","v"],"cmd":"FILE","file":"/p/CMakeLists.txt"}
{"args":["NOT","EXISTS","/p/extra"],"cmd":"if","file":"/p/CMakeLists.txt"}
{"args":["GLOB","all","/q/a b/*/*.c"],"cmd":"file","file":"/p/CMakeLists.txt"}
{"args":["COMMAND","/bin/git;describe"],"cmd":"execute_process","file":"/p/CMakeLists.txt"}
"#;

    #[test]
    fn fuzzed_input_does_no_harm() {
        let parse = |text: &str| Trace::parse(text.as_bytes(), "/p".as_ref(), "/own".as_ref());
        assert!(parse(TRACE).runs_programs && parse(TRACE).read.len() == 1);
        crate::util::fuzz::text(&[TRACE.into()], |text| parse(text).has_globs);
    }
}
