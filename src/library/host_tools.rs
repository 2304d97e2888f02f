//! The host's compilers and archiver, chosen as the `cc` crate chooses them.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::platform::Platform;
use crate::engine::{Session, Step, Tool};
use crate::env::BuildEnv;
use crate::env::cc_variables::ToolWords;
use crate::env::{TOKEN_VARIABLE, without_token};
use crate::{Error, ErrorKind, Result};

/// What gcc and binutils read from the environment, other than directories of headers and libraries.
pub(super) const VARIABLES: [&str; 7] = [
    "GCC_EXEC_PREFIX",
    "GCC_ROOT",
    "BINUTILS_ROOT",
    "COMPILER_PATH",
    "SOURCE_DATE_EPOCH",
    "GNUTARGET",
    "LDEMULATION",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    C,
    Cxx,
    Archiver,
}

impl Role {
    fn variable(self) -> &'static str {
        ["CC", "CXX", "AR"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct HostTool {
    pub program: PathBuf,
    /// What followed the program in its variable.
    pub args: Vec<String>,
    /// How it was chosen, for messages.
    pub origin: String,
    /// nvcc reads this choice from a variable of its own, and would warn of a second `-ccbin`.
    #[cfg(feature = "cuda")]
    pub is_known_to_nvcc: bool,
    is_archiver: bool,
    /// What MSVC needs in order to run outside a developer prompt.
    env: Vec<(String, String)>,
    /// Shared among clones.
    tool: Rc<OnceCell<Arc<Tool>>>,
}

impl HostTool {
    pub fn new(program: PathBuf, origin: &str) -> Self {
        Self {
            program,
            args: Vec::new(),
            origin: origin.into(),
            #[cfg(feature = "cuda")]
            is_known_to_nvcc: false,
            is_archiver: false,
            env: Vec::new(),
            tool: Rc::default(),
        }
    }

    pub fn find(session: &Session<'_>, platform: &Platform, role: Role) -> Result<Self> {
        Self::from_variables(session.env, platform, role)?
            .map_or_else(|| Self::default_of_cc(session, platform, role), Ok)
    }

    pub fn from_variables(env: &BuildEnv, platform: &Platform, role: Role) -> Result<Option<Self>> {
        let names = platform.variable_names(role.variable());
        let Some(variable) = names.iter().find(|name| env.var_os(name).is_some()) else {
            return Ok(None);
        };
        let mut tool = Self::from_variable(env, variable)?;
        if let Some(tool) = &mut tool {
            tool.is_archiver = role == Role::Archiver;
        }
        Ok(tool)
    }

    /// A compiler wrapper is left out: nvcc cannot take one, and we have our own.
    pub fn from_variable(env: &BuildEnv, variable: &str) -> Result<Option<Self>> {
        let Some(words) = ToolWords::read(env, variable)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            args: words.args().to_vec(),
            ..Self::new(env.named_program(words.program(), variable)?, variable)
        }))
    }

    pub fn default_of_cc(session: &Session<'_>, platform: &Platform, role: Role) -> Result<Self> {
        let env = session.env;
        let target = if platform.is_windows() {
            platform.triple.replace("-gnu", "-msvc")
        } else {
            platform.triple.clone()
        };
        let missing = |cause: String| {
            let variable = role.variable();
            Error::new(
                ErrorKind::ToolchainMissing,
                format!("could not find the host's {variable} for {target}"),
            )
            .detail(cause)
            .help(format!(
                "install a C++ toolchain for that target, or set {variable}"
            ))
        };
        // `cc` reads it, so Cargo must hear of it.
        env.var_os("CROSS_COMPILE");
        let mut cc = without_token(cc::Build::new());
        cc.cpp(role == Role::Cxx)
            .target(&target)
            .host(&platform.host_triple)
            .opt_level(0)
            .debug(false);
        cc.out_dir(session.roots.build_dir().join(".state"))
            .inherit_rustflags(false);
        cc.cargo_metadata(false)
            .cargo_warnings(false)
            .emit_rerun_if_env_changed(false);
        let text = |text: &OsStr| text.to_string_lossy().into_owned();
        let found = match role {
            Role::Archiver => cc
                .try_get_archiver()
                .map(|command| (PathBuf::from(command.get_program()), Vec::new())),
            Role::C | Role::Cxx => cc.try_get_compiler().map(|compiler| {
                // Its successor is newer than the `cc` in many lock files.
                #[allow(deprecated)]
                let env = compiler
                    .env()
                    .iter()
                    .filter(|(name, _)| name != TOKEN_VARIABLE)
                    .map(|(name, value)| (text(name), text(value)));
                (compiler.path().to_owned(), env.collect())
            }),
        };
        let (name, variables) = found.map_err(|cause| missing(cause.to_string()))?;
        let program = env
            .named_program(&name, "cc")
            .map_err(|_| missing(format!("{} is not on PATH", name.display())))?;
        Ok(Self {
            env: variables,
            is_archiver: role == Role::Archiver,
            ..Self::new(program, "the default for the target")
        })
    }

    /// Tells apart the compilers behind one wrapper. MSVC has no such option, and its file says enough.
    pub fn version(&self, session: &Session<'_>) -> String {
        session
            .query(&self.program, &["--version"])
            .unwrap_or_default()
    }

    /// The programs that gcc or clang starts and that are no part of its release. It mostly takes them from PATH.
    pub fn assembler_and_linker(&self, session: &Session<'_>) -> Vec<PathBuf> {
        let mut programs = Vec::new();
        if self.is_archiver || cfg!(windows) {
            return programs;
        }
        let reads = [&VARIABLES[..], &["PATH"]].concat();
        for question in ["-print-prog-name=as", "-print-prog-name=ld"] {
            let mut args: Vec<_> = self.args.iter().map(String::as_str).collect();
            args.push(question);
            if let Ok(name) = session.query_with(&self.program, &args, &reads, "") {
                programs.extend(session.env.named_program(name.trim(), question).ok());
            }
        }
        programs
    }

    /// The directory above its `bin`, unless that is the system's.
    pub fn prefix(&self) -> Option<PathBuf> {
        let prefix = self.program.parent()?.parent()?;
        (prefix.components().count() > 2).then(|| prefix.into())
    }

    pub fn set_variables(&self, step: &mut Step) {
        step.action.unkeyed_env.extend(
            self.env
                .iter()
                .map(|(name, value)| (name.clone(), value.into())),
        );
    }

    /// A step that runs this tool.
    pub fn step(&self, session: &Session<'_>, action: String) -> Step {
        let tool = self.tool.get_or_init(|| {
            Tool::installed_in(
                session,
                &self.program,
                &self.version(session),
                &self.assembler_and_linker(session),
                self.prefix().as_slice(),
            )
        });
        let mut step = Step::new(action, tool);
        self.set_variables(&mut step);
        step.args(&self.args);
        step
    }
}
