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

/// CMake or Ninja.
#[derive(Clone, Debug)]
pub(super) struct Program {
    pub program: PathBuf,
    pub version: String,
    /// Changes with the program's path and its contents.
    pub identity: String,
    /// The variable that named it, or else `PATH`.
    origin: String,
}

impl Program {
    /// The program that `variable` names, or else the first of `names` on `PATH`.
    fn search(session: &Session<'_>, variable: &str, names: &[&str]) -> Result<Option<Self>> {
        let env = session.env;
        let (program, origin) = match var_for_target(env, variable) {
            Some((variable, name)) => (env.named_program(name, &variable)?, variable),
            None => match names.iter().find_map(|name| env.program_on_path(name)) {
                Some(program) => (program, "PATH".into()),
                None => return Ok(None),
            },
        };
        let text = session.query(&program, &["--version"])?;
        let mut words = text.split_whitespace();
        let Some(version) = words.find(|word| release_of(word).is_some()) else {
            let headline = format!(
                "{} does not tell a version of {}",
                program.display(),
                names[0]
            );
            return Err(Error::input(headline)
                .detail(&text)
                .help(format!("correct {origin}")));
        };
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

impl fmt::Display for Program {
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
    let mut numbers = version.split(['.', '-']);
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some((major, minor))
}

#[derive(Clone, Debug)]
pub(super) struct Tools {
    pub cmake: Program,
    /// Present when the generator is one of Ninja's.
    pub ninja: Option<Program>,
    /// `None` leaves the choice to the platform.
    pub generator: Option<String>,
}

impl Tools {
    pub fn find(session: &Session<'_>, generator: Option<&str>) -> Result<Self> {
        // PATH chooses CMake, its build tool and whatever programs the project looks for.
        session.env.watch_path_if_searched(None, &[]);
        let cmake = find_cmake(session)?;
        let mut generator = match generator {
            Some(name) => Some(name.to_owned()),
            None => var_for_target(session.env, "CMAKE_GENERATOR").map(|(_, value)| value),
        };
        if generator
            .as_ref()
            .is_some_and(|name| !name.contains("Ninja"))
        {
            return Ok(Self {
                cmake,
                ninja: None,
                generator,
            });
        }

        let ninja = Program::search(session, "NINJA", &["ninja", "ninja-build"])?;
        match (&generator, &ninja) {
            (Some(_), None) => {
                let what = "Ninja, which the chosen generator needs";
                return Err(not_found(session, what, "NINJA", INSTALL_NINJA));
            }
            (None, Some(_)) => generator = Some("Ninja".into()),
            _ => {}
        }
        Ok(Self {
            cmake,
            ninja,
            generator,
        })
    }
}

fn find_cmake(session: &Session<'_>) -> Result<Program> {
    let Some(cmake) = Program::search(session, "CMAKE", &["cmake", "cmake3"])? else {
        return Err(not_found(session, "CMake", "CMAKE", INSTALL_CMAKE));
    };
    if cmake.release() < OLDEST_CMAKE {
        let (major, minor) = OLDEST_CMAKE;
        let headline = format!(
            "{} is CMake {}, which is too old: {major}.{minor} or later is needed",
            cmake.program.display(),
            cmake.version
        );
        return Err(Error::new(ErrorKind::ToolchainMissing, headline).help(INSTALL_CMAKE));
    }
    Ok(cmake)
}

fn not_found(session: &Session<'_>, what: &str, variable: &str, advice: &str) -> Error {
    let mut search = Search::default();
    search.looked(format!("the variable {variable}"));
    for dir in session.env.var_paths("PATH") {
        search.looked(dir.display().to_string());
    }
    search.not_found(what, advice)
}
