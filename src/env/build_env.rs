//! The environment as a value, so that tests and `Kernels::env` can replace it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use super::directives::Directives;
use super::watch::WatchList;
use crate::ErrorKind;
use crate::util::{fs, lock};
use crate::{Error, Result};

/// Environment variables that a program sets for one build, over those of the process.
pub(crate) type Overrides = Vec<(OsString, OsString)>;

/// The shared cache's token. It is kept apart from the other variables, so that no tool, key or log can get it.
pub(crate) const TOKEN_VARIABLE: &str = "KERNELSMITH_REMOTE_CACHE_TOKEN";

/// The environment variables of one build, and all that Cargo must be told about it.
#[derive(Debug, Default)]
pub(crate) struct BuildEnv {
    pub(super) vars: BTreeMap<OsString, OsString>,
    /// The value of [`TOKEN_VARIABLE`].
    token: Option<OsString>,
    /// The names that the program set.
    pub(super) overridden: BTreeSet<String>,
    /// The names that were read here. `directives` also has those of the other builders.
    pub(super) read: Mutex<BTreeSet<String>>,
    /// The names that every tool inherits.
    #[cfg(feature = "_build")]
    pub(super) unkeyed: std::sync::OnceLock<Vec<String>>,
    root: PathBuf,
    cargo_out_dir: Option<PathBuf>,
    directives: Arc<Mutex<Directives>>,
    watched: Arc<Mutex<WatchList>>,
}

impl BuildEnv {
    pub fn from_process(overrides: &Overrides, root: Option<&Path>) -> Result<Self> {
        let mut env = Self::new(std::env::vars_os().chain(overrides.iter().cloned()), root)?;
        for (name, _) in overrides {
            env.overridden.insert(name.to_string_lossy().into());
        }
        Ok(env)
    }

    pub fn new<K: Into<OsString>, V: Into<OsString>>(
        vars: impl IntoIterator<Item = (K, V)>,
        root: Option<&Path>,
    ) -> Result<Self> {
        let mut env = Self::default();
        for (name, value) in vars {
            let name = variable_name(name.into());
            env.vars.insert(name, value.into());
        }
        env.vars
            .retain(|name, value| !names_missing_temp_dir(name, value));
        env.token = env.vars.remove(OsStr::new(TOKEN_VARIABLE));
        // `cargo run` and `cargo test` set OUT_DIR too, but only a build script gets TARGET.
        if env.cargo_var("TARGET").is_some() {
            env.cargo_out_dir = env.untracked("OUT_DIR").map(PathBuf::from);
        }
        if let Some(out_dir) = &env.cargo_out_dir {
            fs::utf8(out_dir)?;
        }
        env.root = env.find_root(root)?;
        env.watched = Arc::new(Mutex::new(WatchList::new(&env.root, env.cargo_out_dir())));
        Ok(env)
    }

    /// A relative `chosen` starts from the package's directory, or outside Cargo from the current one.
    fn find_root(&self, chosen: Option<&Path>) -> Result<PathBuf> {
        let mut dir = PathBuf::from(".");
        if self.cargo_out_dir.is_some()
            && let Some(package) = self.untracked("CARGO_MANIFEST_DIR")
        {
            dir.push(package);
        }
        if let Some(chosen) = chosen {
            dir.push(chosen);
        }
        let root = fs::tidy(&std::path::absolute(&dir).map_err(Error::io("find", &dir))?);
        if !root.is_dir() {
            let message = format!("the root directory {} does not exist", root.display());
            return Err(Error::input(message));
        }
        fs::utf8(&root)?;
        Ok(root)
    }

    /// The environment of a builder that sets variables of its own.
    ///
    /// It has the same directories, and what it has to tell Cargo is printed by this one's [`Self::run`].
    pub fn with_overrides(&self, overrides: &Overrides) -> Self {
        let mut env = Self {
            vars: self.vars.clone(),
            overridden: self.overridden.clone(),
            root: self.root.clone(),
            cargo_out_dir: self.cargo_out_dir.clone(),
            directives: self.directives.clone(),
            watched: self.watched.clone(),
            ..Self::default()
        };
        for (name, value) in overrides {
            env.vars.insert(variable_name(name.clone()), value.clone());
            env.overridden.insert(name.to_string_lossy().into());
        }
        env.vars
            .retain(|name, value| !names_missing_temp_dir(name, value));
        let own_token = env.vars.remove(OsStr::new(TOKEN_VARIABLE));
        env.token = own_token.or(self.token.clone());
        env
    }

    /// Who set a variable counts too, since only those that the program set reach every tool.
    pub fn has_same_variables(&self, other: &Self) -> bool {
        self.vars == other.vars && self.token == other.token && self.overridden == other.overridden
    }

    /// Runs `work`, then tells Cargo what it read, whether it succeeded or not.
    pub fn run<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let result = work(self);
        if let Err(error) = &result
            && error.kind() == ErrorKind::ToolFailed
        {
            self.watch_list().forget_system_headers();
        }
        let printed = self.print_directives();
        // The work's own error is the one to show.
        let value = result?;
        printed?;
        Ok(value)
    }

    /// Where relative paths start: the package's directory, or the current one outside Cargo.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        fs::tidy(&self.root.join(path))
    }

    /// A path as messages show it: relative to the root where possible.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if path != self.root => relative.display().to_string(),
            _ => path.display().to_string(),
        }
    }

    /// The help for a path of the user's that leads nowhere.
    pub fn root_hint(&self) -> String {
        format!("relative paths start from {}", self.root.display())
    }

    /// A command that starts in the root, with this build's environment variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.vars);
        command.current_dir(self.root()).stdin(Stdio::null());
        command
    }

    /// `OUT_DIR`, in a build script.
    pub fn cargo_out_dir(&self) -> Option<&Path> {
        self.cargo_out_dir.as_deref()
    }
}

/// Reading environment variables. An empty one counts as unset.
impl BuildEnv {
    /// A variable of the user's, which Cargo then watches.
    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        self.watch_variable(name);
        self.untracked(name)
    }

    /// Reruns the script when a variable changes.
    pub fn watch_variable(&self, name: &str) {
        // Cargo stores the value of a variable that it watches, and shows it when it changes.
        if name == TOKEN_VARIABLE {
            return;
        }
        lock(&self.directives).variables.insert(name.to_owned());
        lock(&self.read).insert(name.to_owned());
    }

    pub fn var(&self, name: &str) -> Option<String> {
        Some(self.var_os(name)?.to_string_lossy().into_owned())
    }

    /// A variable that names a path, made absolute.
    pub fn var_path(&self, name: &str) -> Option<PathBuf> {
        Some(self.absolute(self.var_os(name)?))
    }

    /// A variable that lists directories, as PATH does.
    pub fn var_paths(&self, name: &str) -> Vec<PathBuf> {
        self.watch_variable(name);
        self.untracked_paths(name)
    }

    /// The directories of PATH. Editors and shells change it all the time, so it is watched only
    /// where it chooses a tool: see `tool_on_path` and `watch_path_if_searched`.
    pub fn path_dirs(&self) -> Vec<PathBuf> {
        self.untracked_paths("PATH")
    }

    fn untracked_paths(&self, name: &str) -> Vec<PathBuf> {
        let Some(list) = self.untracked(name) else {
            return Vec::new();
        };
        std::env::split_paths(list)
            .map(|dir| self.absolute(dir))
            .collect()
    }

    /// A variable that holds flags, split by shell rules.
    pub fn var_words(&self, name: &str) -> Result<Vec<String>> {
        let value = self.var(name).unwrap_or_default();
        crate::util::text::split_words(&value, cfg!(windows)).ok_or_else(|| {
            let message =
                format!("{name} has an unbalanced quote or a trailing backslash: {value}");
            Error::input(message).help("write it as you would in a shell")
        })
    }

    /// A variable that is on or off.
    pub fn var_switch(&self, name: &str) -> Result<Option<bool>> {
        let Some(value) = self.var(name) else {
            return Ok(None);
        };
        match value.trim().to_ascii_lowercase().as_str() {
            "1" | "on" | "true" | "yes" => Ok(Some(true)),
            "0" | "off" | "false" | "no" => Ok(Some(false)),
            _ => Err(Error::input(format!("{name} is `{value}`")).help("set it to `on` or `off`")),
        }
    }

    /// A variable that Cargo sets for the script, and so needs no watching.
    pub fn cargo_var(&self, name: &str) -> Option<&str> {
        self.untracked(name)?.to_str()
    }

    /// A variable that must not rerun the script: Cargo changes it, or it cannot affect the result.
    pub fn untracked(&self, name: &str) -> Option<&OsStr> {
        let value = self.vars.get(&variable_name(name.into()))?;
        if value.is_empty() { None } else { Some(value) }
    }

    /// The names of all variables that are set.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.vars.keys().filter_map(|name| name.to_str())
    }

    #[cfg(all(feature = "remote", feature = "_build"))]
    pub fn token(&self) -> Option<String> {
        let token = self.token.as_ref().filter(|token| !token.is_empty())?;
        Some(token.to_string_lossy().into_owned())
    }

    pub fn is_docs_rs(&self) -> bool {
        self.var_os("DOCS_RS").is_some()
    }
}

/// Telling Cargo. Nothing is printed before the end of [`BuildEnv::run`].
impl BuildEnv {
    /// Shows a text to the user, once however often it is given.
    pub fn warn(&self, text: impl AsRef<str>) {
        lock(&self.directives).warn(text.as_ref());
    }

    /// Queues `cargo::KEY=VALUE`. Order and repeats are kept, since link lines need both.
    pub fn directive(&self, key: &str, value: impl AsRef<str>) {
        lock(&self.directives).push(key, value.as_ref());
    }

    /// Declares a `cfg` that may stand alone or take any value.
    pub fn declare_cfg(&self, name: &str) {
        lock(&self.directives).push_once(format!("rustc-check-cfg=cfg({name}, values(any()))"));
    }

    pub fn cfg(&self, name: &str, value: &str) {
        lock(&self.directives).push_once(format!("rustc-cfg={name}={value:?}"));
    }

    /// Reruns the script when a file changes, or anything below a directory.
    pub fn watch(&self, path: impl AsRef<Path>) {
        lock(&self.watched).add(path.as_ref());
    }

    /// The paths that Cargo will watch, for the rules that go beyond [`Self::watch`].
    pub fn watch_list(&self) -> std::sync::MutexGuard<'_, WatchList> {
        lock(&self.watched)
    }

    /// Whether Cargo can watch a directory without rerunning the script on every build.
    pub fn can_watch(&self, dir: &Path) -> bool {
        lock(&self.watched).can_watch(dir)
    }

    pub fn warnings(&self) -> Vec<String> {
        lock(&self.directives).warnings.clone()
    }

    /// The lines that a build script prints.
    pub fn directive_lines(&self) -> Result<Vec<String>> {
        let paths = lock(&self.watched).resolve();
        lock(&self.directives).lines(&paths, self.directive_prefix())
    }

    /// Cargo refuses `cargo::` from a crate that supports a release before 1.77.
    fn directive_prefix(&self) -> &'static str {
        let version = self.cargo_var("CARGO_PKG_RUST_VERSION").unwrap_or_default();
        let numbers: Vec<_> = version.split('.').map(str::parse::<u32>).collect();
        match numbers[..] {
            [Ok(1)] | [Ok(1), Ok(..77), ..] => "cargo:",
            _ => "cargo::",
        }
    }

    /// Where to put a shared library so that `cargo run` and `cargo test` find it, if `OUT_DIR` will not do.
    ///
    /// They search a script's link directories only below the target directory, and Cargo may have a
    /// `build-dir` of its own.
    pub fn separate_loader_dir(&self) -> Option<PathBuf> {
        let variable = if cfg!(target_vendor = "apple") {
            "DYLD_FALLBACK_LIBRARY_PATH"
        } else if cfg!(windows) {
            "PATH"
        } else {
            "LD_LIBRARY_PATH"
        };
        // `OUT_DIR` is `PROFILE/build/NAME-HASH/out`, or in the new layout `PROFILE/build/NAME/HASH/out`.
        let out_dir = self.cargo_out_dir()?;
        let mut above = out_dir.ancestors().skip(2).take(2);
        let profile_dir = above.find(|dir| dir.ends_with("build"))?.parent()?;
        let profile = profile_dir.file_name()?;

        // A script's own search path starts with the target directory's `PROFILE` for the host.
        let mut searched = std::env::split_paths(self.untracked(variable)?).take(2);
        let mut programs_dir = searched.find(|dir| dir.ends_with(profile))?;
        let target = self.cargo_var("TARGET")?;
        // With `--target`, Cargo puts `PROFILE` below a directory of the target's name.
        if profile_dir.parent()?.ends_with(target) {
            programs_dir = programs_dir.with_file_name(target).join(profile);
        }
        if out_dir.starts_with(&programs_dir) {
            return None;
        }
        let deps = profile_dir.join("deps");
        Some(if deps.is_dir() { deps } else { programs_dir })
    }

    /// Outside a build script, only the warnings are printed.
    fn print_directives(&self) -> Result<()> {
        // A closed pipe is no reason to panic, as `println!` would.
        if self.cargo_out_dir.is_some() {
            let _ = writeln!(std::io::stdout(), "{}", self.directive_lines()?.join("\n"));
        } else {
            for warning in self.warnings() {
                let _ = writeln!(std::io::stderr(), "{warning}");
            }
        }
        Ok(())
    }
}

/// Windows ignores the case of a variable's name.
pub(super) fn variable_name(name: OsString) -> OsString {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name
    }
}

/// Whether a variable sends temporary files to a directory that is not there. gcc then falls back on
/// the system's, and nvcc and clang fail.
fn names_missing_temp_dir(name: &OsStr, value: &OsStr) -> bool {
    name == "TMPDIR" && !Path::new(value).is_dir()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_start_a_directive_of_its_own() {
        let env = BuildEnv::new([("A", "b")], None).unwrap();
        env.warn("first\ncargo::rustc-cfg=evil");
        env.warn("first\ncargo::rustc-cfg=evil");
        env.cfg("kernelsmith_built", "a\"\nb");
        assert_eq!(
            env.directive_lines().unwrap(),
            [
                r#"cargo::rustc-cfg=kernelsmith_built="a\"\nb""#,
                "cargo::warning=first",
                "cargo::warning=cargo::rustc-cfg=evil"
            ]
        );
        env.directive("rustc-link-lib", "m\ncargo::rustc-cfg=evil");
        let error = env.directive_lines().unwrap_err();
        assert!(error.to_string().contains("line break"));
    }
}
