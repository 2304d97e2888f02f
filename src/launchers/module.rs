//! The type of one module, with a method for each kernel, family and variable.

use std::collections::{HashMap, HashSet};

use super::family_method::{FamilyMethod, Instance};
use super::method::Method;
use super::names::{self, Scope, in_docs};
use super::rust_types::{BuilderTypes, RustTypes, TypeNames};
use super::signatures::{FamilySignature, Signature, of_module};
use super::types::Param;
use super::wanted::{Interface, Launchers, Wanted};
use super::{constants, cudarc, docs, driver, raw};
use crate::product::rust::static_name;
use crate::util::text;

const RESERVED_METHODS: &str = "code function load module pointer select";

/// What the modules of one builder are written from.
pub(super) struct Modules<'a> {
    pub wanted: &'a Wanted,
    pub types: &'a RustTypes,
    pub builder: &'a BuilderTypes,
    pub names: &'a TypeNames,
    /// The names of the builder's types, to which each family adds a trait.
    pub type_scope: Scope,
    /// What each method names its parameters in.
    pub param_scope: Scope,
    /// One for each family that gets no method.
    pub warnings: Vec<String>,
}

/// One module's code so far.
struct Draft<'a> {
    module: &'a str,
    /// By stable symbol. A kernel's index is its place here.
    kernels: Vec<(&'a str, &'a Signature)>,
    scope: Scope,
    docs: String,
    methods: String,
    traits: String,
}

impl Draft<'_> {
    fn leave_out(&mut self, shown: &str, what: &str, reason: &str) {
        let reason = reason.replace(|c: char| !(' '..='~').contains(&c), "?");
        self.docs += &format!("///\n/// {shown} has no {what}, since {reason}.\n");
    }
}

impl<'a> Modules<'a> {
    pub fn code(&mut self, module: &'a str, type_name: &str) -> String {
        let mut draft = Draft {
            module,
            kernels: of_module(&self.wanted.signatures.kernels, module),
            scope: Scope::new(RESERVED_METHODS),
            docs: format!("/// The kernels of the module {}.\n", in_docs(module)),
            methods: String::new(),
            traits: String::new(),
        };
        if self.wanted.is_for_driver() {
            draft.scope.take("vendor");
        }
        // The names that the author chose come first, and a new variable never renames a kernel.
        let in_families = self.add_families(&mut draft);
        self.add_kernels(&mut draft, &in_families);
        self.add_constants(&mut draft);
        self.add_variables(&mut draft);

        let embedded = format!("embedded::{}", static_name(module));
        let start = if self.wanted.is_for_cudarc() {
            cudarc::module_type(type_name, &embedded)
        } else if self.wanted.is_for_driver() {
            driver::module_type(type_name, self.wanted, module)
        } else {
            raw::module_type(type_name, &embedded)
        };
        let table = self.kernel_table(&draft);
        let Draft {
            docs,
            methods,
            traits,
            ..
        } = draft;
        format!("{traits}\n{docs}{start}{methods}\n{table}}}\n")
    }

    /// Returns the symbols of the kernels that got a method this way.
    fn add_families(&mut self, draft: &mut Draft<'a>) -> HashSet<&'a str> {
        let mut in_families = HashSet::new();
        for (name, family) in of_module(&self.wanted.signatures.families, draft.module) {
            match self.add_family(draft, name, family) {
                Ok(()) => in_families.extend(family.members.iter().map(|own| own.symbol.as_str())),
                Err(reason) => {
                    draft.leave_out(&in_docs(name), "launcher", &reason);
                    self.warnings.push(format!(
                        "the family `{name}` has no launcher, since {reason}"
                    ));
                }
            }
        }
        in_families
    }

    fn add_family(
        &mut self,
        draft: &mut Draft<'a>,
        name: &str,
        family: &'a FamilySignature,
    ) -> Result<(), String> {
        let index_of: HashMap<_, _> = (0..)
            .zip(&draft.kernels)
            .map(|(index, (symbol, _))| (*symbol, index))
            .collect();
        let mut instances = Vec::new();
        let mut signatures = Vec::new();
        for member in &family.members {
            let &index: &usize = index_of
                .get(member.symbol.as_str())
                .ok_or("one of its instances is no kernel")?;
            let (_, signature) = draft.kernels[index];
            let params = signature.params.as_ref().map_err(Clone::clone)?;
            instances.push(Instance {
                member,
                index,
                params,
            });
            signatures.push(signature);
        }
        if instances.is_empty() {
            return Err("it has no instance".into());
        }
        let all_params: Vec<_> = instances.iter().map(|own| own.params).collect();
        let generator = FamilyMethod {
            name: draft.scope.take(name),
            family,
            instances,
            types: self.types,
            builder: self.builder,
            names: self.names,
        };
        let (method, definition) =
            generator.generate(&mut self.type_scope, self.param_scope.clone())?;
        draft.traits += &definition;
        let shown = format!("an instance of the family {}", in_docs(name));
        draft.methods += &self.launcher(&method, &shown, &signatures, &all_params);
        Ok(())
    }

    fn add_kernels(&self, draft: &mut Draft<'a>, in_families: &HashSet<&str>) {
        let mut indices = Vec::new();
        let mut kernels = Vec::new();
        for (index, &(symbol, signature)) in draft.kernels.iter().enumerate() {
            let first_name = signature.names.first();
            let is_named = first_name.is_some_and(|name| self.wanted.instance_names.contains(name));
            if is_named || !in_families.contains(symbol) {
                indices.push(index);
                kernels.push((symbol, signature));
            }
        }
        for (index, name) in indices
            .into_iter()
            .zip(names::of_methods(&kernels, &mut draft.scope))
        {
            let (symbol, signature) = draft.kernels[index];
            let shown = in_docs(signature.names.last().map_or(symbol, |name| name));
            match &signature.params {
                Ok(params) => {
                    let method = Method::of_kernel(
                        name,
                        index,
                        params,
                        self.builder,
                        self.param_scope.clone(),
                    );
                    draft.methods += &self.launcher(&method, &shown, &[signature], &[params]);
                }
                Err(reason) => draft.leave_out(&shown, "launcher", reason),
            }
        }
    }

    /// `signatures` and `all_params` are those of each kernel that the method may choose.
    fn launcher(
        &self,
        method: &Method,
        shown: &str,
        signatures: &[&Signature],
        all_params: &[&[Param]],
    ) -> String {
        if self.wanted.is_for_cudarc() {
            let docs = docs::of_launcher(signatures, &format!("Launches {shown}."));
            return format!(
                "\n{docs}{}",
                cudarc::launcher(method, self.types, self.names)
            );
        }
        if self.wanted.is_for_driver() {
            let docs = docs::of_launcher(signatures, &format!("Launches {shown}."));
            return format!("\n{docs}{}", driver::launcher(method, self.names));
        }
        let docs = docs::of_launcher(
            signatures,
            &format!("The call of {shown} with these arguments."),
        );
        let structs = &self.wanted.signatures.structs;
        format!(
            "\n{docs}{}",
            raw::launcher(method, self.names, structs, all_params)
        )
    }

    fn add_constants(&self, draft: &mut Draft<'_>) {
        for (cpp_name, constant) in of_module(&self.wanted.signatures.constants, draft.module) {
            let name = draft.scope.take(cpp_name);
            let rust_type = self.names.spell(&self.builder.rust_type(&constant.kind));
            let value = constants::expression(constant, &rust_type);
            let shown = in_docs(cpp_name);
            draft.methods += &format!(
                "\n    /// The device's {shown}.\n    pub const {name}: {rust_type} = {value};\n"
            );
        }
    }

    fn add_variables(&self, draft: &mut Draft<'_>) {
        for (symbol, variable) in of_module(&self.wanted.signatures.variables, draft.module) {
            let shown = in_docs(&variable.name);
            let kind = match &variable.kind {
                Ok(kind) => self.names.spell(&self.builder.rust_type(kind)),
                Err(reason) => {
                    draft.leave_out(&shown, "handle", reason);
                    continue;
                }
            };
            let name = draft.scope.take(&variable.name);
            let mut symbols = Vec::new();
            for (arch, symbol) in self.wanted.symbols_of(draft.module, symbol) {
                symbols.push((arch, with_nul(symbol)));
            }
            let entry = format!(
                "::kernelsmith::launch::__Variable {{ name: {:?}, symbols: &{symbols:?} }}",
                variable.name
            );
            draft.methods += &format!("\n    /// The device's variable {shown}.\n");
            draft.methods += &if self.wanted.is_for_cudarc() {
                cudarc::variable(&name, &kind, variable.is_const, &entry)
            } else if self.wanted.is_for_driver() {
                driver::variable(&name, &kind, variable.is_const, &entry)
            } else {
                raw::variable(&name, &kind, &entry)
            };
        }
    }

    /// What the methods look their kernels up in, by index.
    fn kernel_table(&self, draft: &Draft<'_>) -> String {
        let mut entries = String::new();
        for &(symbol, signature) in &draft.kernels {
            let name = signature.names.first().map_or(symbol, |name| name);
            let in_objects = self.wanted.symbols_of(draft.module, symbol);
            let symbols = text::unique(in_objects.iter().map(|(_, symbol)| with_nul(symbol)));
            let mut args = String::new();
            if let Ok(params) = &signature.params
                && self.wanted.kind == Interface::Launchers(Launchers::Raw)
            {
                args = raw::argument_table(&self.wanted.signatures.structs, params);
            }
            entries += &format!(
                "        ::kernelsmith::launch::__Kernel {{ name: {name:?}, symbols: &{symbols:?}, args: &[{args}] }},\n"
            );
        }
        format!(
            "    const __KERNELS: &'static [::kernelsmith::launch::__Kernel] = &[\n{entries}    ];\n"
        )
    }
}

/// Edition 2018 has no C strings.
fn with_nul(symbol: &str) -> String {
    format!("{symbol}\0")
}
