//! The macros and the include path that CUDA, C and C++ files share.

use std::path::{Path, PathBuf};

use super::planner::Planner;
use crate::Result;
use crate::cuda::escape;
use crate::engine::{Arg, Step};

/// The program that gets the flags. nvcc needs them escaped.
#[derive(Clone, Copy)]
pub(super) enum Compiler {
    Nvcc,
    /// gcc or clang, with no nvcc in between.
    Plain,
}

impl Planner<'_> {
    pub(super) fn add_preprocessor_flags(&self, step: &mut Step, compiler: Compiler) -> Result<()> {
        step.args(self.preprocessor_flags(compiler)?);
        let search_dirs = &mut step.inputs.search_dirs;
        search_dirs.extend(self.cx.include_path());
        search_dirs.extend(self.build.gpu.system_include_dirs(self.cx.env));
        Ok(())
    }

    pub(super) fn preprocessor_flags(&self, compiler: Compiler) -> Result<Vec<Arg>> {
        let mut flags = Vec::new();
        for definition in self.definitions() {
            flags.push(Arg::from(match compiler {
                Compiler::Nvcc => escape::define(&definition)?,
                Compiler::Plain => format!("-D{definition}"),
            }));
        }
        for dir in &self.cx.include_path() {
            flags.push(Arg::from("-I").then(self.dir_arg(dir, compiler)?));
        }
        for dir in self.system_include_path(compiler)? {
            flags.push("-isystem".into());
            flags.push(self.dir_arg(&dir, compiler)?);
        }
        Ok(flags)
    }

    /// Each as `NAME` or `NAME=VALUE`.
    fn definitions(&self) -> Vec<String> {
        let mut definitions = self.extension_headers.definitions.clone();
        definitions.extend(self.build.request.definitions());
        definitions
    }

    /// The directories of `-isystem`, in the order in which they are searched.
    fn system_include_path(&self, compiler: Compiler) -> Result<Vec<PathBuf>> {
        let users_dirs = self.build.gpu.system_include_dirs(self.cx.env);
        self.cx.check_includes(&users_dirs)?;

        let mut dirs = Vec::new();
        dirs.extend(self.extension_headers.python.clone());
        for dir in &self.toolkit.include_dirs {
            // nvcc finds its own headers, so a name that it would mangle can be left out.
            if self.dir_arg(dir, compiler).is_ok() {
                dirs.push(dir.clone());
            }
        }
        dirs.extend(self.extension_headers.tvm_ffi_include_dir());
        dirs.extend(users_dirs);
        // CUTLASS's.
        dirs.extend_from_slice(&self.graph.header_libraries);
        Ok(dirs)
    }

    fn dir_arg(&self, dir: &Path, compiler: Compiler) -> Result<Arg> {
        match compiler {
            Compiler::Nvcc => escape::include_path(&self.cx.session.roots, dir),
            Compiler::Plain => Ok(Arg::path(dir)),
        }
    }
}
