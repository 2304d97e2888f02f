//! All that CMake is told when it configures.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::cmake::settings::Value;
use crate::cuda::for_cmake::DefaultPtx;
use crate::env::BuildEnv;
use crate::util::fs;
use crate::{Error, Result};

/// Cache variables that cannot be defined, and what to do in their place.
const RESERVED: [(&str, &str); 3] = [
    (
        "CMAKE_INSTALL_PREFIX",
        "call `out_dir` to get a copy of the installed files",
    ),
    (
        "CMAKE_STAGING_PREFIX",
        "call `out_dir` to get a copy of the installed files",
    ),
    ("CMAKE_GENERATOR", "call `generator`"),
];

/// Architectures as they were asked for, by language: `CUDA` or `HIP`.
pub(in crate::cmake) type ArchLists = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default)]
pub(in crate::cmake) struct Arguments {
    pub generator: Option<String>,
    /// By name: the key as written, which may have a type, and the value.
    pub defines: BTreeMap<String, (String, String)>,
    /// Files that defines name, which the project may read while it is configured.
    pub files: Vec<PathBuf>,
    /// The defines that hold a compiler wrapper which we chose, and which a compile may do without.
    pub optional_wrappers: Vec<String>,
    /// The variables that only the configure gets, such as `CFLAGS`.
    pub configure_env: Vec<(String, OsString)>,
    /// What the compilers need whenever they run, such as MSVC's `INCLUDE`.
    pub tool_env: Vec<(String, OsString)>,
    /// With a prebuilt folder, its architectures. They take the place of other tools' variables and the local GPUs.
    pub prebuilt_archs: Option<ArchLists>,
}

/// A tree's arguments, with the GPU toolchains that the project needs.
pub(in crate::cmake) struct GpuSetup {
    pub arguments: Arguments,
    /// Changes whenever one of those toolchains does.
    pub identity: String,
    /// Where those toolchains are installed.
    pub roots: Vec<PathBuf>,
    /// Why a toolchain was not found. That is no error yet: the project may do without, or CMake may find one.
    pub missing: Option<Error>,
    pub default_ptx: Option<DefaultPtx>,
}

impl Arguments {
    /// Adds one of the user's defines. `key` may have a type, as in `LEVEL:STRING`.
    pub fn define(&mut self, env: &BuildEnv, key: &str, value: &Value) -> Result<()> {
        check_key(key)?;
        let text = match value {
            Value::Text(text) => fs::utf8(Path::new(text))?.to_owned(),
            Value::Paths(paths) => self.add_paths(env, paths)?,
            Value::Variable { name, default } => match env.var(name).or(default.clone()) {
                Some(text) => text,
                None => return Ok(()),
            },
        };
        if text.contains(['\n', '\r', '\0']) {
            return Err(Error::input("CMake's cache cannot hold a line break")
                .help("put the text in a file"));
        }
        self.defines
            .insert(without_type(key).into(), (key.into(), text));
        Ok(())
    }

    /// Notes the files among `paths` as inputs, and returns all as a CMake list.
    fn add_paths(&mut self, env: &BuildEnv, paths: &[PathBuf]) -> Result<String> {
        let paths: Vec<_> = paths.iter().map(|path| env.absolute(path)).collect();
        if let Some(path) = paths.iter().find(|path| !path.exists()) {
            return Err(
                Error::input(format!("{} does not exist", env.show(path))).help(env.root_hint())
            );
        }
        let mut list = Vec::new();
        for path in paths {
            list.push(cmake_path(&path)?);
            if path.is_file() {
                self.files.push(path);
            }
        }
        Ok(list.join(";"))
    }

    /// A define's value. An empty one counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.defines
            .get(name)
            .map(|(_, value)| value.as_str())
            .filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.defines
            .insert(name.into(), (name.into(), value.into()));
    }

    /// `key` may have a type.
    pub fn set_default(&mut self, key: &str, value: &str) {
        self.defines
            .entry(without_type(key).into())
            .or_insert((key.into(), value.into()));
    }

    /// Passes flags through a variable such as `CFLAGS`. Unlike a define, that adds to the flags that CMake and a
    /// toolchain file start from. CMake ignores it when the user has defined the flags, so they are added there too.
    pub fn add_flags(&mut self, language: &str, variable: &str, line: &str) {
        if let Some((_, defined)) = self.defines.get_mut(&format!("CMAKE_{language}_FLAGS")) {
            *defined = format!("{defined} {line}").trim().into();
        }
        self.configure_env
            .push((variable.into(), line.trim().into()));
    }

    pub fn build_type(&self) -> String {
        self.get("CMAKE_BUILD_TYPE").unwrap_or_default().into()
    }

    /// The `-G` and `-D` arguments.
    pub fn command_args(&self) -> Vec<String> {
        let mut args = Vec::new();
        if let Some(name) = &self.generator {
            args.push(format!("-G{name}"));
        }
        for (key, value) in self.defines.values() {
            args.push(format!("-D{key}={value}"));
        }
        args
    }

    /// The programs that are put in front of the compilers.
    pub fn wrappers(&self) -> Vec<PathBuf> {
        let mut wrappers = Vec::new();
        for (name, (_, value)) in &self.defines {
            if name.ends_with("_COMPILER_LAUNCHER") && Path::new(value).is_absolute() {
                wrappers.push(value.into());
            }
        }
        wrappers
    }

    /// All that may change what the project's targets hold.
    pub fn describe_products(&self) -> String {
        const IRRELEVANT: [&str; 3] = [
            "CMAKE_INSTALL_PREFIX",
            "CMAKE_MAKE_PROGRAM",
            "KERNELSMITH_BUILD_TARGETS",
        ];
        let mut defines = Vec::new();
        for (name, define) in &self.defines {
            if !IRRELEVANT.contains(&name.as_str()) && !name.ends_with("_COMPILER_LAUNCHER") {
                defines.push((name, define));
            }
        }
        format!("{:?}", (&self.generator, defines, &self.configure_env))
    }

    /// The generator, and the defines that choose a toolchain. No object can be kept when one of these changes.
    pub fn toolchain_choices(&self) -> Vec<String> {
        const SUFFIXES: [&str; 4] = ["_COMPILER", "_TOOLCHAIN_FILE", "_PLATFORM", "_TOOLSET"];
        let mut choices = Vec::from_iter(self.generator.clone());
        for (name, (_, value)) in &self.defines {
            if name.starts_with("CMAKE_") && SUFFIXES.iter().any(|end| name.ends_with(end)) {
                choices.push(format!("{name}={value}"));
            }
        }
        choices
    }
}

/// `NAME`, for `NAME:TYPE`.
fn without_type(key: &str) -> &str {
    key.split(':').next().unwrap_or(key)
}

fn check_key(key: &str) -> Result<()> {
    let name = without_type(key);
    let has_bad_char = key.contains(['=', '"']) || key.contains(char::is_whitespace);
    if name.is_empty() || name.starts_with('-') || has_bad_char {
        return Err(Error::input("this is not a cache variable's name")
            .help("give the name and the value apart, and without `-D`"));
    }
    if let Some((_, advice)) = RESERVED.iter().find(|(reserved, _)| *reserved == name) {
        return Err(Error::input("kernelsmith sets this itself").help(*advice));
    }
    Ok(())
}

/// A path as CMake code can hold it: in UTF-8, with forward slashes and no `;`.
pub(in crate::cmake) fn cmake_path(path: &Path) -> Result<String> {
    let text = fs::utf8(path)?;
    if text.contains(';') {
        return Err(Error::input(format!(
            "CMake takes the `;` in {text} for the end of a path"
        ))
        .help("rename it"));
    }
    Ok(if cfg!(windows) {
        text.replace('\\', "/")
    } else {
        text.into()
    })
}
