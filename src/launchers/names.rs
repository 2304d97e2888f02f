//! Rust's names for C++'s.

use std::collections::{HashMap, HashSet};

use super::signatures::Signature;
use super::types::Param;

const KEYWORDS: &str = "_ Self abstract as async await become box break const continue crate do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true \
    try type typeof unsafe unsized use virtual where while yield";

/// Hands out names that differ from each other, and from those that were reserved.
#[derive(Clone)]
pub(super) struct Scope(HashSet<String>);

impl Scope {
    pub fn new(reserved: &str) -> Self {
        Self(
            KEYWORDS
                .split_whitespace()
                .chain(reserved.split_whitespace())
                .map(String::from)
                .collect(),
        )
    }

    /// A name that is taken gets a `_`, and after that a number.
    pub fn take(&mut self, wanted: &str) -> String {
        let wanted = identifier(wanted);
        let others = (2..).map(|number| format!("{wanted}_{number}"));
        let mut candidates = [wanted.clone(), format!("{wanted}_")]
            .into_iter()
            .chain(others);
        candidates
            .find(|name| self.0.insert(name.clone()))
            .unwrap_or_default()
    }

    pub fn take_params(&mut self, params: &[Param]) -> Vec<String> {
        let name = |(index, param): (usize, &Param)| match param.name.as_str() {
            "" => self.take(&format!("arg{index}")),
            name => self.take(name),
        };
        params.iter().enumerate().map(name).collect()
    }
}

/// Each run of punctuation becomes one `_`. A letter outside ASCII becomes its code, as in `u00e9`.
fn identifier(text: &str) -> String {
    let mut words = Vec::new();
    // Or else `shift<1>` and `shift<-1>` would be told apart only by their order.
    let text = text.replace("<-", "<minus ").replace(" -", " minus ");
    for word in text
        .split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
    {
        let spell = |c: char| {
            if c.is_ascii() {
                c.to_string()
            } else {
                format!("u{:04x}", u32::from(c))
            }
        };
        words.push(word.chars().map(spell).collect::<String>());
    }
    let name = words.join("_");
    if name.starts_with(|c: char| !c.is_ascii_digit()) {
        name
    } else {
        format!("_{name}")
    }
}

pub(super) fn upper_camel_case(text: &str) -> String {
    let capitalize = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
    identifier(
        &identifier(text)
            .split('_')
            .filter(|word| !word.is_empty())
            .map(capitalize)
            .collect::<String>(),
    )
}

/// One for each of a module's kernels, which come with their symbols. Overloads are told apart by their parameters.
pub(super) fn of_methods(kernels: &[(&str, &Signature)], scope: &mut Scope) -> Vec<String> {
    let short = |(symbol, signature): &(&str, &Signature)| {
        identifier(signature.names.first().map_or(symbol, |name| name))
    };
    let mut counts = HashMap::new();
    for kernel in kernels {
        *counts.entry(short(kernel)).or_insert(0) += 1;
    }
    let name = |kernel: &(&str, &Signature)| match kernel.1.names.last() {
        Some(full) if counts[&short(kernel)] > 1 => scope.take(&full.replace('*', " ptr")),
        _ => scope.take(&short(kernel)),
    };
    kernels.iter().map(name).collect()
}

/// Text that is safe in a doc comment, as code.
pub(super) fn in_docs(text: &str) -> String {
    format!(
        "`{}`",
        text.replace(|c: char| c == '`' || !(' '..='~').contains(&c), "?")
    )
}
