//! What counts in a preprocessor's output.
//!
//! Two sources with the same tokens compile to the same code, unless the code asks for its own
//! line numbers. So comments, blank lines and unused macros are left out of [`Preprocessed::tokens`].

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::headers::UsersFiles;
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

pub(crate) struct Preprocessed {
    /// The text, without what cannot change the code.
    pub tokens: Vec<u8>,
    /// The digest of the whole text, line markers included, but for where a toolkit lies.
    pub exact: String,
    /// Whether the code can tell where in its file it stands.
    pub asks_for_lines: bool,
    /// The files that the line markers name.
    pub files: BTreeSet<PathBuf>,
    /// The toolkits' roots that the code may name, as each `assert` in their headers does. `tokens`
    /// has a root's name in place of its path, since most such code is never used.
    pub toolkit_roots: BTreeSet<String>,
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
                [b'#', b' ', b'0'..=b'9', ..] => reader.line_marker(piece, dir, users),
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
        reader.tokens.extend(raw_strings.unwrap_or_default());
        let mut toolkits = BTreeSet::new();
        for (_, owner) in reader.files.values() {
            if let Owner::Toolkit(root, dir) = *owner {
                toolkits.insert((root, dir));
            }
        }
        let mut exact = Cow::Borrowed(text);
        for (root, dir) in toolkits {
            exact = without_path(&exact, root, dir).into();
            if asks_for_lines {
                reader.toolkit_roots.insert(root.into());
            }
        }
        Self {
            tokens: reader.tokens,
            exact: digest(&exact),
            asks_for_lines,
            files: reader.files.into_values().map(|(path, _)| path).collect(),
            toolkit_roots: reader.toolkit_roots,
        }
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
    toolkit_roots: BTreeSet<String>,
    /// By the name in their markers.
    files: HashMap<&'a [u8], (PathBuf, Owner<'a>)>,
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
            return;
        };
        let name = line.get(open + 1..close).unwrap_or_default();
        let (_, owner) = self.files.entry(name).or_insert_with(|| {
            let path = fs::tidy(&dir.join(&*String::from_utf8_lossy(name)));
            let owner = Owner::of(&path, name, users);
            (path, owner)
        });
        self.owner = *owner;
        let is_system = line[close..].contains(&b'3');
        if is_system != std::mem::replace(&mut self.is_system, is_system) {
            self.tokens.push(0);
        }
    }

    fn directive(&mut self, line: &'a [u8]) {
        if line.starts_with(b"#define ") || line.starts_with(b"#undef ") {
            self.macros.push(line);
            return;
        }
        self.tokens.push(b'\n');
        self.tokens.extend_from_slice(line);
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
            for &definition in self.by_name.get(word).into_iter().flatten() {
                self.tokens.extend_from_slice(definition);
                // A pasted name could be that of any macro, so the whole text must count.
                self.asks_for_lines |= find_bytes(definition, b"##").is_some();
                pending.extend(words(definition));
            }
        }
    }

    fn code(&mut self, text: &[u8]) {
        if !matches!(self.owner, Owner::User) {
            self.foreign_code(text.trim_ascii());
            return;
        }
        self.asks_for_lines |= find_bytes(text, FUNCTION_NAME.as_bytes()).is_some();
        for line in text.split(|&byte| byte == b'\n') {
            // Spaces count inside a literal.
            if line.contains(&b'"') || line.contains(&b'\'') {
                self.push_word(line.trim_ascii());
                continue;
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
        match self.owner {
            Owner::Toolkit(root, dir) if find_bytes(text, dir).is_some() => {
                self.tokens.extend(without_path(text, root, dir));
                self.toolkit_roots.insert(root.into());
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

fn without_path(text: &[u8], root: &str, dir: &[u8]) -> Vec<u8> {
    replace_bytes(text, dir, format!("\0{root}\0").as_bytes())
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
            "#define N A##B\n#pragma unroll N\n",
        ] {
            assert!(parse(text).asks_for_lines, "{text}");
        }
    }
}
