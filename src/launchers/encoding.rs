//! Signatures as a [record](crate::util::record). Users check it in, so a line that was ever released keeps its meaning.

use std::collections::BTreeMap;

use super::signatures::{Param, Signature, Signatures};
use super::types::{Field, MAX_DEPTH, Struct, Type};
use crate::product::symbols;
use crate::util::record::{self, Writer};

const FORMAT: &str = "kernelsmith-signatures";
const VERSION: &str = "1";

/// Words from the outside in, as in `const-pointer array 4 f32`. A struct goes by its number in the file.
fn spell(kind: &Type, structs: &[String]) -> String {
    match kind {
        Type::Scalar(name) => (*name).into(),
        Type::Pointer { target, is_const } => {
            let target = target
                .as_ref()
                .map_or("void".into(), |target| spell(target, structs));
            format!("{}pointer {target}", if *is_const { "const-" } else { "" })
        }
        Type::Array(item, count) => format!("array {count} {}", spell(item, structs)),
        Type::Struct(key) => format!(
            "struct {}",
            structs
                .iter()
                .position(|known| known == key)
                .unwrap_or_default()
        ),
    }
}

fn read_type(words: &[&str], structs: &[Type]) -> Option<Type> {
    match *words {
        _ if words.len() > 2 * MAX_DEPTH => None,
        [name] => Type::scalar(name).ok(),
        ["struct", number] => structs.get(number.parse::<usize>().ok()?).cloned(),
        ["array", count, ref item @ ..] => Some(Type::Array(
            Box::new(read_type(item, structs)?),
            count.parse().ok()?,
        )),
        [pointer @ ("pointer" | "const-pointer"), ref target @ ..] => Some(Type::Pointer {
            target: if target == ["void"] {
                None
            } else {
                Some(Box::new(read_type(target, structs)?))
            },
            is_const: pointer != "pointer",
        }),
        _ => None,
    }
}

impl Signatures {
    /// The structs that the kernels use, each after those that it needs.
    pub(super) fn used_structs(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for param in self
            .kernels
            .values()
            .flat_map(|signature| signature.params.iter().flatten())
        {
            self.structs.collect(&param.kind, &mut keys);
        }
        keys
    }

    pub fn to_text(&self) -> String {
        let (mut writer, keys) = (Writer::default(), self.used_structs());
        writer.line(&[FORMAT, VERSION]);
        writer.comment(
            "Written by `KERNELSMITH_PREBUILT=update cargo build`. Do not edit or merge by hand.",
        );
        for found in keys.iter().filter_map(|key| self.structs.0.get(key)) {
            let mut fields = vec![
                found.name.clone(),
                found.size.to_string(),
                found.align.to_string(),
            ];
            for field in &found.fields {
                fields.extend([
                    field.name.clone(),
                    field.offset.to_string(),
                    spell(&field.kind, &keys),
                ]);
            }
            writer.list(&["struct"], &fields);
        }
        for ((module, symbol), signature) in &self.kernels {
            writer.list(&["kernel", module, symbol], &signature.names);
            match &signature.params {
                Ok(params) => params.iter().for_each(|param| {
                    writer.line(&["param", &param.name, &spell(&param.kind, &keys)])
                }),
                Err(reason) => writer.line(&["left-out", reason]),
            }
        }
        writer.seal()
    }

    /// `None` if the text is damaged, or of a later version.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut parsed, mut structs, mut kernels) = (Self::default(), Vec::new(), Vec::new());
        let kind =
            |text: &str, structs: &[Type]| read_type(&text.split(' ').collect::<Vec<_>>(), structs);
        record::read(text, |line| {
            match *line {
                [FORMAT, VERSION] => {}
                ["struct", name, size, align, ref rest @ ..] => {
                    let field = |parts: &[&str]| {
                        Some(Field {
                            name: parts[0].into(),
                            offset: parts.get(1)?.parse().ok()?,
                            kind: kind(parts.get(2)?, &structs)?,
                        })
                    };
                    let fields = rest.chunks(3).map(field).collect::<Option<_>>()?;
                    structs.push(
                        parsed
                            .structs
                            .add(Struct {
                                name: name.into(),
                                size: size.parse().ok()?,
                                align: align.parse().ok()?,
                                fields,
                            })
                            .ok()?,
                    );
                }
                ["kernel", module, symbol, ref names @ ..] => {
                    // A stored file may hold the compiler's IDs.
                    let names = names.iter().map(|name| symbols::readable(name)).collect();
                    kernels.push((
                        (module.to_owned(), symbols::stable(symbol)),
                        Signature {
                            names,
                            params: Ok(Vec::new()),
                        },
                    ));
                }
                ["param", name, text] => kernels.last_mut()?.1.params.as_mut().ok()?.push(Param {
                    name: name.into(),
                    kind: kind(text, &structs)?,
                }),
                ["left-out", reason] => kernels.last_mut()?.1.params = Err(reason.into()),
                _ => return None,
            }
            Some(())
        })?;
        parsed.kernels = BTreeMap::from_iter(kernels);
        text.contains(FORMAT).then_some(parsed)
    }
}
