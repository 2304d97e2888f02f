//! The way into all that needs clang, or reads what it makes.

use std::path::{Path, PathBuf};

use super::builder::AmdgpuBuild;
use super::{plan, reader};
use crate::Result;
use crate::pipeline::Context;
use crate::pipeline::compile::import_names;
use crate::pipeline::compiler::{Compiler, Described, Plan, Query};
use crate::product::ModuleInfo;

impl Compiler for AmdgpuBuild {
    fn plan(&self, cx: &Context<'_>) -> Result<Plan> {
        plan::plan(self, cx)
    }

    fn describe(&self, cx: &Context<'_>, query: &Query<'_>) -> Result<Described> {
        plan::describe(self, cx, query)
    }

    fn read_foreign(&self, cx: &Context<'_>, file: &Path) -> Result<ModuleInfo> {
        let name = if self.module_per_file {
            import_names::shortest_name(file)
        } else {
            self.request.name.clone()
        };
        Ok(ModuleInfo {
            name,
            objects: cx.read_objects(file, "amdgpu", reader::read)?,
        })
    }

    fn name_foreign(&self, files: &[PathBuf], modules: &mut [ModuleInfo]) {
        if self.module_per_file {
            import_names::make_distinct(files, modules);
        }
    }
}
