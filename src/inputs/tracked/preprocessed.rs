//! What counts in a preprocessor's output.
//!
//! Two sources with the same tokens compile to the same code, unless the code asks for its own
//! line numbers. So comments, blank lines and unused macros are left out of [`Preprocessed::tokens`].

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::assembly::{AssemblyReads, append_strings};
use super::users_files::UsersFiles;
use crate::util::os::find_bytes;
use crate::util::text::replace_root;
use crate::util::{digest, fs};

/// These give a position in the source while compiling, after `__LINE__` has been expanded.
const LOCATION_BUILTINS: [&str; 4] = [
    "__builtin_LINE",
    "__builtin_COLUMN",
    "__builtin_FILE",
    "__builtin_source_location",
];

/// These turn on warnings, some of which go by comments and indentation.
const WARNING_PRAGMAS: [&str; 2] = ["diagnostic error", "diagnostic warning"];

/// gcc writes this in place of the text of a precompiled header.
const PRECOMPILED_HEADER: &str = "#pragma GCC pch_preprocess";

pub(crate) struct Preprocessed {
    /// The text, without what cannot change the code.
    pub tokens: Vec<u8>,
    /// The digest of the whole text, line markers included, but for where the roots lie.
    pub exact_digest: String,
    /// Whether `tokens` is not enough to go by, as when the code asks for its line number.
    pub needs_exact_text: bool,
    /// Whether it uses `__PRETTY_FUNCTION__`, in which clang writes a lambda's line and column.
    pub uses_pretty_function: bool,
    /// The files that the line markers name.
    pub files: BTreeSet<PathBuf>,
    /// Those of `files` that were included, as opposed to those that only a `#line` names.
    pub included_files: BTreeSet<PathBuf>,
    /// Those of `files` that were included before the source, as by `-include`.
    pub forced_includes: Vec<PathBuf>,
    /// The roots whose paths the code may hold, though `tokens` lacks them. Each `assert` in a
    /// toolkit's headers has the path, but most are never used, so `tokens` has only the root's name.
    pub named_roots: BTreeSet<String>,
    pub assembly_reads: AssemblyReads,
    /// Whether the compiler will read a precompiled header in place of a text.
    pub has_precompiled_header: bool,
}

impl Preprocessed {
    /// `text` may hold macro definitions, as `-dD` writes them. `dir` is where the preprocessor ran.
    pub fn parse(text: &[u8], dir: &Path, users: &UsersFiles<'_>) -> Self {
        let mut parser = Parser::default();
        let mut rest = text;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(length_of_first_piece(rest));
            if is_line_marker(piece) {
                parser.line_marker(piece, dir, users);
            } else if piece.starts_with(b"#") {
                parser.directive(piece);
            } else {
                parser.code(piece);
            }
            rest = after;
        }
        parser.finish(text, users)
    }
}

/// A piece is one line that starts with `#`, or all the code up to the next such line.
fn length_of_first_piece(text: &[u8]) -> usize {
    let line_end = if text.starts_with(b"#") {
        find_bytes(text, b"\n")
    } else {
        find_bytes(text, b"\n#")
    };
    line_end.map_or(text.len(), |end| end + 1)
}

/// gcc and clang write `# 12 "k.c"`, and Microsoft's compiler `#line 12 "k.c"`.
fn is_line_marker(line: &[u8]) -> bool {
    matches!(line, [b'#', b' ', b'0'..=b'9', ..]) || line.starts_with(b"#line ")
}

/// A file that a line marker names.
struct File<'a> {
    path: PathBuf,
    /// Whether the marker has the whole path, which `__FILE__` then has too.
    is_absolute: bool,
    portable: String,
    was_included: bool,
    owner: Owner<'a>,
}

impl<'a> File<'a> {
    fn named(name: &[u8], dir: &Path, users: &UsersFiles<'a>) -> Self {
        let written = PathBuf::from(String::from_utf8_lossy(&unescape(name)).into_owned());
        let path = fs::tidy(&dir.join(&written));
        Self {
            is_absolute: written.is_absolute(),
            was_included: false,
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
            [b'\\', escaped @ (b'\\' | b'"'), rest @ ..] => (*escaped, rest),
            [plain, rest @ ..] => (*plain, rest),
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
            // `__FILE__` is spelled as the marker is, and `library_code` looks for `dir` in its
            // expansions. `path` is tidied, so it may start with `dir` where they do not.
            if name.starts_with(dir) {
                return Self::Toolkit(root, dir);
            }
        }
        Self::System
    }
}

/// Every `#define` and `#undef` so far.
#[derive(Default)]
struct Macros<'a> {
    /// A text has thousands, and only a `#pragma` needs them by name, so they wait here until one comes.
    unsorted: Vec<&'a [u8]>,
    by_name: HashMap<&'a [u8], Vec<&'a [u8]>>,
}

impl<'a> Macros<'a> {
    fn add(&mut self, line: &'a [u8]) {
        self.unsorted.push(line);
    }

    /// The lines that define or undefine this name, in their order.
    fn definitions_of(&mut self, name: &[u8]) -> &[&'a [u8]] {
        for line in self.unsorted.drain(..) {
            // The first word is `define` or `undef`.
            let defined = words(line).nth(1).unwrap_or_default();
            self.by_name.entry(defined).or_default().push(line);
        }
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

/// Fields with no comment are those of [`Preprocessed`].
#[derive(Default)]
struct Parser<'a> {
    tokens: Vec<u8>,
    needs_exact_text: bool,
    uses_pretty_function: bool,
    forced_includes: Vec<PathBuf>,
    named_roots: BTreeSet<String>,
    /// The whole text, with portable paths in its markers.
    exact: Vec<u8>,
    /// What the string literals hold, in which inline assembly is looked for.
    strings: Vec<u8>,
    /// By the name in their markers.
    files: HashMap<&'a [u8], File<'a>>,
    macros: Macros<'a>,
    /// Of the file in the last marker.
    owner: Owner<'a>,
    /// Whether the last marker names no real file, as `<command-line>` does.
    is_in_prelude: bool,
    is_in_system_header: bool,
}

impl<'a> Parser<'a> {
    /// As in `# 12 "k/common.h" 1 3`. The flag 1 starts an included file, and 3 marks a system header.
    ///
    /// Microsoft's `#line` has no flags, so its files count neither as included nor as system headers.
    fn line_marker(&mut self, line: &'a [u8], dir: &Path, users: &UsersFiles<'a>) {
        let open = find_bytes(line, b"\"");
        let close = line.iter().rposition(|&byte| byte == b'"');
        let (Some(open), Some(close)) = (open, close) else {
            self.exact.extend_from_slice(line);
            return;
        };
        let name = line.get(open + 1..close).unwrap_or_default();
        let quote_and_flags = &line[close..];
        let file = self.files.entry(name);
        let file = file.or_insert_with(|| File::named(name, dir, users));

        self.exact.extend_from_slice(&line[..open]);
        self.exact.push(u8::from(file.is_absolute));
        self.exact.extend_from_slice(file.portable.as_bytes());
        self.exact.extend_from_slice(quote_and_flags);

        let is_prelude = name.starts_with(b"<");
        if quote_and_flags.starts_with(b"\" 1") && !is_prelude {
            file.was_included = true;
            if self.is_in_prelude {
                self.forced_includes.push(file.path.clone());
            }
        }
        // Warnings are off in a system header, so it counts where one starts and ends.
        let is_system_header = quote_and_flags.contains(&b'3');
        if is_system_header != self.is_in_system_header {
            self.tokens.push(0);
        }
        self.owner = file.owner;
        self.is_in_prelude = is_prelude;
        self.is_in_system_header = is_system_header;
    }

    /// Any other line that starts with `#`: a macro's definition, or one for the compiler, as `#pragma` is.
    fn directive(&mut self, line: &'a [u8]) {
        self.exact.extend_from_slice(line);
        if line.starts_with(b"#define ") || line.starts_with(b"#undef ") {
            self.macros.add(line);
            return;
        }
        self.tokens.push(b'\n');
        self.tokens.extend_from_slice(line);
        if matches!(self.owner, Owner::User) && contains_any(line, &WARNING_PRAGMAS) {
            self.needs_exact_text = true;
        }
        self.add_macros_used_by(line);
    }

    /// The preprocessor leaves `#pragma unroll N` as it is, and the compiler expands `N`. So the
    /// definition of `N` counts among the tokens, and so do those of the macros that it uses.
    fn add_macros_used_by(&mut self, line: &'a [u8]) {
        let mut pending: Vec<_> = words(line).collect();
        let mut seen = BTreeSet::new();
        while let Some(word) = pending.pop() {
            if !seen.insert(word) {
                continue;
            }
            self.needs_exact_text |= word == b"__LINE__";
            let definitions = self.macros.definitions_of(word);
            // `#pragma pop_macro` can bring back an earlier one, and leaves no trace in the text.
            self.needs_exact_text |= definitions.len() > 1;
            for &definition in definitions {
                self.tokens.extend_from_slice(definition);
                // A pasted name could be that of any macro, so the whole text must count.
                self.needs_exact_text |= contains(definition, "##");
                pending.extend(words(definition));
            }
        }
    }

    fn code(&mut self, text: &[u8]) {
        self.exact.extend_from_slice(text);
        self.uses_pretty_function |= contains(text, "__PRETTY_FUNCTION__");
        match self.owner {
            Owner::User => self.users_code(text),
            Owner::Toolkit(..) | Owner::System => self.library_code(text.trim_ascii()),
        }
    }

    /// Adds the code without its layout.
    fn users_code(&mut self, text: &[u8]) {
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
            for word in line.split(u8::is_ascii_whitespace) {
                if !word.is_empty() {
                    self.push_word(word);
                }
            }
        }
    }

    /// Adds the code with its layout. Nobody edits a toolkit's megabytes, and a build script is too
    /// slow to take them apart.
    fn library_code(&mut self, text: &[u8]) {
        // For the same reason, only text that plainly names a directive of the assembler is read for one.
        if contains_any(text, &[".inc", ".INC"]) {
            for line in text.split(|&byte| byte == b'\n') {
                append_strings(line, &mut self.strings);
            }
        }
        if let Owner::Toolkit(root, dir) = self.owner
            && let Some(portable) = replace_root(text, dir, root)
        {
            self.tokens.extend_from_slice(&portable);
            self.named_roots.insert(root.into());
        } else {
            self.tokens.extend_from_slice(text);
        }
        self.tokens.push(b'\n');
    }

    /// Keeps one space between words, unless they could not run together into another token.
    fn push_word(&mut self, word: &[u8]) {
        if can_join(self.tokens.last()) && can_join(word.first()) {
            self.tokens.push(b' ');
        }
        self.tokens.extend_from_slice(word);
    }

    /// `text` is all that was parsed.
    fn finish(mut self, text: &[u8], users: &UsersFiles<'_>) -> Preprocessed {
        self.needs_exact_text |= contains_any(&self.tokens, &LOCATION_BUILTINS);
        // The pieces above took a raw string for code, and so dropped its layout.
        match raw_strings(text) {
            Some(raw_strings) => {
                self.tokens.extend_from_slice(&raw_strings);
                self.strings.extend_from_slice(&raw_strings);
            }
            None => self.needs_exact_text = true,
        }

        let mut files = BTreeSet::new();
        let mut included_files = BTreeSet::new();
        for file in self.files.into_values() {
            // Code that can ask for its line can ask for its file too.
            if self.needs_exact_text
                && file.is_absolute
                && let Some((root, _)) = users.roots.split_any(&file.path)
            {
                self.named_roots.insert(root.into());
            }
            if file.was_included {
                included_files.insert(file.path.clone());
            }
            files.insert(file.path);
        }
        Preprocessed {
            has_precompiled_header: contains(&self.tokens, PRECOMPILED_HEADER),
            tokens: self.tokens,
            exact_digest: digest(&users.roots.without_paths(&self.exact)),
            needs_exact_text: self.needs_exact_text,
            uses_pretty_function: self.uses_pretty_function,
            files,
            included_files,
            forced_includes: self.forced_includes,
            named_roots: self.named_roots,
            assembly_reads: AssemblyReads::in_strings(&self.strings),
        }
    }
}

fn contains(text: &[u8], part: &str) -> bool {
    find_bytes(text, part.as_bytes()).is_some()
}

fn contains_any(text: &[u8], parts: &[&str]) -> bool {
    parts.iter().any(|part| contains(text, part))
}

/// Whether a byte at the edge of a word could form one token with its neighbour, as `+` can.
fn can_join(byte: Option<&u8>) -> bool {
    byte.is_some_and(|byte| !b"(){}[];,\n".contains(byte))
}

/// The identifiers and numbers of a line.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| !is_in_identifier(*byte))
        .filter(|word| !word.is_empty())
}

fn is_in_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

/// All that may be a raw string, `R"DELIMITER(…)DELIMITER"`, in which even blank lines count.
///
/// Any `R"` may start one, so the candidates can overlap, and their sum can grow with the square of
/// the text's length. So this gives up with `None` once they add up to more than the text.
fn raw_strings(text: &[u8]) -> Option<Vec<u8>> {
    let mut strings = Vec::new();
    let mut rest = text;
    while let Some(start) = find_bytes(rest, b"R\"") {
        rest = &rest[start + 2..];
        if let Some(string) = raw_string_at(rest) {
            strings.extend_from_slice(string);
            strings.push(0);
        }
        if strings.len() > text.len() {
            return None;
        }
    }
    Some(strings)
}

/// The raw string at the start of a text that follows `R"`, up to its closing parenthesis.
fn raw_string_at(text: &[u8]) -> Option<&[u8]> {
    /// The longest that C++ allows.
    const MAX_DELIMITER: usize = 16;
    let mut start = text.iter().take(MAX_DELIMITER + 1);
    let length = start.position(|byte| b"( )\n".contains(byte))?;
    if text[length] != b'(' {
        return None;
    }
    let closing = [b")", &text[..length], b"\""].concat();
    Some(&text[..find_bytes(text, &closing)?])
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
        assert_ne!(one.exact_digest, other.exact_digest);
        assert!(!one.needs_exact_text);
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
            assert!(parse(text).needs_exact_text, "{text}");
        }
    }
}
