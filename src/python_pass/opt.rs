//! Running the scripts on a file of IR.

use std::path::{Path, PathBuf};

use super::plugin::shared_dir;
use super::{Llvm, Loader, Plugin, PythonPass, Scripts};
use crate::engine::{Engine, Graph, Session, Step};
use crate::env::{EnvPrefix, Search};
use crate::toolchain::llvm::Toolchain;
use crate::toolchain::settings::ToolSettings;
use crate::util::fs::RealPath;
use crate::util::text::linux_hint;
use crate::util::{digest, fs};
use crate::{Error, ErrorKind, Result};

const VARIABLE: &str = "KERNELSMITH_OPT";
const DEFAULT_PIPELINE: &str = "pypass-all,default<O0>";

fn transform(
    session: &Session<'_>,
    pass: &PythonPass,
    input: &Path,
    output: &Path,
) -> Result<PathBuf> {
    let env = session.env;
    let input = env.absolute(input);
    env.watch(fs::utf8(&input)?);
    if !input.is_file() {
        return Err(
            Error::input(format!("{} is not a file", env.show(&input))).help(env.root_hint())
        );
    }
    let dir = pass
        .out_dir
        .as_deref()
        .or(env.cargo_out_dir())
        .unwrap_or(env.root());
    let output = env.absolute(dir.join(output));
    fs::utf8(&output)?;
    if output.file_name().is_none()
        || output.is_dir()
        || output.real_path().ok() == input.real_path().ok()
    {
        return Err(Error::input(format!(
            "{} is a directory, or is the input",
            env.show(&output)
        ))
        .help("give `transform` the name of another file to write"));
    }
    if env.is_docs_rs() {
        // So that `include_bytes!` finds something.
        return if output.exists() {
            Ok(output)
        } else {
            fs::write(&output, "").map(|()| output)
        };
    }
    let scripts = Scripts::find(session, std::slice::from_ref(pass))?;
    let (llvm, opt) = Llvm::of_program(session, &find_opt(session, pass)?)?;

    let mut graph = Graph::default();
    let plugin = Plugin::plan(session, &llvm, &shared_dir(session), &mut graph);
    let own_name = digest(session.roots.portable(&output).as_bytes());
    let made = shared_dir(session)
        .join(&own_name[..16])
        .join(fs::file_name(&output));
    let mut step = Step::new(format!("run the Python pass on {}", env.show(&input)), &opt);
    scripts.attach(&mut step, &plugin, Loader::Opt);
    step.arg(format!(
        "-passes={}",
        pass.pipeline.as_deref().unwrap_or(DEFAULT_PIPELINE)
    ));
    step.args(
        output
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("ll"))
            .then_some("-S"),
    );
    step.arg("-o").output_arg(&made).input_arg(&input);
    let advice = "a script answers to `pypass` if it defines registerModulePipelineParsingCallback";
    step.help_on("pass name 'pypass'", advice);
    graph.steps.push(step);
    Engine::new(session).run(&graph)?;
    fs::copy(&made, &output).map(|()| output)
}

/// By default the one beside the clang of `AmdgpuBuild`, so that it reads that clang's bitcode.
fn find_opt(session: &Session<'_>, pass: &PythonPass) -> Result<PathBuf> {
    let env = session.env;
    if let Some(name) = &pass.opt {
        return env.named_program(name, "opt()");
    }
    if let Some((program, _)) = env.program_from_vars(&[VARIABLE])? {
        return Ok(program);
    }
    let bin = match Toolchain::find(
        session,
        &ToolSettings::default(),
        &EnvPrefix::default(),
        false,
    ) {
        Ok(toolchain) => vec![toolchain.prefix.join("bin")],
        Err(error) if error.kind() == ErrorKind::ToolchainMissing => Vec::new(),
        Err(error) => return Err(error),
    };
    let dirs = [bin, env.var_paths("PATH")].concat();
    env.program_in(&dirs, "opt").ok_or_else(|| {
        let mut search = Search::default();
        for dir in dirs.iter() {
            search.looked(dir.display().to_string());
        }
        search.not_found(
            "LLVM's opt",
            &format!(
                "install it{}, or name it in {VARIABLE}",
                linux_hint("`apt install llvm-22-dev`")
            ),
        )
    })
}

impl PythonPass {
    /// Runs the scripts on a bitcode or `.ll` file through opt, as a cached step, and returns the output's path.
    ///
    /// A relative `output` starts from `OUT_DIR`. It is text if it ends in `.ll`, and otherwise bitcode.
    pub fn transform(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<PathBuf> {
        self.setup.run(self.out_dir.as_deref(), |session| {
            transform(session, self, input.as_ref(), output.as_ref())
        })
    }
}
