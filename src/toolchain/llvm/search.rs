//! Finding clang, and an lld and an llvm-objcopy that go with it.

use crate::toolchain::flag_inputs::FlagInputs;
use crate::util::text::linux_hint;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dirs::Dirs;
use super::install::{libraries, major, prefix_of, real_clang, version_after};
use crate::engine::{Session, Tool};
use crate::env::{BuildEnv, EnvPrefix, Search};
use crate::toolchain::settings::ToolSettings;
use crate::util::fs::RealPath;
use crate::util::{fs, process};
use crate::{Error, Result};

pub(crate) const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// The first with generic targets.
const OLDEST_GOOD_LLVM: u32 = 19;

fn install_advice(role: &Role, env_prefix: &EnvPrefix) -> String {
    let hint = linux_hint("`apt install clang-22 lld-22 llvm-22`");
    format!(
        "install LLVM 19 or later{hint} or ROCm, or name the tool in {}",
        env_prefix.variable(role.ending)
    )
}

struct Role {
    setter: &'static str,
    /// Of our own variable, which comes before those of other tools.
    ending: &'static str,
    variables: &'static [&'static str],
    names: &'static [&'static str],
    /// What Rust ships in its place.
    rust_name: &'static str,
}

const CLANG: Role = Role {
    setter: "clang()",
    ending: "CLANG",
    variables: &[
        "IREE_HAL_AMDGPU_DEVICE_TOOLCHAIN_CLANG_BINARY",
        "IREE_CLANG_BINARY",
        "CLANG",
    ],
    names: &["clang", "amdclang"],
    rust_name: "",
};
const LLD: Role = Role {
    setter: "lld()",
    ending: "LLD",
    variables: &[
        "IREE_HAL_AMDGPU_DEVICE_TOOLCHAIN_LLD_BINARY",
        "IREE_LLD_BINARY",
        "LLD",
        "LD_LLD",
    ],
    names: &["lld", "ld.lld"],
    rust_name: "rust-lld",
};
const OBJCOPY: Role = Role {
    setter: "objcopy()",
    ending: "OBJCOPY",
    variables: &[
        "IREE_HAL_AMDGPU_DEVICE_TOOLCHAIN_LLVM_OBJCOPY_BINARY",
        "IREE_LLVM_OBJCOPY_BINARY",
        "LLVM_OBJCOPY",
    ],
    names: &["llvm-objcopy"],
    rust_name: "rust-objcopy",
};
const RESOURCE_VARIABLES: [&str; 2] = [
    "IREE_HAL_AMDGPU_DEVICE_TOOLCHAIN_CLANG_RESOURCE_INCLUDE",
    "IREE_CLANG_BUILTIN_HEADERS_PATH",
];

#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub tool: Arc<Tool>,
    /// How it was found, for people.
    pub origin: String,
    /// Such as `22.1.8`. Empty for llvm-objcopy, which is not asked.
    pub version: String,
    /// A directory that must be on the library path for it to start.
    pub library_path: Option<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct Toolchain {
    pub clang: Found,
    pub lld: Found,
    /// Only looked for when minimizing.
    pub objcopy: Option<Found>,
    pub major: u32,
    /// The directory above clang's real `bin`, behind any wrapper.
    pub prefix: PathBuf,
    pub processors: Vec<String>,
    pub rocm_roots: Vec<PathBuf>,
    pub resource_include: Option<PathBuf>,
}

struct Clang {
    found: Found,
    prefix: PathBuf,
    processors: Vec<String>,
}

impl Toolchain {
    pub fn find(
        session: &Session<'_>,
        settings: &ToolSettings,
        env_prefix: &EnvPrefix,
        needs_objcopy: bool,
    ) -> Result<Self> {
        let env = session.env;
        let finder = Finder {
            session,
            env,
            env_prefix,
            dirs: Dirs::new(env, settings)?,
        };
        let clang = finder.clang(settings.clang.as_deref(), settings.newest_clang)?;
        let found = &clang.found;
        session.verbose(format_args!(
            "found clang {} at {}, from {}",
            found.version,
            found.tool.program.display(),
            found.origin
        ));
        let lld = finder.companion(&LLD, settings.lld.as_deref(), &clang, |program| {
            finder.lld_version(program, &clang)
        })?;
        let objcopy = needs_objcopy.then(|| {
            finder.companion(&OBJCOPY, settings.objcopy.as_deref(), &clang, |_| {
                Ok(String::new())
            })
        });
        let named_include = settings
            .resource_include
            .as_ref()
            .map(|dir| env.absolute(dir));
        let resource_include = named_include.or_else(|| {
            RESOURCE_VARIABLES
                .iter()
                .find_map(|name| env.var_path(name))
        });
        if let Some(dir) = resource_include.as_ref().filter(|dir| !dir.is_dir()) {
            return Err(Error::input(format!(
                "the directory of clang's own headers, {}, does not exist",
                dir.display()
            ))
            .help(format!(
                "correct resource_include() or {}",
                RESOURCE_VARIABLES.join(" or ")
            )));
        }
        Ok(Self {
            major: major(&clang.found.version),
            lld,
            objcopy: objcopy.transpose()?,
            clang: clang.found,
            prefix: clang.prefix,
            processors: clang.processors,
            rocm_roots: finder.dirs.rocm_roots,
            resource_include,
        })
    }

    pub fn name(&self) -> String {
        format!("clang {}", self.clang.version)
    }
}

struct Finder<'a> {
    session: &'a Session<'a>,
    env: &'a BuildEnv,
    env_prefix: &'a EnvPrefix,
    dirs: Dirs,
}

impl Finder<'_> {
    /// The program that the user named, and the setter or variable that named it.
    fn named(&self, role: &Role, setting: Option<&Path>) -> Result<Option<(PathBuf, String)>> {
        if let Some(program) = setting {
            let program = self.env.named_program(program, role.setter)?;
            return Ok(Some((program, role.setter.into())));
        }
        let ours = self.env_prefix.variable(role.ending);
        let variables = [&[ours.as_str()], role.variables].concat();
        let named = self.env.program_from_vars(&variables)?;
        Ok(named.map(|(program, variable)| (program, variable.into())))
    }

    fn clang(&self, setting: Option<&Path>, newest: Option<u32>) -> Result<Clang> {
        if let Some((program, origin)) = self.named(&CLANG, setting)? {
            self.env.watch_path_if_searched(setting, &[&origin]);
            return self
                .examine_clang(&program, &origin)
                .map_err(|error| error.about(&origin));
        }
        let mut search = Search::default();
        let fitting = OLDEST_GOOD_LLVM..=newest.unwrap_or(u32::MAX);
        let mut second_best = None;
        for (program, origin) in self.dirs.candidates(self.env, CLANG.names, &mut search) {
            if origin == "PATH" || origin.contains("hipcc") {
                self.env.watch_path_if_searched(None, &[]);
            }
            match self.examine_clang(&program, &origin) {
                Ok(clang) if fitting.contains(&major(&clang.found.version)) || origin != "PATH" => {
                    return Ok(clang);
                }
                Ok(clang) => second_best = second_best.or(Some(clang)),
                Err(error) => search.looked(passed_over(&error)),
            }
        }
        self.env.watch_path_if_searched(None, &[]);
        second_best.ok_or_else(|| {
            search.not_found(
                "a clang that compiles for AMD GPUs",
                &install_advice(&CLANG, self.env_prefix),
            )
        })
    }

    fn examine_clang(&self, program: &Path, origin: &str) -> Result<Clang> {
        let answer = self.session.query(
            program,
            &["-target", TRIPLE, "-nogpulib", "--print-supported-cpus"],
        )?;
        let processors: Vec<_> = answer
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("gfx"))
            .map(String::from)
            .collect();
        let Some(version) =
            version_after(&answer, "clang version ").filter(|_| !processors.is_empty())
        else {
            return Err(Error::input(format!(
                "{} is not a clang with the AMDGPU target",
                program.display()
            )));
        };
        let real = real_clang(program, &answer)
            .real_path()
            .map_err(Error::io("find", program))?;
        let prefix = prefix_of(&real);
        let mut parts = libraries(&real);
        // clang reads default flags from these.
        let beside = real.parent().map(fs::entries).unwrap_or_default();
        for file in beside {
            if file.extension().is_some_and(|end| end == "cfg") {
                parts.extend(
                    FlagInputs::of(self.env, &[format!("--config={}", file.display())]).files,
                );
            }
        }
        let version_line = answer.lines().next().unwrap_or_default();
        // clang names its own headers by their real path.
        let tool = Tool::installed_in(
            self.session,
            program,
            version_line,
            &parts,
            std::slice::from_ref(&prefix),
        );
        Ok(Clang {
            found: Found {
                tool,
                origin: origin.into(),
                version,
                library_path: None,
            },
            prefix,
            processors,
        })
    }

    fn lld_version(&self, program: &Path, clang: &Clang) -> Result<String> {
        let answer = self
            .session
            .query(program, &["-flavor", "gnu", "--version"])?;
        match version_after(&answer, "LLD ") {
            Some(version) if major(&version) >= major(&clang.found.version) => Ok(version),
            Some(version) => Err(Error::input(format!(
                "{} is lld {version}, which cannot read the bitcode of clang {}",
                program.display(),
                clang.found.version
            ))),
            None => Err(Error::input(format!("{} is not lld", program.display()))),
        }
    }

    /// `version` refuses a program that will not do.
    fn companion(
        &self,
        role: &Role,
        setting: Option<&Path>,
        clang: &Clang,
        version: impl Fn(&Path) -> Result<String>,
    ) -> Result<Found> {
        let accept = |program: &Path, origin: &str| {
            let version = version(program)?;
            let tool = Tool::new(self.session, program, &version, &libraries(program));
            Ok(Found {
                tool,
                origin: origin.into(),
                version,
                library_path: None,
            })
        };
        if let Some((program, origin)) = self.named(role, setting)? {
            return accept(&program, &origin).map_err(|error: Error| error.about(&origin));
        }
        // clang would answer the same, but asking it takes a process.
        let bin = [clang.prefix.join("bin")];
        let beside = role
            .names
            .iter()
            .filter_map(|name| self.env.program_in(&bin, name));
        let told = role.names.iter().filter_map(|name| {
            let mut command = self.env.tool_command(&clang.found.tool.program);
            command.envs(self.env.variables_for(&clang.found.tool.program));
            let answer = PathBuf::from(
                process::output_of(command.arg(format!("--print-prog-name={name}")))
                    .ok()?
                    .trim(),
            );
            (answer.is_absolute() && answer.is_file()).then_some(answer)
        });
        if let Some(found) = beside
            .chain(told)
            .find_map(|program| accept(&program, "clang's own").ok())
        {
            return Ok(found);
        }
        let mut search = Search::default();
        search.looked(format!("{} (beside clang)", bin[0].display()));
        for (program, origin) in self.dirs.candidates(self.env, role.names, &mut search) {
            match accept(&program, &origin) {
                Ok(found) => return Ok(found),
                Err(error) => search.looked(passed_over(&error)),
            }
        }
        if let Some((program, libraries)) = self.shipped_with_rust(role.rust_name, &mut search) {
            match accept(&program, "Rust's toolchain") {
                Ok(found) => {
                    return Ok(Found {
                        library_path: Some(libraries),
                        ..found
                    });
                }
                Err(error) => search.looked(passed_over(&error)),
            }
        }
        let what = format!(
            "an {} to go with clang {}",
            role.names[0], clang.found.version
        );
        Err(search.not_found(&what, &install_advice(role, self.env_prefix)))
    }

    /// A program in `SYSROOT/lib/rustlib/HOST/bin`, and the directory of the libraries that it needs.
    fn shipped_with_rust(&self, name: &str, search: &mut Search) -> Option<(PathBuf, PathBuf)> {
        let mut rustc = self
            .env
            .command(self.env.untracked("RUSTC").unwrap_or("rustc".as_ref()));
        let answer = process::output_of(rustc.args(["--print", "target-libdir"])).ok()?;
        let target_libraries = Path::new(answer.lines().last()?.trim());
        let bin = target_libraries.with_file_name("bin");
        search.looked(format!("{} (for {name})", bin.display()));
        Some((
            self.env.program_in(&[bin], name)?,
            target_libraries.ancestors().nth(3)?.to_owned(),
        ))
    }
}

fn passed_over(error: &Error) -> String {
    format!("(passed over: {})", error.headline())
}
