//! The link of a shared library, and the link lines of a static one.

use std::path::PathBuf;
use std::sync::Arc;

use super::host_tools::{HostTool, Role};
use super::link::cargo;
use super::link::driver::Implied;
use super::link::flags::LinkFlags;
use super::link::item::{Item, LibraryName};
use super::link::search::{Found, LibrarySearch, Sdk};
use super::steps::Library;
use crate::Result;
use crate::engine::scanner::LinkerDepfile;
use crate::engine::{Arg, Step};
use crate::env::is_shared;
use crate::product::Product;
use crate::toolchain::real_commands::LinkDriver;
use crate::toolchain::tracking;
use crate::util::{fs, text};

impl Library<'_> {
    /// What the drivers would link, for the compiles that are planned and for the link flags.
    pub fn implied(&self, flags: &LinkFlags) -> Implied {
        let mut implied = Implied::default();
        let is_static = self.output.is_static;
        // MSVC's objects name their libraries themselves.
        if !self.platform.is_windows() {
            for driver in &self.drivers {
                implied.ask(self.cx.session, driver, is_static);
            }
        }
        // The driver that links a shared library gets the flags themselves.
        if !is_static {
            return implied;
        }
        for word in &flags.driver_words {
            if !self.add_libraries_of_flag(&mut implied, word) {
                self.cx.env.warn(format!(
                    "the link flag `{word}` is left out: it adds no library, and rustc links the static library `{}`",
                    self.output.name
                ));
            }
        }
        implied
    }

    /// Returns whether the flag has any effect, here or on a compile.
    fn add_libraries_of_flag(&self, implied: &mut Implied, word: &String) -> bool {
        let Some(driver) = self.drivers.last() else {
            return false;
        };
        if self.platform.is_windows() {
            return false;
        }
        let mut with_flag = driver.clone();
        with_flag.args.push(word.clone());
        let known = implied.libraries.len();
        implied.ask(self.cx.session, &with_flag, true);

        let is_compile_flag = self.drivers.iter().any(|driver| driver.args.contains(word));
        implied.libraries.len() > known || is_compile_flag
    }

    /// Links a shared library, with `linker` or else the C++ compiler. More of the linker's arguments may be added.
    pub fn link_shared(
        &mut self,
        linker: Option<&HostTool>,
        files: &[PathBuf],
        flags: &LinkFlags,
        sdk: &dyn Sdk,
        implied: &Implied,
    ) -> Result<Step> {
        let cx = self.cx;
        let is_windows = self.platform.is_windows();
        let label = format!("link {}", fs::file_name(&self.output.path));
        let mut step = match linker {
            Some(compiler) => compiler.step(cx.session, label),
            None => self.host_step(Role::Cxx, label)?,
        };
        step.args(self.platform.rules().link_flags.iter().copied());
        let output = step.output(&self.output.path);
        // As with nvcc, the order of archives does not matter. lld refuses a group inside a group.
        let has_group = |word: &String| word.contains("start-group") || word.contains("-(");
        let is_grouped = !is_windows && !flags.words.iter().any(has_group);
        if is_grouped {
            step.arg("-Wl,--start-group");
        }
        step.input_args(files);
        self.allow_response_file(&mut step);
        if is_windows {
            step.arg(Arg::from("/Fe").then(output)).arg("/link");
        } else {
            step.arg("-o").arg(output);
        }

        let search = LibrarySearch::new(cx.env, flags, sdk, &implied.dirs);
        self.add_library_dirs(&mut step, &search, flags, implied)?;
        tracking::add_flags(cx.env, &mut step, &flags.words);
        for text in self.with_system_libraries(implied, Vec::new()) {
            let library = LibraryName::parse(&text);
            let is_static = library.is_static || self.platform.has_static_cxx_runtime(cx.env);
            if library.is_cxx_runtime() && is_static {
                // The driver would add the shared one too.
                step.arg("-static-libstdc++");
                step.arg(format!("-l:lib{}.a", library.name));
            } else {
                step.arg(library.linker_option());
            }
        }
        if is_grouped {
            step.arg("-Wl,--end-group");
        }
        tracking::key_variables(cx.env, &mut step, &["LIBRARY_PATH", "LD_RUN_PATH"]);
        for name in self.platform.variable_names("CXXSTDLIB_STATIC") {
            tracking::key_variables(cx.env, &mut step, &[&name]);
        }
        if !is_windows {
            self.ask_linker(&mut step);
        }
        Ok(step)
    }

    /// Has the linker find each library where we do, and makes those files inputs.
    fn add_library_dirs(
        &self,
        step: &mut Step,
        search: &LibrarySearch<'_>,
        flags: &LinkFlags,
        implied: &Implied,
    ) -> Result<()> {
        let mut libraries: Vec<(LibraryName<'_>, Option<Found>)> = Vec::new();
        for item in &flags.items {
            if let Item::Named(text) = item {
                libraries.push((LibraryName::parse(text), search.find_item(item)));
            }
        }
        for text in &implied.libraries {
            let library = LibraryName::parse(text);
            let found = search.find_implied(&library);
            libraries.push((library, found));
        }

        let links = self.cx.work_dir.join("libraries");
        let _ = std::fs::remove_dir_all(&links);
        let mut dirs = Vec::new();
        let mut run_path = Vec::new();
        for (library, found) in libraries {
            let Some(found) = found else {
                if let Some(advice) = search.advice(&library) {
                    // GNU ld's words, and lld's.
                    for sign in ["cannot find -l", "unable to find library -l"] {
                        step.help_on(sign, format!("for `{}`, {advice}", library.name));
                    }
                }
                continue;
            };
            let Some(dir) = search.expose(&library, &found, &links)? else {
                continue;
            };
            // Nothing else would tell the loader of a wheel.
            if found.is_versioned() && !is_shared(found.dir()) {
                run_path.push(found.dir().to_owned());
            }
            dirs.push(dir);
            step.inputs.files.push(found.file);
        }

        let option = if self.platform.is_windows() {
            "/LIBPATH:"
        } else {
            "-L"
        };
        // The user's come first, as with nvcc. Their flags repeat them.
        if !dirs.iter().all(|dir| search.user_dirs.contains(dir)) {
            for dir in text::unique([&search.user_dirs[..], &dirs].concat()) {
                step.arg(Arg::from(option).then(Arg::path(dir)));
            }
        }
        for dir in text::unique(run_path) {
            step.args(["-Xlinker", "-rpath", "-Xlinker", &dir.to_string_lossy()]);
        }
        Ok(())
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

    /// The lines with which Cargo links a static library.
    ///
    /// `runtimes` are the vendor's, and `runtime_files` those of their files that are not copied beside the library.
    pub fn add_link_lines(
        &self,
        product: &mut Product,
        flags: &LinkFlags,
        sdk: &dyn Sdk,
        implied: &Implied,
        runtimes: Vec<String>,
        runtime_files: &[PathBuf],
    ) -> Result<()> {
        product.library = Some(self.output.path.clone());
        product.link_libs = vec![format!("static={}", self.output.name)];
        let others = self.with_system_libraries(implied, runtimes);
        product.link_libs.extend(others);
        let search = LibrarySearch::new(self.cx.env, flags, sdk, &implied.dirs);
        cargo::resolve(self.cx, product, flags, &search, runtime_files)
    }

    /// What the drivers add, `runtimes`, the C++ runtime, and what vendors' runtimes need.
    fn with_system_libraries(&self, implied: &Implied, runtimes: Vec<String>) -> Vec<String> {
        let rules = self.platform.rules();
        let mut libraries = Vec::new();
        let mut cxx_runtime = Vec::new();
        for text in &implied.libraries {
            if LibraryName::parse(text).is_cxx_runtime() {
                cxx_runtime.push(text.clone());
            } else {
                libraries.push(text.clone());
            }
        }
        // One driver's `-static-libstdc++` overrules the others.
        if cxx_runtime.iter().any(|text| text.starts_with("static")) {
            cxx_runtime.retain(|text| text.starts_with("static"));
        }
        // `CXXSTDLIB` names it, as it does for `cc`.
        let names = self.platform.variable_names("CXXSTDLIB");
        if let Some(named) = names.iter().find_map(|name| self.cx.env.var(name)) {
            cxx_runtime = vec![named];
        } else if cxx_runtime.is_empty() {
            cxx_runtime.extend(rules.cxx_runtime.map(String::from));
        }

        libraries.extend(runtimes);
        libraries.extend(cxx_runtime);
        libraries.extend(rules.system_libraries.iter().map(|name| name.to_string()));
        libraries
    }
}
