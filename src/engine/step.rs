//! A step: one run of one tool, as data. The cache key, the dry run and the exports come from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arg::{Arg, ArgPart};
use super::driver::Driver;
use super::hook::Hook;
use super::scanner::Scanner;
use super::stage::Splitter;
use super::tool::Tool;
use crate::env::JobLimits;
use crate::util::fs;

/// A step runs after those whose outputs are among its inputs. Every path in it is absolute.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// Completes "could not …", as in "compile k.cu for sm_80".
    pub label: String,
    pub action: Action,
    pub inputs: Inputs,
    pub outputs: Vec<Output>,
    pub scanners: Vec<Arc<dyn Scanner>>,
    pub caching: Caching,
    /// These look at the outputs, and may tidy them, before they are published or cached.
    pub checks: Vec<Hook>,
    pub limits: JobLimits,
    /// The compile as clang would be asked for it, where the tool's own command is of no use to an editor.
    pub for_editors: Option<Vec<Arg>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Action {
    pub tool: Arc<Tool>,
    pub args: Vec<Arg>,
    /// Environment variables to set, or with `None` to remove. They are part of the key.
    pub env: Vec<(String, Option<Arg>)>,
    /// Environment variables to set that cannot change the result.
    pub unkeyed_env: Vec<(String, Arg)>,
    /// Whether all other variables reach the tool too. That is for a tool whose needs we cannot test.
    pub inherits_env: bool,
    /// For a tool that litters its directory. It then gets absolute paths. Any other runs in the package.
    pub runs_in_scratch: bool,
    /// Whether a compiler wrapper such as sccache may run it. That is only right when the preprocessor
    /// sees all that the tool reads, or with a `digest_option`.
    pub use_compiler_wrapper: bool,
    /// An option that takes any text and changes nothing. Behind a wrapper it gets a digest of the step's
    /// input files, so that the wrapper's own key covers those that it knows nothing of.
    pub digest_option: Option<&'static str>,
    /// Does the command's work in this process. The command is then only for dry runs and exports.
    pub builtin: Option<Hook>,
    pub failure_rules: Vec<FailureRule>,
    /// For a tool that runs other programs, and can say how.
    pub driver: Option<Arc<dyn Driver>>,
    /// For a compiler whose preprocessor can run alone. It needs a `driver` too.
    pub splitter: Option<Arc<dyn Splitter>>,
    /// If the tool fails, it runs once more with these arguments added.
    pub retry_args: Vec<String>,
    /// Rewrites what the tool printed, before a user sees it.
    pub tidy_messages: fn(&str) -> String,
    /// Whether what the tool prints is only for the step's planner, who then gets it even after
    /// [`FailureRule::NoOutputs`].
    pub is_quiet: bool,
    /// For a command that grows with the number of files.
    pub response_file: Option<ResponseFile>,
}

/// How a tool takes its arguments from a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResponseFile {
    /// What comes before the file's path.
    pub option: &'static str,
    /// How many of the first arguments must stay on the command line.
    pub kept: usize,
    /// Microsoft's tools have their own rules for quotes.
    pub is_for_msvc: bool,
}

impl ResponseFile {
    pub const GNU: Self = Self {
        option: "@",
        kept: 0,
        is_for_msvc: false,
    };
}

/// What it means when a failed tool has printed a certain text.
#[derive(Clone, Debug)]
pub(crate) enum FailureRule {
    Help {
        sign: &'static str,
        help: String,
    },
    /// There was nothing to make, which is no error.
    NoOutputs {
        sign: &'static str,
    },
}

/// What is known to be read before the tool runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub files: Vec<PathBuf>,
    /// The translation unit, if this is a compile. It is listed in `compile_commands.json`.
    pub source: Option<PathBuf>,
    /// The user's directories in which the tool looks for files, where a new one can shadow an old.
    pub search_dirs: Vec<PathBuf>,
    /// Installed headers and libraries that are no part of the tool. They may lie elsewhere on another machine.
    pub sdk_dirs: Vec<PathBuf>,
    /// A made-up path that the tool hashes into names, in place of the source's own. Like a root, it
    /// counts only for outputs that depend on it.
    pub stable_path: Option<PathBuf>,
}

/// A file that a step makes. The tool writes it in the scratch directory, under the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Output {
    pub path: PathBuf,
    pub required: bool,
}

/// By default a result serves any checkout, unless an output holds a root's path or a driver says that it may.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Caching {
    /// The result names the directories of its inputs, as debug info does. A driver tells this itself.
    pub is_tied_to_paths: bool,
    /// The tool writes debug info, but the step's checks make outputs from it that name no directory.
    pub drops_debug_paths: bool,
    /// The step always runs, and its scratch directory is kept at this path.
    pub keep_scratch: Option<PathBuf>,
}

/// What became of a step.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    /// Whether the tool ran, as opposed to its result being reused.
    pub ran: bool,
    /// Every file that the result depends on.
    pub read: Vec<PathBuf>,
    /// Says which input changed during the run. The outputs may then stand for either version.
    pub raced: Option<String>,
    /// What the tool printed.
    pub messages: String,
    /// Those of `read` that inline assembly names, if it reads any. With bitcode, only the next step opens them.
    pub assembly_files: Option<Vec<PathBuf>>,
    /// Says what the result depends on that is in neither its command nor `read`.
    pub unlisted_input: Option<String>,
}

impl Step {
    pub fn new(label: impl Into<String>, tool: &Arc<Tool>) -> Self {
        Self {
            label: label.into(),
            action: Action {
                tool: Arc::clone(tool),
                args: Vec::new(),
                env: Vec::new(),
                unkeyed_env: Vec::new(),
                inherits_env: false,
                runs_in_scratch: false,
                use_compiler_wrapper: false,
                digest_option: None,
                builtin: None,
                failure_rules: Vec::new(),
                driver: None,
                splitter: None,
                retry_args: Vec::new(),
                is_quiet: false,
                response_file: None,
                tidy_messages: str::to_owned,
            },
            inputs: Inputs::default(),
            outputs: Vec::new(),
            scanners: Vec::new(),
            caching: Caching::default(),
            checks: Vec::new(),
            limits: JobLimits::default(),
            for_editors: None,
        }
    }

    pub fn arg(&mut self, arg: impl Into<Arg>) -> &mut Self {
        self.action.args.push(arg.into());
        self
    }

    pub fn args(&mut self, args: impl IntoIterator<Item = impl Into<Arg>>) -> &mut Self {
        self.action.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn env(&mut self, name: &str, value: impl Into<Arg>) -> &mut Self {
        self.action.env.push((name.to_owned(), Some(value.into())));
        self
    }

    pub fn remove_env(&mut self, names: &[&str]) {
        for name in names {
            self.action.env.push((name.to_string(), None));
        }
    }

    /// Declares an input, and returns the argument that names it.
    pub fn input(&mut self, path: &Path) -> Arg {
        self.inputs.files.push(path.to_owned());
        Arg::path(path)
    }

    pub fn input_arg(&mut self, path: &Path) -> &mut Self {
        let arg = self.input(path);
        self.arg(arg)
    }

    pub fn input_args(&mut self, paths: &[PathBuf]) -> &mut Self {
        self.inputs.files.extend_from_slice(paths);
        self.args(paths.iter().map(Arg::path))
    }

    /// Declares the translation unit, and passes it as the next argument.
    pub fn source_arg(&mut self, path: &Path) -> &mut Self {
        self.inputs.source = Some(path.to_owned());
        // `#include "…"` looks beside the source first.
        if let Some(dir) = path.parent() {
            self.inputs.search_dirs.push(dir.to_owned());
        }
        self.input_arg(path)
    }

    /// Passes an option such as `-I` with a directory in which a new file can shadow a header.
    #[cfg(feature = "amdgpu")]
    pub fn search_dir_arg(&mut self, option: &str, dir: &Path) -> &mut Self {
        self.inputs.search_dirs.push(dir.to_owned());
        self.arg(option).arg(Arg::path(dir))
    }

    /// Declares an output, and returns the argument that says where to write it.
    pub fn output(&mut self, path: &Path) -> Arg {
        self.outputs.push(Output {
            path: path.to_owned(),
            required: true,
        });
        Arg::scratch(fs::file_name(path))
    }

    pub fn output_arg(&mut self, path: &Path) -> &mut Self {
        let arg = self.output(path);
        self.arg(arg)
    }

    /// An output that the tool makes only sometimes. When it does not, an old one is removed.
    pub fn optional_output(&mut self, path: &Path) {
        self.outputs.push(Output {
            path: path.to_owned(),
            required: false,
        });
    }

    /// Adds a scanner, and returns the argument that says where to write its depfile.
    pub fn scanner(&mut self, scanner: impl Scanner + 'static) -> Arg {
        self.scanners.push(Arc::new(scanner));
        Arg(vec![ArgPart::Depfile(self.scanners.len() - 1)])
    }

    pub fn depfile_arg(&mut self, scanner: impl Scanner + 'static) -> &mut Self {
        let arg = self.scanner(scanner);
        self.arg(arg)
    }

    /// Adds advice for a failure whose output holds `sign`.
    pub fn help_on(&mut self, sign: &'static str, help: impl Into<String>) {
        let help = help.into();
        self.action
            .failure_rules
            .push(FailureRule::Help { sign, help });
    }

    pub fn kept_scratch(&self) -> Option<&Path> {
        self.caching.keep_scratch.as_deref()
    }
}
