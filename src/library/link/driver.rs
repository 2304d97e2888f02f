//! What gcc or clang would link for code that it compiles with some flags, as it prints under `-###`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::item::{Item, LibraryName};
use super::parser::Parser;
use crate::engine::Session;
use crate::toolchain::real_commands;
use crate::util::{fs, process, text};

/// What drivers link unasked, such as `gomp` under `-fopenmp`.
#[derive(Debug, Default)]
pub(crate) struct Implied {
    /// As `rustc-link-lib` takes them, and without those that rustc links itself.
    pub libraries: Vec<String>,
    /// Where the drivers have the linker search.
    pub dirs: Vec<PathBuf>,
}

/// A compiler with its flags, and no input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Invocation {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// A directory that must be on the library path for it to start.
    pub library_path: Option<PathBuf>,
}

impl Invocation {
    pub fn new(program: &Path, args: Vec<String>) -> Self {
        Self {
            program: program.to_owned(),
            args,
            library_path: None,
        }
    }

    fn command(&self, session: &Session<'_>) -> Command {
        let env = session.env;
        let mut command = env.tool_command(&self.program);
        command.envs(env.variables_for(&self.program));
        for name in ["LIBRARY_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH"] {
            if let Some(value) = env.var_os(name) {
                command.env(name, value);
            }
        }
        if let Some(dir) = &self.library_path {
            command.env("LD_LIBRARY_PATH", dir);
        }
        command.args(&self.args);
        command
    }
}

impl Implied {
    /// Adds what one driver would link. The answer is not memoized, since it depends on files that we do not know.
    pub fn ask(&mut self, session: &Session<'_>, driver: &Invocation, is_static: bool) {
        let mut command = driver.command(session);
        if !is_static {
            command.arg("-shared");
        }
        // A driver links nothing unless it has an input.
        command.args(["-###", "/dev/null"]);
        // A wrong flag fails the compile too, which reports it.
        let listing = process::run(&mut command).map(|finished| finished.output);
        let Some(link) = real_commands::parse(&listing.unwrap_or_default()).pop() else {
            let program = driver.program.display();
            session.verbose(format_args!("{program} did not say what it would link"));
            return;
        };

        let mut parser = Parser::new(session.env.root(), Vec::new());
        for word in &link[1..] {
            parser.add_linker_word(word);
        }
        for item in parser.items {
            self.add(item);
        }
        self.libraries = text::unique(std::mem::take(&mut self.libraries));
        self.dirs = text::unique(std::mem::take(&mut self.dirs));
    }

    fn add(&mut self, item: Item) {
        if let Some(dir) = item.search_dir() {
            self.dirs.push(fs::resolved(dir));
        }
        let library = match item {
            Item::Named(library) => library.trim_start_matches("dylib=").to_owned(),
            // clang names its runtimes by their files. A prebuilt folder can hold only a name.
            Item::Archive { file, .. } | Item::Shared(file) => {
                let file_name = fs::file_name(&file);
                let stem = file_name
                    .strip_suffix(".a")
                    .or(file_name.strip_suffix(".so"));
                let Some(name) = stem.and_then(|stem| stem.strip_prefix("lib")) else {
                    return;
                };
                self.dirs.extend(file.parent().map(Path::to_owned));
                name.to_owned()
            }
            // The rest says how to make a program, which rustc knows.
            _ => return,
        };
        if !LibraryName::parse(&library).is_c_runtime() {
            self.libraries.push(library);
        }
    }
}
