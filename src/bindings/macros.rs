//! Expanding the command line's macros within a header's, since bindgen evaluates those without them.

use std::cell::RefCell;
use std::collections::HashMap;

use bindgen::callbacks::{ParseCallbacks, Token, TokenKind};

/// Ends the expansion of macros that name each other.
const MAX_EXPANSIONS: usize = 256;

/// Each macro's name, and the tokens of its value.
#[derive(Debug)]
pub(super) struct CommandLineMacros(RefCell<HashMap<Vec<u8>, Vec<Token>>>);

impl CommandLineMacros {
    pub fn of<'a>(args: impl IntoIterator<Item = &'a String>) -> Self {
        let mut macros = HashMap::new();
        let mut words = args.into_iter().map(String::as_str);
        while let Some(word) = words.next() {
            let Some((option @ ("-D" | "-U"), joined)) = word.split_at_checked(2) else {
                continue;
            };
            // Either `-DNAME` or `-D NAME`.
            let text = if joined.is_empty() {
                words.next().unwrap_or_default()
            } else {
                joined
            };
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            match option {
                "-D" => macros.insert(name.as_bytes().to_vec(), tokenize(value)),
                _ => macros.remove(name.as_bytes()),
            };
        }
        Self(RefCell::new(macros))
    }
}

impl ParseCallbacks for CommandLineMacros {
    fn modify_macro(&self, name: &str, tokens: &mut Vec<Token>) {
        let mut macros = self.0.borrow_mut();
        // From here on the header's own definition counts.
        macros.remove(name.as_bytes());
        for _ in 0..MAX_EXPANSIONS {
            let found = tokens
                .iter()
                .enumerate()
                .find_map(|(at, token)| Some((at, macros.get(&*token.raw)?)));
            let Some((at, value)) = found else { return };
            tokens.splice(at..=at, value.iter().cloned());
        }
    }
}

/// What is split wrongly here does not parse, and bindgen then leaves the macro out.
fn tokenize(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = text.trim().as_bytes();
    while let Some(&first) = rest.first() {
        let (kind, length) = match first {
            b'"' | b'\'' => (TokenKind::Literal, quoted_length(rest)),
            b'0'..=b'9' | b'.' => (TokenKind::Literal, number_length(rest)),
            _ if is_in_word(first) => (TokenKind::Identifier, word_length(rest)),
            b'<' | b'>' | b'&' | b'|' if rest.get(1) == Some(&first) => (TokenKind::Punctuation, 2),
            _ => (TokenKind::Punctuation, 1),
        };
        let (token, after) = rest.split_at(length);
        tokens.push(Token {
            kind,
            raw: token.into(),
        });
        rest = after.trim_ascii_start();
    }
    tokens
}

/// Of the string or character literal with which `text` starts, with both quotes.
fn quoted_length(text: &[u8]) -> usize {
    let quote = text[0];
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        if byte == quote {
            return at + 1;
        }
        // A backslash escapes the byte after it.
        at += if byte == b'\\' { 2 } else { 1 };
    }
    text.len()
}

/// Of the number with which `text` starts, such as `0x1fU` or `1.5e-3f`.
fn number_length(text: &[u8]) -> usize {
    for at in 1..text.len() {
        let is_exponent_sign = b"+-".contains(&text[at]) && b"eEpP".contains(&text[at - 1]);
        if !is_in_word(text[at]) && text[at] != b'.' && !is_exponent_sign {
            return at;
        }
    }
    text.len()
}

fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| is_in_word(**byte)).count()
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
