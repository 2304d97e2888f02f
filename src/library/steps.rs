//! The steps and link lines that are the same for every vendor's library.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::host_tools::{self, HostTool, Role};
use super::link_flags::{LinkFlags, Sdk};
use super::platform::Platform;
use crate::engine::scanner::{LinkerDepfile, MakeDepfile};
use crate::engine::{Arg, ResponseFile, Step};
use crate::pipeline::Context;
use crate::product::Product;
use crate::toolchain::flags::{self, Kind, refuse_shared_temporaries};
use crate::toolchain::preprocess::ask_compiler;
use crate::toolchain::real_commands::LinkDriver;
use crate::toolchain::tracking;
use crate::util::{fs, text};
use crate::{ModuleInfo, ObjectInfo, Result};

pub(crate) const DEFAULT_STANDARD: &str = "-std=c++17";
pub(crate) const DEFAULT_OPTIMIZATION: &str = "-O3";

pub(crate) struct Library<'a> {
    cx: &'a Context<'a>,
    pub platform: Platform,
    pub output: LibraryFile,
    tools: Vec<(Role, HostTool)>,
}

#[derive(Clone, Debug)]
pub(crate) struct LibraryFile {
    name: String,
    pub is_static: bool,
    path: PathBuf,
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

    pub fn host_step(&mut self, role: Role, label: String) -> Result<Step> {
        let tool = match self.tools.iter().find(|(known, _)| *known == role) {
            Some((_, tool)) => tool.clone(),
            None => {
                let tool = HostTool::find(self.cx.session, &self.platform, role)?;
                let program = tool.program.display();
                self.cx
                    .session
                    .verbose(format_args!("found {program}, from {}", tool.origin));
                self.tools.push((role, tool.clone()));
                tool
            }
        };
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
        let (env, is_cxx) = (self.cx.env, role == Role::Cxx);
        let mut flags = Vec::new();
        // As in `cc`, every spelling counts, and the most specific comes last.
        for name in self
            .platform
            .variable_names(if is_cxx { "CXXFLAGS" } else { "CFLAGS" })
            .iter()
            .rev()
        {
            flags.extend(env.var_words(name)?);
            tracking::key_variables(env, step, &[name]);
        }
        // A packager's LTO would leave bytecode in the archive, which rustc's link does not compile.
        if self.output.is_static {
            flags.retain(|flag| flag != "-flto" && !flag.starts_with("-flto="));
        }
        flags.extend_from_slice(own);
        flags::drop_other_standards(&mut flags, is_cxx);
        refuse_shared_temporaries(&flags)?;

        step.arg(pass(self.platform.code_flag()));
        step.args((is_cxx && !flags::has(&flags, Kind::Standard)).then_some(DEFAULT_STANDARD));
        step.arg(DEFAULT_OPTIMIZATION)
            .args(flags.iter().map(|flag| pass(flag)));
        tracking::track_flags(env, step, &flags);
        Ok(())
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

    fn allow_response_file(&self, step: &mut Step) {
        step.action.response_file = Some(ResponseFile {
            is_for_msvc: self.platform.is_windows(),
            ..ResponseFile::GNU
        });
    }

    /// Links a shared library, with `linker` or else the C++ compiler. More of the linker's arguments may be added.
    pub fn link_shared(
        &mut self,
        linker: Option<&HostTool>,
        files: &[PathBuf],
        flags: &LinkFlags<'_>,
        sdk: &dyn Sdk,
    ) -> Result<Step> {
        let cx = self.cx;
        let label = format!("link {}", fs::file_name(&self.output.path));
        let mut step = match linker {
            Some(compiler) => compiler.step(cx.session, label),
            None => self.host_step(Role::Cxx, label)?,
        };
        step.args(self.platform.rules().link_flags.iter().copied());
        let output = step.output(&self.output.path);
        step.input_args(files);
        self.allow_response_file(&mut step);
        let dir_option = if self.platform.is_windows() {
            step.arg(Arg::from("/Fe").then(output)).arg("/link");
            "/LIBPATH:"
        } else {
            step.arg("-o").arg(output);
            "-L"
        };
        for dir in flags.toolkit_dirs(cx, sdk)? {
            step.arg(Arg::from(dir_option).then(Arg::path(dir)));
        }
        tracking::add_flags(cx.env, &mut step, &flags.words);
        step.inputs
            .files
            .extend(flags.files_in(&flags.search_dirs(cx, sdk)?));
        step.args(
            self.system_libraries()
                .iter()
                .map(|name| format!("-l{name}")),
        );
        tracking::key_variables(cx.env, &mut step, &["LIBRARY_PATH", "LD_RUN_PATH"]);
        if !self.platform.is_windows() {
            self.ask_linker(&mut step);
        }
        Ok(step)
    }

    /// Has the driver say what it links, and the linker what it has read, as through a linker script.
    fn ask_linker(&self, step: &mut Step) {
        step.action.driver = Some(Arc::new(LinkDriver));
        // GNU ld has this option from release 2.35 on.
        let help = self
            .cx
            .session
            .query(&step.action.tool.program, &["-Wl,--help"]);
        if help.is_ok_and(|help| help.contains("--dependency-file")) {
            step.args(["-Xlinker", "--dependency-file", "-Xlinker"]);
            step.depfile_arg(LinkerDepfile);
        }
    }

    /// The lines with which Cargo links a static library. `runtimes` come after the user's libraries.
    pub fn add_link_lines(
        &self,
        product: &mut Product,
        link_flags: &LinkFlags<'_>,
        sdk: &dyn Sdk,
        runtimes: Vec<String>,
    ) -> Result<()> {
        let name = &self.output.name;
        for flag in flags::parse(&link_flags.words) {
            if !matches!(flag.kind, Kind::Library | Kind::LibraryDir) {
                for word in flag.words {
                    self.cx.env.warn(format!("the link flag `{word}` is left out: the static library `{name}` takes only -l and -L"));
                }
            }
        }
        product.link_libs.push(format!("static={name}"));
        for library in flags::values(&link_flags.words, Kind::Library) {
            product.link_libs.push(match library.strip_prefix(':') {
                Some(exact) => format!("dylib:+verbatim={exact}"),
                None => library.to_owned(),
            });
        }
        product.link_libs.extend(runtimes);
        product.link_libs.extend(self.system_libraries());
        product.link_dirs = text::unique(
            [
                link_flags.search_dirs(self.cx, sdk)?,
                std::mem::take(&mut product.link_dirs),
            ]
            .concat(),
        );
        Ok(())
    }

    /// The C++ runtime, which `CXXSTDLIB` may name as it does for `cc`, and what vendors' runtimes need.
    fn system_libraries(&self) -> Vec<String> {
        let rules = self.platform.rules();
        let named = self
            .platform
            .variable_names("CXXSTDLIB")
            .iter()
            .find_map(|name| self.cx.env.var(name));
        let cxx_runtime = named.or(rules.cxx_runtime.map(Into::into));
        cxx_runtime
            .into_iter()
            .chain(rules.system_libraries.iter().map(|name| (*name).into()))
            .collect()
    }
}
