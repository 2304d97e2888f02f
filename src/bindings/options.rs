//! The user's rules in bindgen's terms. None of its types is public here, so that its version can change.

use bindgen::Builder;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Block,
    Opaque,
    RustEnum,
    NewtypeEnum,
    FlagsEnum,
    Derive,
}

type Switch = fn(Builder) -> Builder;

/// Each trait that can be asked for, and what has bindgen derive it together with its supertraits.
const TRAITS: [(&str, Switch); 5] = [
    ("PartialEq", |builder| builder.derive_partialeq(true)),
    ("Eq", |builder| builder.derive_eq(true)),
    ("PartialOrd", |builder| {
        builder.derive_partialeq(true).derive_partialord(true)
    }),
    ("Ord", |builder| {
        builder
            .derive_eq(true)
            .derive_partialord(true)
            .derive_ord(true)
    }),
    ("Hash", |builder| builder.derive_hash(true)),
];
const ALWAYS_DERIVED: [&str; 4] = ["Clone", "Copy", "Debug", "Default"];

/// Refuses a `derive` that bindgen has no switch for.
pub(super) fn check(rules: &[(Rule, String)]) -> Result<()> {
    let known = TRAITS.map(|(name, _)| name);
    for (rule, name) in rules {
        let name = name.as_str();
        if *rule == Rule::Derive && !known.contains(&name) && !ALWAYS_DERIVED.contains(&name) {
            let headline = format!("derive(): `{name}` cannot be derived for bindings");
            return Err(Error::input(headline).help(format!("name one of {}", known.join(", "))));
        }
    }
    Ok(())
}

/// `text` is a regular expression, or for [`Rule::Derive`] a trait's name.
pub(super) fn apply(builder: Builder, rule: Rule, text: &str) -> Builder {
    match rule {
        Rule::Block => builder.blocklist_item(text),
        Rule::Opaque => builder.opaque_type(text),
        Rule::RustEnum => builder.rustified_enum(text),
        Rule::NewtypeEnum => builder.newtype_enum(text),
        Rule::FlagsEnum => builder.bitfield_enum(text),
        Rule::Derive => match TRAITS.iter().find(|(name, _)| *name == text) {
            Some((_, switch_on)) => switch_on(builder),
            // It is always derived.
            None => builder,
        },
    }
}
