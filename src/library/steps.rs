//! The compiles and the archive, which are the same for every vendor's library.

use std::path::{Path, PathBuf};

use super::host_tools::{self, HostTool, Role};
use super::link::driver::Invocation;
use super::platform::Platform;
use crate::engine::scanner::MakeDepfile;
use crate::engine::{Arg, ResponseFile, Step};
use crate::pipeline::Context;
use crate::product::Product;
use crate::toolchain::flags::{self, Kind, refuse_shared_temporaries};
use crate::toolchain::preprocess::ask_compiler;
use crate::toolchain::tracking;
use crate::util::fs;
use crate::{ModuleInfo, ObjectInfo, Result};

pub(crate) const DEFAULT_STANDARD: &str = "-std=c++17";
pub(crate) const DEFAULT_OPTIMIZATION: &str = "-O3";

pub(crate) struct Library<'a> {
    pub(super) cx: &'a Context<'a>,
    pub platform: Platform,
    pub output: LibraryFile,
    tools: Vec<(Role, HostTool)>,
    /// Each way in which a source is compiled. Its driver knows what such code must be linked with.
    pub(super) drivers: Vec<Invocation>,
}

#[derive(Clone, Debug)]
pub(crate) struct LibraryFile {
    pub(super) name: String,
    pub is_static: bool,
    pub(super) path: PathBuf,
}

impl LibraryFile {
    /// Adds the finished library. `objects` has the kernels of each architecture.
    pub fn add_to(self, product: &mut Product, mut objects: Vec<ObjectInfo>) {
        for object in &mut objects {
            object.path = self.path.clone();
        }
        // A static library is linked into the program, and a shared one is embedded.
        if self.is_static {
            product.linked = objects;
        } else {
            product.modules.push(ModuleInfo {
                name: self.name,
                objects,
            });
        }
        product.library = Some(self.path);
    }
}

impl<'a> Library<'a> {
    pub fn new(cx: &'a Context<'a>, name: &str, is_static: bool) -> Self {
        let platform = Platform::of(cx.env, true);
        let file_name = if is_static {
            platform.static_library(name)
        } else {
            format!("{name}.{}", platform.rules().shared_extension)
        };
        let output = LibraryFile {
            name: name.into(),
            is_static,
            path: cx.out_dir.join(file_name),
        };
        Self {
            cx,
            platform,
            output,
            tools: Vec::new(),
            drivers: Vec::new(),
        }
    }

    /// Its name differs for each source, since an archive tells its members apart by name.
    pub fn object_of(&self, source: &Path) -> PathBuf {
        let name = self.cx.intermediate_name(source);
        self.cx
            .work_dir
            .join(&name)
            .join(format!("{name}.{}", self.platform.rules().object_extension))
    }

    fn host_tool(&mut self, role: Role) -> Result<HostTool> {
        if let Some((_, tool)) = self.tools.iter().find(|(known, _)| *known == role) {
            return Ok(tool.clone());
        }
        let tool = HostTool::find(self.cx.session, &self.platform, role)?;
        let program = tool.program.display();
        self.cx
            .session
            .verbose(format_args!("found {program}, from {}", tool.origin));
        self.tools.push((role, tool.clone()));
        Ok(tool)
    }

    pub fn host_step(&mut self, role: Role, label: String) -> Result<Step> {
        let tool = self.host_tool(role)?;
        let mut step = tool.step(self.cx.session, label);
        tracking::track_flags(self.cx.env, &mut step, &tool.args);
        tracking::key_variables(self.cx.env, &mut step, &host_tools::VARIABLES);
        Ok(step)
    }

    /// Adds our defaults, the packager's flags and then `own`, each as `pass` spells it.
    pub fn add_host_flags(
        &self,
        step: &mut Step,
        role: Role,
        own: &[String],
        pass: fn(&str) -> String,
    ) -> Result<()> {
        let env = self.cx.env;
        let is_cxx = role == Role::Cxx;
        let flags = self.host_flags(role, own)?;
        for name in self.flag_variables(role) {
            tracking::key_variables(env, step, &[&name]);
        }

        step.arg(pass(self.platform.code_flag()));
        step.args((is_cxx && !flags::has(&flags, Kind::Standard)).then_some(DEFAULT_STANDARD));
        step.arg(DEFAULT_OPTIMIZATION)
            .args(flags.iter().map(|flag| pass(flag)));
        tracking::track_flags(env, step, &flags);
        Ok(())
    }

    /// The packager's flags, and then `own`.
    fn host_flags(&self, role: Role, own: &[String]) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for name in self.flag_variables(role) {
            flags.extend(self.cx.env.var_words(&name)?);
        }
        // A packager's LTO would leave bytecode in the archive, which rustc's link does not compile.
        if self.output.is_static {
            flags.retain(|flag| flag != "-flto" && !flag.starts_with("-flto="));
        }
        flags.extend_from_slice(own);
        flags::drop_other_standards(&mut flags, role == Role::Cxx);
        refuse_shared_temporaries(&flags)?;
        Ok(flags)
    }

    /// As in `cc`, every spelling counts, and the most specific comes last.
    fn flag_variables(&self, role: Role) -> Vec<String> {
        let of_language = if role == Role::Cxx {
            "CXXFLAGS"
        } else {
            "CFLAGS"
        };
        let mut names = Vec::new();
        for name in ["CPPFLAGS", of_language] {
            names.extend(self.platform.variable_names(name).into_iter().rev());
        }
        names
    }

    /// Ends a compiler's command with the source and its object.
    pub fn add_files(&self, step: &mut Step, source: &Path) {
        step.source_arg(source)
            .arg("-o")
            .output_arg(&self.object_of(source));
    }

    /// gcc or clang for a C or C++ file, with no files yet. `preprocessor` adds the defines and include directories.
    pub fn host_command(
        &mut self,
        source: &Path,
        role: Role,
        own_flags: &[String],
        preprocessor: impl FnOnce(&mut Step) -> Result<()>,
    ) -> Result<Step> {
        let env = self.cx.env;
        let mut step = self.host_step(role, format!("compile {}", env.show(source)))?;
        // A compiler wrapper would not see a file that the compiler's own arguments name.
        step.action.use_compiler_wrapper = step.inputs.files.is_empty();
        preprocessor(&mut step)?;
        self.add_host_flags(&mut step, role, own_flags, str::to_owned)?;
        let tool = self.host_tool(role)?;
        let args = [tool.args, self.host_flags(role, own_flags)?].concat();
        self.add_driver(Invocation::new(&tool.program, args));
        tracking::key_preprocessor_variables(env, &mut step);
        step.args([
            "-x",
            if role == Role::Cxx { "c++" } else { "c" },
            "-c",
            "-MD",
            "-MF",
        ]);
        step.depfile_arg(MakeDepfile);
        ask_compiler(&mut step);
        Ok(step)
    }

    /// Has the link get what this compiler would link.
    pub fn add_driver(&mut self, driver: Invocation) {
        if !self.drivers.contains(&driver) {
            self.drivers.push(driver);
        }
    }

    pub fn archive(&mut self, objects: &[PathBuf]) -> Result<Step> {
        let mut step = self.host_step(
            Role::Archiver,
            format!("archive {}", fs::file_name(&self.output.path)),
        )?;
        let output = step.output(&self.output.path);
        step.args(self.platform.rules().archive_flags.iter().copied());
        step.arg(if self.platform.is_windows() {
            Arg::from("/OUT:").then(output)
        } else {
            output
        });
        step.input_args(objects);
        self.allow_response_file(&mut step);
        Ok(step)
    }

    pub(super) fn allow_response_file(&self, step: &mut Step) {
        step.action.response_file = Some(ResponseFile {
            is_for_msvc: self.platform.is_windows(),
            ..ResponseFile::GNU
        });
    }
}
