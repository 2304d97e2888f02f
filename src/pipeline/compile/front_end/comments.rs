//! The documentation comments of kernels. No compiler reports them, so they come from the sources' text.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use super::job::Job;
use crate::launchers::signatures::{Signature, Signatures};
use crate::pipeline::compile::prose::{read_source, without_prose};

/// A declaration's head is cut off after so many lines.
const MAX_HEAD_LINES: usize = 200;

/// A kernel's declaration, up to its body.
struct Declaration {
    comment: Vec<String>,
    head: String,
}

pub(super) fn add(jobs: &[Job<'_>], signatures: &mut Signatures) {
    let mut files_by_module = BTreeMap::<&String, BTreeSet<&PathBuf>>::new();
    for job in jobs {
        files_by_module
            .entry(&job.source.module)
            .or_default()
            .extend(&job.users_files);
    }
    let mut by_file = HashMap::new();
    for &file in files_by_module.values().flatten() {
        by_file
            .entry(file)
            .or_insert_with(|| declarations(&read_source(file)));
    }
    for (module, files) in files_by_module {
        let mut by_name = HashMap::<&str, Vec<&Declaration>>::new();
        for declaration in files.iter().flat_map(|file| &by_file[file]) {
            for name in called_names(&declaration.head) {
                by_name.entry(name).or_default().push(declaration);
            }
        }
        let own = signatures
            .kernels
            .iter_mut()
            .filter(|(key, _)| key.0 == *module);
        for ((_, symbol), signature) in own {
            let candidates = by_name.get(short_name(symbol, signature));
            signature.comment = choose(candidates.map_or(&[], Vec::as_slice), signature);
        }
    }
}

/// `fill` for `ns::fill<float>(float*)`.
fn short_name<'a>(symbol: &'a str, signature: &'a Signature) -> &'a str {
    // The symbol of an `extern "C"` kernel is its name.
    let full = signature.names.last().map_or(symbol, String::as_str);
    let path = full.split(['<', '(']).next().unwrap_or(full);
    path.rsplit("::").next().unwrap_or(path)
}

/// Overloads and namesakes are told apart by their parameters' names. No comment is better than another kernel's.
fn choose(candidates: &[&Declaration], signature: &Signature) -> Vec<String> {
    let mut fitting = candidates.to_vec();
    if fitting.len() > 1 {
        fitting.retain(|declaration| {
            let words: BTreeSet<_> = declaration.head.split(|c| !is_in_name(c)).collect();
            let mut params = signature.params.iter().flatten();
            params.all(|param| param.name.is_empty() || words.contains(param.name.as_str()))
        });
    }
    // A kernel may be declared with its comment, and defined again without.
    let definitions = fitting.iter().filter(|own| own.head.ends_with('{')).count();
    let comments: BTreeSet<_> = fitting
        .iter()
        .map(|own| &own.comment)
        .filter(|own| !own.is_empty())
        .collect();
    match comments.first() {
        Some(comment) if comments.len() == 1 && definitions <= 1 => comment.to_vec(),
        _ => Vec::new(),
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Each name before a `(`. Attributes such as `__launch_bounds__` are among them, which does no harm.
fn called_names(head: &str) -> BTreeSet<&str> {
    let before_parentheses = head.split('(').rev().skip(1);
    before_parentheses
        .filter_map(|before| before.trim_end().rsplit(|c| !is_in_name(c)).next())
        .collect()
}

/// Every declaration of a kernel, with the `///` lines above it.
fn declarations(source: &str) -> Vec<Declaration> {
    let mut found = Vec::new();
    let mut comment = Vec::new();
    let mut head = Vec::new();
    for line in source.lines().map(str::trim) {
        if let Some(text) = line
            .strip_prefix("///")
            .filter(|text| !text.starts_with(['/', '<']))
        {
            // One in the midst of a declaration is about a parameter.
            if head.is_empty() {
                comment.push(text.strip_prefix(' ').unwrap_or(text).to_owned());
            }
            continue;
        }
        let is_directive = line.starts_with('#');
        let code = if is_directive {
            String::new()
        } else {
            without_prose(line)
        };
        let end = code.find(['{', ';', '}']);
        if !code.trim().is_empty() {
            head.push(code[..end.map_or(code.len(), |at| at + 1)].to_owned());
        }
        // A comment above a blank line or a directive is about something else.
        let is_detached = head.is_empty() && (line.is_empty() || is_directive);
        if end.is_some() || is_detached || head.len() > MAX_HEAD_LINES {
            let head = std::mem::take(&mut head).join(" ");
            let comment = std::mem::take(&mut comment);
            let mut words = head.split(|c| !is_in_name(c));
            // Where there is a comment, a macro may stand for the keyword.
            if !comment.is_empty()
                || words.any(|word| matches!(word, "__global__" | "__kernel" | "kernel"))
            {
                found.push(Declaration { comment, head });
            }
        }
    }
    found
}
