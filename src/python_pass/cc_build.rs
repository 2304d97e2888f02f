//! Running the scripts in the clang of a `cc::Build`.

use crate::engine::scanner::Scanner;
use crate::toolchain::flag_inputs::FlagInputs;
use crate::util::text::linux_hint;
use std::path::Path;

use super::llvm::INSTALL_LOADER;
use super::plugin::shared_dir;
use super::scanner::PassInputs;
use super::scripts::{INPUTS_VARIABLE, PROOF, PROOF_VARIABLE, TOOL_VARIABLE, require_loaded};
use super::{Llvm, Loader, Plugin, PythonPass, Scripts};
use crate::engine::arg::ArgPart;
use crate::engine::compiler_wrapper::COMPILER_WRAPPER_OFF;
use crate::engine::scanner::{Findings, FinishedRun};
use crate::engine::{Arg, Engine, Graph, Session, Step};
use crate::env::{BuildEnv, without_token};
use crate::inputs::{InputSet, depfile};
use crate::util::{fs, panics, process};
use crate::{Error, ErrorKind, Result};

/// For the other compiler wrappers that `cc` takes from `RUSTC_WRAPPER`.
const MORE_WRAPPERS_OFF: [(&str, &str); 2] =
    [("CACHEPOT_RECACHE", "1"), ("BUILDCACHE_DISABLE", "1")];

impl PythonPass {
    /// Does what `build.try_compile(name)` does, with the scripts running in its compiler, which must be clang.
    ///
    /// Cargo is told of the sources, their headers, the scripts and all that those read.
    /// `cc` compiles whenever the build script runs.
    pub fn compile_cc(&self, build: &cc::Build, name: impl AsRef<str>) -> Result<()> {
        self.setup.run(self.out_dir.as_deref(), |session| {
            compile(session, self, build, name.as_ref())
        })
    }
}

fn compile(session: &Session<'_>, pass: &PythonPass, build: &cc::Build, name: &str) -> Result<()> {
    let env = session.env;
    if env.is_docs_rs() {
        return Ok(());
    }
    pass.refuse_opt_settings("`compile_cc`")?;
    let scripts = Scripts::find(session, std::slice::from_ref(pass))?;
    let build = &without_token(build.clone());
    let compiler = build
        .try_get_compiler()
        .map_err(|error| Error::input(format!("cc has no compiler: {error}")))?;
    if !compiler.is_like_clang() {
        let path = compiler.path().display();
        let hint = linux_hint("`apt install clang-22 llvm-22-dev`");
        return Err(
            Error::input(format!("{path} cannot load a Python pass: only clang can")).help(
                format!("install it{hint}, and call `compiler(\"clang-22\")` or set CC"),
            ),
        );
    }
    let program = env.named_program(compiler.path(), "the compiler of the cc::Build")?;
    let (llvm, clang) = Llvm::of_program(session, &program)?;
    let mut graph = Graph::default();
    let plugin = Plugin::plan(session, &llvm, &shared_dir(session), &mut graph);
    Engine::new(session).run(&graph)?;

    // `cc` runs the compiler, so this step only collects the arguments and variables.
    let mut step = Step::new("", &clang);
    scripts.attach(&mut step, &plugin, Loader::Clang);
    let scratch = shared_dir(session).join("cc");
    let _ = std::fs::remove_dir_all(&scratch);
    fs::create_dir(&scratch)?;
    let inputs = scratch.join("inputs");
    let mut build = build.clone();
    build.flags(step.action.args.iter().map(absolute));
    for (name, value) in &step.action.env {
        // `cc` cannot remove a variable, but Python and the plugin take an empty one as unset.
        build.env(name, value.as_ref().map(absolute).unwrap_or_default());
    }
    build
        .env(INPUTS_VARIABLE, &inputs)
        .env(PROOF_VARIABLE, scratch.join(PROOF))
        .env(TOOL_VARIABLE, "cc");
    for (name, value) in COMPILER_WRAPPER_OFF.iter().chain(&MORE_WRAPPERS_OFF) {
        build.env(name, value);
    }

    let compiled =
        panics::contain(|| build.try_compile(name).map_err(|error| error.to_string())).flatten();
    // Also after a failure, since the cure may be in any of them.
    let listed = std::fs::read_to_string(&inputs).unwrap_or_default();
    let start = std::env::current_dir().unwrap_or_else(|_| env.root().to_owned());
    let run = FinishedRun {
        roots: &session.roots,
        working_dir: &start,
        depfile: &listed,
    };
    let Findings {
        files,
        observations,
        ..
    } = PassInputs.scan(&run).unwrap_or_default();
    for file in files {
        env.watch(file);
    }
    InputSet { observations }.watch(session.observer());
    // Our lines end Cargo's default of watching the whole package.
    for path in build.get_files().chain(scripts.dirs.iter().map(Path::new)) {
        env.watch(path);
    }
    watch_headers(env, &compiler, build.get_files(), &start, &scratch);
    compiled.map_err(|error| {
        Error::new(
            ErrorKind::ToolFailed,
            format!("could not compile `{name}` with a Python pass"),
        )
        .detail(error)
        .help("see what clang and the pass printed, in the warnings above")
        .help(format!(
            "if clang could not load the plugin, {INSTALL_LOADER}"
        ))
    })?;
    require_loaded(&scratch, &program)?;
    warn_of_idle(env, &scripts, &scratch.join(PROOF), name);
    Ok(())
}

/// `cc` tells nobody what a compile read, so clang's preprocessor is asked. It runs in `start`.
fn watch_headers<'a>(
    env: &BuildEnv,
    compiler: &cc::Tool,
    sources: impl Iterator<Item = &'a Path>,
    start: &Path,
    scratch: &Path,
) {
    let listing = scratch.join("headers.d");
    for source in sources {
        let mut command = compiler.to_command();
        command.envs(COMPILER_WRAPPER_OFF);
        // A source that fails here has failed the build, and Cargo then reruns the script anyway.
        if process::output_of(command.args(["-w", "-M", "-MF"]).arg(&listing).arg(source)).is_ok() {
            let text = std::fs::read_to_string(&listing).unwrap_or_default();
            for header in depfile::parse(&text).unwrap_or_default() {
                env.watch(start.join(header));
            }
        }
    }
    // A new header in one of these can hide another.
    let flags: Vec<_> = compiler
        .args()
        .iter()
        .map(|flag| flag.to_string_lossy().into_owned())
        .collect();
    let mut dirs = FlagInputs::of(env, &flags).search_dirs;
    for name in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"] {
        dirs.extend(env.var_paths(name));
    }
    for path in dirs.into_iter().chain(FlagInputs::of(env, &flags).files) {
        env.watch(path);
    }
}

/// No single run of clang can tell, since a function hook may have nothing to see in one source.
fn warn_of_idle(env: &BuildEnv, scripts: &Scripts, proof: &Path, name: &str) {
    let listed = std::fs::read_to_string(proof).unwrap_or_default();
    let ran: Vec<usize> = listed
        .lines()
        .filter_map(|line| line.parse().ok())
        .collect();
    for (_, script) in scripts
        .files
        .iter()
        .enumerate()
        .filter(|(index, _)| !ran.contains(index))
    {
        env.warn(format!(
            "{} never ran on `{name}`: join a hook such as PipelineStartEPCallback. clang has no link-time or \
             parsing hooks, and no Peephole at -O0",
            env.show(script)
        ));
    }
}

/// `cc` runs in the current directory, which need not be the root.
fn absolute(word: &Arg) -> String {
    let spell = |piece: &ArgPart| match piece {
        ArgPart::Text(text) => text.clone(),
        ArgPart::Path(path) => path.display().to_string(),
        _ => String::new(),
    };
    word.0.iter().map(spell).collect()
}
