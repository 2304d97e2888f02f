//! One type for a file that a CUDA and an AMD builder both compile with `Launchers::Driver`.
//!
//! The AMD module joins the CUDA module, its twin, whose names and types the methods then have. Whatever both have is
//! compared first.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::layouts::Layouts;
use super::signatures::{Key, Signature, Signatures, of_module};
use super::types::{Body, Type};
use super::wanted::Wanted;
use crate::util::fs;
use crate::{Error, Result};

/// Returns warnings for the user.
pub(crate) fn join_twins(all: &mut [Wanted]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let for_driver = all.iter_mut().filter(|wanted| wanted.is_for_driver());
    let (mut for_amd, mut for_cuda): (Vec<_>, Vec<_>) =
        for_driver.partition(|wanted| wanted.origin.is_amd);
    for cuda in &mut for_cuda {
        for module in cuda.modules.clone() {
            for amd in &mut for_amd {
                if let Some(twin) = twin_of(cuda, &module, amd)? {
                    warnings.extend(join(cuda, &module, amd, &twin)?);
                    break;
                }
            }
        }
    }
    Ok(warnings)
}

/// The module of `amd` that has the same sources.
fn twin_of(cuda: &Wanted, module: &str, amd: &Wanted) -> Result<Option<String>> {
    let sources = |wanted: &Wanted, module: &str| -> BTreeSet<PathBuf> {
        let files = wanted.origin.sources.get(module).into_iter().flatten();
        files.map(|file| fs::resolved(file)).collect()
    };
    let of_cuda = sources(cuda, module);
    for twin in &amd.modules {
        let of_amd = sources(amd, twin);
        let Some(common) = of_amd.intersection(&of_cuda).next() else {
            continue;
        };
        if of_amd == of_cuda {
            return Ok(Some(twin.clone()));
        }
        let headline = format!(
            "`{}` and `{}` both compile {}, but link it with different files",
            cuda.builder,
            amd.builder,
            fs::file_name(common)
        );
        return Err(Error::input(headline).help(
            "call `module_per_file(true)` on the AMD builder, or give both the same files and the CUDA builder `device_link(true)`",
        ));
    }
    Ok(None)
}

fn join(cuda: &mut Wanted, module: &str, amd: &mut Wanted, twin: &str) -> Result<Vec<String>> {
    let mut joining = Joining {
        cuda,
        module,
        amd,
        twin,
        warnings: Vec::new(),
    };
    let symbols = joining.add_kernels();
    joining.add_families(&symbols);
    joining.add_variables();
    joining.add_constants()?;
    let warnings = joining.warnings;

    cuda.origin.amd_twins.insert(module.into(), twin.into());
    cuda.mapped_types.extend_from_slice(&amd.mapped_types);
    cuda.instance_names.extend_from_slice(&amd.instance_names);
    amd.modules.retain(|own| own != twin);
    let whole = std::mem::take(&mut amd.signatures);
    amd.signatures.add_missing(&whole, |own| own != twin);
    Ok(warnings)
}

struct Joining<'a> {
    cuda: &'a mut Wanted,
    module: &'a str,
    amd: &'a Wanted,
    twin: &'a str,
    warnings: Vec<String>,
}

impl<'a> Joining<'a> {
    fn key(&self, name: &str) -> Key {
        (self.module.into(), name.into())
    }

    fn layouts(&self) -> Layouts<'_> {
        Layouts {
            cuda: &self.cuda.signatures.structs,
            amd: &self.amd.signatures.structs,
        }
    }

    /// Has the entry `joined` look for AMD's `symbol` too.
    fn add_symbols(&mut self, joined: &str, symbol: &str) {
        let in_objects = self.amd.symbols_of(self.twin, symbol);
        let known = self.cuda.symbols.entry(self.key(joined)).or_default();
        known.extend_from_slice(in_objects);
    }

    /// Returns the symbol under which each of AMD's kernels is now filed.
    fn add_kernels(&mut self) -> BTreeMap<&'a str, String> {
        let kernels = of_module(&self.amd.signatures.kernels, self.twin);
        // All are looked for before any is added, so that none is taken for another of AMD's.
        let mut symbols = BTreeMap::new();
        for &(symbol, signature) in &kernels {
            symbols.insert(
                symbol,
                self.same_kernel(symbol, signature)
                    .unwrap_or(symbol)
                    .to_owned(),
            );
        }
        for (symbol, signature) in kernels {
            let key = self.key(&symbols[symbol]);
            self.add_symbols(&key.1, symbol);
            let joined = match self.cuda.signatures.kernels.get(&key) {
                Some(known) => self.checked(symbol, known.clone(), signature),
                None => {
                    let mut own = signature.clone();
                    for param in own.params.iter_mut().flatten() {
                        self.adopt(&mut param.kind);
                    }
                    own
                }
            };
            self.cuda.signatures.kernels.insert(key, joined);
        }
        symbols
    }

    /// A symbol holds the names of the parameters' types, and those of HIP's own headers differ from CUDA's.
    fn same_kernel(&self, symbol: &str, signature: &Signature) -> Option<&str> {
        let signatures = &self.cuda.signatures;
        if let Some(((_, same), _)) = signatures.kernels.get_key_value(&self.key(symbol)) {
            return Some(same);
        }
        for (name, family) in of_module(&self.amd.signatures.families, self.twin) {
            if let Some(member) = family.members.iter().find(|own| own.symbol == symbol)
                && let Some(known) = signatures.families.get(&self.key(name))
            {
                let mut members = known.members.iter();
                return Some(
                    &members
                        .find(|own| self.layouts().same_arguments(own, member))?
                        .symbol,
                );
            }
        }
        // Otherwise the name must be that of just one kernel on each side.
        let name = signature.names.first()?;
        match (
            &named(signatures, self.module, name)[..],
            &named(&self.amd.signatures, self.twin, name)[..],
        ) {
            ([same], [_]) => Some(same),
            _ => None,
        }
    }

    /// CUDA's kernel, with no launcher unless AMD's takes the same arguments.
    fn checked(&mut self, symbol: &str, mut known: Signature, of_amd: &Signature) -> Signature {
        known.max_threads = known
            .max_threads
            .into_iter()
            .chain(of_amd.max_threads)
            .min();
        match (&known.params, &of_amd.params) {
            (Ok(params), Ok(others)) => {
                if let Some(reason) = self.layouts().describe_difference(params, others) {
                    let name = known.names.last().map_or(symbol, String::as_str);
                    self.warnings
                        .push(format!("`{name}` has no launcher, since {reason}"));
                    known.params = Err(reason);
                }
            }
            (Ok(_), Err(reason)) => known.params = Err(format!("on AMD {reason}")),
            (Err(_), _) => {}
        }
        known
    }

    fn add_families(&mut self, symbols: &BTreeMap<&str, String>) {
        for (name, family) in of_module(&self.amd.signatures.families, self.twin) {
            let mut joined = family.clone();
            for member in &mut joined.members {
                if let Some(symbol) = symbols.get(member.symbol.as_str()) {
                    member.symbol.clone_from(symbol);
                }
                let values = member.values.iter_mut().map(|value| &mut value.kind);
                for kind in member.types.iter_mut().chain(values) {
                    self.adopt(kind);
                }
            }
            let key = self.key(name);
            let known = self
                .cuda
                .signatures
                .families
                .entry(key)
                .or_insert(joined.clone());
            // One builder may have instances that the other leaves out.
            if known.type_names == joined.type_names && known.value_names == joined.value_names {
                let present: BTreeSet<_> =
                    known.members.iter().map(|own| own.symbol.clone()).collect();
                joined
                    .members
                    .retain(|member| !present.contains(&member.symbol));
                known.members.extend(joined.members);
            }
        }
    }

    fn add_variables(&mut self) {
        for (symbol, variable) in of_module(&self.amd.signatures.variables, self.twin) {
            let known = of_module(&self.cuda.signatures.variables, self.module);
            let same = known.into_iter().find(|(_, own)| own.name == variable.name);
            let key = self.key(same.map_or(symbol, |(symbol, _)| symbol));
            let mut joined = same.map_or(variable, |(_, own)| own).clone();
            joined.is_const |= variable.is_const;
            if same.is_none() {
                if let Ok(kind) = &mut joined.kind {
                    self.adopt(kind);
                }
            } else if variable.kind.is_err() {
                // As for one that is local to its file. CUDA keeps its handle, which then finds nothing on AMD.
                continue;
            } else if let (Ok(kind), Ok(other)) = (&joined.kind, &variable.kind)
                && !self.layouts().agree(kind, other)
            {
                let reason = "its type differs between CUDA and AMD";
                self.warnings
                    .push(format!("`{}` has no handle, since {reason}", variable.name));
                joined.kind = Err(reason.into());
            }
            self.add_symbols(&key.1, symbol);
            self.cuda.signatures.variables.insert(key, joined);
        }
    }

    fn add_constants(&mut self) -> Result<()> {
        for (name, constant) in of_module(&self.amd.signatures.constants, self.twin) {
            let key = self.key(name);
            let Some(known) = self.cuda.signatures.constants.get(&key) else {
                let mut own = constant.clone();
                self.adopt(&mut own.kind);
                self.cuda.signatures.constants.insert(key, own);
                continue;
            };
            if !self.layouts().same_constant(known, constant) {
                let headline = format!(
                    "the constant `{name}` differs between `{}` and `{}`",
                    self.cuda.builder, self.amd.builder
                );
                return Err(Error::input(headline).help(
                    "give it one value and type for both vendors, or do without that `constant`",
                ));
            }
        }
        Ok(())
    }

    /// Makes a type of AMD's one of the joined signatures, with CUDA's own structs wherever they agree.
    fn adopt(&mut self, kind: &mut Type) {
        match kind {
            Type::Pointer {
                target: Some(inner),
                ..
            }
            | Type::Array(inner, _) => self.adopt(inner),
            Type::Struct(key) => {
                let Some(own) = self.amd.signatures.structs.0.get(key) else {
                    return;
                };
                let layouts = self.layouts();
                let mut known = layouts.cuda.0.iter();
                if let Some((same, _)) = known.find(|(same, found)| {
                    found.name == own.name && layouts.structs_agree(same, key)
                }) {
                    key.clone_from(same);
                    return;
                }
                let mut own = own.clone();
                if let Body::Fields(fields) = &mut own.body {
                    for field in fields {
                        self.adopt(&mut field.kind);
                    }
                }
                self.cuda.signatures.structs.0.insert(key.clone(), own);
            }
            _ => {}
        }
    }
}

/// The symbols of a module's kernels whose best name this is.
fn named<'a>(signatures: &'a Signatures, module: &str, name: &String) -> Vec<&'a str> {
    let mut kernels = of_module(&signatures.kernels, module);
    kernels.retain(|(_, signature)| signature.names.first() == Some(name));
    kernels.into_iter().map(|(symbol, _)| symbol).collect()
}
