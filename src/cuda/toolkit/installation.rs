//! A CUDA toolkit, as its nvcc describes it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{search, wheels};
use crate::cuda::archs::Offer;
use crate::cuda::dry_run::DryRun;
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
/// What nvcc runs.
const STAGES: [&str; 6] = ["nvcc", "cudafe++", "cicc", "ptxas", "nvlink", "fatbinary"];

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
    pub offer: Offer,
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
    pub fn find(build: &CudaExt, session: &Session<'_>) -> Result<Self> {
        let env = session.env;
        if !text::is_identifier(&build.env_prefix) {
            return Err(Error::input(format!(
                "env_prefix(): `{}` cannot start a variable's name",
                build.env_prefix
            )));
        }
        let (found, origin) = search::find_nvcc(build, env)?;
        env.watch_list().add_tool(&found);
        // Through a link nvcc finds none of its files. A link to ccache, though, works by its name.
        let program = beside_its_profile(found);
        let (release, version) = release(session, &program, &origin)?;
        let name = format!("nvcc {release}");
        let listing = session.query(&program, &["--list-gpu-code"])?;
        let mut numbers: Vec<_> = text::split_list(&listing)
            .filter_map(Arch::parse)
            .map(|arch| arch.number)
            .collect();
        numbers.sort_unstable();
        numbers.dedup();

        let platform = Platform::of(env, build.output.is_library());
        let ccbin = ccbin::choose(build, session, &platform)?;
        for compiler in ccbin.iter() {
            escape::check_path(&compiler.program)?;
        }
        let named_compiler = ccbin
            .as_ref()
            .filter(|compiler| !compiler.is_known_to_nvcc)
            .map(|compiler| compiler.program.clone());
        let dry_run = DryRun::new(session, program.clone(), &release, named_compiler);
        // This fails without a host compiler. So does the first compile, which then says why.
        let profile = dry_run.stages(session, &["-E"]).unwrap_or_default();
        let setting = |name: &str| {
            profile
                .lines()
                .rev()
                .find_map(|line| line.strip_prefix(&format!("#$ {name}=")))
        };
        let dirs_in = |name: &str, option: &str| -> Vec<PathBuf> {
            let words = setting(name).unwrap_or_default().split('"').map(str::trim);
            let paths = words.map(|word| Path::new(word.strip_prefix(option).unwrap_or(word)));
            paths
                .filter(|path| path.is_absolute())
                .filter_map(real_path)
                .collect()
        };

        // Behind a wrapper these two differ. Debian spreads its toolkit over both.
        let beside = program.parent().unwrap_or(&program).to_owned();
        let here = setting("_HERE_")
            .and_then(|dir| real_path(Path::new(dir.trim())))
            .unwrap_or(beside.clone());
        let [root, outer_root] = [&here, &beside].map(|dir| dir.parent().unwrap_or(dir).to_owned());

        let profile_text = std::fs::read_to_string(here.join("nvcc.profile")).unwrap_or_default();
        variables::watch_names_in_profile(env, &profile_text);

        let mut include_dirs =
            [dirs_in("INCLUDES", "-I"), dirs_in("SYSTEM_INCLUDES", "-I")].concat();
        if include_dirs.is_empty() {
            include_dirs = vec![root.join("include"), root.join("include/cccl")];
        }

        // A variable or a wrapper may add the directory of the runtime's headers.
        for word in profile
            .lines()
            .filter(|line| line.contains(" -E "))
            .filter_map(|line| text::split_words(line, cfg!(windows)))
            .flatten()
        {
            let dir = Path::new(word.trim_start_matches("-I"));
            if dir.is_absolute() && dir.join("cuda_runtime.h").is_file() {
                include_dirs.extend(real_path(dir));
            }
        }
        wheels::refuse_mixed_releases(&root, version)?;
        // As a system directory, this one would come before the C++ library's, and break `#include_next`.
        include_dirs.retain(|dir| dir.is_dir() && dir != Path::new("/usr/include"));
        let below = |root: &Path| {
            platform
                .library_dirs()
                .iter()
                .map(|dir| root.join(dir))
                .collect::<Vec<_>>()
        };
        let mut declared = dirs_in("LIBRARIES", "-L");
        declared.retain(|dir| platform.shares_processor() && !dir.ends_with("stubs"));
        let library_dirs = [below(&root), declared, below(&outer_root)].concat();

        let program_dirs = vec![here.clone(), root.join("nvvm/bin"), beside];
        let host_compiler = ccbin.clone().or_else(|| {
            // nvcc puts its own directory before those of PATH.
            let name = platform.rules().default_compiler;
            let program = env
                .program_in(&program_dirs[..1], name)
                .or_else(|| env.tool_on_path(name))?;
            Some(HostTool::new(program, "nvcc's own selection"))
        });
        let mut parts: Vec<_> = STAGES
            .iter()
            .filter_map(|stage| env.program_in(&program_dirs, stage))
            .collect();
        parts.extend([
            here.join("nvcc.profile"),
            root.join("nvvm/libdevice/libdevice.10.bc"),
        ]);
        parts.extend(
            host_compiler
                .iter()
                .map(|compiler| compiler.program.clone()),
        );
        if build.output.is_library()
            && let Some(compiler) = &host_compiler
        {
            parts.extend(compiler.assembler_and_linker(session));
        }
        let host_version = host_compiler
            .as_ref()
            .map(|compiler| compiler.version(session))
            .unwrap_or_default();
        // A wrapper may reach nvcc through a link that can be switched.
        if let Some(dir) = setting("_HERE_") {
            env.watch_list()
                .add_tool(&Path::new(dir.trim()).join(fs::file_name(&program)));
        }
        for dir in &include_dirs {
            env.watch_list().add_toolkit_dir(dir);
        }
        let mut roots = vec![root.clone()];
        roots.extend(host_compiler.iter().flat_map(HostTool::prefix));
        let stages = dry_run.stages(session, &["-ptx"]).unwrap_or_default();
        Ok(Self {
            hashes_source_path: stages.contains("--orig_src_path_name"),
            nvcc: Tool::installed_in(
                session,
                &program,
                &format!("{name}\n{host_version}"),
                &parts,
                &roots,
            ),
            offer: Offer::Toolkit {
                name: name.clone(),
                version,
                numbers,
                dry_run: dry_run.clone(),
            },
            include_dirs: text::unique(include_dirs),
            library_dirs: text::unique(library_dirs.into_iter().filter(|dir| dir.is_dir())),
            origin,
            root,
            name,
            version,
            platform,
            ccbin,
            host_compiler,
            program_dirs,
            dry_run,
        })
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
        let args: Vec<_> = flags
            .iter()
            .map(String::as_str)
            .chain(["-fatbin"])
            .collect();
        // A wrong flag fails the compile too, which reports it.
        let stages = self.dry_run.stages(session, &args).unwrap_or_default();
        let words = stages
            .lines()
            .find_map(|line| text::split_words(line.strip_prefix("#$ fatbinary ")?, cfg!(windows)));
        let names_a_file = |word: &String| {
            ["--create", "--image", "--ident"]
                .iter()
                .any(|start| word.starts_with(start))
        };
        words.map_or(vec!["-64".into()], |words| {
            words
                .into_iter()
                .filter(|word| !names_a_file(word))
                .collect()
        })
    }

    pub(super) fn lacks(&self, what: &str, dirs: &[PathBuf]) -> Error {
        let dirs: Vec<_> = dirs.iter().map(|dir| dir.display().to_string()).collect();
        Error::new(ErrorKind::ToolchainMissing, format!("the toolkit of {} has no {what}", self.name))
            .detail(format!("looked in:\n  {}", dirs.join("\n  ")))
            .help("install the rest of it: the runtime is `cuda-toolkit[cudart]` in pip, and `cuda-cudart-dev` in conda")
    }
}

fn real_path(path: &Path) -> Option<PathBuf> {
    path.real_path().ok()
}

/// `13.0.88`, and its first two numbers.
fn release(session: &Session<'_>, program: &Path, origin: &str) -> Result<(String, (u32, u32))> {
    let banner = session.query(program, &["--version"])?;
    let parse = || {
        let line = banner.split_once("release ")?.1.lines().next()?;
        let release = line.rsplit(", V").next()?.trim();
        let mut numbers = release.split('.').map(str::parse);
        Some((
            release.to_owned(),
            (numbers.next()?.ok()?, numbers.next()?.ok()?),
        ))
    };
    let refuse =
        |problem: &str| Error::input(format!("{} (from {origin}) {problem}", program.display()));
    match parse() {
        Some((release, version)) if version < OLDEST_RELEASE => {
            Err(refuse(&format!("is release {release}")).help("use CUDA 11.1 or later"))
        }
        Some(release) => Ok(release),
        None => Err(refuse("does not name a CUDA release")
            .detail(&banner)
            .help("name NVIDIA's nvcc")),
    }
}

/// nvcc reads `nvcc.profile` beside the name by which it is called, and finds the rest from there.
/// A tree of links with a profile is therefore a toolkit of its own, and a lone link is not.
fn beside_its_profile(found: PathBuf) -> PathBuf {
    if found.with_file_name("nvcc.profile").is_file()
        && let Some(dir) = found.parent().and_then(real_path)
    {
        return dir.join(fs::file_name(&found));
    }
    // A link to ccache must keep its name.
    real_path(&found)
        .filter(|real| fs::file_name(real).starts_with("nvcc"))
        .unwrap_or(found)
}
