//! Finding CMake and Ninja, and choosing the generator.

use std::fmt;
use std::path::PathBuf;

use super::platform::var_for_target;
use crate::engine::{Session, Tool};
use crate::env::Search;
use crate::{Error, ErrorKind, Result};

/// The first whose File API describes toolchains.
const OLDEST_CMAKE: (u32, u32) = (3, 20);
pub(super) const INSTALL_CMAKE: &str = "install a recent CMake, for example with `pip install cmake ninja`, and put it on PATH or name it in CMAKE";
pub(super) const INSTALL_NINJA: &str =
    "install it, for example with `pip install ninja`, and put it on PATH or name it in NINJA";

#[derive(Clone, Debug)]
pub(super) struct Found {
    pub program: PathBuf,
    pub version: String,
    pub identity: String,
    /// A variable's name, or `PATH`.
    origin: String,
}

impl Found {
    fn search(session: &Session<'_>, variable: &str, names: &[&str]) -> Result<Option<Self>> {
        let env = session.env;
        let found = match var_for_target(env, variable) {
            Some((variable, name)) => Some((env.named_program(name, &variable)?, variable)),
            None => names
                .iter()
                .find_map(|name| env.program_on_path(name))
                .map(|path| (path, "PATH".into())),
        };
        let Some((program, origin)) = found else {
            return Ok(None);
        };
        let text = session.query(&program, &["--version"])?;
        let version = text
            .split_whitespace()
            .find(|word| release_of(word).is_some())
            .ok_or_else(|| {
                Error::input(format!(
                    "{} does not tell a version of {}",
                    program.display(),
                    names[0]
                ))
                .detail(&text)
                .help(format!("correct {origin}"))
            })?;
        let identity = format!(
            "{program:?} {}",
            Tool::new(session, &program, version, &[]).identity()
        );
        Ok(Some(Self {
            version: version.into(),
            program,
            identity,
            origin,
        }))
    }

    pub fn release(&self) -> (u32, u32) {
        release_of(&self.version).unwrap_or_default()
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at {}, from {}",
            self.version,
            self.program.display(),
            self.origin
        )
    }
}

/// The major and the minor number of a version such as `3.28.0-rc1`.
fn release_of(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split(['.', '-']).map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

#[derive(Clone, Debug)]
pub(super) struct Tools {
    pub cmake: Found,
    /// Present when the generator is one of Ninja's.
    pub ninja: Option<Found>,
    /// `None` leaves the choice to the platform.
    pub generator: Option<String>,
}

impl Tools {
    pub fn find(session: &Session<'_>, generator: Option<&str>) -> Result<Self> {
        // PATH chooses CMake, its build tool and whatever programs the project looks for.
        session.env.watch_path_if_searched(None, &[]);
        let missing = |what: &str, variable: &str, install: &str| {
            let mut search = Search::default();
            search.looked(format!("the variable {variable}"));
            for dir in session.env.var_paths("PATH").iter() {
                search.looked(dir.display().to_string());
            }
            search.not_found(what, install)
        };
        let cmake = Found::search(session, "CMAKE", &["cmake", "cmake3"])?;
        let cmake = cmake.ok_or_else(|| missing("CMake", "CMAKE", INSTALL_CMAKE))?;
        if cmake.release() < OLDEST_CMAKE {
            let (program, version, (major, minor)) =
                (cmake.program.display(), &cmake.version, OLDEST_CMAKE);
            let headline = format!(
                "{program} is CMake {version}, which is too old: {major}.{minor} or later is needed"
            );
            return Err(Error::new(ErrorKind::ToolchainMissing, headline).help(INSTALL_CMAKE));
        }
        let from_variable =
            || var_for_target(session.env, "CMAKE_GENERATOR").map(|(_, value)| value);
        let generator = generator.map(String::from).or_else(from_variable);
        let ninja = match &generator {
            Some(name) if !name.contains("Ninja") => None,
            _ => Found::search(session, "NINJA", &["ninja", "ninja-build"])?,
        };
        if ninja.is_none()
            && generator
                .as_ref()
                .is_some_and(|name| name.contains("Ninja"))
        {
            return Err(missing(
                "Ninja, which the chosen generator needs",
                "NINJA",
                INSTALL_NINJA,
            ));
        }
        Ok(Self {
            cmake,
            generator: generator.or(ninja.as_ref().map(|_| "Ninja".into())),
            ninja,
        })
    }
}
