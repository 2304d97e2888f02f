//! Signatures as a [record](crate::util::record). Users check it in, so a line that was ever released keeps its meaning.
//!
//! A type is words from the outside in, as in `const-pointer array 4 f32`. Each line `struct`, `enum`, `mapped`,
//! `opaque` and `callback` defines a type, to which later lines refer as `struct NUMBER`.

use std::collections::{BTreeMap, HashMap};

use super::signatures::{Constant, FamilySignature, Key, Member, Signature, Signatures, Variable};
use super::types::{Body, Field, MAX_DEPTH, Param, Prototype, Struct, Type};
use crate::product::symbols;
use crate::util::record::{self, Writer};

const FORMAT: &str = "kernelsmith-signatures";
const VERSION: &str = "2";

impl Signatures {
    pub fn to_text(&self) -> String {
        let mut encoder = Encoder::default();
        let version = if self.is_version_1 { "1" } else { VERSION };
        encoder.writer.line(&[FORMAT, version]);
        encoder.writer.comment(
            "Written by `KERNELSMITH_PREBUILT=update cargo build`. Do not edit or merge by hand.",
        );
        for (number, key) in self.used_structs().into_iter().enumerate() {
            if let Some(found) = self.structs.0.get(&key) {
                encoder.define(found);
            }
            encoder.numbers.insert(key, number);
        }
        for (key, signature) in &self.kernels {
            encoder.kernel(key, signature);
        }
        for (key, variable) in &self.variables {
            encoder.variable(key, variable);
        }
        for ((module, name), constant) in &self.constants {
            let fields = encoder.constant(constant);
            encoder.writer.list(&["constant", module, name], &fields);
        }
        for (key, family) in &self.families {
            encoder.family(key, family);
        }
        for (name, function) in &self.functions {
            encoder.function(name, function);
        }
        encoder.writer.seal()
    }

    /// `None` if the text is damaged, or of a later version.
    pub fn parse(text: &str) -> Option<Self> {
        Decoder::default().read(text)
    }

    /// The same, with each enum as its integer.
    pub fn without_enums(&self) -> Option<Self> {
        let decoder = Decoder {
            enums_are_integers: true,
            ..Decoder::default()
        };
        decoder.read(&self.to_text())
    }

    /// What version 1 of the format holds of these, for comparing with a file of that version.
    pub fn as_version_1(&self) -> Option<Self> {
        let plain = self.without_enums()?;
        let mut kernels = BTreeMap::new();
        for (key, signature) in plain.kernels {
            kernels.insert(key, Signature::new(signature.names, signature.params));
        }
        Some(Self {
            structs: plain.structs,
            kernels,
            is_version_1: true,
            ..Self::default()
        })
    }
}

#[derive(Default)]
struct Encoder {
    writer: Writer,
    /// Of each type that has been defined, by its key.
    numbers: HashMap<String, usize>,
}

impl Encoder {
    fn spell(&self, kind: &Type) -> String {
        match kind {
            Type::Scalar(name) => (*name).into(),
            Type::Pointer { target, is_const } => {
                let pointer = if *is_const {
                    "const-pointer"
                } else {
                    "pointer"
                };
                match target {
                    Some(target) => format!("{pointer} {}", self.spell(target)),
                    None => format!("{pointer} void"),
                }
            }
            Type::Array(item, count) => format!("array {count} {}", self.spell(item)),
            Type::Struct(key) => format!("struct {}", self.numbers.get(key).unwrap_or(&0)),
        }
    }

    fn define(&mut self, found: &Struct) {
        let mut fields = vec![
            found.name.clone(),
            found.size.to_string(),
            found.align.to_string(),
        ];
        let word = match &found.body {
            Body::Fields(members) => {
                for member in members {
                    fields.extend([
                        member.name.clone(),
                        member.offset.to_string(),
                        self.spell(&member.kind),
                    ]);
                }
                "struct"
            }
            Body::Enum {
                integer,
                enumerators,
            } => {
                fields.push(integer.to_string());
                for (name, value) in enumerators {
                    fields.extend([name.clone(), value.to_string()]);
                }
                "enum"
            }
            Body::Mapped => "mapped",
            Body::Opaque => "opaque",
            Body::Callback(prototype) => {
                fields.extend(self.prototype(prototype));
                "callback"
            }
        };
        self.writer.list(&[word], &fields);
    }

    fn kernel(&mut self, (module, symbol): &Key, signature: &Signature) {
        self.writer
            .list(&["kernel", module, symbol], &signature.names);
        for line in &signature.comment {
            self.writer.line(&["comment", line]);
        }
        if let Some(threads) = signature.max_threads {
            self.writer.line(&["max-threads", &threads.to_string()]);
        }
        match &signature.params {
            Ok(params) => {
                for param in params {
                    let kind = self.spell(&param.kind);
                    self.writer.line(&["param", &param.name, &kind]);
                }
            }
            Err(reason) => self.writer.line(&["left-out", reason]),
        }
    }

    fn function(&mut self, name: &str, function: &Result<Prototype, String>) {
        match function {
            Ok(prototype) => {
                let fields = self.prototype(prototype);
                self.writer.list(&["function", name], &fields);
            }
            Err(reason) => self.writer.line(&["left-out-function", name, reason]),
        }
    }

    /// The result, each parameter's name and type, and `...` if it is variadic.
    fn prototype(&self, prototype: &Prototype) -> Vec<String> {
        let mut fields = vec![match &prototype.result {
            Some(result) => self.spell(result),
            None => "void".into(),
        }];
        for param in &prototype.params {
            fields.extend([param.name.clone(), self.spell(&param.kind)]);
        }
        if prototype.is_variadic {
            fields.push("...".into());
        }
        fields
    }

    fn variable(&mut self, (module, symbol): &Key, variable: &Variable) {
        let (access, text) = match &variable.kind {
            Ok(kind) if variable.is_const => ("const", self.spell(kind)),
            Ok(kind) => ("mutable", self.spell(kind)),
            Err(reason) => ("left-out", reason.clone()),
        };
        self.writer
            .line(&["variable", module, symbol, &variable.name, access, &text]);
    }

    fn constant(&self, constant: &Constant) -> [String; 2] {
        [self.spell(&constant.kind), constant.value.to_string()]
    }

    fn family(&mut self, (module, name): &Key, family: &FamilySignature) {
        let names = [family.type_names.join(" "), family.value_names.join(" ")];
        self.writer.list(&["family", module, name], &names);
        for member in &family.members {
            let mut fields: Vec<_> = member.types.iter().map(|kind| self.spell(kind)).collect();
            for value in &member.values {
                fields.extend(self.constant(value));
            }
            self.writer.list(&["member", &member.symbol], &fields);
        }
    }
}

#[derive(Default)]
struct Decoder {
    enums_are_integers: bool,
    has_version: bool,
    parsed: Signatures,
    /// By their numbers.
    defined: Vec<Type>,
    /// The kernel or the family that the lines before have started.
    current: Key,
}

impl Decoder {
    fn read(mut self, text: &str) -> Option<Signatures> {
        record::read(text, |line| self.line(line))?;
        self.has_version.then_some(self.parsed)
    }

    fn line(&mut self, line: &[&str]) -> Option<()> {
        match *line {
            [FORMAT, version @ ("1" | VERSION)] => {
                self.has_version = true;
                self.parsed.is_version_1 = version == "1";
            }
            [
                word @ ("struct" | "enum" | "mapped" | "opaque" | "callback"),
                name,
                size,
                align,
                ref rest @ ..,
            ] => {
                let new = Struct {
                    name: name.into(),
                    size: size.parse().ok()?,
                    align: align.parse().ok()?,
                    body: self.body(word, rest)?,
                };
                let kind = match new.body {
                    Body::Enum { integer, .. } if self.enums_are_integers => Type::Scalar(integer),
                    _ => self.parsed.structs.add(new).ok()?,
                };
                self.defined.push(kind);
            }
            ["kernel", module, symbol, ref names @ ..] => {
                // A stored file may hold the compiler's IDs.
                let names = names.iter().map(|name| symbols::readable(name)).collect();
                self.current = (module.into(), symbols::stable(symbol));
                let signature = Signature::new(names, Ok(Vec::new()));
                self.parsed.kernels.insert(self.current.clone(), signature);
            }
            ["comment", text] => self.kernel()?.comment.push(text.into()),
            ["max-threads", threads] => self.kernel()?.max_threads = Some(threads.parse().ok()?),
            ["param", name, kind] => {
                let kind = self.kind(kind)?;
                let name = name.into();
                self.kernel()?
                    .params
                    .as_mut()
                    .ok()?
                    .push(Param { name, kind });
            }
            ["left-out", reason] => self.kernel()?.params = Err(reason.into()),
            ["variable", module, symbol, name, access, text] => {
                let kind = match access {
                    "const" | "mutable" => Ok(self.kind(text)?),
                    "left-out" => Err(text.into()),
                    _ => return None,
                };
                let variable = Variable {
                    name: name.into(),
                    kind,
                    is_const: access == "const",
                };
                self.parsed
                    .variables
                    .insert((module.into(), symbol.into()), variable);
            }
            ["constant", module, name, ref fields @ ..] => {
                let constant = self.constant(fields)?;
                self.parsed
                    .constants
                    .insert((module.into(), name.into()), constant);
            }
            ["family", module, name, type_names, value_names] => {
                let family = FamilySignature {
                    type_names: type_names.split_whitespace().map(String::from).collect(),
                    value_names: value_names.split_whitespace().map(String::from).collect(),
                    members: Vec::new(),
                };
                self.current = (module.into(), name.into());
                self.parsed.families.insert(self.current.clone(), family);
            }
            ["member", symbol, ref fields @ ..] => self.member(symbol, fields)?,
            ["function", name, ref fields @ ..] => {
                let prototype = self.prototype(fields)?;
                self.parsed.functions.insert(name.into(), Ok(prototype));
            }
            ["left-out-function", name, reason] => {
                self.parsed
                    .functions
                    .insert(name.into(), Err(reason.into()));
            }
            _ => return None,
        }
        Some(())
    }

    fn kernel(&mut self) -> Option<&mut Signature> {
        self.parsed.kernels.get_mut(&self.current)
    }

    fn body(&self, word: &str, fields: &[&str]) -> Option<Body> {
        match (word, fields) {
            ("mapped", []) => Some(Body::Mapped),
            ("opaque", []) => Some(Body::Opaque),
            ("callback", _) => self.prototype(fields).map(Body::Callback),
            ("enum", [integer, pairs @ ..]) => {
                let Ok(Type::Scalar(integer)) = Type::scalar(integer) else {
                    return None;
                };
                let mut enumerators = Vec::new();
                for pair in pairs.chunks(2) {
                    let [name, value] = pair else { return None };
                    enumerators.push((name.to_string(), value.parse().ok()?));
                }
                Some(Body::Enum {
                    integer,
                    enumerators,
                })
            }
            ("struct", _) => {
                let mut members = Vec::new();
                for triple in fields.chunks(3) {
                    let [name, offset, kind] = triple else {
                        return None;
                    };
                    members.push(Field {
                        name: name.to_string(),
                        offset: offset.parse().ok()?,
                        kind: self.kind(kind)?,
                    });
                }
                Some(Body::Fields(members))
            }
            _ => None,
        }
    }

    fn prototype(&self, fields: &[&str]) -> Option<Prototype> {
        let (&result, rest) = fields.split_first()?;
        let mut prototype = Prototype {
            params: Vec::new(),
            result: None,
            is_variadic: false,
        };
        if result != "void" {
            prototype.result = Some(self.kind(result)?);
        }
        for pair in rest.chunks(2) {
            match *pair {
                [name, kind] => prototype.params.push(Param {
                    name: name.into(),
                    kind: self.kind(kind)?,
                }),
                ["..."] => prototype.is_variadic = true,
                _ => return None,
            }
        }
        Some(prototype)
    }

    fn constant(&self, fields: &[&str]) -> Option<Constant> {
        let [kind, value] = fields else { return None };
        Some(Constant {
            kind: self.kind(kind)?,
            value: value.parse().ok()?,
        })
    }

    fn member(&mut self, symbol: &str, fields: &[&str]) -> Option<()> {
        let family = self.parsed.families.get(&self.current)?;
        let (types, values) = fields.split_at_checked(family.type_names.len())?;
        if values.len() != 2 * family.value_names.len() {
            return None;
        }
        let member = Member {
            symbol: symbol.into(),
            types: types
                .iter()
                .map(|kind| self.kind(kind))
                .collect::<Option<_>>()?,
            values: values
                .chunks(2)
                .map(|pair| self.constant(pair))
                .collect::<Option<_>>()?,
        };
        self.parsed
            .families
            .get_mut(&self.current)?
            .members
            .push(member);
        Some(())
    }

    fn kind(&self, text: &str) -> Option<Type> {
        let words: Vec<_> = text.split(' ').collect();
        if words.len() > 2 * MAX_DEPTH {
            return None;
        }
        self.kind_in(&words)
    }

    fn kind_in(&self, words: &[&str]) -> Option<Type> {
        match *words {
            [name] => Type::scalar(name).ok(),
            ["struct", number] => self.defined.get(number.parse::<usize>().ok()?).cloned(),
            ["array", count, ref item @ ..] => Some(Type::Array(
                Box::new(self.kind_in(item)?),
                count.parse().ok()?,
            )),
            [pointer @ ("pointer" | "const-pointer"), ref rest @ ..] => {
                let mut target = None;
                if rest != ["void"] {
                    target = Some(Box::new(self.kind_in(rest)?));
                }
                let is_const = pointer == "const-pointer";
                Some(Type::Pointer { target, is_const })
            }
            _ => None,
        }
    }
}
