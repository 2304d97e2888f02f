//! A throwaway project with a cache of its own, built in this process or through real `cargo`.

// Each test binary uses its own part of this. Tests, unlike the library, read their variables directly.
#![allow(dead_code, clippy::disallowed_methods)]

pub mod amd_rig;
pub mod damage;
pub mod light_cuda;
pub mod nginx;
pub mod os;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernelsmith::Kernels;

pub const REPO: &str = env!("CARGO_MANIFEST_DIR");

/// A path that `scripts/test` exports. A test without it fails; it never passes for want of a tool.
pub fn required(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set: run scripts/test"))
        .into()
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// The seed of a random test: `KERNELSMITH_TEST_SEED`, or else one that changes with the commit.
pub fn seed() -> u64 {
    if let Ok(text) = std::env::var("KERNELSMITH_TEST_SEED") {
        return text.parse().expect("KERNELSMITH_TEST_SEED is a number");
    }
    let mut git = Command::new("git");
    let (_, commit) = outcome(git.args(["-C", REPO, "rev-parse", "--short=8", "HEAD"]));
    // A published crate has no repository.
    u64::from_str_radix(commit.trim(), 16).unwrap_or(2)
}

/// Prints a line even if the test passes, when the harness hides what `eprintln!` writes.
pub fn announce(line: &str) {
    let line = format!("{line}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

pub fn on_path(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
    candidates
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("{name} is not on PATH: run scripts/test"))
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(REPO).join("fixtures").join(path)
}

/// Whether a command succeeded, and its standard output followed by its standard error.
pub fn outcome(command: &mut Command) -> (bool, String) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    (
        output.status.success(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let (success, text) = outcome(command);
    assert!(success, "{command:?} failed:\n{text}");
    text
}

#[track_caller]
pub fn fails(command: &mut Command) -> String {
    let (success, text) = outcome(command);
    assert!(!success, "{command:?} succeeded:\n{text}");
    text
}

#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

pub fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from)
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.file_name() != "target")
    {
        if entry.path().is_dir() {
            copy_tree(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::write(to.join(entry.file_name()), fs::read(entry.path()).unwrap()).unwrap();
            os::set_mode(&to.join(entry.file_name()), Some(&entry.path()));
        }
    }
}

/// Every file below a folder, sorted.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .flat_map(|path| {
            if path.is_dir() {
                files_below(&path)
            } else {
                vec![path]
            }
        })
        .collect();
    files.sort();
    files
}

/// One for all downstream crates, so that kernelsmith and its dependencies compile once.
pub fn shared_target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("downstream")
}

pub struct Project {
    /// Holds the root, the cache, the output folder and the tools, side by side.
    pub home: tempfile::TempDir,
    /// Has a blank in its name, as users' folders do.
    pub root: PathBuf,
    pub cache: PathBuf,
    /// Cargo's target directory.
    pub target: PathBuf,
    /// The name of the Cargo package.
    pub name: String,
    env: Vec<(OsString, OsString)>,
}

impl Project {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let (root, cache) = (home.path().join("my crate"), home.path().join("cache"));
        fs::create_dir(&root).unwrap();
        Self {
            home,
            root,
            cache,
            target: shared_target(),
            name: format!("downstream{:08x}", fastrand::u32(..)),
            env: Vec::new(),
        }
    }

    /// The same files in another folder, with the same cache and variables.
    pub fn second_checkout(&self) -> Self {
        let mut other = Self::new();
        copy_tree(&self.root, &other.root);
        if let Ok(manifest) = fs::read_to_string(self.path("Cargo.toml")) {
            other.write("Cargo.toml", manifest.replace(&self.name, &other.name));
        }
        (other.cache, other.env) = (self.cache.clone(), self.env.clone());
        other
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    /// Where [`Self::kernels`] puts its files.
    pub fn out(&self) -> PathBuf {
        self.home.path().join("out")
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.path(path);
        if path.is_dir() {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        }
        .unwrap();
    }

    /// Sets a variable for every later build. An empty value counts as unset.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.retain(|(known, _)| known != name);
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    /// Writes a shell script outside the root, at `tools/NAME`.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.home.path().join("tools").join(name);
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        os::set_mode(&path, None);
        path
    }

    /// A wrapper of `real` that logs each call for [`Self::take_calls`].
    pub fn spy(&self, name: &str, real: &Path) -> PathBuf {
        let log = self.home.path().join("calls.log");
        self.script(
            name,
            &format!(
                "echo \"{name} $*\" >>'{}'\nexec '{}' \"$@\"",
                log.display(),
                real.display()
            ),
        )
    }

    /// Leaves on PATH only what Cargo needs to build and link Rust, and returns that folder.
    pub fn path_without_compilers(&mut self) -> PathBuf {
        let bin = self.home.path().join("bare-bin");
        fs::create_dir(&bin).unwrap();
        let rustc = Path::new(env!("CARGO")).with_file_name("rustc");
        for tool in ["cc", "ld", "as", "ar", "git"]
            .map(on_path)
            .into_iter()
            .chain([rustc])
        {
            os::symlink(&tool, bin.join(tool.file_name().unwrap())).unwrap();
        }
        self.env("PATH", &bin);
        bin
    }

    /// The spies' calls since the last time that hold `marker`, sorted.
    pub fn take_calls(&self, marker: &str) -> Vec<String> {
        let log = self.home.path().join("calls.log");
        let text = fs::read_to_string(&log).unwrap_or_default();
        fs::write(log, "").unwrap();
        let mut calls: Vec<_> = text
            .lines()
            .filter(|line| line.contains(marker))
            .map(String::from)
            .collect();
        calls.sort();
        calls
    }

    /// The project's variables, after blanking those of ours that the person who runs the tests has set.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let is_ours =
            |name: &str| name.starts_with("KERNELSMITH_") && !name.starts_with("KERNELSMITH_TEST_");
        let inherited = std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| is_ours(&name.to_string_lossy()));
        let ours = [
            ("KERNELSMITH_CACHE_DIR".into(), self.cache.clone().into()),
            ("KERNELSMITH_PROGRESS".into(), "off".into()),
        ];
        inherited
            .map(|name| (name, OsString::new()))
            .chain(ours)
            .chain(self.env.clone())
            .collect()
    }

    /// A build in this process, outside Cargo.
    pub fn kernels(&self) -> Kernels {
        let mut kernels = Kernels::new("test");
        kernels.root_dir(&self.root).out_dir(self.out());
        for (name, value) in self.variables() {
            kernels.env(name, value);
        }
        kernels
    }

    /// Makes the project a binary crate. `build` is the body of a `main` that returns `kernelsmith::Result<()>`.
    pub fn make_crate(&self, features: &[&str], build: &str, main_rs: &str) -> &Self {
        let manifest = format!(
            "[package]\nname = {:?}\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[workspace]\n\n\
             [dependencies]\nkernelsmith = {{ path = {REPO:?}, default-features = false }}\n\n\
             [build-dependencies]\nkernelsmith = {{ path = {REPO:?}, features = {features:?} }}\n",
            self.name
        );
        self.write("Cargo.toml", manifest).write(
            "Cargo.lock",
            fs::read(Path::new(REPO).join("Cargo.lock")).unwrap(),
        );
        self.build_rs(build).write("src/main.rs", main_rs)
    }

    pub fn build_rs(&self, body: &str) -> &Self {
        self.write(
            "build.rs",
            format!("use kernelsmith::*;\nfn main() -> Result<()> {{\n{body}\nOk(())\n}}\n"),
        )
    }

    /// Makes the project a copy of a crate in `examples`.
    pub fn make_example(&self, example: &str) -> &Self {
        copy_tree(&Path::new(REPO).join("examples").join(example), &self.root);
        let manifest = fs::read_to_string(self.path("Cargo.toml")).unwrap();
        let manifest = manifest.replace("\"../..\"", &format!("{REPO:?}"));
        let name_line = manifest
            .lines()
            .find(|line| line.starts_with("name = "))
            .unwrap();
        self.write(
            "Cargo.toml",
            manifest.replacen(name_line, &format!("name = {:?}", self.name), 1) + "\n[workspace]\n",
        );
        self.write(
            "Cargo.lock",
            fs::read(Path::new(REPO).join("Cargo.lock")).unwrap(),
        )
    }

    /// A program that starts in the root with the project's variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root);
        for (name, value) in self.variables() {
            if value.is_empty() {
                command.env_remove(name)
            } else {
                command.env(name, value)
            };
        }
        command
            .env("CARGO_TARGET_DIR", &self.target)
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_INCREMENTAL", "0");
        command
            .env("CARGO_TERM_COLOR", "never")
            .env("RUST_BACKTRACE", "0");
        command
    }

    /// `cargo` with these blank-separated arguments.
    pub fn cargo(&self, args: &str) -> Command {
        let mut command = self.command(env!("CARGO"));
        command.args(args.split(' '));
        command
    }

    /// `cargo clean` for this package alone.
    pub fn clean(&self) {
        succeeds(&mut self.cargo(&format!("clean -p {}", self.name)));
    }

    /// Builds the crate, and returns its program.
    pub fn build_program(&self) -> PathBuf {
        succeeds(&mut self.cargo("build"));
        self.target.join("debug").join(&self.name)
    }

    /// Builds the crate, and returns a copy of its build script.
    pub fn build_script(&self) -> PathBuf {
        let messages = succeeds(&mut self.cargo("build --message-format=json"));
        let built = messages
            .split('"')
            .find(|text| text.contains(&self.name) && text.ends_with("/build-script-build"));
        let script = self.home.path().join("build-script");
        // By another process, or a fork in another test could keep the copy open and so busy.
        succeeds(Command::new("cp").arg(built.unwrap()).arg(&script));
        script
    }

    /// A program with the variables that Cargo gives a build script. `OUT_DIR` is [`Self::out`].
    pub fn as_build_script(&self, program: impl AsRef<OsStr>) -> Command {
        fs::create_dir_all(self.out()).unwrap();
        let mut command = self.command(program);
        command
            .env("OUT_DIR", self.out())
            .env("TARGET", "x86_64-unknown-linux-gnu");
        command
            .env("CARGO_MANIFEST_DIR", &self.root)
            .env("CARGO_PKG_NAME", &self.name);
        command
    }

    /// Runs shell commands and then a build script, which is their `$0`, in a mount namespace of their own.
    pub fn with_mounts(&self, commands: &str, script: &Path) -> Command {
        let mut command = self.as_build_script("unshare");
        command
            .args(["-rm", "sh", "-ec", &format!("{commands}\nexec \"$0\"")])
            .arg(script);
        command
    }

    /// Builds, and tells whether Cargo ran the build script.
    pub fn build_reruns_script(&self) -> bool {
        let text = succeeds(&mut self.cargo("build -v"));
        text.lines()
            .filter(|line| line.contains("Dirty"))
            .for_each(|reason| println!("{reason}"));
        text.lines().any(|line| {
            line.contains("Running")
                && line.contains(&self.name)
                && line.ends_with("build-script-build`")
        })
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let folders = ["debug", "release"].map(|profile| {
            ["", "build", "deps", ".fingerprint"].map(|below| self.target.join(profile).join(below))
        });
        for entry in folders
            .iter()
            .flatten()
            .filter_map(|folder| fs::read_dir(folder).ok())
            .flatten()
            .flatten()
        {
            if entry.file_name().to_string_lossy().contains(&self.name) {
                let _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
            }
        }
    }
}
