//! Finding CANN, and giving its tools the environment that `set_env.sh` would.

use crate::engine::Session;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::{Arg, Step, Tool};
use crate::env::{BuildEnv, Search};
use crate::toolchain::python::PythonSearch;
use crate::util::fs::RealPath;
use crate::util::{digest, fs, os};
use crate::{Error, ErrorKind, Result};

const PYTHON: PythonSearch = PythonSearch {
    variables: &["HI_PYTHON"],
    environments: &[],
    programs: &["python3"],
};

const ROOT_VARIABLES: [&str; 3] = [
    "ASCEND_HOME_PATH",
    "ASCEND_TOOLKIT_HOME",
    "ASCEND_CANN_PACKAGE_PATH",
];
/// Below the home directory or `/usr/local`, the current layout first.
const USUAL_ROOTS: [&str; 3] = [
    "Ascend/cann",
    "Ascend/ascend-toolkit/latest",
    "Ascend/latest",
];
const INSTALL: &str = "install the CANN toolkit (the run-time packages have no compiler), and set ASCEND_HOME_PATH to it";

// In these tables `ARCH` is the build host's directory, such as `x86_64-linux`.
const DEVKITS: [&str; 4] = ["ARCH", "tools", "compiler", "ascendc_devkit"];
const PROGRAM_DIRS: [&str; 3] = ["ARCH/bin", "compiler/bin", "bin"];
const GENERATOR_DIRS: [&str; 4] = [
    "ARCH/tikcpp/ascendc_kernel_cmake/fwk_modules/util",
    "compiler/tikcpp/ascendc_kernel_cmake/fwk_modules/util",
    "tools/tikcpp/ascendc_kernel_cmake/fwk_modules/util",
    "tools/op_project_templates/ascendc/customize/cmake/util",
];
const GENERATOR: &str = "ascendc_impl_build.py";
/// The release's name comes first: in old layouts the compiler has an internal number.
const VERSION_FILES: [&str; 2] = ["ARCH/ascend_toolkit_install.info", "compiler/version.info"];
/// What a compile reads besides the programs, below the root and below the devkit.
const PYTHON_PACKAGES: [&str; 4] = [
    "asc_opc_tool",
    "asc_op_compile_base",
    "opc_tool",
    "tbe/tikcpp",
];
const HEADER_DIRS: [&str; 2] = ["tikcpp/tikcfw", "asc"];
const DIR_VARIABLES: [(&str, &str); 5] = [
    ("ASCEND_HOME_PATH", ""),
    ("ASCEND_TOOLKIT_HOME", ""),
    ("ASCEND_AICPU_PATH", ""),
    ("ASCEND_OPP_PATH", "opp"),
    ("TOOLCHAIN_HOME", "toolkit"),
];
const LIST_VARIABLES: [(&str, &[&str]); 3] = [
    ("PATH", &PROGRAM_DIRS),
    (
        "PYTHONPATH",
        &["python/site-packages", "opp/built-in/op_impl/ai_core/tbe"],
    ),
    (
        "LD_LIBRARY_PATH",
        &["lib64", "lib64/plugin/opskernel", "lib64/plugin/nnengine"],
    ),
];

#[derive(Debug)]
pub(super) struct Cann<'a> {
    env: &'a BuildEnv,
    pub root: PathBuf,
    /// How it was found.
    origin: String,
    /// Holds `ccec_compiler` and the headers.
    pub devkit: PathBuf,
    version: String,
}

impl<'a> Cann<'a> {
    /// `named` is the root that the builder was given.
    pub fn find(env: &'a BuildEnv, named: Option<&Path>) -> Result<Self> {
        let named = named.map(|root| (env.absolute(root), "cann_path()"));
        if let Some((root, origin)) = named.or_else(|| {
            ROOT_VARIABLES
                .iter()
                .find_map(|&name| Some((env.var_path(name)?, name)))
        }) {
            let problem = if root.exists() {
                "holds neither opc nor bisheng"
            } else {
                "does not exist"
            };
            let headline = format!("{origin} names {}, which {problem}", root.display());
            return Self::at(env, root, origin).ok_or_else(|| Error::input(headline).help(INSTALL));
        }
        let mut search = Search::default();
        search.looked(format!("{} (not set)", ROOT_VARIABLES.join(", ")));
        search.looked("PATH, for asc_opc, opc and bisheng");
        let on_path = ["asc_opc", "opc", "bisheng"]
            .into_iter()
            .filter_map(|name| env.program_on_path(name));
        env.watch_path_if_searched(None, &[]);
        let linked = on_path.flat_map(|program| {
            [program.real_path().unwrap_or_default(), program]
                .into_iter()
                .rev()
        });
        let mut roots = linked.filter_map(|program| root_above(&program));
        // Other programs are named `opc` too.
        if let Some(cann) = roots.find_map(|root| {
            Self::at(env, root, "PATH").filter(|cann| cann.compiler("bisheng").is_ok())
        }) {
            return Ok(cann);
        }
        for above in env.home().into_iter().chain(["/usr/local".into()]) {
            for root in USUAL_ROOTS.map(|below| above.join(below)) {
                search.looked(root.display().to_string());
                if let Some(cann) = Self::at(env, root, "its usual place") {
                    return Ok(cann);
                }
            }
        }
        Err(search.not_found("CANN", INSTALL))
    }

    fn at(env: &'a BuildEnv, root: PathBuf, origin: &str) -> Option<Self> {
        let devkit = DEVKITS
            .iter()
            .map(|name| below(&root, name))
            .find(|dir| dir.join("ccec_compiler").is_dir());
        let version = VERSION_FILES.iter().find_map(|file| {
            let text = fs::read_text(&below(&root, file), 1 << 20).ok()?;
            let mut pairs = text.lines().filter_map(|line| line.split_once('='));
            pairs
                .find(|(key, _)| key.trim().eq_ignore_ascii_case("version"))
                .map(|(_, value)| value.trim().to_owned())
        });
        let version = version.unwrap_or_else(|| "(unknown version)".into());
        let cann = Self {
            env,
            devkit: devkit.unwrap_or_else(|| below(&root, "ARCH")),
            root,
            origin: origin.into(),
            version,
        };
        (cann.opc().is_ok() || cann.compiler("bisheng").is_ok()).then_some(cann)
    }

    pub fn name(&self) -> String {
        format!("CANN {}", self.version)
    }

    fn lacks(&self, what: &str) -> Error {
        let kind = if ["PATH", "its usual place"].contains(&self.origin.as_str()) {
            ErrorKind::ToolchainMissing
        } else {
            ErrorKind::InvalidInput
        };
        Error::new(
            kind,
            format!(
                "the CANN in {} (from {}) has no {what}",
                self.root.display(),
                self.origin
            ),
        )
        .help(INSTALL)
    }

    pub fn opc(&self) -> Result<PathBuf> {
        let dirs = PROGRAM_DIRS.map(|dir| below(&self.root, dir));
        let found = ["asc_opc", "opc"]
            .iter()
            .find_map(|name| self.env.program_in(&dirs, name));
        found.ok_or_else(|| self.lacks("asc_opc or opc"))
    }

    /// `bisheng` or `ld.lld`. No other lld knows the device's format.
    pub fn compiler(&self, name: &str) -> Result<PathBuf> {
        let found = self
            .env
            .program_in(&[self.devkit.join("ccec_compiler/bin")], name);
        found.ok_or_else(|| self.lacks(&format!("ccec_compiler/bin/{name}")))
    }

    /// The directory of the script that writes adapters.
    pub fn generators(&self) -> Result<PathBuf> {
        let mut dirs = GENERATOR_DIRS.iter().map(|dir| below(&self.root, dir));
        dirs.find(|dir| dir.join(GENERATOR).is_file())
            .ok_or_else(|| self.lacks(GENERATOR))
    }

    pub fn python(&self) -> Result<PathBuf> {
        if let Some((program, _)) = PYTHON.named(self.env, None)? {
            return Ok(program);
        }
        PYTHON.search(self.env).ok_or_else(|| {
            Error::new(
                ErrorKind::ToolchainMissing,
                "could not find python3 on PATH, and CANN's tools need it",
            )
            .help("install it, or set HI_PYTHON to another Python 3")
        })
    }

    /// Tells this toolkit from every other, and from itself after a patch to its headers or scripts.
    pub fn identity(&self) -> String {
        let packages =
            PYTHON_PACKAGES.map(|name| self.root.join("python/site-packages").join(name));
        let mut files: Vec<_> = packages
            .into_iter()
            .chain(self.generators().ok())
            .flat_map(|dir| fs::files_below(&dir))
            .collect();
        // Python leaves its caches in these directories.
        files.retain(|file| file.extension().is_some_and(|end| end == "py"));
        for file in files.iter() {
            self.env.watch(file);
        }
        for dir in HEADER_DIRS
            .map(|name| self.devkit.join(name))
            .into_iter()
            .filter(|dir| dir.is_dir())
        {
            files.extend(fs::files_below(&dir));
            self.env.watch(dir);
        }
        let describe = |file: &PathBuf| {
            let (name, metadata) = (
                file.strip_prefix(&self.root).ok()?.display(),
                file.metadata().ok()?,
            );
            Some(format!(
                "{name} {} {}\n",
                metadata.len(),
                os::nanos_since_epoch(metadata.modified())
            ))
        };
        let listing: String = files.iter().filter_map(describe).collect();
        format!("{} {}", self.version, digest(listing.as_bytes()))
    }

    /// One of the toolkit's programs, or the Python that runs its scripts.
    pub fn tool(&self, session: &Session<'_>, program: &Path, identity: &str) -> Arc<Tool> {
        let compilers = ["bisheng", "ld.lld"]
            .into_iter()
            .filter_map(|name| self.compiler(name).ok());
        let parts: Vec<_> = compilers
            .chain(VERSION_FILES.map(|file| below(&self.root, file)))
            .collect();
        Tool::new(session, program, identity, &parts)
    }

    /// A step with the toolkit's environment. That follows from the tool's identity, so it is not keyed.
    pub fn step(&self, action: String, tool: &Arc<Tool>) -> Step {
        let mut step = Step::new(action, tool);
        step.action.inherits_env = true;
        let mut set = |name: &str, value: Arg| step.action.unkeyed_env.push((name.into(), value));
        for (name, dir) in DIR_VARIABLES {
            set(
                name,
                fs::tidy(&self.root.join(dir)).display().to_string().into(),
            );
        }
        for (name, dirs) in LIST_VARIABLES {
            let compilers = (name == "PATH").then(|| self.devkit.join("ccec_compiler/bin"));
            let dirs = compilers
                .into_iter()
                .chain(dirs.iter().map(|dir| below(&self.root, dir)));
            // The tools run in directories of their own.
            let inherited = self
                .env
                .untracked(name)
                .into_iter()
                .flat_map(std::env::split_paths);
            let inherited = inherited.filter(|dir| !dir.as_os_str().is_empty());
            let dirs = dirs.chain(inherited.map(|dir| self.env.root().join(dir)));
            set(
                name,
                dirs.map(|dir| dir.display().to_string())
                    .collect::<Vec<_>>()
                    .join(":")
                    .into(),
            );
        }
        // Python would write into the toolkit.
        set("PYTHONDONTWRITEBYTECODE", "1".into());
        step.help_on(
            "ModuleNotFoundError",
            "install that module for python3, or set HI_PYTHON to a Python that has it",
        );
        step.help_on(
            "'cstdint' file not found",
            "install g++, or put the host's C++ header directories in CPLUS_INCLUDE_PATH",
        );
        step.help_on(
            "does not support",
            format!("{} may be too old for this SoC", self.name()),
        );
        step
    }

    #[cfg(feature = "cli")]
    pub fn describe(&self) -> String {
        let tools = [
            ("opc", self.opc()),
            (
                "generator",
                self.generators().map(|dir| dir.join(GENERATOR)),
            ),
            ("python", self.python()),
            ("bisheng", self.compiler("bisheng")),
            ("ld.lld", self.compiler("ld.lld")),
        ];
        let lines = tools.map(|(name, found)| {
            format!(
                "{name}: {}",
                found.map_or("not found".into(), |path| path.display().to_string())
            )
        });
        format!(
            "{} in {}, found through {}\n{}",
            self.name(),
            self.root.display(),
            self.origin,
            lines.join("\n")
        )
    }
}

/// Whether a variable only tells where the toolkit lies.
pub(super) fn names_toolkit(variable: &str) -> bool {
    ROOT_VARIABLES.contains(&variable) || DIR_VARIABLES.iter().any(|(name, _)| *name == variable)
}

fn below(root: &Path, path: &str) -> PathBuf {
    root.join(path.replace("ARCH", &format!("{}-linux", std::env::consts::ARCH)))
}

/// The root of the toolkit that a program would belong to.
fn root_above(program: &Path) -> Option<PathBuf> {
    let is_inner = |dir: &Path| {
        ["bin", "ccec_compiler"]
            .iter()
            .chain(&DEVKITS)
            .any(|name| dir.ends_with(below(Path::new(""), name)))
    };
    program
        .ancestors()
        .skip(1)
        .find(|dir| !is_inner(dir))
        .map(Path::to_owned)
}
