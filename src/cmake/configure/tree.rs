//! One build tree: where it lies, and running CMake in it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use super::arguments::{Arguments, GpuSetup};
use super::variables;
use crate::cmake::file_api::Model;
use crate::cmake::tools::{INSTALL_CMAKE, Tools};
use crate::engine::Session;
use crate::engine::compiler_wrapper::COMPILER_WRAPPER_SAFETY;
use crate::env::BuildEnv;
use crate::inputs::DirSnapshot;
use crate::util::{digest, fs, process};
use crate::{Error, Result};

/// Each would send files elsewhere, or run another number of jobs.
const REMOVED_VARIABLES: [&str; 7] = [
    "DESTDIR",
    "CMAKE_INSTALL_MODE",
    "CMAKE_BUILD_PARALLEL_LEVEL",
    "MAKEFLAGS",
    "MFLAGS",
    "GNUMAKEFLAGS",
    "NINJA_STATUS",
];
/// Advice for a failure whose text holds the first string.
const HINTS: [(&str, &str); 8] = [
    (
        "libclang_rt.builtins",
        "HIP's CMake package needs compiler-rt: install Debian's libclang-rt package of clang's release",
    ),
    (
        "unsupported GNU version",
        "name an older host compiler in NVCC_CCBIN, or use a newer CUDA toolkit",
    ),
    (
        "clang-offload-bundler\" doesn't exist",
        "install clang's tools, such as Debian's clang-tools package of the same release",
    ),
    ("or higher is required", INSTALL_CMAKE),
    (
        "Compatibility with CMake <",
        "define CMAKE_POLICY_VERSION_MINIMUM as 3.5, or set that variable",
    ),
    (
        "Tell CMake where to find the compiler",
        "install the compiler, or name it in CC or CXX",
    ),
    (
        "CMAKE_MAKE_PROGRAM is not set",
        "install Ninja, for example with `pip install ninja`",
    ),
    (
        "file INSTALL cannot find",
        "name the target that makes this file, or `all`, in `build_target`",
    ),
];
const STATUS_LINES_SHOWN: usize = 5;

/// A build directory with all that is needed to run CMake in it. No other build can use it meanwhile.
pub(in crate::cmake) struct Tree<'a> {
    pub session: &'a Session<'a>,
    pub tools: &'a Tools,
    pub arguments: &'a Arguments,
    /// What CMake is given: the user's source directory, or our copy of it.
    pub source: &'a Path,
    /// Where to install.
    pub prefix: &'a Path,
    pub name: String,
    /// Holds the build directory, and our scripts, logs and state for it.
    pub home: PathBuf,
    /// The GPU toolchains that have been found, by the text of the `needs` file that asked for them.
    pub(super) gpu_setups: RefCell<HashMap<String, Rc<GpuSetup>>>,
    /// The last walk of `source`, until something may have written there.
    last_walk: RefCell<Option<Rc<DirSnapshot>>>,
    _lock: File,
}

impl<'a> Tree<'a> {
    /// Waits until no other build uses the tree. It lies beside `prefix`, unless a variable moves it.
    pub fn open(
        session: &'a Session<'a>,
        tools: &'a Tools,
        arguments: &'a Arguments,
        source: &'a Path,
        name: &str,
        prefix: &'a Path,
    ) -> Result<Self> {
        let env = session.env;
        let home = match env.var_path("KERNELSMITH_CMAKE_BUILD_DIR") {
            Some(shared) => {
                env.watch_list().never_watch(&shared);
                let key = settings_digest(env, arguments, source);
                shared.join(format!("{name}-{}", &key[..8]))
            }
            None => prefix.parent().unwrap_or(prefix).to_owned(),
        };
        env.watch_list().never_watch(session.roots.build_dir());
        Ok(Self {
            session,
            tools,
            arguments,
            source,
            prefix,
            name: name.into(),
            gpu_setups: RefCell::default(),
            last_walk: RefCell::default(),
            _lock: fs::lock_dir(&home)?,
            home,
        })
    }

    pub fn build_dir(&self) -> PathBuf {
        self.home.join("b")
    }

    /// Whether a path lies in the tree, or in its own copy of the sources.
    pub fn owns(&self, path: &Path) -> bool {
        let dir = self.prefix.parent().unwrap_or(self.prefix);
        path.starts_with(&self.home) || path.starts_with(dir)
    }

    /// Whether a path lies in the tree, and is no copy of a source.
    pub fn is_generated(&self, path: &Path) -> bool {
        path.starts_with(&self.home) && !path.starts_with(self.source)
    }

    /// The files in `source`. It is walked again only after a step that may have written there.
    pub fn sources(&self) -> Rc<DirSnapshot> {
        let mut last_walk = self.last_walk.borrow_mut();
        Rc::clone(last_walk.get_or_insert_with(|| Rc::new(DirSnapshot::of(self.source))))
    }

    /// Call this after writing in the tree, which may contain a copy of the sources.
    pub fn forget_sources(&self) {
        self.last_walk.take();
    }

    /// Takes out the files that a restore from the cache added.
    pub fn remove_restored(&self, files: &[PathBuf]) {
        for file in files {
            let _ = std::fs::remove_file(file);
        }
        self.forget_sources();
    }

    /// The name, the type and the value of each of CMake's cache variables.
    fn cache_entries(&self) -> Vec<[String; 3]> {
        let bytes = fs::read(&self.build_dir().join("CMakeCache.txt")).unwrap_or_default();
        let mut entries = Vec::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            if !line.starts_with(['/', '#'])
                && let Some((key, value)) = line.split_once('=')
                && let Some((name, kind)) = key.split_once(':')
            {
                entries.push([name, kind, value].map(String::from));
            }
        }
        entries
    }

    /// The values of those of these cache variables that are absolute paths.
    pub fn cache_variable_paths(&self, names: &[&str]) -> Vec<(String, PathBuf)> {
        let mut paths = Vec::new();
        for [name, _, value] in self.cache_entries() {
            if names.contains(&name.as_str()) && Path::new(&value).is_absolute() {
                paths.push((name, value.into()));
            }
        }
        paths
    }

    /// What `find_program`, `find_library` and `find_file` found.
    pub fn found_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for [_, kind, value] in self.cache_entries() {
            if kind == "FILEPATH" && Path::new(&value).is_absolute() {
                files.push(value.into());
            }
        }
        files
    }

    pub fn is_configured(&self) -> bool {
        self.build_dir().join("CMakeCache.txt").is_file()
    }

    pub fn model(&self) -> Result<Model> {
        Model::read(&self.build_dir(), self.source, &self.arguments.build_type())
    }

    /// The project's own `clean` would also remove generated files among its sources.
    pub fn remove_build_dir(&self) -> Result<()> {
        let build_dir = self.build_dir();
        std::fs::remove_dir_all(&build_dir).map_err(Error::io("remove", &build_dir))
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = self.session.env.command(program);
        for name in REMOVED_VARIABLES {
            command.env_remove(name);
        }
        // A project's generators would write `__pycache__` among its sources.
        command
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .envs(COMPILER_WRAPPER_SAFETY)
            .envs(self.arguments.tool_env.iter().cloned());
        command
    }

    /// Runs CMake to `configure`, `build` or `install`, and keeps the output in `VERB.log`.
    pub fn run(&self, verb: &str, command: &mut Command) -> Result<()> {
        self.verbose(&format!("runs {}", process::shell_line(command)));
        self.forget_sources();
        let mut finished = process::run(command)?;
        let log = self.home.join(format!("{verb}.log"));
        fs::write(&log, &finished.output)?;
        if finished.status.success() {
            return Ok(());
        }
        finished.output = without_progress(&finished.output);
        if verb == "configure"
            && let Some(at) = finished.output.find("CMake Error")
        {
            finished.output.drain(..at);
        }
        let action = format!("{verb} the CMake project `{}`", self.name);
        let error = process::failure(
            &action,
            &self.tools.cmake.program,
            &finished,
            &process::shell_line(command),
        );
        Err(error.help(advice_for(&finished.output, &log)))
    }

    /// Shows a text under `KERNELSMITH_VERBOSE`.
    pub fn verbose(&self, text: &str) {
        self.session.verbose(format_args!("`{}` {text}", self.name));
    }
}

/// Tells apart the trees in a directory that several builds share.
///
/// Programs that were linked earlier still load libraries from a tree, so other settings must get another.
fn settings_digest(env: &BuildEnv, arguments: &Arguments, source: &Path) -> String {
    let values = [
        variables::values_of(env, variables::COMPILER_VARIABLES),
        variables::values_of(env, variables::CONFIGURE_VARIABLES),
    ];
    let parts = (
        source,
        env.cargo_var("TARGET"),
        arguments.describe_products(),
        values,
    );
    digest(format!("{parts:?}").as_bytes())
}

fn advice_for(output: &str, log: &Path) -> String {
    // CMake wraps its messages.
    let unwrapped = output.split_whitespace().collect::<Vec<_>>().join(" ");
    match HINTS.iter().find(|(sign, _)| unwrapped.contains(sign)) {
        Some((_, advice)) => advice.to_string(),
        None => format!("the whole output is in {}", log.display()),
    }
}

/// Drops the build tool's progress lines, and all but the last few of CMake's status lines.
fn without_progress(output: &str) -> String {
    let mut kept = Vec::new();
    let mut status_lines = 0;
    for line in output.lines().rev() {
        if line.starts_with("-- ") {
            status_lines += 1;
            if status_lines > STATUS_LINES_SHOWN {
                continue;
            }
        }
        if !is_progress(line) {
            kept.push(line);
        }
    }
    kept.reverse();
    kept.join("\n")
}

/// Whether a line starts as Ninja's `[3/20] ` or make's `[ 15%] ` do.
fn is_progress(line: &str) -> bool {
    let Some((count, _)) = line
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
    else {
        return false;
    };
    count
        .chars()
        .all(|c| c.is_ascii_digit() || " /%".contains(c))
}
