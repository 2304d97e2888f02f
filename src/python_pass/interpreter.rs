//! Finding the Python that the plugin embeds.

use std::path::{Path, PathBuf};

use crate::engine::{Session, Tool};
use crate::env::{BuildEnv, Search};
use crate::toolchain::python::PythonSearch;
use crate::util::fs::RealPath;
use crate::util::text::linux_hint;
use crate::util::{digest, fs};
use crate::{Error, ErrorKind, Result};

const PYTHON: PythonSearch = PythonSearch {
    variables: &["KERNELSMITH_PYTHON"],
    environments: &[],
    programs: &["python3"],
};

const DESCRIBE: &str = include_str!("python/describe.py");
const OLDEST: [u32; 2] = [3, 9];
pub(super) const LIBRARY_VARIABLE: &str = "LLVM_PYPASS_DYLIB";
/// Variables that change what the interpreter finds or does.
pub(super) const VARIABLES: [&str; 6] = [
    "PYTHONHOME",
    "PYTHONNOUSERSITE",
    "PYTHONUSERBASE",
    "PYTHONOPTIMIZE",
    "PYTHONWARNINGS",
    "PYTHONPLATLIBDIR",
];

pub(super) fn install_advice() -> String {
    let hint = linux_hint(
        "`apt install python3 libpython3-dev`, `dnf install python3-libs`, \
         or a build with `--enable-shared`",
    );
    format!(
        "install Python 3.9 or later with its shared library{hint}, \
         or name one in KERNELSMITH_PYTHON or LLVM_PYPASS_DYLIB"
    )
}

/// What the user's settings name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PythonSetting {
    pub program: Option<PathBuf>,
    pub library: Option<PathBuf>,
}

#[derive(Debug)]
pub(super) struct Interpreter {
    pub library: PathBuf,
    /// Python finds its packages from this path. Without it, it starts from the library's.
    pub program: Option<PathBuf>,
    /// Changes whenever the interpreter does.
    pub identity: String,
    #[cfg(feature = "cli")]
    pub description: String,
}

/// What a program says of itself.
struct Answer {
    version: String,
    program: PathBuf,
    sites: Vec<PathBuf>,
    /// Where its shared library may be.
    libraries: Vec<PathBuf>,
}

impl Interpreter {
    pub fn find(session: &Session<'_>, setting: &PythonSetting) -> Result<Self> {
        let env = session.env;
        let program = PYTHON.named(env, setting.program.as_deref())?;
        let library = match &setting.library {
            Some(path) => Some((env.absolute(path), "libpython()")),
            // A setting comes before a variable.
            None if setting.program.is_some() => None,
            None => env
                .var_path(LIBRARY_VARIABLE)
                .map(|path| (path, LIBRARY_VARIABLE)),
        };
        let named = program
            .map(|(program, origin)| ask(session, &program).map_err(|error| error.about(origin)));
        match (library, named.transpose()?) {
            (Some((library, origin)), _) if !library.is_file() => Err(Error::input(format!(
                "{origin} names {}, which is not a file",
                library.display()
            ))
            .help(format!(
                "give {origin} the path of a file such as libpython3.12.so, or leave it out"
            ))),
            (Some((library, _)), named) => {
                // The environment that is active applies if it belongs to this library.
                let on_path = || ask(session, &PYTHON.search(env)?).ok();
                let is_same = |other: &PathBuf| other.real_path().ok() == library.real_path().ok();
                let answer = named
                    .or_else(|| on_path().filter(|answer| answer.libraries.iter().any(is_same)));
                Self::new(session, library, answer)
            }
            (None, Some(answer)) => Self::with_own_library(session, answer)
                .map_err(|error| error.with_kind(ErrorKind::InvalidInput)),
            (None, None) => Self::on_path(session),
        }
    }

    fn on_path(session: &Session<'_>) -> Result<Self> {
        let env = session.env;
        let Some(program) = PYTHON.search(env) else {
            let mut search = Search::default();
            for dir in env.var_paths("PATH").iter() {
                search.looked(format!("{} (PATH)", dir.display()));
            }
            return Err(search.not_found("python3, which a Python pass needs", &install_advice()));
        };
        let answer =
            ask(session, &program).map_err(|error| error.with_kind(ErrorKind::ToolchainMissing))?;
        Self::with_own_library(session, answer)
    }

    fn with_own_library(session: &Session<'_>, answer: Answer) -> Result<Self> {
        if let Some(library) = answer.libraries.iter().find(|library| library.is_file()) {
            return Self::new(session, library.clone(), Some(answer));
        }
        let mut search = Search::default();
        for library in answer.libraries.iter() {
            search.looked(library.display().to_string());
        }
        let what = format!(
            "the shared library of Python {} ({})",
            answer.version,
            answer.program.display()
        );
        Err(search.not_found(&what, &install_advice()))
    }

    fn new(session: &Session<'_>, library: PathBuf, answer: Option<Answer>) -> Result<Self> {
        let env = session.env;
        fs::utf8(&library)?;
        let mut identity = Tool::new(session, &library, "", &[]).identity().to_owned();
        for site in answer.iter().flat_map(|answer| &answer.sites) {
            identity += &session.roots.portable(site);
            // These add directories to the search path before any script runs.
            for file in fs::entries(site)
                .iter()
                .filter(|file| file.extension().is_some_and(|end| end == "pth"))
            {
                env.watch(file);
                identity += &digest(&fs::read(file)?);
            }
        }
        let description = match &answer {
            Some(answer) => format!("{} ({})", answer.version, answer.program.display()),
            None => "that of the named library".into(),
        };
        session.verbose(format_args!("passes run in {description}"));
        let program = answer.map(|answer| answer.program);
        Ok(Self {
            library,
            program,
            identity: digest(identity.as_bytes()),
            #[cfg(feature = "cli")]
            description,
        })
    }
}

fn ask(session: &Session<'_>, program: &Path) -> Result<Answer> {
    let env = session.env;
    let key = format!("{:?} {}", env.home(), venv_settings(env, program));
    let text = session
        .query_with(program, &["-B", "-c", DESCRIBE], &VARIABLES, &key)
        .map_err(|error| {
            // The whole error would repeat our script as the command.
            let said = error.tool_output().lines().map(str::trim);
            Error::input(format!("{} does not run as Python 3", program.display()))
                .detail(said.collect::<Vec<_>>().join("\n").trim())
                .help(install_advice())
        })?;
    let values = |key: &str| {
        let start = format!("kernelsmith {key} ");
        text.lines()
            .filter_map(|line| line.strip_prefix(&start))
            .collect::<Vec<_>>()
    };
    let paths = |key| {
        values(key)
            .into_iter()
            .map(|path| env.absolute(path))
            .collect::<Vec<_>>()
    };
    let version = values("version").concat();
    if version
        .split('.')
        .map_while(|part| part.parse::<u32>().ok())
        .lt(OLDEST)
    {
        let what = if version.is_empty() {
            "is not Python".into()
        } else {
            format!("is only Python {version}")
        };
        return Err(Error::input(format!("{} {what}", program.display())).help(install_advice()));
    }
    let real = paths("program")
        .into_iter()
        .find(|path| path.is_file())
        .unwrap_or_else(|| program.into());
    env.watch(&real);
    // pyenv and its kin choose the interpreter behind their wrapper by these.
    if real != program {
        env.var_os("PYENV_VERSION");
        let chooser = env
            .root()
            .ancestors()
            .map(|dir| dir.join(".python-version"))
            .find(|file| file.is_file());
        if let Some(file) = chooser {
            env.watch(file);
        }
    }
    Ok(Answer {
        version,
        program: real,
        sites: paths("site"),
        libraries: paths("library"),
    })
}

/// The text of the `pyvenv.cfg` that makes a program part of a virtual environment.
fn venv_settings(env: &BuildEnv, program: &Path) -> String {
    let files = program
        .ancestors()
        .skip(1)
        .take(2)
        .map(|dir| dir.join("pyvenv.cfg"));
    files
        .filter_map(|file| {
            fs::read_text(&file, 1 << 20)
                .ok()
                .inspect(|_| env.watch(&file))
        })
        .collect()
}
