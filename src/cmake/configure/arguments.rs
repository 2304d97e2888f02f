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

#[derive(Clone, Debug, Default)]
pub(in crate::cmake) struct Arguments {
    pub generator: Option<String>,
    /// By name: the key as written, which may have a type, and the value.
    pub defines: BTreeMap<String, (String, String)>,
    /// Files that defines name, which the project may read while it is configured.
    pub files: Vec<PathBuf>,
    /// The defines that hold a launcher which we chose, and which a compile may do without.
    pub optional_launchers: Vec<String>,
    pub configure_env: Vec<(String, OsString)>,
    /// What the compilers need whenever they run, such as MSVC's `INCLUDE`.
    pub tool_env: Vec<(String, OsString)>,
}

/// A tree's arguments, with the toolchains that the project needs.
pub(in crate::cmake) struct Answer {
    pub arguments: Arguments,
    /// Changes whenever one of those toolchains does.
    pub identity: String,
    pub roots: Vec<PathBuf>,
    /// Why a toolchain was not found. That is no error yet: the project may do without, or CMake may find one.
    pub missing: Option<Error>,
    pub default_ptx: Option<DefaultPtx>,
}

impl Arguments {
    pub fn define(&mut self, env: &BuildEnv, key: &str, value: &Value) -> Result<()> {
        let name = key.split(':').next().unwrap_or(key);
        if name.is_empty()
            || name.starts_with('-')
            || key.contains(|c: char| c == '=' || c == '"' || c.is_whitespace())
        {
            return Err(Error::input("this is not a cache variable's name")
                .help("give the name and the value apart, and without `-D`"));
        }
        if let Some((_, advice)) = RESERVED.iter().find(|(reserved, _)| *reserved == name) {
            return Err(Error::input("kernelsmith sets this itself").help(*advice));
        }
        let text = match value {
            Value::Text(text) => Some(fs::utf8(Path::new(text))?.to_owned()),
            Value::Variable { name, default } => env.var(name).or(default.clone()),
            Value::Paths(paths) => {
                let paths: Vec<_> = paths.iter().map(|path| env.absolute(path)).collect();
                if let Some(path) = paths.iter().find(|path| !path.exists()) {
                    return Err(Error::input(format!("{} does not exist", env.show(path)))
                        .help(env.root_hint()));
                }
                self.files
                    .extend(paths.iter().filter(|path| path.is_file()).cloned());
                Some(
                    paths
                        .iter()
                        .map(|path| slashed(path))
                        .collect::<Result<Vec<_>>>()?
                        .join(";"),
                )
            }
        };
        if text
            .as_ref()
            .is_some_and(|text| text.contains(['\n', '\r', '\0']))
        {
            return Err(Error::input("CMake's cache cannot hold a line break")
                .help("put the text in a file"));
        }
        self.defines
            .extend(text.map(|text| (name.into(), (key.into(), text))));
        Ok(())
    }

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
        let name = key.split(':').next().unwrap_or(key);
        self.defines
            .entry(name.into())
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

    pub fn words(&self) -> Vec<String> {
        let generator = self.generator.iter().map(|name| format!("-G{name}"));
        generator
            .chain(
                self.defines
                    .values()
                    .map(|(key, value)| format!("-D{key}={value}")),
            )
            .collect()
    }

    /// The programs that are put in front of the compilers.
    pub fn launchers(&self) -> Vec<PathBuf> {
        let mut launchers = Vec::new();
        for (name, (_, value)) in &self.defines {
            if name.ends_with("_COMPILER_LAUNCHER") && Path::new(value).is_absolute() {
                launchers.push(value.into());
            }
        }
        launchers
    }

    /// All that may change what the project's targets hold.
    pub fn describe_products(&self) -> String {
        let others = [
            "CMAKE_INSTALL_PREFIX",
            "CMAKE_MAKE_PROGRAM",
            "KERNELSMITH_BUILD_TARGETS",
        ];
        let counts = |name: &str| !others.contains(&name) && !name.ends_with("_COMPILER_LAUNCHER");
        let defines: Vec<_> = self
            .defines
            .iter()
            .filter(|(name, _)| counts(name))
            .collect();
        format!("{:?}", (&self.generator, defines, &self.configure_env))
    }

    /// The words under which nothing that was built with others can be kept.
    pub fn toolchain_words(&self) -> Vec<String> {
        let is_toolchain = |name: &str| {
            name.starts_with("CMAKE_")
                && ["_COMPILER", "_TOOLCHAIN_FILE", "_PLATFORM", "_TOOLSET"]
                    .iter()
                    .any(|end| name.ends_with(end))
        };
        let defines = self.defines.iter().filter(|(name, _)| is_toolchain(name));
        self.generator
            .iter()
            .cloned()
            .chain(defines.map(|(name, (_, value))| format!("{name}={value}")))
            .collect()
    }
}

/// A path as CMake code can hold it.
pub(in crate::cmake) fn slashed(path: &Path) -> Result<String> {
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
