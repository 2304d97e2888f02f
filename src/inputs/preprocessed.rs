//! What counts in a preprocessor's output.
//!
//! Two sources with the same tokens compile to the same code, unless the code asks for its own
//! line numbers. So comments, blank lines and unused macros are left out of [`Preprocessed::tokens`].

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::assembly::{AssemblyReads, append_strings};
use super::users_files::UsersFiles;
use crate::util::os::find_bytes;
use crate::util::text::replace_bytes;
use crate::util::{digest, fs};

/// These give a place in the source while compiling, after `__LINE__` has been expanded.
const LOCATION_BUILTINS: [&str; 4] = [
    "__builtin_LINE",
    "__builtin_COLUMN",
    "__builtin_FILE",
    "__builtin_source_location",
];

/// clang writes a lambda's line and column into this name.
const FUNCTION_NAME: &str = "__PRETTY_FUNCTION__";

/// These turn on warnings, some of which go by comments and indentation.
const WARNING_PRAGMAS: [&str; 2] = ["diagnostic error", "diagnostic warning"];

const PRECOMPILED_HEADER: &[u8] = b"#pragma GCC pch_preprocess";

pub(crate) struct Preprocessed {
    /// The text, without what cannot change the code.
    pub tokens: Vec<u8>,
    /// The digest of the whole text, line markers included, but for where the roots lie.
    pub exact: String,
    /// Whether the code can tell where in its file it stands.
    pub asks_for_lines: bool,
    /// Whether it asks for a function's full name, in which some compilers write where an unnamed type stands.
    pub names_functions: bool,
    /// The files that the line markers name.
    pub files: BTreeSet<PathBuf>,
    /// Those of `files` that it entered, as opposed to those that only a `#line` names.
    pub included_files: BTreeSet<PathBuf>,
    /// Those of `files` that were included before the source, as by `-include`.
    pub forced_files: Vec<PathBuf>,
    /// The roots that the code may name though `tokens` lacks their paths. Each `assert` in a
    /// toolkit's headers names it, but most are never used, so `tokens` has only the root's name.
    pub hidden_roots: BTreeSet<String>,
    pub assembly_reads: AssemblyReads,
    /// Whether the compiler will read a precompiled header in place of a text.
    pub has_precompiled_header: bool,
}

impl Preprocessed {
    /// `text` may hold macro definitions, as `-dD` writes them. `dir` is where the preprocessor ran.
    pub fn parse(text: &[u8], dir: &Path, users: &UsersFiles<'_>) -> Self {
        let mut reader = Reader::default();
        let mut rest = text;
        while !rest.is_empty() {
            let end = if rest[0] == b'#' {
                find_bytes(rest, b"\n")
            } else {
                find_bytes(rest, b"\n#")
            };
            let (piece, after) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            match piece {
                [b'#', b' ', b'0'..=b'9', ..] | [b'#', b'l', b'i', b'n', b'e', b' ', ..] => {
                    reader.line_marker(piece, dir, users)
                }
                [b'#', ..] => reader.directive(piece),
                _ => reader.code(piece),
            }
            rest = after;
        }
        let raw_strings = raw_strings(text);
        let asks_for_lines = reader.asks_for_lines
            || raw_strings.is_none()
            || LOCATION_BUILTINS
                .iter()
                .any(|name| find_bytes(&reader.tokens, name.as_bytes()).is_some());
        let raw_strings = raw_strings.unwrap_or_default();
        reader.tokens.extend_from_slice(&raw_strings);
        reader.strings.extend_from_slice(&raw_strings);
        if asks_for_lines {
            // Code that can ask for its line can ask for its file too.
            for file in reader.files.values().filter(|file| file.is_absolute) {
                let root = users.roots.split_any(&file.path);
                reader
                    .hidden_roots
                    .extend(root.map(|(name, _)| name.into()));
            }
        }
        Self {
            has_precompiled_header: find_bytes(&reader.tokens, PRECOMPILED_HEADER).is_some(),
            tokens: reader.tokens,
            exact: digest(&users.roots.without_paths(&reader.exact)),
            asks_for_lines,
            names_functions: reader.names_functions,
            files: reader.files.into_values().map(|file| file.path).collect(),
            included_files: reader.included_files,
            forced_files: reader.forced_files,
            hidden_roots: reader.hidden_roots,
            assembly_reads: AssemblyReads::in_strings(&reader.strings),
        }
    }
}

/// A file that a line marker names.
struct File<'a> {
    path: PathBuf,
    /// Whether the marker has the whole path, which `__FILE__` then has too.
    is_absolute: bool,
    portable: String,
    was_entered: bool,
    owner: Owner<'a>,
}

impl<'a> File<'a> {
    fn named(name: &[u8], dir: &Path, users: &UsersFiles<'a>) -> Self {
        let written = PathBuf::from(String::from_utf8_lossy(&unescape(name)).into_owned());
        let path = fs::tidy(&dir.join(&written));
        Self {
            is_absolute: written.is_absolute(),
            was_entered: false,
            portable: users.roots.portable(&path),
            owner: Owner::of(&path, name, users),
            path,
        }
    }
}

/// A marker has its name as a string literal, in which clang writes each byte past ASCII as in `\303`.
fn unescape(mut name: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match name {
            [] => return bytes,
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                rest @ ..,
            ] => ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte @ (b'\\' | b'"'), rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        name = rest;
    }
}

/// Whose file a line marker names.
#[derive(Clone, Copy, Default)]
enum Owner<'a> {
    #[default]
    User,
    /// With the name and the path of its root.
    Toolkit(&'a str, &'a [u8]),
    System,
}

impl<'a> Owner<'a> {
    fn of(path: &Path, name: &[u8], users: &UsersFiles<'a>) -> Self {
        if users.contains(path) {
            return Self::User;
        }
        for (root, dir) in users.roots.foreign() {
            let dir = dir.as_os_str().as_encoded_bytes();
            if name.starts_with(dir) {
                return Self::Toolkit(root, dir);
            }
        }
        Self::System
    }
}

#[derive(Default)]
struct Reader<'a> {
    tokens: Vec<u8>,
    asks_for_lines: bool,
    hidden_roots: BTreeSet<String>,
    /// The whole text, with portable paths in its markers.
    exact: Vec<u8>,
    /// What the string literals hold.
    strings: Vec<u8>,
    /// By the name in their markers.
    files: HashMap<&'a [u8], File<'a>>,
    included_files: BTreeSet<PathBuf>,
    forced_files: Vec<PathBuf>,
    names_functions: bool,
    /// Whether the last marker names no real file, as `<command-line>` does.
    is_in_prelude: bool,
    /// Of the file in the last marker.
    owner: Owner<'a>,
    /// Warnings are off in a system header, so it counts where one starts and ends.
    is_system: bool,
    /// Every `#define` and `#undef` so far. The first `indexed` of them are in `by_name`.
    macros: Vec<&'a [u8]>,
    by_name: HashMap<&'a [u8], Vec<&'a [u8]>>,
    indexed: usize,
}

impl<'a> Reader<'a> {
    /// As in `# 12 "k/common.h" 1 3`.
    fn line_marker(&mut self, line: &'a [u8], dir: &Path, users: &UsersFiles<'a>) {
        let (Some(open), Some(close)) = (
            find_bytes(line, b"\""),
            line.iter().rposition(|&byte| byte == b'"'),
        ) else {
            self.exact.extend_from_slice(line);
            return;
        };
        let name = line.get(open + 1..close).unwrap_or_default();
        let file = self.files.entry(name);
        let file = file.or_insert_with(|| File::named(name, dir, users));
        self.exact.extend_from_slice(&line[..open]);
        self.exact.push(u8::from(file.is_absolute));
        self.exact.extend_from_slice(file.portable.as_bytes());
        self.exact.extend_from_slice(&line[close..]);
        self.owner = file.owner;
        let is_entered = line[close..].starts_with(b"\" 1");
        let was_in_prelude = std::mem::replace(&mut self.is_in_prelude, name.starts_with(b"<"));
        if is_entered && !self.is_in_prelude {
            if !std::mem::replace(&mut file.was_entered, true) {
                self.included_files.insert(file.path.clone());
            }
            if was_in_prelude {
                self.forced_files.push(file.path.clone());
            }
        }
        let is_system = line[close..].contains(&b'3');
        if is_system != std::mem::replace(&mut self.is_system, is_system) {
            self.tokens.push(0);
        }
    }

    fn directive(&mut self, line: &'a [u8]) {
        self.exact.extend_from_slice(line);
        if line.starts_with(b"#define ") || line.starts_with(b"#undef ") {
            self.macros.push(line);
            return;
        }
        self.tokens.push(b'\n');
        self.tokens.extend_from_slice(line);
        if matches!(self.owner, Owner::User) {
            self.asks_for_lines |= WARNING_PRAGMAS
                .iter()
                .any(|pragma| find_bytes(line, pragma.as_bytes()).is_some());
        }
        // The preprocessor leaves `#pragma unroll N` as it is, and the compiler expands `N`.
        for definition in &self.macros[self.indexed..] {
            self.by_name
                .entry(words(definition).nth(1).unwrap_or_default())
                .or_default()
                .push(definition);
        }
        self.indexed = self.macros.len();
        let mut pending: Vec<_> = words(line).collect();
        let mut seen = BTreeSet::new();
        while let Some(word) = pending.pop() {
            self.asks_for_lines |= word == b"__LINE__";
            if !seen.insert(word) {
                continue;
            }
            let definitions = self.by_name.get(word).map_or(&[][..], Vec::as_slice);
            // `#pragma pop_macro` can bring back an earlier one, and leaves no trace in the text.
            self.asks_for_lines |= definitions.len() > 1;
            for &definition in definitions {
                self.tokens.extend_from_slice(definition);
                // A pasted name could be that of any macro, so the whole text must count.
                self.asks_for_lines |= find_bytes(definition, b"##").is_some();
                pending.extend(words(definition));
            }
        }
    }

    fn code(&mut self, text: &[u8]) {
        self.exact.extend_from_slice(text);
        self.names_functions |= find_bytes(text, FUNCTION_NAME.as_bytes()).is_some();
        if !matches!(self.owner, Owner::User) {
            self.foreign_code(text.trim_ascii());
            return;
        }
        for line in text.split(|&byte| byte == b'\n') {
            // Spaces count inside a literal.
            if line.contains(&b'"') || line.contains(&b'\'') {
                self.push_word(line.trim_ascii());
                append_strings(line, &mut self.strings);
                continue;
            }
            if !line.trim_ascii().is_empty() {
                // Any code ends a string that the lines before have put together.
                append_strings(b";", &mut self.strings);
            }
            for word in line
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
            {
                self.push_word(word);
            }
        }
    }

    /// Nobody edits a toolkit's megabytes, and a build script is too slow to take them apart.
    fn foreign_code(&mut self, text: &[u8]) {
        // For the same reason, only text that plainly names a directive of the assembler is read for one.
        if find_bytes(text, b".inc").is_some() || find_bytes(text, b".INC").is_some() {
            for line in text.split(|&byte| byte == b'\n') {
                append_strings(line, &mut self.strings);
            }
        }
        match self.owner {
            Owner::Toolkit(root, dir) if find_bytes(text, dir).is_some() => {
                let name = format!("\0{root}\0");
                self.tokens
                    .extend(replace_bytes(text, dir, name.as_bytes()));
                self.hidden_roots.insert(root.into());
            }
            _ => self.tokens.extend_from_slice(text),
        }
        self.tokens.push(b'\n');
    }

    /// Keeps one space between words, unless they could not run together into another token.
    fn push_word(&mut self, word: &[u8]) {
        let stands_alone = |byte: Option<&u8>| byte.is_none_or(|byte| b"(){}[];,\n".contains(byte));
        if !stands_alone(self.tokens.last()) && !stands_alone(word.first()) {
            self.tokens.push(b' ');
        }
        self.tokens.extend_from_slice(word);
    }
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 128..);
    line.split(move |byte| !is_word(byte))
        .filter(|word| !word.is_empty())
}

/// All that may be a raw string, in which even blank lines count. `None` if that is too much.
fn raw_strings(text: &[u8]) -> Option<Vec<u8>> {
    /// The longest that C++ allows.
    const MAX_DELIMITER: usize = 16;
    let mut strings = Vec::new();
    let mut rest = text;
    while let Some(start) = find_bytes(rest, b"R\"") {
        rest = &rest[start + 2..];
        let Some(length) = rest
            .iter()
            .take(MAX_DELIMITER + 1)
            .position(|byte| b"( )\n".contains(byte))
        else {
            continue;
        };
        if rest[length] == b'('
            && let Some(end) = find_bytes(rest, &[b")", &rest[..length], b"\""].concat())
        {
            strings.extend_from_slice(&rest[..end]);
            strings.push(0);
        }
        if strings.len() > text.len() {
            return None;
        }
    }
    Some(strings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inputs::testing::Sandbox;

    fn parse(text: &str) -> Preprocessed {
        let sandbox = Sandbox::with(&[]);
        let users = UsersFiles::new(sandbox.observer(), &[]);
        Preprocessed::parse(text.as_bytes(), sandbox.roots.package(), &users)
    }

    #[test]
    fn layout_and_unused_macros_do_not_count() {
        let one = parse("# 1 \"k.c\"\nint f(int a) {\n#pragma unroll 2\nreturn a;\n}\n");
        let other = parse(
            "# 1 \"k.c\"\n#define UNUSED 1\n\n# 40 \"k.c\"\n  int f( int\na){\n#pragma unroll 2\n\n return a ; }\n",
        );
        assert_eq!(one.tokens, other.tokens);
        assert_ne!(one.exact, other.exact);
        assert!(!one.asks_for_lines);
    }

    #[test]
    fn all_that_can_change_the_code_counts() {
        for (one, other) in [
            ("a + +b", "a ++b"),
            ("f(\"a  b\")", "f(\"a b\")"),
            ("R\"x(a\n\nb)x\"", "R\"x(a\nb)x\""),
            ("R\"(\n#define A 1\n)\"", "R\"(\n#define A 2\n)\""),
            (
                "#define M 2\n#define N M\n#pragma unroll N\n",
                "#define M 4\n#define N M\n#pragma unroll N\n",
            ),
            ("#pragma pack\na", "#pragma pack a\n"),
        ] {
            assert_ne!(parse(one).tokens, parse(other).tokens, "{one}");
        }
        for text in [
            "f(__builtin_LINE())",
            "#pragma unroll __LINE__\n",
            "#pragma GCC diagnostic error \"-Wextra\"\n",
            "#define N A##B\n#pragma unroll N\n",
        ] {
            assert!(parse(text).asks_for_lines, "{text}");
        }
    }
}
