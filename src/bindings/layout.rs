//! The layout of the bound structs, as C expressions and their values on the host.
//!
//! bindgen's own assertions have rustc hold each struct to clang's layout for the host, so those values are Rust's.

use std::collections::{BTreeMap, BTreeSet};

use super::c_names::{self, Field, Record};
use super::generate::Generated;
use super::run::{self, Outcome};
use crate::env::BuildEnv;
use crate::util::fs;
use crate::{Error, ErrorKind, Result};

/// What the assertions need, in a form that every compiler takes in both C and C++.
const MACROS: &str = "\
#ifdef __cplusplus
#define KERNELSMITH_ASSERT static_assert
#define KERNELSMITH_ALIGN alignof
#else
#define KERNELSMITH_ASSERT _Static_assert
#define KERNELSMITH_ALIGN _Alignof
#endif
#if defined(_MSC_VER) && !defined(__clang__)
#include <stddef.h>
#define KERNELSMITH_OFFSET offsetof
#else
#define KERNELSMITH_OFFSET __builtin_offsetof
#endif
";
const OFFSET: &str = "KERNELSMITH_OFFSET";
const ALIGN: &str = "KERNELSMITH_ALIGN";
/// The made-up header in which libclang works out the host's values.
const HOST_FILE: &str = "kernelsmith-layout.h";
/// That header has a constant for each fact. The fact's index follows this in its name.
const CONSTANT: &str = "kernelsmith_";
/// Stands in the message of each assertion, before its index.
pub(super) const MARK: &str = "layout differs #";

/// One offset, size or alignment.
#[derive(Clone, Debug)]
pub(super) struct Fact {
    /// Rust's name of the struct.
    record: String,
    /// Completes "in Rust, …", with `{}` for the value.
    claim: String,
    /// The field that it is about, such as `origin.x`. Empty for the struct itself.
    field_path: String,
    /// In C.
    expression: String,
    /// 0 until [`evaluate`] has filled it in.
    value: u64,
}

impl Fact {
    pub fn describe(&self) -> String {
        self.claim.replace("{}", &self.value.to_string())
    }
}

/// A field's own facts come before those that follow from them, so the first that fails names the cause.
pub(super) fn facts(env: &BuildEnv, generated: &Generated) -> Result<Vec<Fact>> {
    let mut unchecked = c_names::records(generated);
    let mut facts = Vec::new();
    // libclang prints each of its errors, so a spelling is tried only after the likelier ones have failed.
    for attempt in 0.. {
        let mut candidates = Vec::new();
        for record in &unchecked {
            if let Some(spelling) = record.spellings.get(attempt) {
                candidates.extend(candidates_of(record, spelling));
            }
        }
        if candidates.is_empty() {
            break;
        }
        facts.extend(evaluate(generated, candidates)?);
        unchecked.retain(|record| facts.iter().all(|fact| fact.record != record.rust_name));
    }
    for Record { rust_name, .. } in unchecked {
        env.warn(format!(
            "the layout of `{rust_name}` on the device is not checked, since its name in C is not known"
        ));
    }
    Ok(facts)
}

/// A record's facts, for one guess at its name in C. They have no values yet.
fn candidates_of(record: &Record, spelling: &str) -> Vec<Fact> {
    let name = &record.c_name;
    let mut facts = Vec::new();
    let mut add = |field_path: &str, claim, expression| {
        facts.push(Fact {
            record: record.rust_name.clone(),
            claim,
            field_path: field_path.into(),
            expression,
            value: 0,
        })
    };
    for Field { path, has_size } in &record.fields {
        let field = format!("the field `{path}` of `{name}`");
        add(
            path,
            format!("{field} is at offset {{}}"),
            format!("{OFFSET}({spelling}, {path})"),
        );
        if *has_size {
            add(
                path,
                format!("{field} has size {{}}"),
                format!("sizeof((({spelling} *)0)->{path})"),
            );
        }
    }
    add(
        "",
        format!("`{name}` has size {{}}"),
        format!("sizeof({spelling})"),
    );
    add(
        "",
        format!("`{name}` has alignment {{}}"),
        format!("{ALIGN}({spelling})"),
    );
    facts
}

/// The candidates that clang takes on the host, with their values.
///
/// Each becomes a constant on a line of its own, which bindgen evaluates. While clang has errors,
/// the candidates on those lines are dropped, and the rest are tried again.
fn evaluate(generated: &Generated, mut candidates: Vec<Fact>) -> Result<Vec<Fact>> {
    let prelude = prelude(generated, &candidates)?;
    let first_line = prelude.lines().count() + 1;
    loop {
        let source = prelude.clone() + &as_constants(&candidates);
        let outcome = run::run(|| {
            run::base_builder(&generated.clang_args)
                .clang_args(["-w", "-ferror-limit=0", "-fno-spell-checking"])
                .header_contents(HOST_FILE, &source)
                .allowlist_var(format!("{CONSTANT}.*"))
        })?;
        let diagnostics = match outcome {
            Outcome::Bound(constants) => return Ok(with_values(candidates, &constants)),
            Outcome::Refused(diagnostics) => diagnostics,
        };

        let bad_lines: BTreeSet<_> = diagnostics.lines().filter_map(line_in_host_file).collect();
        let count = candidates.len();
        candidates = (first_line..)
            .zip(candidates)
            .filter(|(line, _)| !bad_lines.contains(line))
            .map(|(_, candidate)| candidate)
            .collect();
        // The error lies elsewhere, so trying again would not help.
        if candidates.len() == count {
            let headline = "could not work out the layout of the bound structs";
            return Err(Error::new(ErrorKind::ToolFailed, headline)
                .detail(diagnostics)
                .help("give the header's include directories and defines to the builder"));
        }
    }
}

fn as_constants(candidates: &[Fact]) -> String {
    let mut source = String::new();
    for (index, candidate) in candidates.iter().enumerate() {
        // An error inside a macro would be reported on the macro's line.
        let expression = candidate
            .expression
            .replace(OFFSET, "__builtin_offsetof")
            .replace(ALIGN, "_Alignof");
        source += &format!("static const unsigned long long {CONSTANT}{index} = {expression};\n");
    }
    source
}

/// The line that a diagnostic names, as `FILE:12:3` or in Microsoft's style as `FILE(12,3)`.
fn line_in_host_file(diagnostic: &str) -> Option<usize> {
    let (_, position) = diagnostic.split_once(HOST_FILE)?;
    position.split([':', '(', ',']).nth(1)?.parse().ok()
}

/// The candidates that bindgen has a value for, each claim once.
fn with_values(candidates: Vec<Fact>, constants: &syn::File) -> Vec<Fact> {
    let values: BTreeMap<_, _> = constants.items.iter().filter_map(index_and_value).collect();
    let mut claims = BTreeSet::new();
    let mut facts = Vec::new();
    for (index, candidate) in candidates.into_iter().enumerate() {
        if let Some(&value) = values.get(&index)
            && claims.insert((candidate.record.clone(), candidate.claim.clone()))
        {
            facts.push(Fact { value, ..candidate });
        }
    }
    facts
}

/// Reads `pub const kernelsmith_INDEX: TYPE = VALUE;`.
fn index_and_value(item: &syn::Item) -> Option<(usize, u64)> {
    let syn::Item::Const(constant) = item else {
        return None;
    };
    let syn::Expr::Lit(literal) = &*constant.expr else {
        return None;
    };
    let syn::Lit::Int(value) = &literal.lit else {
        return None;
    };
    let name = constant.ident.to_string();
    let index = name.strip_prefix(CONSTANT)?.parse().ok()?;
    Some((index, value.base10_parse().ok()?))
}

/// The start of a source, up to the facts.
fn prelude(generated: &Generated, facts: &[Fact]) -> Result<String> {
    let mut text = String::new();
    for header in &generated.headers {
        let path = fs::utf8(header)?;
        if path.contains(['"', '\n', '\r']) {
            return Err(Error::input(format!("`#include` cannot name {path:?}")).help("rename it"));
        }
        text += &format!("#include \"{path}\"\n");
    }
    // A field's name may also be a macro, as glibc's `si_pid` is short for `_sifields._kill.si_pid`.
    // The `#ifdef` is for a field named `defined`, which `#undef` refuses.
    for name in field_names(facts) {
        text += &format!("#ifdef {name}\n#undef {name}\n#endif\n");
    }
    Ok(text + MACROS)
}

/// Each name in the facts' paths, such as `cells` and `x` for `cells[0].x`.
fn field_names(facts: &[Fact]) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for fact in facts {
        for part in fact.field_path.split_terminator('.') {
            names.insert(part.trim_end_matches("[0]"));
        }
    }
    names
}

/// A source that compiles only where every fact holds.
pub(super) fn assertions(generated: &Generated, facts: &[Fact]) -> Result<String> {
    let mut source = prelude(generated, facts)?;
    for (index, fact) in facts.iter().enumerate() {
        let condition = format!("{} == {}", fact.expression, fact.value);
        source += &format!("KERNELSMITH_ASSERT({condition}, \"{MARK}{index}\");\n");
    }
    Ok(source)
}
