//! What a [probe](super::probe) had the compiler say.

use std::collections::HashMap;

use super::entries::{Entries, Entry, Function, Id};
use super::probe::{CHAR, LAYOUT};
use crate::product::cpp_names;

pub(super) struct Answer {
    pub align: u32,
    /// With its namespaces. There is none in C, nor for a very long one.
    pub name: Option<String>,
    /// Of an enum.
    pub integer: Option<Id>,
    /// Whether C++ passes it to a function as C would.
    pub is_copied_as_bytes: bool,
}

/// By the type that each is about.
pub(super) fn read(
    entries: &Entries,
    functions: &HashMap<String, Function<'_>>,
) -> HashMap<Id, Answer> {
    let mut answers = HashMap::new();
    for (symbol, function) in functions {
        if symbol.contains(LAYOUT) {
            answers.extend(read_one(entries, symbol, &function.params));
        }
    }
    answers
}

fn read_one(entries: &Entries, symbol: &str, params: &[&Entry]) -> Option<(Id, Answer)> {
    let target = |index: usize| entries.target_of(params.get(index)?.kind);
    let length = |index: usize| entries.children(target(index)?).next()?.count;
    let answer = Answer {
        align: length(1)?,
        is_copied_as_bytes: length(3) == Some(2),
        name: template_argument(symbol),
        integer: target(2).map(|integer| integer.id),
    };
    Some((target(0)?.id, answer))
}

/// The `T` of `kernelsmith_layout<T>::kernelsmith_ask`.
fn template_argument(symbol: &str) -> Option<String> {
    let function = cpp_names::of(symbol).into_iter().next()?;
    let (_, rest) = function.split_once('<')?;
    let (argument, _) = rest.rsplit_once('>')?;
    Some(argument.trim().to_owned())
}

/// The type that `char` stands for, if the compiler was asked.
pub(super) fn plain_char(entries: &Entries) -> Option<&Entry> {
    let mut variables = entries.with_tag(gimli::DW_TAG_variable);
    let variable = variables.find(|variable| variable.name == CHAR)?;
    entries.peel(variable.kind).entry
}
