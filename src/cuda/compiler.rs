//! The way into all that needs nvcc, or reads what it makes.

use std::path::{Path, PathBuf};

use super::archs::Available;
use super::builder::CudaExt;
use super::libraries::CudaLibraries;
use super::toolkit::Installation;
use super::toolkit_info::Toolkit;
use super::{plan, reader};
use crate::Result;
use crate::engine::Session;
use crate::library::link::driver::Implied;
use crate::library::link::flags::LinkFlags;
use crate::library::link::item::{Item, LibraryName};
use crate::library::link::search::{LibrarySearch, Origin};
use crate::pipeline::Context;
use crate::pipeline::compile::import_names;
use crate::pipeline::compiler::{Compiler, Described, Plan, Query};
use crate::product::{ModuleInfo, ObjectInfo, Product};

impl Compiler for CudaExt {
    fn plan(&self, cx: &Context<'_>) -> Result<Plan> {
        plan::plan(self, cx)
    }

    fn describe(&self, cx: &Context<'_>, query: &Query<'_>) -> Result<Described> {
        plan::describe(self, cx, query)
    }

    fn read_foreign(&self, cx: &Context<'_>, file: &Path) -> Result<ModuleInfo> {
        let objects = cx.read_objects(file, "cuda", reader::read)?;
        reader::warn_of_hidden_kernels(cx.env, file, &objects);
        Ok(ModuleInfo {
            name: import_names::shortest_name(file),
            objects,
        })
    }

    fn name_foreign(&self, files: &[PathBuf], modules: &mut [ModuleInfo]) {
        import_names::make_distinct(files, modules);
    }
}

/// The toolkit with no architecture chosen yet, and those that it can build.
pub(super) fn find_toolkit(
    build: &CudaExt,
    session: &Session<'_>,
) -> Result<(Toolkit, Box<dyn Available>)> {
    let found = Installation::find(build, session)?;
    let toolkit = Toolkit {
        nvcc: found.nvcc.program.clone(),
        root: found.root,
        include_dirs: found.include_dirs,
        version: found.version,
        ..Toolkit::nowhere()
    };
    Ok((toolkit, Box::new(found.archs)))
}

/// The directories of the toolkit and of its compiler, for what a prebuilt static library needs.
///
/// A toolkit helps, but need not be installed. It is not looked for if the link needs nothing from it.
pub(super) fn library_dirs(
    build: &CudaExt,
    cx: &Context<'_>,
    product: &Product,
    flags: &LinkFlags,
) -> (CudaLibraries, Vec<PathBuf>) {
    let none = CudaLibraries::default();
    let search = LibrarySearch::new(cx.env, flags, &none, &[]);
    let mut libraries: Vec<_> = product.link_libs.iter().skip(1).collect();
    // The folder holds the runtime.
    libraries.retain(|text| !text.contains("cudart") && !text.contains("cudadevrt"));
    for item in &flags.items {
        if let Item::Named(text) = item {
            libraries.push(text);
        }
    }
    let needs_toolkit = |text: &String| {
        let library = LibraryName::parse(text);
        let origin = search.find(&library).map(|found| found.origin);
        !library.is_left_to_linker() && origin != Some(Origin::User)
    };
    if !libraries.into_iter().any(needs_toolkit) || cx.env.is_docs_rs() {
        return (none, Vec::new());
    }
    let Ok(toolkit) = Installation::find(build, cx.session) else {
        return (none, Vec::new());
    };
    let mut implied = Implied::default();
    if let Some(driver) = toolkit.link_driver(cx.session, &[]) {
        implied.ask(cx.session, &driver, true);
    }
    (CudaLibraries(toolkit.library_dirs), implied.dirs)
}

/// What today's reader finds in a file of a prebuilt folder.
pub(super) fn read_again(cx: &Context<'_>, file: &Path) -> Vec<ObjectInfo> {
    let read = |bytes: &[u8]| {
        if bytes.starts_with(b"!<arch>\n") {
            reader::read_host_code(bytes, reader::Compressed::Read)
        } else {
            reader::read(bytes)
        }
    };
    // The file matched its digest, so it loads whether or not we can read it.
    cx.read_objects(file, "cuda prebuilt", read)
        .unwrap_or_default()
}
