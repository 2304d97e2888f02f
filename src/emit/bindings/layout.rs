//! The layout of the bound structs, as C expressions and their values on the host.
//!
//! bindgen's own assertions have rustc hold each struct to clang's layout for the host, so those values are Rust's.

use std::collections::{BTreeMap, BTreeSet};

use super::generate::{self, Generated};
use crate::host::{Host, fs};
use crate::{Error, ErrorKind, Result};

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
const HOST_FILE: &str = "kernelsmith-layout.h";
/// Stands in the message of each assertion, before its index.
pub(super) const MARK: &str = "layout differs #";

#[derive(Clone, Debug)]
pub(super) struct Fact {
    /// Rust's name of the struct.
    record: String,
    /// Completes "in Rust, …", with `{}` for the value.
    claim: String,
    expression: String,
    value: u64,
}

impl Fact {
    pub fn describe(&self) -> String {
        self.claim.replace("{}", &self.value.to_string())
    }
}

/// Each struct's or union's fields, with their Rust types.
type Records = BTreeMap<String, Vec<(String, String)>>;

/// A field's own facts come before those that follow from them, so the first that fails names the cause.
pub(super) fn facts(host: &Host, generated: &Generated) -> Result<Vec<Fact>> {
    let records = records(&generated.code);
    let named: BTreeMap<&str, &str> =
        generated.seen.records.iter().filter_map(|(rust, c)| Some((rust.as_str(), c.as_deref()?))).collect();
    // C and C++ scope a struct that is defined inside another differently, so it is reached through its field.
    let is_inner = |rust: &str| match named.get(rust) {
        Some(c) => rust.strip_suffix(&format!("_{c}")).is_some_and(|outer| records.contains_key(outer)),
        None => true,
    };
    let mut candidates = Vec::new();
    for (rust, c) in generated.seen.records.iter().filter_map(|(rust, c)| Some((rust, c.as_deref()?))) {
        let Some(fields) = records.get(rust).filter(|_| !is_inner(rust)) else { continue };
        if fields.iter().any(|(name, _)| name == "_unused") {
            continue;
        }
        let mut spellings = vec![c.to_owned(), format!("struct {c}"), format!("union {c}")];
        if let Some(scope) = rust.strip_suffix(&format!("_{c}")) {
            spellings = vec![format!("{scope}::{c}"), format!("{}::{c}", scope.replace('_', "::"))];
        }
        let paths = field_paths(&records, rust, &is_inner);
        for spelling in spellings {
            let mut add = |claim: String, expression: String| {
                candidates.push(Fact { record: rust.clone(), claim, expression, value: 0 });
            };
            for path in &paths {
                let field = format!("the field `{path}` of `{c}`");
                add(format!("{field} is at offset {{}}"), format!("KERNELSMITH_OFFSET({spelling}, {path})"));
                add(format!("{field} has size {{}}"), format!("sizeof((({spelling} *)0)->{path})"));
            }
            add(format!("`{c}` has size {{}}"), format!("sizeof({spelling})"));
            add(format!("`{c}` has alignment {{}}"), format!("KERNELSMITH_ALIGN({spelling})"));
        }
    }
    let facts = evaluate(generated, &candidates)?;
    let checked: BTreeSet<_> = facts.iter().map(|fact| &fact.record).collect();
    for record in candidates.iter().map(|fact| &fact.record).filter(|record| !checked.contains(record)) {
        host.warn(format!("the layout of `{record}` on the device is not checked, since its name in C is not known"));
    }
    Ok(facts)
}

/// Reads the definitions that prettyplease printed.
fn records(code: &str) -> Records {
    let (mut records, mut current) = (Records::new(), None);
    for line in code.lines().map(str::trim) {
        let opened = line.strip_prefix("pub struct ").or(line.strip_prefix("pub union "));
        if let Some(name) = opened.and_then(|rest| rest.strip_suffix(" {")) {
            current = Some(records.entry(name.to_owned()).or_default());
        } else if line == "}" {
            current = None;
        } else if let (Some(fields), Some((name, kind))) =
            (&mut current, line.trim_start_matches("pub ").split_once(": "))
            && crate::host::text::is_identifier(name)
        {
            fields.push((name.to_owned(), kind.trim_end_matches(',').to_owned()));
        }
    }
    records
}

/// Each way in which C might name a field, such as `origin.x`. Those that are wrong fail on the host, and drop out.
fn field_paths(records: &Records, record: &str, is_inner: &dyn Fn(&str) -> bool) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, kind) in records.get(record).into_iter().flatten() {
        let element = kind.trim_start_matches('[').split(';').next().unwrap_or(kind);
        // A longer name also means that this ends.
        let is_nested = element.len() > record.len() && is_inner(element);
        let inner = if is_nested { field_paths(records, element, is_inner) } else { Vec::new() };
        if name.starts_with("__bindgen_anon_") {
            paths.extend(inner);
        } else if !name.starts_with("__bindgen") && !name.starts_with("_bitfield") {
            // bindgen puts `_` after a name that is a keyword of Rust.
            for name in name.strip_suffix('_').into_iter().chain([name.as_str()]) {
                let first_element = "[0]".repeat(kind.len() - kind.trim_start_matches('[').len());
                paths.extend(inner.iter().map(|path| format!("{name}{first_element}.{path}")));
                paths.push(name.to_owned());
            }
        }
    }
    paths
}

/// The candidates that clang takes on the host, with their values.
fn evaluate(generated: &Generated, candidates: &[Fact]) -> Result<Vec<Fact>> {
    let (start, mut facts) = (prelude(generated)?, candidates.to_vec());
    loop {
        let lines = facts.iter().enumerate().map(|(index, fact)| {
            format!("static const unsigned long long kernelsmith_{index} = {};\n", fact.expression)
        });
        let source = start.clone() + &lines.collect::<String>();
        let builder = || {
            let builder = generate::plain(&generated.args).clang_args(["-w", "-ferror-limit=0", "-fno-spell-checking"]);
            builder.header_contents(HOST_FILE, &source).allowlist_var("kernelsmith_.*")
        };
        match generate::run(builder)? {
            Ok(code) => {
                let value_of = |item: &str| {
                    let value = item.rsplit_once('=')?.1.trim().parse().ok()?;
                    let index: usize = item.split_once("const kernelsmith_")?.1.split(':').next()?.parse().ok()?;
                    Some((index, value))
                };
                let values: BTreeMap<usize, u64> = code.split(';').filter_map(value_of).collect();
                let mut claims = BTreeSet::new();
                let known =
                    values.into_iter().filter_map(|(index, value)| Some(Fact { value, ..facts.get(index)?.clone() }));
                return Ok(known.filter(|fact| claims.insert((fact.record.clone(), fact.claim.clone()))).collect());
            }
            Err(diagnostics) => {
                let line_of = |text: &str| text.split_once(HOST_FILE)?.1.split([':', '(', ',']).nth(1)?.parse().ok();
                let refused: BTreeSet<usize> = diagnostics.lines().filter_map(line_of).collect();
                let (before, mut numbers) = (facts.len(), start.lines().count() + 1..);
                facts.retain(|_| numbers.next().is_some_and(|line| !refused.contains(&line)));
                if facts.len() == before {
                    return Err(Error::new(
                        ErrorKind::ToolFailed,
                        "could not work out the layout of the bound structs",
                    )
                    .detail(diagnostics)
                    .help("give the header's include folders and defines to the builder, and not to `customize`"));
                }
            }
        }
    }
}

fn prelude(generated: &Generated) -> Result<String> {
    let mut text = String::new();
    for header in &generated.headers {
        let path = fs::utf8(header)?;
        if path.contains(['"', '\n', '\r']) {
            return Err(Error::input(format!("`#include` cannot name {path:?}")).help("rename it"));
        }
        text += &format!("#include \"{path}\"\n");
    }
    Ok(text + MACROS)
}

/// A source that compiles only where every fact holds.
pub(super) fn assertions(generated: &Generated, facts: &[Fact]) -> Result<String> {
    let line = |(index, fact): (usize, &Fact)| {
        format!("KERNELSMITH_ASSERT({} == {}, \"{MARK}{index}\");\n", fact.expression, fact.value)
    };
    Ok(prelude(generated)? + &facts.iter().enumerate().map(line).collect::<String>())
}
