//! Making a step run the scripts, and keying it on all that they stand on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::interpreter::{Interpreter, PythonSetting};
use super::llvm::INSTALL_LOADER;
use super::scanner::PassInputs;
use super::{Loader, Plugin, PythonPass, interpreter};
use crate::engine::{Arg, FailureRule, Hook, Session, Step};
use crate::env::BuildEnv;
use crate::util::{fs, text};
use crate::{Error, ErrorKind, Result};

/// Names the file in which the plugin lists what the scripts read.
pub(super) const INPUTS_VARIABLE: &str = "KERNELSMITH_PYPASS_INPUTS";
/// Names the file that the plugin creates to show that it was loaded. It lists the index of each script that ran.
pub(super) const PROOF_VARIABLE: &str = "KERNELSMITH_PYPASS_LOADED";
pub(super) const TOOL_VARIABLE: &str = "KERNELSMITH_PYPASS_TOOL";
pub(super) const PROOF: &str = "pypass.loaded";
/// No bytecode beside the user's files, and the same result in every locale and run.
const FIXED: [(&str, &str); 4] = [
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONUTF8", "1"),
    ("PYTHONHASHSEED", "0"),
    // An embedded Python reads file names as ASCII where no locale is set, as in many containers.
    ("LC_ALL", "C.UTF-8"),
];
/// What clang, lld and opt say of a plugin that they cannot load.
const LOAD_FAILURES: [&str; 2] = ["Could not load library", "Failed to load passes"];
const KEEP_CALLEE: &str = "if a Python pass adds the call during the link, mark the function `[[gnu::used]]`: \
    lld drops one that nothing calls yet";

/// The scripts of one or more passes, found on this machine. They share one interpreter.
#[derive(Debug)]
pub(crate) struct Scripts {
    pub(super) files: Vec<PathBuf>,
    /// Where the user's modules are looked up.
    pub(super) dirs: Vec<PathBuf>,
    env: BTreeMap<String, Option<Arg>>,
    cargo_out_dir: Option<PathBuf>,
}

impl Scripts {
    pub fn find(session: &Session<'_>, passes: &[PythonPass]) -> Result<Self> {
        let env = session.env;
        let files: Vec<_> = passes
            .iter()
            .flat_map(|pass| &pass.scripts)
            .map(|file| env.absolute(file))
            .collect();
        for file in &files {
            env.watch(fs::utf8(file)?);
            if !file.is_file() {
                return Err(Error::input(format!(
                    "the Python pass {} is not a file",
                    env.show(file)
                ))
                .help(env.root_hint()));
            }
        }
        let python = Interpreter::find(session, &one_interpreter(passes)?)?;

        let mut values: BTreeMap<String, Option<Arg>> = BTreeMap::new();
        values
            .extend(interpreter::VARIABLES.map(|name| (name.into(), env.var(name).map(Arg::from))));
        values.extend(FIXED.map(|(name, value)| (name.into(), Some(value.into()))));
        let own = variables(passes)?;
        let mut dirs = match own.get("PYTHONPATH") {
            Some(list) => std::env::split_paths(list)
                .map(|dir| env.absolute(dir))
                .collect(),
            None => env.var_paths("PYTHONPATH"),
        };
        values.extend(
            own.into_iter()
                .map(|(name, value)| (name, (!value.is_empty()).then(|| value.into()))),
        );
        let ours = [
            (
                "PYTHONPATH",
                dirs.iter()
                    .map(Arg::path)
                    .reduce(|list, dir| list.then(":").then(dir)),
            ),
            ("PYTHONPYCACHEPREFIX", None),
            (
                interpreter::LIBRARY_VARIABLE,
                Some(explicit_path(env, &python.library)),
            ),
            (
                "KERNELSMITH_PYPASS_PROGRAM",
                python.program.map(|program| explicit_path(env, &program)),
            ),
            // Nothing reads this: it is here to be keyed.
            (
                "KERNELSMITH_PYPASS_INTERPRETER",
                Some(python.identity[..32].into()),
            ),
        ];
        values.extend(ours.map(|(name, value)| (name.into(), value)));
        // The plugin stops at the first that is not set.
        for (index, file) in files.iter().map(Some).chain([None]).enumerate() {
            let suffix = if index == 0 {
                String::new()
            } else {
                format!("_{}", index + 1)
            };
            values.insert(format!("LLVM_PYPASS_SCRIPT{suffix}"), file.map(Arg::path));
        }
        dirs.extend(
            files
                .iter()
                .filter_map(|file| file.parent())
                .map(Path::to_owned),
        );
        Ok(Self {
            files,
            dirs,
            env: values,
            cargo_out_dir: env.cargo_out_dir().map(Path::to_owned),
        })
    }

    /// Has the tool of `step` run the scripts.
    pub fn attach(&self, step: &mut Step, plugin: &Plugin, loader: Loader) {
        let (name, option) = loader.name_and_option();
        let library = step.input(&plugin.library);
        step.arg(Arg::from(option).then(library));
        step.inputs
            .files
            .extend(self.files.iter().chain(&plugin.package).cloned());
        step.inputs.search_dirs.extend(self.dirs.iter().cloned());
        // A compiler wrapper sees neither the scripts nor their imports.
        step.action.use_compiler_wrapper = false;

        step.action
            .env
            .retain(|(name, _)| !self.env.contains_key(name));
        step.action.env.extend(self.env.clone());
        let inputs = step.scanner(PassInputs);
        step.env(INPUTS_VARIABLE, inputs)
            .env(PROOF_VARIABLE, Arg::scratch(PROOF));
        step.env(TOOL_VARIABLE, name);
        let out_dir = self
            .cargo_out_dir
            .iter()
            .map(|dir| dir.display().to_string().into());
        step.action
            .unkeyed_env
            .extend(out_dir.map(|dir| ("KERNELSMITH_PYPASS_OUT_DIR".into(), dir)));

        for sign in LOAD_FAILURES {
            step.help_on(sign, INSTALL_LOADER);
        }
        step.help_on("the Python library", interpreter::install_advice());
        step.help_on(
            "error: the Python pass",
            "correct the script, or the code that it rejects",
        );
        if loader == Loader::Lld {
            let help = KEEP_CALLEE.into();
            step.action.failure_rules.insert(
                0,
                FailureRule::Help {
                    sign: "error: undefined",
                    help,
                },
            );
        }
        // First, since it explains whatever the other checks would find.
        let program = step.action.tool.program.clone();
        step.checks.insert(
            0,
            Hook::new(move |scratch| require_loaded(scratch, &program)),
        );
    }
}

/// Some tools only mention a plugin that they could not load, and their output would lack the passes.
pub(super) fn require_loaded(scratch: &Path, program: &Path) -> Result<()> {
    if scratch.join(PROOF).exists() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::ToolFailed,
        format!("{} did not load the Python pass", program.display()),
    )
    .help(INSTALL_LOADER))
}

/// `./NAME` for a file in the root, since a bare name would be searched for.
fn explicit_path(env: &BuildEnv, file: &Path) -> Arg {
    match file.parent() {
        Some(dir) if dir == env.root() => Arg::path(dir).then(format!("/{}", fs::file_name(file))),
        _ => Arg::path(file),
    }
}

fn one_interpreter(passes: &[PythonPass]) -> Result<PythonSetting> {
    let mut named = passes
        .iter()
        .map(|pass| &pass.interpreter)
        .filter(|choice| **choice != PythonSetting::default());
    let first = named.next().cloned().unwrap_or_default();
    if named.any(|other| *other != first) {
        return Err(Error::input(
            "the passes of one builder name different Pythons, but share one interpreter",
        )
        .help("call `python` or `libpython` on only one of them"));
    }
    Ok(first)
}

fn variables(passes: &[PythonPass]) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for pass in passes {
        let mut own = BTreeMap::new();
        for (name, value) in &pass.setup.env {
            // The name also goes into commands for a shell.
            let pair = name
                .to_str()
                .filter(|name| text::is_identifier(name))
                .zip(value.to_str());
            let (name, value) = pair.ok_or_else(|| {
                Error::input(format!("env(): {name:?} cannot be set to {value:?}"))
                    .help("use an identifier as the name, and UTF-8 as the value")
            })?;
            own.insert(name.to_owned(), value.to_owned());
        }
        for (name, value) in own {
            if all
                .insert(name.clone(), value.clone())
                .is_some_and(|earlier| earlier != value)
            {
                return Err(Error::input(format!(
                    "the passes of one builder set {name} to different values"
                ))
                .help("they share one process, so give each its own variable"));
            }
        }
    }
    Ok(all)
}
