//! Runs one build of a package, in a mount namespace of its own.
//!
//! The build script is this test program, started again for the same test with [`RESULT`] set.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::changes::{Change, Content};
use crate::inputs::existing_part;
use crate::package::Package;
use crate::support::{files_below, os, succeeds};
use crate::trace::{self, Access};

/// Names the file in which a build script leaves its outcome.
const RESULT: &str = "KERNELSMITH_TEST_ORACLE_RESULT";

#[derive(Clone, Copy, PartialEq)]
pub enum Cache {
    Off,
    /// The build fills the cache that every later `Warm` build starts from.
    Fill,
    Warm,
}

pub struct Outcome {
    /// The bytes of each output, or the error.
    pub result: Result<BTreeMap<PathBuf, Vec<u8>>, String>,
    pub steps_run: u64,
}

/// If this process was started as a build script, does that job and returns true.
pub fn act_as_build_script(package: &Package) -> bool {
    let Some(result_file) = std::env::var_os(RESULT) else {
        return false;
    };
    let id = std::process::id();
    let result = match (package.build)(&std::env::current_dir().unwrap()) {
        Ok(artifacts) => {
            let steps_run = artifacts.steps_run() + cmake_objects();
            json!({ "id": id, "files": artifacts.files(), "steps_run": steps_run })
        }
        Err(error) => json!({ "id": id, "error": error.to_string() }),
    };
    fs::write(result_file, result.to_string()).unwrap();
    true
}

/// CMake schedules its own compiles, so they are counted by what they leave.
fn cmake_objects() -> usize {
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    let mut files = files_below(&out_dir);
    files.retain(|file| {
        file.to_string_lossy().contains(".dir/") && file.extension() == Some("o".as_ref())
    });
    files.len()
}

pub struct Sandbox {
    _home: tempfile::TempDir,
    /// Holds the package's root and the files beside it.
    pub checkout: PathBuf,
    root: PathBuf,
    /// All that a build writes. Every build has the same directories, since paths reach outputs.
    work: PathBuf,
    warm_cache: PathBuf,
}

impl Sandbox {
    pub fn new(package: &Package) -> Self {
        let home = tempfile::tempdir().unwrap();
        let real_home = home.path().canonicalize().unwrap();
        let sandbox = Self {
            _home: home,
            checkout: real_home.join("checkout"),
            root: real_home.join("checkout/package"),
            work: real_home.join("work"),
            warm_cache: real_home.join("warm-cache"),
        };
        package.write(&sandbox.root);
        sandbox
    }

    /// Builds after a clean, with the world as `change` makes it.
    pub fn build(&self, cache: Cache, change: Option<&Change>) -> Outcome {
        self.clean();
        if cache == Cache::Warm {
            let mut copy = Command::new("cp");
            succeeds(
                copy.arg("-a")
                    .arg(&self.warm_cache)
                    .arg(self.work.join("cache")),
            );
        }
        let mut command = self.command("unshare", cache);
        command.args(["-rm", "sh", "-ec"]);
        match change {
            Some(change) => self.mount(change, &mut command),
            None => _ = command.args([r#"exec "$@""#, "sh"]),
        }
        let outcome = outcome_of(&self.run_script(command));
        if cache == Cache::Fill {
            fs::rename(self.work.join("cache"), &self.warm_cache).unwrap();
        }
        outcome
    }

    /// Builds the unchanged package with no cache, and also tells what its tools asked for.
    pub fn trace(&self) -> (Outcome, BTreeSet<Access>) {
        self.clean();
        let log = self.work.join("strace");
        let mut command = self.command("unshare", Cache::Off);
        command.arg("-rm").args(trace::STRACE.split(' ')).arg(&log);
        let result = self.run_script(command);
        let accesses = trace::read(&log, &result["id"].to_string(), &self.root);
        (outcome_of(&result), accesses)
    }

    fn clean(&self) {
        if self.work.exists() {
            fs::remove_dir_all(&self.work).unwrap();
        }
        for directory in ["out", "tmp", "home"] {
            fs::create_dir_all(self.work.join(directory)).unwrap();
        }
    }

    /// A program with a build script's variables and no others, so that all machines trace alike.
    fn command(&self, program: &str, cache: Cache) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear();
        for (name, value) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("KERNELSMITH_TEST_") {
                command.env(name, value);
            }
        }
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        command
            .env(
                "PATH",
                format!("{}/bin:/usr/bin:/bin", self.checkout.display()),
            )
            .env("HOME", self.work.join("home"))
            .env("TMPDIR", self.work.join("tmp"))
            .env("OUT_DIR", self.work.join("out"))
            .env("CARGO_MANIFEST_DIR", &self.root)
            .env("CARGO_PKG_NAME", "package")
            .env("HOST", &target)
            .env("TARGET", &target)
            .env(
                "KERNELSMITH_CACHE",
                if cache == Cache::Off { "off" } else { "on" },
            )
            .env("KERNELSMITH_CACHE_DIR", self.work.join("cache"))
            .env("KERNELSMITH_PROGRESS", "off")
            .env(RESULT, self.work.join("result.json"));
        command
    }

    /// Writes the change below `work`, and gives `shell` a script that mounts it in its place.
    fn mount(&self, change: &Change, shell: &mut Command) {
        let layer = self.work.join("layer");
        let existing = existing_part(&change.path);
        let mount = if existing == change.path {
            write(&layer, &change.content);
            r#"mount --bind "$1" "$2""#
        } else {
            write(
                &layer.join(change.path.strip_prefix(existing).unwrap()),
                &change.content,
            );
            // With no upper directory an overlay is read-only.
            r#"mount -t overlay -o "lowerdir=$1:$2" overlay "$2""#
        };
        // Without the `cd`, relative paths would start below the mount.
        let script = format!(r#"{mount}; shift 2; cd "$CARGO_MANIFEST_DIR"; exec "$@""#);
        shell.arg(script).arg("sh").arg(layer).arg(existing);
    }

    /// Ends `command` with the build script, and runs it. A script that leaves no result panics
    /// here, so a mount that fails is never taken for a build that fails.
    fn run_script(&self, mut command: Command) -> Value {
        // The harness names each thread after its test.
        let thread = std::thread::current();
        command.arg(std::env::current_exe().unwrap());
        command.args(["--include-ignored", "--exact", thread.name().unwrap()]);
        succeeds(&mut command);
        serde_json::from_slice(&fs::read(self.work.join("result.json")).unwrap()).unwrap()
    }
}

fn write(path: &Path, content: &Content) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    match content {
        Content::Renumbered(bytes) => fs::write(path, bytes).unwrap(),
        Content::Poison => fs::write(path, "#!/bin/sh\n#error poisoned\nexit 1\n").unwrap(),
        Content::Directory(names) => {
            for name in names {
                write(&path.join(name), &Content::Poison);
            }
        }
        Content::PrecompiledHeader => {
            let header = tempfile::NamedTempFile::new().unwrap();
            fs::write(&header, "int precompiled = 1;\n").unwrap();
            let mut cc = Command::new("cc");
            // gcc takes it only if these flags are like those of the compile.
            cc.args(["-x", "c-header", "-fPIC", "-O3"]);
            succeeds(cc.arg(header.path()).arg("-o").arg(path));
        }
    }
    os::set_mode(path, None);
}

fn outcome_of(result: &Value) -> Outcome {
    if let Some(error) = result["error"].as_str() {
        return Outcome {
            result: Err(error.to_owned()),
            steps_run: 0,
        };
    }
    let mut outputs = BTreeMap::new();
    for file in result["files"].as_array().unwrap() {
        let file = PathBuf::from(file.as_str().unwrap());
        let bytes = fs::read(&file).unwrap();
        outputs.insert(file, bytes);
    }
    assert!(!outputs.is_empty(), "the build made nothing to compare");
    Outcome {
        result: Ok(outputs),
        steps_run: result["steps_run"].as_u64().unwrap(),
    }
}
