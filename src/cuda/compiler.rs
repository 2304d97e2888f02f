//! The way into all that needs nvcc, or reads what it makes.

use std::path::{Path, PathBuf};

use super::archs::Available;
use super::builder::CudaExt;
use super::toolkit::Installation;
use super::toolkit_info::Toolkit;
use super::{plan, reader};
use crate::Result;
use crate::engine::Session;
use crate::library::link_flags::LinkFlags;
use crate::pipeline::Context;
use crate::pipeline::compile::import_names;
use crate::pipeline::compiler::{Compiler, Described, Plan, Query};
use crate::product::{ModuleInfo, ObjectInfo};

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

/// Where Cargo's linker finds what a prebuilt static library needs. A toolkit helps, but need not be installed.
pub(super) fn link_dirs(
    build: &CudaExt,
    cx: &Context<'_>,
    flags: &LinkFlags<'_>,
) -> Result<Vec<PathBuf>> {
    let own_dirs = flags.own_dirs();
    let all_are_own = flags
        .names()
        .all(|name| !flags.find(name, &own_dirs).is_empty());
    if all_are_own || cx.env.is_docs_rs() {
        return Ok(own_dirs);
    }
    match Installation::find(build, cx.session) {
        Ok(toolkit) => flags.search_dirs(cx, &toolkit),
        Err(_) => Ok(own_dirs),
    }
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
