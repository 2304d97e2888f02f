//! The step that builds the plugin, and how each tool is told to load it.

use std::path::{Path, PathBuf};

use super::llvm::{COMPILER_VARIABLE, Llvm};
use crate::engine::scanner::MakeDepfile;
use crate::engine::{Arg, Graph, Session, Step};
use crate::util::text::linux_hint;

macro_rules! shipped {
    ($dir:literal: $($name:literal),*) => { &[$(($name, include_str!(concat!($dir, "/", $name)))),*] };
}

/// The first is compiled.
const SOURCES: &[(&str, &str)] = shipped!("plugin": "plugin.cpp", "interpreter.h");
const PACKAGE: &[(&str, &str)] = shipped!("python/kernelsmith_pass":
    "__init__.py", "_attributes.py", "_capi.py", "_driver.py", "_inputs.py", "_module.py", "_opcodes.py",
    "_report.py", "_spies.py", "_state.py", "_types.py", "_values.py", "py.typed");
/// Without RTTI and exceptions, it fits an LLVM that was built with or without them.
const FLAGS: &str = "-std=c++17 -O1 -DNDEBUG -w -fPIC -fno-rtti -fno-exceptions -fvisibility-inlines-hidden -shared";
/// LLVM's symbols come from the tool that loads the plugin.
const LINK_FLAG: &str = if cfg!(target_vendor = "apple") {
    "-Wl,-undefined,dynamic_lookup"
} else {
    "-ldl"
};

/// The directory for what no builder owns.
pub(super) fn shared_dir(session: &Session<'_>) -> PathBuf {
    session.roots.build_dir().join(".python-pass")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loader {
    Clang,
    Lld,
    Opt,
}

impl Loader {
    pub(super) fn name_and_option(self) -> (&'static str, &'static str) {
        match self {
            Self::Clang => ("clang", "-fpass-plugin="),
            Self::Lld => ("lld", "--load-pass-plugin="),
            Self::Opt => ("opt", "-load-pass-plugin="),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Plugin {
    pub(super) library: PathBuf,
    /// The files of the Python package, which the plugin finds beside itself.
    pub(super) package: Vec<PathBuf>,
}

impl Plugin {
    /// Adds to `graph` what makes the plugin below `directory`.
    pub fn plan(session: &Session<'_>, llvm: &Llvm, dir: &Path, graph: &mut Graph) -> Self {
        let mut stage = |dir: PathBuf, files: &[(&str, &str)]| {
            graph.staged.extend(
                files
                    .iter()
                    .map(|(name, text)| (dir.join(name), text.as_bytes().to_vec())),
            );
            files
                .iter()
                .map(|(name, _)| dir.join(name))
                .collect::<Vec<_>>()
        };
        let dir = dir.join(format!("pypass-{}", llvm.version));
        // A source's place is part of the key, so with one place all builders share one cached plugin.
        let sources = stage(shared_dir(session).join("source"), SOURCES);
        let package = stage(dir.join("kernelsmith_pass"), PACKAGE);

        let library = dir.join("pypass.so");
        let mut step = Step::new(
            format!("build the Python pass plugin for LLVM {}", llvm.version),
            &llvm.compiler,
        );
        step.args(FLAGS.split(' '))
            .arg("-isystem")
            .arg(Arg::path(&llvm.include));
        step.args(["-MD", "-MF"]).depfile_arg(MakeDepfile);
        step.arg("-o")
            .output_arg(&library)
            .arg(Arg::path(&sources[0]))
            .arg(LINK_FLAG);
        step.inputs.files.extend(sources);
        // These are meant for the user's own code.
        let unwanted = [
            "CPATH",
            "CCC_OVERRIDE_OPTIONS",
            "DEPENDENCIES_OUTPUT",
            "SUNPRO_DEPENDENCIES",
        ];
        step.action
            .env
            .extend(unwanted.map(|name| (name.to_owned(), None)));
        let advice = format!(
            "install a C++ library{}, or name a compiler in {COMPILER_VARIABLE}",
            linux_hint("`apt install g++`")
        );
        for sign in ["file not found", "cannot find -l"] {
            step.help_on(sign, &advice);
        }
        graph.steps.push(step);
        Self { library, package }
    }
}
