//! Joining what the compiler's front end said with the code that was really built.

use std::collections::{BTreeMap, BTreeSet};

use crate::launchers::signatures::{Signature, Signatures};
use crate::pipeline::compiler::Described;
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;
use crate::pipeline::signatures::own_file;
use crate::product::{KernelInfo, Product, symbols};
use crate::util::fs;
use crate::{Error, Result};

pub(super) const NAMESAKES: &str = "two of the module's sources have a local kernel of that name";

impl Described {
    /// The signatures, with those of `checked_in` for the kernels that this compiler cannot see.
    pub(super) fn take_signatures(&mut self, checked_in: Option<&Signatures>) -> Signatures {
        let mut signatures = std::mem::take(&mut self.signatures);
        if let Some(checked_in) = checked_in {
            signatures.add_missing(checked_in, |module| self.incomplete.contains(module));
        }
        signatures
    }

    /// Completes what a compile made. The signatures become one of its files, so that a prebuilt folder holds them.
    pub(super) fn add_to(
        &mut self,
        cx: &Context<'_>,
        request: &Request,
        product: &mut Product,
    ) -> Result<()> {
        self.name_instances(request, product)?;
        self.mark_cooperative_kernels(product);
        if request.interface().is_some() {
            self.compare_with(product);
            let file = own_file(cx, request);
            fs::write(&file, self.signatures.to_text())?;
            product.other_files.push(file);
        }
        Ok(())
    }

    /// The reader of objects finds no grid barrier in machine code below 7.0. Elsewhere it knows better than the
    /// front end, which removes no dead code.
    fn mark_cooperative_kernels(&self, product: &mut Product) {
        for module in &mut product.modules {
            for object in &mut module.objects {
                if !matches!(object.arch.as_str(), "sm_60" | "sm_61" | "sm_62") {
                    continue;
                }
                for kernel in &mut object.kernels {
                    let key = (module.name.clone(), symbols::stable(&kernel.name));
                    kernel.needs_cooperative |= self.cooperative.contains(&key);
                }
            }
        }
    }

    fn name_instances(&self, request: &Request, product: &mut Product) -> Result<()> {
        let mut names = BTreeMap::<_, Vec<&String>>::new();
        let mut found = BTreeSet::new();
        for (number, module, symbol) in self.instances.iter().rev() {
            found.insert(*number);
            // A family's instances have no names of their own.
            if let Some((name, _)) = request.instances.get(*number) {
                names.entry((module, symbol)).or_default().push(name);
            }
        }
        for (number, instance) in request.all_instances()?.iter().enumerate() {
            // A source that needs a newer architecture may not be compiled at all.
            if !found.contains(&number) && self.incomplete.is_empty() {
                let headline = format!("instantiate(): `{instance}` gave no kernel");
                return Err(Error::input(headline).help("name a `__global__` template"));
            }
        }
        for module in &mut product.modules {
            for kernel in module
                .objects
                .iter_mut()
                .flat_map(|object| &mut object.kernels)
            {
                let symbol = symbols::stable(&kernel.name);
                for &name in names.get(&(&module.name, &symbol)).into_iter().flatten() {
                    kernel.other_names.insert(0, name.clone());
                }
            }
        }
        Ok(())
    }

    /// Leaves out each kernel whose real code disagrees with its signature.
    pub(super) fn compare_with(&mut self, product: &Product) {
        for module in &product.modules {
            for object in &module.objects {
                let mut seen = BTreeSet::new();
                for kernel in &object.kernels {
                    let symbol = symbols::stable(&kernel.name);
                    let is_repeat = !seen.insert(symbol.clone());
                    self.compare_kernel((module.name.clone(), symbol), kernel, is_repeat);
                }
            }
        }
    }

    fn compare_kernel(&mut self, key: (String, String), kernel: &KernelInfo, is_repeat: bool) {
        let Signatures {
            kernels, structs, ..
        } = &mut self.signatures;
        if self.failed.contains(&key.0) {
            let names = kernel.other_names.clone();
            let params = Err("its source does not compile with debug info".into());
            kernels.insert(key, Signature::new(names, params));
            return;
        }
        // Any other kernel comes from a vendor's library.
        let Some(signature) = kernels.get_mut(&key) else {
            return;
        };
        let Ok(params) = &signature.params else {
            return;
        };
        let sizes = params.iter().map(|param| structs.layout(&param.kind).0);
        if is_repeat {
            signature.params = Err(NAMESAKES.into());
        } else if !sizes.eq(kernel.args.iter().map(|arg| arg.size)) {
            signature.params =
                Err("the sizes of its parameters are not those in the object".into());
        }
    }
}
