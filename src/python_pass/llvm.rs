//! The headers of the LLVM that a tool is made of, and a compiler for them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::{Session, Tool};
use crate::env::Search;
use crate::toolchain::llvm::Toolchain;
use crate::toolchain::llvm::install::{libraries, prefix_of, real_clang, version_after};
use crate::util::fs;
use crate::util::text::linux_hint;
use crate::{Error, ErrorKind, Result};

const INCLUDE_VARIABLE: &str = "KERNELSMITH_LLVM_INCLUDE";
pub(super) const COMPILER_VARIABLE: &str = "KERNELSMITH_PLUGIN_CXX";
const CONFIG_HEADER: &str = "llvm/Config/llvm-config.h";
const OLDEST: u32 = 19;
pub(super) const INSTALL_LOADER: &str = "install an LLVM, 19 or later, whose tools link the shared libLLVM (`apt \
    install clang-22 lld-22 llvm-22-dev`), and name its tools in KERNELSMITH_CLANG and KERNELSMITH_LLD";

#[derive(Debug)]
pub(crate) struct Llvm {
    pub(super) version: String,
    pub(super) include: PathBuf,
    /// Compiles C++ for this machine.
    pub(super) compiler: Arc<Tool>,
}

impl Llvm {
    /// That of clang, and that of lld if it is another.
    pub fn of_toolchain(
        session: &Session<'_>,
        toolchain: &Toolchain,
    ) -> Result<(Self, Option<Self>)> {
        let Toolchain {
            clang, lld, prefix, ..
        } = toolchain;
        let ours = Self::new(session, &clang.tool.program, &clang.version, prefix)?;
        // Only Rust's own needs a library path.
        if lld.library_path.is_some() {
            let headline = format!(
                "the only lld is {}, which cannot load a Python pass",
                lld.tool.program.display()
            );
            let major = toolchain.major;
            let hint = linux_hint(&format!("`apt install lld-{major}`"));
            let advice = format!("install lld {major}{hint}, or set KERNELSMITH_LLD");
            return Err(Error::new(ErrorKind::ToolchainMissing, headline).help(advice));
        }
        let program = &lld.tool.program;
        let is_other = abi(&lld.version) != abi(&clang.version);
        Ok((
            ours,
            is_other
                .then(|| Self::new(session, program, &lld.version, &prefix_of(program)))
                .transpose()?,
        ))
    }

    /// That of a clang or an opt, and the tool itself.
    pub(super) fn of_program(session: &Session<'_>, program: &Path) -> Result<(Self, Arc<Tool>)> {
        let answer = session.query(program, &["--version"])?;
        let version = ["clang version ", "LLVM version "]
            .iter()
            .find_map(|words| version_after(&answer, words));
        let Some(version) = version else {
            let headline = format!(
                "{} is not part of LLVM, so it cannot load a Python pass",
                program.display()
            );
            let hint = linux_hint("`apt install clang-22 llvm-22-dev`");
            return Err(Error::input(headline).help(format!("install LLVM{hint}, and use that")));
        };
        let real = &real_clang(program, &answer);
        let tool = Tool::new(session, program, &version, &libraries(real));
        Ok((
            Self::new(session, program, &version, &prefix_of(real))?,
            tool,
        ))
    }

    fn new(session: &Session<'_>, loader: &Path, version: &str, prefix: &Path) -> Result<Self> {
        let env = session.env;
        let cannot_load = |why: &str| {
            let headline = format!("{} cannot load a Python pass: {why}", loader.display());
            Err(Error::new(ErrorKind::ToolchainMissing, headline).help(INSTALL_LOADER))
        };
        let major = abi(version).first().copied().unwrap_or(0);
        if cfg!(windows) {
            return cannot_load("LLVM has no pass plugins on Windows");
        } else if major < OLDEST {
            return cannot_load(&format!("it is LLVM {version}"));
        }

        let named = env.var_path(INCLUDE_VARIABLE);
        let include = named.clone().unwrap_or_else(|| prefix.join("include"));
        let config = fs::read_text(&include.join(CONFIG_HEADER), 1 << 20).unwrap_or_default();
        let found = version_after(&config, "#define LLVM_VERSION_STRING \"");
        if found.as_deref().map(abi) != Some(abi(version)) {
            let holds = found.map_or(format!("has no {CONFIG_HEADER}"), |other| {
                format!("holds those of {other}")
            });
            let mut search = Search::default();
            search.looked(format!("{} (which {holds})", include.display()));
            let hint = linux_hint(&format!(
                "`apt install llvm-{major}-dev`, `dnf install llvm-devel`, or ROCm's rocm-llvm-dev"
            ));
            let what = format!(
                "the headers of LLVM {version}, which a Python pass in {} needs",
                fs::file_name(loader)
            );
            let advice =
                format!("install them{hint}, or name their directory in {INCLUDE_VARIABLE}");
            let error = search.not_found(&what, &advice);
            return Err(match named {
                Some(_) => error
                    .about(INCLUDE_VARIABLE)
                    .with_kind(ErrorKind::InvalidInput),
                None => error,
            });
        }
        if !config.contains("#define LLVM_ENABLE_PLUGINS") {
            return cannot_load("its LLVM was built without plugins");
        }

        // The plugin runs on this machine, so CXX, which is for the target, has no say.
        let compiler = (env
            .program_from_vars(&[COMPILER_VARIABLE])?
            .map(|(program, _)| program))
        .or_else(|| env.program_in(&[prefix.join("bin")], "clang++"))
        .or_else(|| env.tool_on_path("c++"));
        let Some(compiler) = compiler else {
            let mut search = Search::default();
            search.looked(format!("{} (for clang++)", prefix.join("bin").display()));
            search.looked("PATH (for c++)");
            let hint = linux_hint("`apt install g++`");
            let advice = format!("install one{hint}, or name it in {COMPILER_VARIABLE}");
            return Err(search.not_found(
                "a C++ compiler for the plugin that runs Python passes",
                &advice,
            ));
        };
        Ok(Self {
            version: version.into(),
            include,
            compiler: Tool::new(session, &compiler, "", &[]),
        })
    }
}

/// A plugin fits every release with the same first two numbers.
fn abi(version: &str) -> Vec<u32> {
    version
        .split('.')
        .take(2)
        .map_while(|part| part.parse().ok())
        .collect()
}
