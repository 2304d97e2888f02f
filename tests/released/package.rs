//! A scratch copy of the workspace that release 3f0eaa8 wrote, and builds in it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{copy_tree, fixture, succeeds};
#[cfg(feature = "cli")]
use crate::support::{on_path, required};
use crate::{build_script, cases};

pub fn recorded_path(path: &str) -> PathBuf {
    fixture("released/3f0eaa8").join(path)
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The lines below `== SECTION` in a file of `expected`.
#[track_caller]
pub fn recorded(file: &str, section: &str) -> Vec<String> {
    let text = read(recorded_path("expected").join(file));
    let heading = format!("== {section}");
    let mut lines = text.lines().skip_while(|line| *line != heading);
    assert!(lines.next().is_some(), "{file} has no {heading}");
    lines
        .take_while(|line| !line.starts_with("== "))
        .map(String::from)
        .collect()
}

/// Where the tools of a build come from.
#[derive(Clone, Copy)]
pub enum Tools {
    /// Each is named and does not exist, so a build that wants one fails.
    Missing,
    /// clang 22, nvcc 13.0, and what is on PATH.
    #[cfg(feature = "cli")]
    Compilers,
}

pub struct Package {
    _scratch: tempfile::TempDir,
    workspace: PathBuf,
    tools: Tools,
}

impl Package {
    pub fn new(tools: Tools) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let workspace = scratch.path().canonicalize().unwrap();
        copy_tree(&recorded_path("workspace"), &workspace);
        // These two are not checked in, since Cargo and backup tools would act on them.
        fs::write(workspace.join("Cargo.toml"), "[workspace]\n").unwrap();
        fs::write(
            workspace.join("dependency/CACHEDIR.TAG"),
            "Signature: 8a477f597d28d172789f06886806bc55\n",
        )
        .unwrap();
        Self {
            _scratch: scratch,
            workspace,
            tools,
        }
    }

    /// A path from the package's root.
    pub fn path(&self, path: &str) -> PathBuf {
        match path.strip_prefix("../") {
            Some(beside) => self.workspace.join(beside),
            None => self.workspace.join("package").join(path),
        }
    }

    /// Runs `work` while a file has other contents, or exists at all.
    pub fn with_file<T>(&self, path: &str, contents: &str, work: impl FnOnce() -> T) -> T {
        let path = self.path(path);
        let original = fs::read(&path).ok();
        fs::write(&path, contents).unwrap();
        let result = work();
        match original {
            Some(bytes) => fs::write(&path, bytes).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }
        result
    }

    /// The build script for a case, with only the variables that Cargo and the case give it.
    pub fn script(&self, case: &str) -> Script<'_> {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([
            "--exact",
            build_script::ENTRY_POINT,
            "--nocapture",
            "--quiet",
        ]);
        command
            .current_dir(self.workspace.join("package"))
            .env_clear();
        command
            .env("CARGO_MANIFEST_DIR", self.workspace.join("package"))
            .env("OUT_DIR", self.path("../out"));
        command
            .env("TARGET", "x86_64-unknown-linux-gnu")
            .env("HOST", "x86_64-unknown-linux-gnu");
        command.envs([
            ("PROFILE", "debug"),
            ("OPT_LEVEL", "0"),
            ("DEBUG", "false"),
            ("NUM_JOBS", "2"),
        ]);
        command
            .env("KERNELSMITH_CACHE_DIR", self.path("../cache"))
            .env("KERNELSMITH_PROGRESS", "off");
        command.env(build_script::CASE, case);
        if let Some(case) = cases::all().iter().find(|known| known.name == case) {
            command.envs(case.variables.iter().copied());
        }
        match self.tools {
            Tools::Missing => {
                for name in [
                    "PATH",
                    "CLANG",
                    "CUDA_PATH",
                    "ASCEND_CANN_PACKAGE_PATH",
                    "LIBCLANG_PATH",
                ] {
                    command.env(name, self.path("../missing"));
                }
            }
            #[cfg(feature = "cli")]
            Tools::Compilers => {
                command
                    .env("PATH", required("PATH"))
                    .env("CLANG", on_path("clang-22"))
                    .env("CUDA_PATH", required("KERNELSMITH_TEST_CUDA13"));
            }
        }
        Script {
            package: self,
            command,
        }
    }

    /// Names the directories that differ from run to run.
    fn without_paths(&self, text: &str) -> String {
        let workspace = self.workspace.to_str().unwrap();
        text.replace(&format!("{workspace}/package"), "$ROOT")
            .replace(&format!("{workspace}/out"), "$OUT")
            .replace(workspace, "$WORKSPACE")
    }
}

pub struct Script<'a> {
    package: &'a Package,
    command: Command,
}

impl Script<'_> {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// See [`build_script::CHANGE`].
    pub fn change(self, change: &str) -> Self {
        self.env(build_script::CHANGE, change)
    }

    #[track_caller]
    pub fn run(mut self) -> Output {
        Output(self.package.without_paths(&succeeds(&mut self.command)))
    }

    #[track_caller]
    pub fn succeeds(self) -> Output {
        let output = self.run();
        assert!(
            output.error().is_none() && !output.result().is_empty(),
            "{}",
            output.0
        );
        output
    }
}

/// All that a build script printed.
pub struct Output(pub String);

impl Output {
    pub fn result(&self) -> Vec<String> {
        self.0
            .lines()
            .filter_map(|line| line.strip_prefix("result: "))
            .map(String::from)
            .collect()
    }

    /// `KIND: MESSAGE`.
    pub fn error(&self) -> Option<&str> {
        self.0.split_once("\nerror: ").map(|(_, error)| error)
    }
}
