//! A CUDA toolkit, as its nvcc describes it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::Layout;
use super::settings::ToolkitSettings;
use super::{search, wheels};
use crate::cuda::dry_run::DryRun;
use crate::cuda::toolkit_archs::ToolkitArchs;
use crate::cuda::{CudaExt, ccbin, escape, variables};
use crate::embedded::cuda::Arch;
use crate::engine::{Session, Step, Tool};
use crate::env::BuildEnv;
use crate::library::host_tools::HostTool;
use crate::library::platform::Platform;
use crate::util::fs::RealPath;
use crate::util::{fs, text};
use crate::{Error, ErrorKind, Result};

/// The first with `--list-gpu-code`.
const OLDEST_RELEASE: (u32, u32) = (11, 1);
/// nvcc, and what it runs.
const PROGRAMS: [&str; 6] = ["nvcc", "cudafe++", "cicc", "ptxas", "nvlink", "fatbinary"];
/// The options of `fatbinary` that name a file.
const FILE_OPTIONS: [&str; 3] = ["--create", "--image", "--ident"];

#[derive(Debug)]
pub(in crate::cuda) struct Installation {
    /// Stands for nvcc, its stages and the host compiler together.
    pub nvcc: Arc<Tool>,
    /// How nvcc was found.
    pub origin: String,
    pub root: PathBuf,
    /// As in `nvcc 13.0.88`.
    pub name: String,
    pub version: (u32, u32),
    /// The architectures that it can build.
    pub archs: ToolkitArchs,
    /// Whether its stages take the path that they hash into local names from an option.
    pub hashes_source_path: bool,
    pub include_dirs: Vec<PathBuf>,
    /// Those for the target, best first.
    pub library_dirs: Vec<PathBuf>,
    pub platform: Platform,
    /// What `-ccbin` names.
    pub ccbin: Option<HostTool>,
    /// `ccbin`, or the compiler that nvcc finds without it.
    pub host_compiler: Option<HostTool>,
    program_dirs: Vec<PathBuf>,
    pub(super) dry_run: DryRun,
}

impl Installation {
    /// The toolkit that a builder uses.
    pub fn find(build: &CudaExt, session: &Session<'_>) -> Result<Self> {
        Self::find_with(&ToolkitSettings::of(build), session)
    }

    pub fn find_with(settings: &ToolkitSettings<'_>, session: &Session<'_>) -> Result<Self> {
        let env = session.env;
        settings.env_prefix.check()?;
        let found = search::find_nvcc(settings, env)?;
        env.watch_list().add_tool(&found.program);
        let program = path_to_call(found.program);
        let release = Release::ask(session, &program, &found.origin)?;
        let name = format!("nvcc {}", release.text);
        let numbers = arch_numbers(session, &program)?;

        let platform = Platform::of(env, settings.is_library);
        let ccbin = choose_ccbin(settings, session, &platform)?;
        let ccbin_to_name = to_name(&ccbin).map(|compiler| compiler.program.clone());
        let dry_run = DryRun::new(session, program.clone(), &release.text, ccbin_to_name);

        let layout = Layout::ask(session, &program, &dry_run);
        let profile = std::fs::read_to_string(layout.profile()).unwrap_or_default();
        variables::watch_names_in_profile(env, &profile);
        wheels::refuse_mixed_releases(layout.root(), release.version)?;
        let host_compiler = match &ccbin {
            Some(compiler) => Some(compiler.clone()),
            None => default_host_compiler(env, &layout, &platform),
        };

        // A wrapper script may reach nvcc through a link that can be switched.
        if let Some(dir) = layout.reported_bin_dir() {
            env.watch_list()
                .add_tool(&dir.join(fs::file_name(&program)));
        }
        let include_dirs = layout.include_dirs();
        for dir in &include_dirs {
            env.watch_list().add_toolkit_dir(dir);
        }

        // Everything that can change what nvcc makes is part of its identity in cache keys.
        let mut parts = toolkit_parts(env, &layout);
        let mut roots = vec![layout.root().to_owned()];
        let mut versions = format!("{name}\n");
        if let Some(compiler) = &host_compiler {
            parts.push(compiler.program.clone());
            if settings.is_library {
                parts.extend(compiler.assembler_and_linker(session));
            }
            versions += &compiler.version(session);
            roots.extend(compiler.prefix());
        }
        let ptx_stages = dry_run.stages(session, &["-ptx"]).unwrap_or_default();
        Ok(Self {
            nvcc: Tool::installed_in(session, &program, &versions, &parts, &roots),
            origin: found.origin,
            root: layout.root().to_owned(),
            archs: ToolkitArchs {
                name: name.clone(),
                version: release.version,
                numbers,
                dry_run: dry_run.clone(),
            },
            name,
            version: release.version,
            hashes_source_path: ptx_stages.contains("--orig_src_path_name"),
            include_dirs,
            library_dirs: layout.library_dirs(&platform),
            platform,
            ccbin,
            host_compiler,
            program_dirs: layout.program_dirs(),
            dry_run,
        })
    }

    /// The host compiler that a command must name with `-ccbin`.
    pub fn compiler_to_name(&self) -> Option<&HostTool> {
        to_name(&self.ccbin)
    }

    /// Passes the environment variables that nvcc reads, and keys the step on them.
    pub fn set_variables(&self, env: &BuildEnv, step: &mut Step) {
        // `-ccbin` carries this choice.
        step.remove_env(&["NVCC_CCBIN"]);
        let values = &self.dry_run.variables;
        let names = variables::KNOWN
            .into_iter()
            .chain(values.keys().map(String::as_str));
        for name in text::unique(names) {
            // Reading it has Cargo watch it. One with no value is removed from the step.
            env.var_os(name);
            let value = values.get(name).map(Into::into);
            step.action.env.push((name.to_owned(), value));
        }
    }

    pub fn fatbinary(&self, session: &Session<'_>) -> Result<Arc<Tool>> {
        let env = session.env;
        let program = env
            .program_in(&self.program_dirs, "fatbinary")
            .or_else(|| env.tool_on_path("fatbinary"));
        let program = program.ok_or_else(|| self.lacks("fatbinary", &self.program_dirs))?;
        Ok(Tool::new(session, &program, &self.name, &[]))
    }

    /// The options, such as those for compression and for compiling PTX at load time, that nvcc would give
    /// `fatbinary` under these flags.
    pub fn fatbinary_options(&self, session: &Session<'_>, flags: &[String]) -> Vec<String> {
        let mut args: Vec<_> = flags.iter().map(String::as_str).collect();
        args.push("-fatbin");
        // A wrong flag fails the compile too, which reports it.
        let stages = self.dry_run.stages(session, &args).unwrap_or_default();
        for line in stages.lines() {
            if let Some(arguments) = line.strip_prefix("#$ fatbinary ")
                && let Some(mut options) = text::split_words(arguments, cfg!(windows))
            {
                options
                    .retain(|option| !FILE_OPTIONS.iter().any(|start| option.starts_with(start)));
                return options;
            }
        }
        vec!["-64".into()]
    }

    /// The error for a missing part of the toolkit.
    pub(super) fn lacks(&self, what: &str, dirs: &[PathBuf]) -> Error {
        let dirs: Vec<_> = dirs.iter().map(|dir| dir.display().to_string()).collect();
        let headline = format!("the toolkit of {} has no {what}", self.name);
        Error::new(ErrorKind::ToolchainMissing, headline)
            .detail(format!("looked in:\n  {}", dirs.join("\n  ")))
            .help(
                "install the rest of it: the runtime is `cuda-toolkit[cudart]` in pip, \
                 and `cuda-cudart-dev` in conda",
            )
    }
}

/// nvcc reads `nvcc.profile` beside the name by which it is called, and finds the rest from there.
/// A tree of links with a profile is therefore a toolkit of its own, and a lone link must be followed.
fn path_to_call(found: PathBuf) -> PathBuf {
    if found.with_file_name("nvcc.profile").is_file()
        && let Some(dir) = found.parent()
        && let Ok(real_dir) = dir.real_path()
    {
        return real_dir.join(fs::file_name(&found));
    }
    match found.real_path() {
        Ok(real) if fs::file_name(&real).starts_with("nvcc") => real,
        // A link to ccache works by its name, and must keep it.
        _ => found,
    }
}

struct Release {
    /// As in `13.0.88`.
    text: String,
    /// Its first two numbers.
    version: (u32, u32),
}

impl Release {
    /// `origin` says how the program was found.
    fn ask(session: &Session<'_>, program: &Path, origin: &str) -> Result<Self> {
        let banner = session.query(program, &["--version"])?;
        let nvcc = format!("{} (from {origin})", program.display());
        let Some(release) = Self::parse(&banner) else {
            return Err(Error::input(format!("{nvcc} does not name a CUDA release"))
                .detail(&banner)
                .help("name NVIDIA's nvcc"));
        };
        if release.version < OLDEST_RELEASE {
            let headline = format!("{nvcc} is release {}", release.text);
            return Err(Error::input(headline).help("use CUDA 11.1 or later"));
        }
        Ok(release)
    }

    /// Reads the line `Cuda compilation tools, release 13.0, V13.0.88`.
    fn parse(banner: &str) -> Option<Self> {
        let (_, rest) = banner.split_once("release ")?;
        let text = rest.lines().next()?.rsplit(", V").next()?.trim();
        let mut numbers = text.split('.');
        let major = numbers.next()?.parse().ok()?;
        let minor = numbers.next()?.parse().ok()?;
        Some(Self {
            text: text.to_owned(),
            version: (major, minor),
        })
    }
}

/// The architectures that nvcc can build, sorted, with 80 for `sm_80`.
fn arch_numbers(session: &Session<'_>, nvcc: &Path) -> Result<Vec<u32>> {
    let names = session.query(nvcc, &["--list-gpu-code"])?;
    let mut numbers: Vec<_> = text::split_list(&names)
        .filter_map(Arch::parse)
        .map(|arch| arch.number)
        .collect();
    numbers.sort_unstable();
    numbers.dedup();
    Ok(numbers)
}

fn choose_ccbin(
    settings: &ToolkitSettings<'_>,
    session: &Session<'_>,
    platform: &Platform,
) -> Result<Option<HostTool>> {
    let mut flags = settings.flags.to_vec();
    flags.extend(
        session
            .env
            .var_words(&settings.env_prefix.variable("EXTRA_CUDAFLAGS"))?,
    );
    let ccbin = ccbin::choose(session, platform, &flags)?;
    if let Some(compiler) = &ccbin {
        escape::check_path(&compiler.program)?;
    }
    Ok(ccbin)
}

/// nvcc would warn of a second `-ccbin`, if its own variables hold one.
fn to_name(ccbin: &Option<HostTool>) -> Option<&HostTool> {
    ccbin.as_ref().filter(|compiler| !compiler.is_known_to_nvcc)
}

/// The compiler that nvcc runs without `-ccbin`.
fn default_host_compiler(env: &BuildEnv, layout: &Layout, platform: &Platform) -> Option<HostTool> {
    let name = platform.default_compiler();
    // nvcc puts its own directory before those of PATH.
    let program = env
        .program_in(&layout.program_dirs()[..1], name)
        .or_else(|| env.tool_on_path(name))?;
    Some(HostTool::new(program, "nvcc's own selection"))
}

/// The toolkit's files that a compile uses, and that no depfile lists.
fn toolkit_parts(env: &BuildEnv, layout: &Layout) -> Vec<PathBuf> {
    let program_dirs = layout.program_dirs();
    let mut parts = Vec::new();
    for name in PROGRAMS {
        parts.extend(env.program_in(&program_dirs, name));
    }
    parts.push(layout.profile());
    parts.push(layout.root().join("nvvm/libdevice/libdevice.10.bc"));
    parts
}
