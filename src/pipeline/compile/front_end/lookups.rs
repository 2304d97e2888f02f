//! The constants and the families of a builder: asking the compiler what their names mean, and checking its answers.

use std::collections::{BTreeMap, BTreeSet};

use super::job::Job;
use super::vendor::Source;
use crate::debug_info::probe::Lookup;
use crate::launchers::Family;
use crate::launchers::left_out_warning;
use crate::launchers::signatures::{Constant, FamilySignature, Member, Signatures};
use crate::launchers::types::{Body, Type};
use crate::pipeline::compile::prose::{read_source, without_prose};
use crate::pipeline::compiler::Described;
use crate::pipeline::request::Request;
use crate::util::text;
use crate::{Error, Result};

/// A lookup's number is its index.
pub(super) struct Lookups {
    all: Vec<Lookup>,
    /// The first so many are those of `constant`. The rest serve families.
    constant_count: usize,
}

impl Lookups {
    pub fn of(request: &Request) -> Self {
        let mut all = text::unique(request.constants.iter().cloned().map(Lookup::Constant));
        let constant_count = all.len();
        // With no launchers, a family is only its instances.
        if request.launchers.is_some() {
            for parameter in request
                .families
                .iter()
                .flat_map(|family| &family.parameters)
            {
                for choice in &parameter.choices {
                    if parameter.is_type {
                        all.push(Lookup::Type(choice.clone()));
                    } else if literal(choice).is_none() {
                        all.push(Lookup::Constant(choice.clone()));
                    }
                }
            }
        }
        let all = text::unique(all);
        Self {
            all,
            constant_count,
        }
    }

    /// Those that a source may be able to answer, with their numbers.
    pub fn for_source(&self, source: &Source) -> Vec<(usize, Lookup)> {
        let mut lookups: Vec<_> = self.all.iter().cloned().enumerate().collect();
        if source.instances.is_empty() {
            lookups.truncate(self.constant_count);
        }
        lookups
    }

    pub fn add_answers(
        &self,
        request: &Request,
        jobs: &[Job<'_>],
        described: &mut Described,
    ) -> Result<()> {
        // A source that was not described may have any name.
        let knows_all = described.incomplete.is_empty() && described.failed.is_empty();
        for name in &request.constants {
            let by_module = self.answers(&Lookup::Constant(name.clone()), jobs)?;
            if by_module.is_empty() && knows_all {
                return Err(no_such_constant(name, jobs));
            }
            for (module, constant) in by_module {
                refuse_mapped(name, &constant, &described.signatures)?;
                if described
                    .signatures
                    .structs
                    .scalar_of(&constant.kind)
                    .is_none()
                {
                    let problem =
                        format!("constant(): `{name}` is not a number, a `bool` or an enum");
                    return Err(Error::input(problem).help("name one of its fields or elements"));
                }
                described
                    .signatures
                    .constants
                    .insert((module, name.clone()), constant);
            }
        }
        // Instances are numbered as in `Request::all_instances`: the single ones, and then each family's.
        let mut first_number = request.instances.len();
        for family in &request.families {
            first_number += self.add_family(family, first_number, jobs, described)?;
        }
        for (name, _) in &request.mapped_types {
            if knows_all {
                require_mapped(name, "kernel or variable", &described.signatures)?;
            }
        }
        Ok(())
    }

    /// `first_number` is that of the family's first instance. Returns how many it has.
    fn add_family(
        &self,
        family: &Family,
        first_number: usize,
        jobs: &[Job<'_>],
        described: &mut Described,
    ) -> Result<usize> {
        let mut empty = FamilySignature::default();
        for parameter in &family.parameters {
            if parameter.is_type {
                empty.type_names.push(parameter.name.clone());
            } else {
                empty.value_names.push(parameter.name.clone());
            }
        }
        let combinations = family.combinations()?;
        for (number, module, symbol) in &described.instances {
            let index = number.checked_sub(first_number);
            let Some(choices) = index.and_then(|index| combinations.get(index)) else {
                continue;
            };
            let mut member = Member {
                symbol: symbol.clone(),
                types: Vec::new(),
                values: Vec::new(),
            };
            for (parameter, &choice) in family.parameters.iter().zip(choices) {
                let about = |error: Error| error.about(format!("the family `{}`", family.name));
                if parameter.is_type {
                    member
                        .types
                        .push(self.type_in(module, choice, jobs).map_err(about)?);
                } else {
                    let value = self.value_in(module, choice, jobs, &described.signatures);
                    member.values.push(value.map_err(about)?);
                }
            }
            let key = (module.clone(), family.name.clone());
            let known = described
                .signatures
                .families
                .entry(key)
                .or_insert(empty.clone());
            known.members.push(member);
        }
        Ok(combinations.len())
    }

    fn type_in(&self, module: &str, name: &str, jobs: &[Job<'_>]) -> Result<Type> {
        let answer = self
            .answers(&Lookup::Type(name.into()), jobs)?
            .remove(module);
        // A type is answered by a variable that points to it.
        match answer.map(|answer| answer.kind) {
            Some(Type::Pointer {
                target: Some(target),
                ..
            }) => Ok(*target),
            _ => Err(
                Error::input(format!("`{name}` is no type that Rust has")).help(
                    "define it if it is only declared, or give it a Rust type with `map_type`. If it is a value, give it to `values`",
                ),
            ),
        }
    }

    fn value_in(
        &self,
        module: &str,
        text: &str,
        jobs: &[Job<'_>],
        signatures: &Signatures,
    ) -> Result<Constant> {
        let value = match literal(text) {
            Some(value) => Some(value),
            None => self
                .answers(&Lookup::Constant(text.into()), jobs)?
                .remove(module),
        };
        if let Some(value) = &value {
            refuse_mapped(text, value, signatures)?;
        }
        let is_whole = |value: &Constant| {
            let scalar = signatures.structs.scalar_of(&value.kind);
            scalar.is_some_and(|scalar| !matches!(scalar, "f16" | "bf16" | "f32" | "f64"))
        };
        value.filter(is_whole).ok_or_else(|| {
            Error::input(format!(
                "`{text}` is not an integer, a `bool` or an enumerator"
            ))
            .help("if it is a type, give it to `types`")
        })
    }

    /// The answer of each module that has one. Rust gets one, so all of a module's compiles must agree.
    fn answers(&self, lookup: &Lookup, jobs: &[Job<'_>]) -> Result<BTreeMap<String, Constant>> {
        let Some(number) = self.all.iter().position(|own| own == lookup) else {
            return Ok(BTreeMap::new());
        };
        // A report files an answer under no module, with the lookup's number for a name.
        let key = (String::new(), number.to_string());
        let mut first = BTreeMap::new();
        for job in jobs {
            let Some(answer) = job
                .report
                .as_ref()
                .and_then(|report| report.signatures.constants.get(&key))
            else {
                continue;
            };
            let (earlier_job, earlier) = *first.entry(&job.source.module).or_insert((job, answer));
            if earlier != answer {
                return Err(disagreement(lookup, (earlier_job, earlier), (job, answer)));
            }
        }
        let answers = first
            .into_iter()
            .map(|(module, (_, answer))| (module.clone(), answer.clone()));
        Ok(answers.collect())
    }
}

/// A value that needs no compiler. C++ reads a number that starts with 0 as octal.
fn literal(text: &str) -> Option<Constant> {
    if let Ok(value) = text.parse::<bool>() {
        let kind = Type::Scalar("bool");
        return Some(Constant {
            kind,
            value: value.into(),
        });
    }
    let value = text
        .parse::<i128>()
        .ok()
        .filter(|value| value.to_string() == text)?;
    let kind = Type::Scalar("i128");
    Some(Constant { kind, value })
}

fn disagreement(
    lookup: &Lookup,
    one: (&Job<'_>, &Constant),
    other: (&Job<'_>, &Constant),
) -> Error {
    let (Lookup::Constant(name) | Lookup::Type(name) | Lookup::Function(name)) = lookup;
    if one.0.source.index != other.0.source.index {
        let module = &one.0.source.module;
        return Error::input(format!(
            "`{name}` differs between the sources of the module `{module}`"
        ))
        .help("define it once, in a header");
    }
    let mut error = Error::input(format!("`{name}` differs between architectures"));
    if one.1.kind == other.1.kind {
        let [first, second] =
            [one, other].map(|(job, constant)| format!("{} on {}", shown(constant), job.arch));
        error = error.detail(format!("It is {first}, and {second}."));
    } else {
        error = error.detail(format!(
            "It has one type on {}, and another on {}.",
            one.0.arch, other.0.arch
        ));
    }
    error.help("one Rust constant serves every architecture that a user may build: keep the value in a `__device__` variable, and `get` it")
}

fn shown(constant: &Constant) -> String {
    match constant.kind {
        Type::Scalar("f32") => f32::from_bits(constant.value as u32).to_string(),
        Type::Scalar("f64") => f64::from_bits(constant.value as u64).to_string(),
        _ => constant.value.to_string(),
    }
}

fn no_such_constant(name: &str, jobs: &[Job<'_>]) -> Error {
    let files: BTreeSet<_> = jobs.iter().flat_map(|job| &job.users_files).collect();
    let code: String = files
        .into_iter()
        .map(|file| without_prose(&read_source(file)))
        .collect();
    let words: BTreeSet<_> = code
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| text::is_identifier(word))
        .collect();
    let last_part = name.rsplit("::").next().unwrap_or(name);
    let help = if words.contains(last_part) {
        "write it with its namespaces. It must be known at the end of a source, when that is compiled".into()
    } else {
        format!(
            "the nearest are: {}",
            text::nearest(last_part, words).join(", ")
        )
    };
    Error::input(format!("constant(): no source has a constant `{name}`")).help(help)
}

/// We know nothing of the user's own type, and so can neither write nor compare a value of it.
fn refuse_mapped(name: &str, constant: &Constant, signatures: &Signatures) -> Result<()> {
    if let Type::Struct(key) = &constant.kind
        && let Some(found) = signatures.structs.0.get(key)
        && found.body == Body::Mapped
    {
        let problem = format!(
            "`{name}` is a `{}`, which `map_type` gives a type of yours",
            found.name
        );
        return Err(Error::input(problem).help(
            "do without that `map_type`, since a constant of such a type cannot be generated",
        ));
    }
    Ok(())
}

/// `users` says what could use the type, for the error.
pub(super) fn require_mapped(name: &str, users: &str, signatures: &Signatures) -> Result<()> {
    let mut names = Vec::new();
    for found in signatures.structs.0.values() {
        if matches!(found.body, Body::Mapped | Body::Opaque) && found.name == name {
            return Ok(());
        }
        if !found.name.is_empty() {
            names.push(found.name.as_str());
        }
    }
    // What uses the type may have been left out for it, and the user needs that reason.
    let left_out = left_out_warning(signatures);
    if left_out.contains(&format!("`{name}`")) {
        let problem = format!("map_type(): `{name}` cannot be mapped");
        return Err(Error::input(problem).detail(left_out));
    }
    let problem = format!("map_type(): no {users} uses a type `{name}`");
    let nearest = text::nearest(name, names);
    if nearest.is_empty() {
        return Err(
            Error::input(problem).help("write it with its namespaces, or leave the call out")
        );
    }
    Err(Error::input(problem).help(format!("the nearest are: {}", nearest.join(", "))))
}
