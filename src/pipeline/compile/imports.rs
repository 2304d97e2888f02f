//! Adding objects that were compiled elsewhere to a builder's product.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::pipeline::backend::{Backend, cannot_compile};
use crate::pipeline::compiler::Compiler;
use crate::pipeline::context::Context;
use crate::pipeline::sources;
use crate::product::{ModuleInfo, Product, cpp_names};
use crate::util::{fs, lfs, text};
use crate::{Error, Result};

/// Also demangles the names of every kernel, since an early prebuilt folder holds only symbols.
pub(in crate::pipeline) fn add_imports(
    product: &mut Product,
    cx: &Context<'_>,
    backend: &dyn Backend,
) -> Result<()> {
    let files = sources::expand(cx.env, &backend.request().objects, "object")?;
    if !files.is_empty() {
        let compiler = backend.compiler().ok_or_else(cannot_compile)?;
        add_files(product, cx, compiler, &files)?;
    }
    product.archs = text::unique(std::mem::take(&mut product.archs));
    cpp_names::add(product.objects_mut());
    Ok(())
}

fn add_files(
    product: &mut Product,
    cx: &Context<'_>,
    compiler: &dyn Compiler,
    files: &[PathBuf],
) -> Result<()> {
    let mut modules = Vec::new();
    let mut name_counts = HashMap::<_, usize>::new();
    for file in files {
        lfs::refuse_pointer(file)?;
        modules.push(compiler.read_foreign(cx, file)?);
        *name_counts.entry(file.file_name()).or_default() += 1;
    }
    compiler.name_foreign(files, &mut modules);

    for (index, (file, mut module)) in files.iter().zip(modules).enumerate() {
        let mut copy = cx.out_dir.join("objects");
        // Files of one name from different directories must not overwrite each other.
        if name_counts[&file.file_name()] > 1 {
            copy.push(index.to_string());
        }
        copy.push(fs::file_name(file));
        fs::copy(file, &copy)?;
        for object in &mut module.objects {
            object.path = copy.clone();
            object.is_foreign = true;
            product.archs.push(object.arch.clone());
        }
        let same_name = product
            .modules
            .iter_mut()
            .find(|known| known.name == module.name);
        match same_name {
            Some(known) => merge(known, module, &cx.env.show(file))?,
            None => product.modules.push(module),
        }
    }
    Ok(())
}

fn merge(known: &mut ModuleInfo, new: ModuleInfo, file: &str) -> Result<()> {
    for object in new.objects {
        // `select` could never return the second of these.
        let key = object.selection_key();
        if known
            .objects
            .iter()
            .any(|other| other.selection_key() == key)
        {
            let name = &known.name;
            let arch = &object.arch;
            let headline = format!("{file} is a second object for {arch} in the module `{name}`");
            return Err(Error::input(headline).help(
                "give it a builder of its own, or with `AmdgpuBuild` call `module_per_file(true)`",
            ));
        }
        known.objects.push(object);
    }
    Ok(())
}
